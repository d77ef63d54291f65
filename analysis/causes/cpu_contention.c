/* An outside process ran on a task's CPU. */
#include "analysis/causes/cause.h"

static bool is_outsider(const ProcessRecord *rival)
{
    return !process_is_the_jobs(rival);
}

const Cause cause_cpu_contention = {
    .name = "cpu-contention",
    .kind = KIND_HOST,
    .claims_process = is_outsider,
    .is_outside = true,
    .moved_share = 1,
    .subject = NEIGHBOUR " on {host}",
    .headline = "{host} " WAS " busy: " NEIGHBOUR " cost the job {lost_ns:time}",
    .evidence = "{host} " WAS " busy: [" WHO "|{hidden}]"
                " took {share:percent} of the CPU time of {tasks:tasks} " WHEN ".",
    .advice = "[{hosts:several}|{is_only_host:if}|leave {host} out, or ]run when "
              "[“{process}”|that] does not" PREDICTED OR_MOVE,
    .live =
        "{host} is busy: " NEIGHBOUR " keeps {tasks:tasks} off the CPU for up to {share:percent} "
        "of the time.",
    .untraced =
        "{host} " WAS " busy: [" WHOSE
        "|other processes] kept the job off its CPUs for {share:percent} of the time " WHEN ".",
};
