#include "analysis/explain/diagnosis.h"

#include "analysis/causes/facts.h"
#include "analysis/causes/table.h"
#include "analysis/explain/checks.h"
#include "analysis/explain/inside.h"
#include "analysis/explain/pricing.h"
#include "analysis/explain/summary.h"
#include "analysis/live/status_document.h"
#include "trace/run/used_network.h"

static json_t *list_facts(const Explanation *explanation, const GArray *findings,
                          const json_t *checks)
{
    json_t *list = json_array();
    ARRAY_EACH (const Finding, finding, findings) {
        json_t *facts =
            finding_facts(explanation->baseline, finding, findings == explanation->findings);
        json_object_update_new(facts, json_pack("{sb sb}", "network_is_clear",
                                                check_is(checks, CHECK_NETWORK, "clear"),
                                                "network_is_unknown",
                                                check_is_open(checks, CHECK_NETWORK)));
        json_array_append_new(list, facts);
    }
    return list;
}

/* What the greatest loss was. The job is blamed only for time that was seen to be its own. */
static const char *verdict_of(const Explanation *explanation, bool has_doubts)
{
    const Trace *trace = explanation->trace;
    const Finding *first =
        explanation->findings->len ? ARRAY_AT(Finding, explanation->findings, 0) : NULL;
    const Cause *cause = first ? finding_culprit(explanation, first)->cause : NULL;
    int64_t outside_ns = trace->wall_ns - explanation->ideal_ns;
    const json_t *hang = json_array_get(explanation->hangs, 0);
    if (hang)
        return g_strcmp0(member_text(hang, "cause"), "lost-host") == 0 ? "cluster"
               : finding_is_hang(hang)                                 ? "job"
                                                                       : "unknown";
    if (first && cause_is_own(cause)
            ? outside_ns >= MIN(cause->ends_job ? INT64_MAX : first->lost_ns, serious_ns(trace))
            : explanation->is_joint && (!first || outside_ns >= first->lost_ns))
        return "cluster";
    has_doubts |= outside_ns + explanation->unknown_ns >= serious_ns(trace);
    if (!first)
        return has_doubts ? "unknown" : "healthy";
    return cause->is_outside                                          ? "cluster"
           : cause->is_unknown || (cause_is_own(cause) && has_doubts) ? "unknown"
                                                                      : "job";
}

static bool is_running(const Run *run)
{
    g_autoptr(json_t) status = run->is_snapshot ? status_read_last(run->path) : NULL;
    return run->is_snapshot && !status_is(status, "ended");
}

json_t *diagnosis_of(const Explanation *explanation)
{
    const Trace *trace = explanation->trace;
    const Baseline *baseline = explanation->baseline;
    json_t *checks = checks_of(explanation);
    bool has_network = false, has_doubts = false;
    ARRAY_EACH (const Task, task, trace->tasks)
        has_network |= task->host != trace_task(trace, 0)->host;
    for (Check check = 0; check < CHECK_COUNT; check++)
        has_doubts |= check_is_open(checks, check);
    json_t *diagnosis = json_pack(
        "{so sI sI si sb sb sb sb ss so}", "name", json_text(trace->name), "wall_ns",
        (json_int_t)trace->wall_ns, "ideal_ns", (json_int_t)explanation->ideal_ns, "tasks",
        trace_listed_count(trace), "complete", trace->is_complete, "has_omissions",
        !trace->is_complete && !trace->is_cut_short, "has_doubts", has_doubts, "is_joint",
        explanation->is_joint, "verdict", verdict_of(explanation, has_doubts), "master",
        json_measure(baseline->farm.master != NOBODY ? (double)baseline->farm.master : NAN));
    json_object_update_new(
        diagnosis,
        json_pack("{so sb so so sO so so so so}", "checked", checks, "lacks_link_load",
                  has_network && trace->run->topology && trace->carrier <= CARRIER_IP &&
                      !baseline->knows_link_load,
                  "findings", list_facts(explanation, explanation->findings, checks), "harmless",
                  list_facts(explanation, explanation->harmless, checks), "hangs",
                  explanation->hangs, "slow_tasks", inside_slow_tasks(trace), "false_sharing",
                  inside_false_sharing(trace), "problems", json_from_strings(trace->problems),
                  "remarks", json_from_strings(trace->remarks)));
    json_object_set_new(diagnosis, "network", json_text(carrier_name(trace->carrier)));
    json_object_update_new(diagnosis, json_pack("{ss sb sb sI}", "noun", trace_task_noun(trace),
                                                "is_running", is_running(trace->run), "is_imported",
                                                trace->run->source != NULL, "origin_ns",
                                                (json_int_t)trace->origin_ns));
    /* The estimate may be half of the truth. */
    double overhead_ns = 1e9 * trace_overhead_s(trace);
    if (overhead_ns >= fmax((double)serious_ns(trace) / 2, 100 * NS_PER_MS))
        json_object_set_new(diagnosis, "overhead_ns", json_integer(llround(overhead_ns)));
    summary_add_facts(explanation, diagnosis);
    /* A card that is slower than its peers needs no map to be named. */
    MEMBERS_EACH (finding, diagnosis, "findings")
        if (!trace->run->topology && !trace_used_rdma(trace) &&
            json_object_get(finding, "is_mapped") &&
            !json_is_number(json_object_get(finding, "peers")))
            json_object_set_new(diagnosis, "blames_unmapped", json_true());
    return diagnosis;
}

json_t *diagnose(const Trace *trace)
{
    g_autoptr(Explanation) explanation = explain(trace);
    return diagnosis_of(explanation);
}
