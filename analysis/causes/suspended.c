/* A task was stopped by a signal or a debugger, or its cgroup was frozen. */
#include "analysis/causes/cause.h"

static double stopped_ns(const Sleep *sleep)
{
    return sleep->stopped_ns > 0 ? sleep->stopped_ns : NAN;
}

const Cause cause_suspended = {
    .name = "suspended",
    .kind = KIND_HOST,
    .claim_sleep_ns = stopped_ns,
    .is_outside = true,
    .is_absence = true,
    .subject = "a suspension on {host}",
    .evidence = "On {host}, {tasks:tasks} [{tasks:several}were|was] stopped or frozen from outside "
                "for {taken_ns:time}[{tasks:several} in all], between {from_ns:clock} and "
                "{to_ns:clock}.",
    .advice = "find out who did that: the batch system's preemption, a debugger, or a signal such "
              "as Ctrl-Z" PREDICTED,
    .untraced =
        "On {host}, the job was stopped from outside, between {from_ns:clock} and {to_ns:clock}.",
};
