/* Some tasks had more work than others. */
#include "analysis/causes/baseline.h"
#include "analysis/causes/exposure.h"
#include "trace/run/events.h"

/* Tasks that are given more work keep their share of any crowding on their host. A farm evens its
 * work out by itself. */
static int64_t price(const Baseline *baseline, const OwnReplays *replays, Finding *finding)
{
    g_autofree double *work = baseline_even_work(baseline, replays->quiet);
    double least = 1;
    for (int task = 0; task < trace_task_count(baseline->trace); task++)
        least = fmin(least, work[task]);
    if (baseline->farm.master != NOBODY ||
        (1 - least) * (double)replays->quiet->wall_ns < (double)replays->least_ns)
        return 0;
    for (int task = 0; task < trace_task_count(baseline->trace); task++)
        if (work[task] <= least + (1 - least) / 5)
            g_array_append_val(finding->victims, task);
    finding->share = least;

    g_auto(Replay) even =
        baseline_replay_without(baseline, replays->is_not_own, (Conditions){.work = work});
    return replays->quiet->wall_ns - even.wall_ns;
}

static bool fits_pace(const JobPace *pace)
{
    return pace->busy->len > 0;
}

static double asleep_ns(const Task *task)
{
    double sum_ns = 0;
    SPARSE_EACH (const Stall, stall, task->stalls)
        sum_ns += stall->event > task->ready ? (double)task_asleep_ns(task, stall) : 0;
    return sum_ns;
}

static void add_facts(const Baseline *baseline, const Finding *finding, json_t *facts)
{
    json_object_set_new(facts, "stretch", json_measure(1 / finding->share));
    const Task *task = trace_task(baseline->trace, *ARRAY_AT(int, finding->victims, 0));
    if (asleep_ns(task) > (double)finding->lost_ns / 2) {
        json_object_set_new(facts, "asleep_ns", json_measure(asleep_ns(task)));
        return;
    }
    const ProcessRecord *companion = exposure_find_companion(baseline->trace, task);
    if (companion && task->meter != METER_HARDWARE)
        json_object_set_new(facts, "companion",
                            json_text(companion->pid ? companion->name : "another user's process"));
    /* No clock or neighbour makes a CPU so much slower. */
    json_object_set_new(facts, "may_be_cpu",
                        json_boolean(task->meter != METER_HARDWARE &&
                                     !baseline->trace->run->source && 1 / finding->share < 2));
}

const Cause cause_imbalance = {
    .name = "imbalance",
    .kind = KIND_OWN,
    .price = price,
    .fits_pace = fits_pace,
    .add_facts = add_facts,
    .subject = "uneven work",
    .evidence = "The work was uneven: {tasks:tasks} computed[{asleep_ns:if} or slept] "
                "{stretch:times} times as long as the average {noun}."
                "[ Of that, {asleep_ns:time} was sleep.| “{companion}” ran beside it throughout, "
                "so more work cannot be told from a slower CPU.|{may_be_cpu:if} Only 'pmon run "
                "--counters' can tell more work from a slower CPU.]",
    .advice = "[{asleep_ns:if}find out why it sleeps, or ]share the work out evenly" PREDICTED,
    .live = "The work is uneven: {tasks:tasks} hardly wait[{tasks:several}|s], while the job "
            "spends {share:percent} of its time in calls.",
};
