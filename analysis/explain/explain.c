#include "analysis/explain/explain.h"

#include "analysis/causes/blame.h"
#include "analysis/causes/table.h"
#include "analysis/explain/pricing.h"
#include "analysis/live/status_document.h"
#include "analysis/replay/processors.h"
#include "common/parallel.h"

#include <math.h>
#include <stdatomic.h>

/* Each candidate takes a replay, and each replay under way a table of all times. */
enum { LEAST_LANES = 4, EVENTS_AT_ONCE = 20000000 };

/* The replays that every explanation needs. The candidates' follow them. */
enum { TRIAL_IDEAL_NETWORK, TRIAL_UNORDERED, TRIAL_HEALTHY, TRIAL_OWN, TRIAL_QUIET, FIXED_TRIALS };

typedef struct {
    Explanation *explanation;
    GArray *candidates; /* Finding */
    bool *is_any, *is_not_own, *is_outside;
    Replay results[FIXED_TRIALS];
    atomic_int next;
} Trials;

/* Those in `but_for`, which may be NULL, do not count. */
static bool has_weight(const Baseline *baseline, const bool *is_removed, const bool *but_for)
{
    int64_t taken_ns = 0;
    for (int i = 0; i < (int)baseline->culprits->len; i++)
        taken_ns += !is_removed[i] || (but_for && but_for[i]) ? 0
                    : culprit_is_on_map(baseline_culprit(baseline, i))
                        ? baseline->trace->wall_ns
                        : baseline_culprit(baseline, i)->taken_ns;
    return taken_ns > baseline->trace->wall_ns / 200;
}

static void run_trials(void *data, int lane)
{
    Trials *trials = data;
    const Baseline *baseline = trials->explanation->baseline;
    for (int trial; (trial = atomic_fetch_add(&trials->next, 1)) <
                    FIXED_TRIALS + (int)trials->candidates->len;) {
        if (trial >= FIXED_TRIALS) {
            pricing_examine(baseline, ARRAY_AT(Finding, trials->candidates, trial - FIXED_TRIALS));
            continue;
        }
        const bool *is_removed = trial == TRIAL_QUIET ? trials->is_outside
                                 : trial == TRIAL_OWN ? trials->is_not_own
                                                      : trials->is_any;
        Conditions conditions = {.has_ideal_network = trial <= TRIAL_UNORDERED,
                                 .ignores_order = trial == TRIAL_UNORDERED};
        /* Most often nothing is unknown, and the quiet replay serves. */
        if (trial == TRIAL_OWN && !has_weight(baseline, is_removed, trials->is_outside))
            continue;
        if (conditions.has_ideal_network || has_weight(baseline, is_removed, NULL))
            trials->results[trial] = baseline_replay_without(baseline, is_removed, conditions);
        side_table_clear(&trials->results[trial].times);
    }
}

static const Replay *result_of(const Trials *trials, int trial)
{
    if (trial == TRIAL_OWN && !trials->results[trial].tasks)
        trial = TRIAL_QUIET;
    return trials->results[trial].tasks ? &trials->results[trial]
                                        : &trials->explanation->baseline->unchanged;
}

static void find_spare_host(const Baseline *baseline, Finding *finding)
{
    const Trace *trace = baseline->trace;
    const Culprit *culprit = baseline_culprit(baseline, finding->culprit);
    int spare_host = culprit->cause->moved_share > 0 && culprit->host != NOBODY
                         ? processors_find_idle_host(trace)
                         : NOBODY;
    if (spare_host == NOBODY)
        return;
    g_autofree int *host_of =
        g_memdup2(baseline->model->job.host_of, trace->tasks->len * sizeof *host_of);
    for (guint i = (guint)(finding->victims->len * (1 - culprit->cause->moved_share));
         i < finding->victims->len; i++)
        host_of[*ARRAY_AT(int, finding->victims, i)] = spare_host;
    g_autofree Processor *processors = processors_of_run(trace, host_of, (int)trace->hosts->len);
    g_autofree bool *is_removed = g_new0(bool, baseline->culprits->len);
    for (int i = 0; i < (int)baseline->culprits->len; i++)
        is_removed[i] = culprit_covers(baseline, finding->culprit, i);
    g_auto(Replay) moved = baseline_replay(
        baseline,
        &(Conditions){.is_removed = is_removed, .host_of = host_of, .processors = processors});
    finding->spare_host_ns = moved.wall_ns;
    finding->spare_host =
        moved.wall_ns < baseline->unchanged.wall_ns - finding->lost_ns / 2 ? spare_host : NOBODY;
}

