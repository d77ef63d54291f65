/* The job's own tasks, threads, children or runtime's daemon took each other's CPUs. */
#include "analysis/causes/cause.h"
#include "analysis/causes/crowding.h"

const Cause cause_oversubscription = {
    .name = "oversubscription",
    .kind = KIND_LAUNCH,
    .check = CHECK_BINDING,
    .claims_process = process_is_the_jobs,
    .moved_share = 0.5,
    .subject = "crowding on {host}",
    .add_facts = crowding_add_facts,
    .evidence = "{host} " WAS " oversubscribed: [{by_threads:if}{threads} threads[{by_blas:if}, "
                "BLAS's included,] of {ranks} {noun}{ranks:s} shared {free_cpus} CPU{free_cpus:s}, "
                "and spun while they waited for each other|the job's own processes took "
                "{share:percent} of the CPU time of {tasks:tasks} " WHEN "].",
    .advice = "[{is_untraced:if}start fewer ranks or threads on {host}, or ask for more "
              "CPUs|{by_threads:if}run it with " SET_THREADS PREDICTED
              "[{in_openmp:if}, and OMP_MAX_ACTIVE_LEVELS=1 if it nests parallel regions]"
              "|[{may_be_bound:if}take away any binding, such as taskset's; if there is none, "
              "]start fewer {noun}s on {host}[, or move half of {tasks:tasks} to {spare_host} "
              "(predicted {spare_host_ns:time})]]",
    .live = "{host} is oversubscribed: {tasks:tasks} wait for a CPU for up to {share:percent} of "
            "the time.",
    .untraced =
        "{host} " WAS " oversubscribed: the job ran {count} busy threads on {cpus} CPU{cpus:s}.",
};
