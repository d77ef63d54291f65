#include "analysis/explain.h"

#include "analysis/replay.h"

#include <math.h>

/* Each candidate takes a replay. */
enum { MAX_CANDIDATES = 64, ALL_OUTSIDERS = -1 };

/* Less than this is the ordinary noise of a machine. */
static int64_t threshold_ns(const Trace *trace)
{
    return MAX(trace->wall_ns / 50, 20 * NS_PER_MS);
}

static MomentTable *replay_without(const Explanation *explanation, int culprit)
{
    g_autoptr(MomentTable) saved_ns = moment_table_new(explanation->trace);
    ARRAY_EACH (const Theft, theft, explanation->contention.thefts) {
        Cause cause = ARRAY_AT(Culprit, explanation->contention.culprits, theft->culprit)->cause;
        if (culprit == ALL_OUTSIDERS ? cause == CAUSE_CPU_CONTENTION : culprit == theft->culprit)
            *moment_table_at(saved_ns, theft->point) += theft->taken_ns;
    }
    return replay(explanation->trace, &(Conditions){.saved_ns = saved_ns});
}

static void find_victims(const Explanation *explanation, Finding *finding)
{
    finding->from_ns = INT64_MAX;
    ARRAY_EACH (const Theft, theft, explanation->contention.thefts) {
        if (theft->culprit != finding->culprit)
            continue;
        finding->from_ns = MIN(finding->from_ns, theft->from_ns);
        finding->to_ns = MAX(finding->to_ns, theft->to_ns);
        if (!finding->victims->len ||
            *ARRAY_AT(int, finding->victims, finding->victims->len - 1) != theft->point.task)
            g_array_append_val(finding->victims, theft->point.task);
    }
    double wanted_ns = 0;
    ARRAY_EACH (const int, victim, finding->victims) {
        const Task *task = trace_task(explanation->trace, *victim);
        for (const Moment *moment = task_moment(task, 0) + 1; moment <= task_end(task); moment++) {
            bool computes = trace_activity(explanation->trace, moment) == ACTIVITY_COMPUTE;
            int64_t from_ns =
                computes ? moment[-1].time_ns : moment->time_ns - moment->run_delay_ns;
            wanted_ns += (double)MAX(
                MIN(moment->time_ns, finding->to_ns) - MAX(from_ns, finding->from_ns), 0);
        }
    }
    finding->share = fmin((double)finding_culprit(explanation, finding)->taken_ns / wanted_ns, 1);
}

static bool is_victim(const Finding *finding, int task)
{
    ARRAY_EACH (const int, victim, finding->victims)
        if (*victim == task)
            return true;
    return false;
}

static void find_waiters(const Trace *trace, const MomentTable *times, Finding *finding)
{
    g_autofree int64_t *by_region = g_new0(int64_t, trace->regions->len + 1);
    for (int index = 0; index < (int)trace->tasks->len; index++) {
        const Task *task = trace_task(trace, index);
        const int64_t *new_ns = times->of_task[index];
        int64_t total_ns = 0;
        bool lost_cpu = is_victim(finding, index);
        for (guint i = 1, began = 0; i < task->moments->len; i++) {
            const Moment *moment = task_moment(task, i);
            began = moment[-1].is_polling ? began : i - 1;
            int64_t extra_ns = moment->time_ns - task_moment(task, began)->time_ns -
                               (new_ns[i] - new_ns[began]) - (lost_cpu ? moment->run_delay_ns : 0);
            if (moment->dependency == NOBODY || moment->region == COMPUTING || extra_ns <= 0)
                continue;
            g_array_append_vals(finding->holdups,
                                &(Holdup){{index, i}, moment->time_ns - extra_ns, moment->time_ns},
                                1);
            total_ns += extra_ns;
            by_region[moment->region] += extra_ns;
            if (finding->wait_region == COMPUTING ||
                by_region[moment->region] > by_region[finding->wait_region])
                finding->wait_region = moment->region;
        }
        if (total_ns >= finding->lost_ns / 4)
            g_array_append_val(finding->waiters, index);
    }
}

static void finding_clear(void *data)
{
    Finding *finding = data;
    g_array_unref(finding->victims);
    g_array_unref(finding->holdups);
    g_array_unref(finding->waiters);
}

static void examine(Explanation *explanation, int culprit)
{
    const Trace *trace = explanation->trace;
    g_autoptr(MomentTable) times = replay_without(explanation, culprit);
    Finding finding = {.culprit = culprit,
                       .lost_ns = MAX(trace->wall_ns - replay_wall_ns(trace, times), 0),
                       .victims = ARRAY_OF(int),
                       .holdups = ARRAY_OF(Holdup),
                       .waiters = ARRAY_OF(int),
                       .wait_region = COMPUTING};
    find_victims(explanation, &finding);
    if (finding.lost_ns >= threshold_ns(trace)) {
        find_waiters(trace, times, &finding);
        g_array_append_val(explanation->findings, finding);
    } else if (finding_culprit(explanation, &finding)->cause == CAUSE_CPU_CONTENTION) {
        g_array_append_val(explanation->harmless, finding);
    } else {
        finding_clear(&finding);
    }
}

static int compare_taken(const void *a, const void *b, void *culprits)
{
    return COMPARE(ARRAY_AT(Culprit, (GArray *)culprits, *(const int *)b)->taken_ns,
                   ARRAY_AT(Culprit, (GArray *)culprits, *(const int *)a)->taken_ns);
}

static int compare_lost(const void *a, const void *b)
{
    return COMPARE(((const Finding *)b)->lost_ns, ((const Finding *)a)->lost_ns);
}

Explanation *explain(const Trace *trace)
{
    Explanation *explanation = g_new(Explanation, 1);
    *explanation =
        (Explanation){trace, contention_find(trace), 0, ARRAY_OF(Finding), ARRAY_OF(Finding)};
    g_array_set_clear_func(explanation->findings, finding_clear);
    g_array_set_clear_func(explanation->harmless, finding_clear);

    /* A culprit cannot cost more than it took. */
    GArray *culprits = explanation->contention.culprits;
    g_autoptr(GArray) candidates = ARRAY_OF(int);
    for (int i = 0; i < (int)culprits->len; i++)
        if (ARRAY_AT(Culprit, culprits, i)->taken_ns >= threshold_ns(trace))
            g_array_append_val(candidates, i);
    g_array_sort_with_data(candidates, compare_taken, culprits);
    for (guint i = 0; i < MIN(candidates->len, MAX_CANDIDATES); i++)
        examine(explanation, *ARRAY_AT(int, candidates, i));
    g_array_sort(explanation->findings, compare_lost);

    g_autoptr(MomentTable) quiet = replay_without(explanation, ALL_OUTSIDERS);
    explanation->ideal_ns = replay_wall_ns(trace, quiet);
    return explanation;
}

bool explanation_has_joint_cause(const Explanation *explanation)
{
    int64_t named_ns = 0;
    ARRAY_EACH (const Finding, finding, explanation->findings)
        named_ns += finding_culprit(explanation, finding)->cause == CAUSE_CPU_CONTENTION
                        ? finding->lost_ns
                        : 0;
    return explanation->trace->wall_ns - explanation->ideal_ns - named_ns >=
           2 * threshold_ns(explanation->trace);
}

void explanation_free(Explanation *explanation)
{
    contention_clear(&explanation->contention);
    g_array_unref(explanation->findings);
    g_array_unref(explanation->harmless);
    g_free(explanation);
}