/* What a user could see for themselves, and so might suspect. */
static bool is_worth_clearing(const Culprit *culprit)
{
    return culprit->cause->is_outside &&
           (cause_is_on_host(culprit->cause) || culprit_is_on_map(culprit) ||
            culprit->cause->defect == DEFECT_LOAD);
}

static void sort_out(Explanation *explanation, GArray *candidates)
{
    ARRAY_EACH (Finding, finding, candidates) {
        bool counts = !pricing_is_superseded(explanation->baseline, candidates, finding);
        /* Every network has some stragglers, and every measurement some cost. */
        const Cause *cause = finding_culprit(explanation, finding)->cause;
        bool is_common = (cause->is_unknown && cause_is_on_link(cause)) ||
                         finding_culprit(explanation, finding)->is_monitor;
        if (counts && finding->lost_ns >= (is_common ? serious_ns : noise_ns)(explanation->trace))
            g_array_append_val(explanation->findings, *finding);
        else if (counts && is_worth_clearing(finding_culprit(explanation, finding)) &&
                 (!finding_culprit(explanation, finding)->is_monitor ||
                  finding->lost_ns >= noise_ns(explanation->trace)))
            g_array_append_val(explanation->harmless, *finding);
        else
            finding_clear(finding);
    }
}

/* Of the causes that end a job, or of the others. Returns their cost. */
static int64_t add_own_costs(Explanation *explanation, const OwnReplays *replays, bool ends_job)
{
    Baseline *baseline = explanation->baseline;
    int64_t sum_ns = 0;
    CAUSES_EACH (cause) {
        if (!cause->price || cause->ends_job != ends_job)
            continue;
        int culprit = baseline_add_culprit(baseline, cause, NOBODY, NOBODY);
        culprit_charge(baseline_culprit(baseline, culprit), 0, baseline->trace->wall_ns, 0);
        Finding finding = finding_new(baseline, culprit);
        finding.lost_ns = cause->price(baseline, replays, &finding);
        pricing_add_spread(baseline, &finding);
        if (finding.lost_ns < (ends_job ? 1 : replays->least_ns)) {
            finding_clear(&finding);
            continue;
        }
        g_array_append_val(explanation->findings, finding);
        sum_ns += finding.lost_ns;
    }
    return sum_ns;
}

static void find_own_costs(Trials *trials)
{
    Explanation *explanation = trials->explanation;
    const Trace *trace = explanation->trace;
    OwnReplays replays = {trials->is_not_own,
                          result_of(trials, TRIAL_OWN),
                          result_of(trials, TRIAL_HEALTHY),
                          result_of(trials, TRIAL_IDEAL_NETWORK)->wall_ns,
                          result_of(trials, TRIAL_UNORDERED)->wall_ns,
                          serious_ns(trace)};
    Breakdown *parts = &explanation->breakdown;
    *parts =
        (Breakdown){replays.healthy->wall_ns, replays.ideal_network_ns, replays.unordered_ns, 0, 0};
    for (int task = 0; task < trace_task_count(trace); task++) {
        parts->most_busy_ns =
            MAX(parts->most_busy_ns, (int64_t)replays.healthy->tasks[task].busy_ns);
        parts->mean_busy_ns +=
            (int64_t)replays.healthy->tasks[task].busy_ns / trace_task_count(trace);
    }
    /* The waits of a job that is stuck are not the costs of its design. */
    if (add_own_costs(explanation, &replays, true) < replays.least_ns)
        add_own_costs(explanation, &replays, false);
}

/* Whether outside causes cost clearly more together than the findings name one by one, as when
 * two hosts are equally busy and freeing either alone gains nothing. */
static bool has_joint_cause(const Explanation *explanation)
{
    int64_t named_ns = 0;
    ARRAY_EACH (const Finding, finding, explanation->findings)
        named_ns += finding_culprit(explanation, finding)->cause->is_outside ? finding->lost_ns : 0;
    ARRAY_EACH (const Finding, finding, explanation->harmless)
        named_ns += finding_culprit(explanation, finding)->is_monitor ? finding->lost_ns : 0;
    return explanation->trace->wall_ns - explanation->ideal_ns - named_ns >=
           2 * noise_ns(explanation->trace);
}

