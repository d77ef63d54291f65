/* The same work took longer while it had a CPU. See slow_work.h. */
#include "analysis/causes/baseline.h"
#include "analysis/causes/table.h"

static void add_facts(const Baseline *baseline, const Finding *finding, json_t *facts)
{
    const Culprit *worst = baseline_culprit(baseline, finding->culprit);
    ARRAY_EACH (const Culprit, member, baseline->culprits)
        worst = member->group == finding->culprit && member->slowness > worst->slowness ? member
                                                                                        : worst;
    json_object_update_new(
        facts, json_pack("{so so so so sb sb}", "slowness", json_measure(worst->slowness),
                         "throttles", json_measure(worst->throttles > 0 ? worst->throttles : NAN),
                         "mhz", json_measure(worst->clock_mhz > 0 ? worst->clock_mhz : NAN),
                         "usual_mhz", json_measure(worst->usual_clock_mhz), "by_peers",
                         worst->is_by_peers, "is_sibling", worst->is_sibling));
}

const Cause cause_slow_cpu = {
    .name = "slow-cpu",
    .kind = KIND_HOST,
    .is_outside = true,
    .stays_on_host = true,
    .add_facts = add_facts,
    .subject = "[“{process}”|{hidden}|a slow CPU] on {host}",
    .evidence =
        "On {host}, {tasks:tasks} had a CPU, but took up to {slowness:times} times as long "
        "[{by_peers:if}as other {noun}s[{mhz:if}| for the same instructions]|for the same "
        "code " WHEN "].[ The clock was at {mhz} MHz, against "
        "{usual_mhz}.|[{process:if}|{hidden:if}|{throttles:if}| Its cache, "
        "or memory on another NUMA node, is the likely reason.]][ The kernel counted "
        "{throttles:count} thermal throttling event{throttles:s}.][{process:if} Meanwhile " WHO
        " ran on [{is_sibling:if}the same core|a CPU with the same cache or memory].| Meanwhile "
        "{hidden} ran on a CPU with the same core, cache or memory.]",
    .advice = "[{throttles:if}have the cooling of {host} looked at|{mhz:if}have the cooling and "
              "the power settings of {host} looked at|"
              "run when “{process}” does not, or ask for the whole host|"
              "leave {host} out, or bind each {noun} beside its memory]" PREDICTED,
};
