/* Ranks or threads were confined to the same CPUs or cores, while others stood idle. */
#include "analysis/causes/crowding.h"
#include "analysis/causes/table.h"

#define CROWD "[{threads} threads of ]{ranks} {noun}{ranks:s}"

const Cause cause_binding = {
    .name = "binding",
    .kind = KIND_LAUNCH,
    .check = CHECK_BINDING,
    .add_facts = crowding_add_facts,
    .subject = "the binding on {host}",
    .evidence =
        "On {host}, " CROWD " were bound to CPU{held_count:s} {held}, "
        "[{by_siblings:if}and so shared cores while others stood idle. Two threads on a "
        "core are taken to do a quarter more than one|while {idle_cpus} other "
        "CPU{idle_cpus:s} stood idle. They took turns for {share:percent} of the time " WHEN "].",
    .advice = "[start it with '{option}', and no other binding such as taskset|take away what "
              "binds it, such as taskset or OMP_PLACES][{fitting_threads:if}, with " SET_THREADS
              "]" PREDICTED,
    .untraced = "On {host}, {count} busy threads were bound to {cpus} CPU{cpus:s}, while others "
                "that the job could have had stood idle.",
};