/* The user's code is blamed last: after any great part of a serious loss that was not its own. */
static bool comes_first(const Explanation *explanation, const Finding *finding)
{
    const Trace *trace = explanation->trace;
    int64_t not_own_ns = trace->wall_ns - explanation->ideal_ns + explanation->unknown_ns;
    return !cause_is_own(finding_culprit(explanation, finding)->cause) &&
           finding->lost_ns >= serious_ns(trace) / (not_own_ns >= serious_ns(trace) ? 2 : 1);
}

static int compare_findings(const void *first, const void *second, void *explanation)
{
    const Finding *a = first, *b = second;
    int order = COMPARE(comes_first(explanation, b), comes_first(explanation, a));
    if (!order && !comes_first(explanation, a))
        order = COMPARE(finding_culprit(explanation, b)->cause->ends_job,
                        finding_culprit(explanation, a)->cause->ends_job);
    return order ? order : COMPARE(b->lost_ns, a->lost_ns);
}

Explanation *explain(const Trace *trace)
{
    Explanation *explanation = g_new(Explanation, 1);
    Baseline *baseline = baseline_new(trace);
    *explanation = (Explanation){.trace = trace,
                                 .baseline = baseline,
                                 .hangs = status_last_findings(trace->run->path),
                                 .findings = ARRAY_OF(Finding),
                                 .harmless = ARRAY_OF(Finding)};
    g_array_set_clear_func(explanation->findings, finding_clear);
    g_array_set_clear_func(explanation->harmless, finding_clear);

    g_autoptr(GArray) candidates = pricing_list_candidates(baseline);
    /* With room for the culprits of the job's own costs. */
    guint room = baseline->culprits->len + CAUSE_COUNT;
    g_autofree bool *is_any = g_new0(bool, room), *is_not_own = g_new0(bool, room),
                    *is_outside = g_new0(bool, room);
    for (int i = 0; i < (int)baseline->culprits->len; i++) {
        is_any[i] = true;
        is_outside[i] = baseline_culprit(baseline, i)->cause->is_outside;
        is_not_own[i] = is_outside[i] || baseline_culprit(baseline, i)->cause->is_unknown;
    }
    Trials trials = {explanation, candidates, is_any, is_not_own, .is_outside = is_outside};
    guint count = FIXED_TRIALS + candidates->len;
    G_GNUC_UNUSED g_autoptr(Progress) progress =
        progress_begin("replaying", count * trace->event_count);
    parallel_each((int)CLAMP(EVENTS_AT_ONCE / trace->event_count, LEAST_LANES, count), run_trials,
                  &trials);

    explanation->ideal_ns =
        MAX(trace->wall_ns -
                MAX(baseline->unchanged.wall_ns - result_of(&trials, TRIAL_QUIET)->wall_ns, 0),
            0);
    explanation->unknown_ns =
        MAX(result_of(&trials, TRIAL_QUIET)->wall_ns - result_of(&trials, TRIAL_OWN)->wall_ns, 0);
    explanation->lost_ns =
        MAX(baseline->unchanged.wall_ns - result_of(&trials, TRIAL_HEALTHY)->wall_ns, 0);
    sort_out(explanation, candidates);
    explanation->is_joint = has_joint_cause(explanation);
    if (!explanation_has_gaps(explanation) && !json_array_size(explanation->hangs) &&
        pricing_unknown_waits_ns(trace) < serious_ns(trace))
        find_own_costs(&trials);
    g_array_sort_with_data(explanation->findings, compare_findings, explanation);
    if (explanation->findings->len)
        find_spare_host(baseline, ARRAY_AT(Finding, explanation->findings, 0));
    for (int trial = 0; trial < FIXED_TRIALS; trial++)
        replay_clear(&trials.results[trial]);
    return explanation;
}

void explanation_free(Explanation *explanation)
{
    g_array_unref(explanation->findings);
    g_array_unref(explanation->harmless);
    json_decref(explanation->hangs);
    baseline_free(explanation->baseline);
    g_free(explanation);
}
