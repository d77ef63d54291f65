#include "analysis/tally/tally.h"

#include "analysis/replay/replay.h"
#include "common/parallel.h"
#include "trace/run/steps.h"

#include <math.h>

typedef struct {
    Tally *tally;
    int64_t ideal_ns;
} Counting;

/* The longest first, so that the threads end together. */
enum { JOB_IDEAL_NETWORK, JOB_PATH, FIRST_TASK_JOB };

/* Where the chosen tasks are in the replay when they reach the event that they were at. */
static int64_t replayed_time(const Tally *tally, const Replay *replay, int64_t time_ns)
{
    int64_t latest_ns = 0;
    for (int index = 0; index < trace_task_count(tally->trace); index++) {
        const Task *task = trace_task(tally->trace, index);
        guint after = task_first_after(task, time_ns);
        if (!tally->filter->has_task[index] || !after)
            continue;
        bool computes =
            after < task->events->len && task_event(task, after)->activity == ACTIVITY_COMPUTE;
        latest_ns =
            MAX(latest_ns, replay_time(replay, (EventRef){index, after - 1}) +
                               (computes ? time_ns - task_event(task, after - 1)->time_ns : 0));
    }
    return latest_ns;
}

static void count(void *data, int job)
{
    static void (*const of_task[])(Tally *, int) = {tally_waits, tally_calls, tally_messages};
    Counting *counting = data;
    Tally *tally = counting->tally;
    int tasks = trace_task_count(tally->trace);
    if (job == JOB_IDEAL_NETWORK) {
        g_auto(Replay) ideal = replay(tally->trace, NULL, &(Conditions){.has_ideal_network = true});
        counting->ideal_ns = replayed_time(tally, &ideal, tally->filter->to_ns) -
                             replayed_time(tally, &ideal, tally->filter->from_ns);
    } else if (job == JOB_PATH) {
        tally_critical_path(tally);
    } else {
        int task = (job - FIRST_TASK_JOB) % tasks;
        of_task[(job - FIRST_TASK_JOB) / tasks](tally, task);
        progress_add(trace_task(tally->trace, task)->events->len / 2);
    }
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

/* Each step is judged by itself, and their times are summed. */
static void find_efficiencies(Tally *tally, double ideal)
{
    const Trace *trace = tally->trace;
    g_autofree struct StepSums {
        double tasks, sum, asleep, most;
    } *steps = g_new0(struct StepSums, trace->steps->len);
    for (int task = 0; task < trace_task_count(trace); task++) {
        struct StepSums *step = &steps[trace_task(trace, task)->step];
        double outside = (double)tally->tasks[task].in_ns[ACTIVITY_COMPUTE];
        *step = (struct StepSums){step->tasks + tally->filter->has_task[task], step->sum + outside,
                                  step->asleep + (double)tally->tasks[task].asleep_ns,
                                  fmax(step->most, outside)};
    }
    double mean = 0, asleep = 0, most = 0,
           between = (double)steps_between_ns(trace, tally->filter->from_ns, tally->filter->to_ns),
           wall = (double)(tally->filter->to_ns - tally->filter->from_ns) - between;
    for (const struct StepSums *step = steps; step < steps + trace->steps->len; step++) {
        mean += step->sum / fmax(step->tasks, 1);
        asleep += step->asleep / fmax(step->tasks, 1);
        most += step->most;
    }
    /* Nothing is known of a pause, and only a full trace can be replayed. */
    bool is_paused = false;
    for (int task = 0; task < trace_task_count(tally->trace); task++)
        is_paused |=
            (double)tally->tasks[task].in_ns[ACTIVITY_UNKNOWN] > wall * MOST_UNRECORDED_SHARE;
    mean = is_paused ? NAN : mean;
    most = is_paused ? NAN : most;
    ideal = is_paused || trace_unrecorded_share(tally->trace) > MOST_UNRECORDED_SHARE
                ? NAN
                : fmin(fmax(ideal - between, most), wall);
    tally->parallel = ratio(mean - asleep, wall);
    tally->awake = ratio(mean - asleep, mean);
    tally->load_balance = ratio(mean, most);
    tally->communication = ratio(most, wall);
    tally->serialisation = ratio(most, ideal);
    tally->transfer = ratio(ideal, wall);
}

Tally *tally_new(const Trace *trace, const Filter *filter)
{
    Tally *tally = g_new(Tally, 1);
    *tally = (Tally){trace,
                     filter,
                     g_new0(TaskTally, trace->tasks->len),
                     ORDERED_MAP_OF(CallNode),
                     ORDERED_MAP_OF(PairTally),
                     ORDERED_MAP_OF(WaitTally),
                     ORDERED_MAP_OF(SiteTime),
                     ORDERED_MAP_OF(SiteTime),
                     .stretches = ARRAY_OF(Stretch),
                     .lacks_sizes = trace_lacks_sizes(trace),
                     .backtracker = backtracker_new(trace)};
    g_mutex_init(&tally->lock);
    Counting counting = {tally, 0};
    G_GNUC_UNUSED g_autoptr(Progress) progress =
        progress_begin("counting", trace->event_count * 5 / 2);
    parallel_each(FIRST_TASK_JOB + 3 * trace_task_count(trace), count, &counting);
    find_efficiencies(tally, (double)counting.ideal_ns);
    return tally;
}

void tally_free(Tally *tally)
{
    OrderedMap *maps[] = {&tally->call_nodes, &tally->pairs, &tally->waits, &tally->origins,
                          &tally->path};
    for (size_t i = 0; i < G_N_ELEMENTS(maps); i++)
        ordered_map_clear(maps[i]);
    backtracker_clear(&tally->backtracker);
    g_clear_pointer(&tally->stretches, g_array_unref);
    g_mutex_clear(&tally->lock);
    g_free(tally->tasks);
    g_free(tally);
}
