/* A task was off its CPU, and no other cause accounts for it. */
#include "analysis/causes/cause.h"

const Cause cause_unexplained = {
    .name = "unexplained",
    .kind = KIND_HOST,
    .is_unknown = true,
    .moved_share = 1,
    .subject = "something unknown on {host}",
    .evidence = "On {host}, {tasks:tasks} waited for a CPU {share:percent} of the time " WHEN
                ". The cause is unknown: [{knows_processes:if}no process that was seen there "
                "accounts for it|the run has no record of that host's processes].",
    .advice = "[{is_untraced:if}look on {host} for another container or a busy "
              "kernel|{knows_processes:if}look on {host} for another container or a busy "
              "kernel|see in the run's notes why {host}'s processes were not recorded]" OR_MOVE,
    .live = "{host} is busy: an unknown process keeps {tasks:tasks} off the CPU for "
            "{share:percent} of the time.",
    .untraced = "On {host}, the job waited for a CPU {share:percent} of the time " WHEN
                ". No process that was seen there accounts for it.",
};
