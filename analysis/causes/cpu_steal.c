/* The hypervisor ran something else. The task then neither runs, waits nor sleeps. */
#include "analysis/causes/cause.h"

static double stolen_ns(const CpuWait *wait)
{
    const HostSample *sample = ARRAY_AT(HostSample, wait->host->samples, wait->sample);
    return wait->is_queued ? 0
                           : cpu_wait_measure_ns(wait, LOAD_CPU_STEAL) *
                                 fmax(sample->load.value[LOAD_CPU_COUNT], 1);
}

const Cause cause_cpu_steal = {
    .name = "cpu-steal",
    .kind = KIND_HOST,
    .claim_cpu_ns = stolen_ns,
    .is_outside = true,
    .is_absence = true,
    .stays_on_host = true,
    .moved_share = 1,
    .subject = "the hypervisor of {host}",
    .evidence = "{host} is a virtual machine, and its hypervisor took {share:percent} of the CPU "
                "time of {tasks:tasks} " WHEN ".",
    .advice = "leave {host} out, or give it CPUs of its own" PREDICTED OR_MOVE,
    .live = "The hypervisor takes {share:percent} of the CPU time of {host}.",
    .untraced = "The hypervisor of {host} took {share:percent} of its CPU time " WHEN ".",
};
