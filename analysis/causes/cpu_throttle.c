/* A cgroup that the task is in had used up its CPU quota. */
#include "analysis/causes/cause.h"

static double throttled_ns(const CpuWait *wait)
{
    return cpu_wait_measure_ns(wait, LOAD_CPU_THROTTLED);
}

const Cause cause_cpu_throttle = {
    .name = "cpu-throttle",
    .kind = KIND_HOST,
    .claim_cpu_ns = throttled_ns,
    .is_outside = true,
    .limits_cpus = true,
    .moved_share = 1,
    .subject = "the CPU quota on {host}",
    .evidence = "On {host}, a cgroup's CPU quota stopped {tasks:tasks} for {share:percent} of the "
                "time " WHEN ".",
    .advice = "ask for more CPUs on {host}, or raise the quota" PREDICTED OR_MOVE,
    .live = "On {host}, a cgroup's CPU quota stops the job for {share:percent} of the time.",
    .untraced =
        "On {host}, a cgroup's CPU quota stopped the job for {share:percent} of the time " WHEN ".",
};
