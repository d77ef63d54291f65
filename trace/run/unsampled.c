#include "trace/run/unsampled.h"

#include "trace/run/events.h"

#include <math.h>

/* Chance alone leaves some tens of samples this far short. */
static const double least_covered_share = 0.75;
/* A tick lasts up to so long, and less computing need not meet one. */
static const double longest_tick_ns = 10e6;

/* Of so much CPU time between two times, the least that lies in the window. */
static double least_within(const Filter *window, int64_t from_ns, int64_t to_ns, double cpu_ns)
{
    return fmax(cpu_ns - (double)(to_ns - from_ns - filter_overlap_ns(window, from_ns, to_ns)), 0);
}

/* After the last reading of its counters, nothing tells work from sleep. */
static double computing_cpu_ns(const Task *task, const Filter *window)
{
    double sum_ns = 0;
    for (uint32_t at = MAX(task_first_after(task, window->from_ns), 1); at <= task->last_read;
         at++) {
        const Event *event = task_event(task, at);
        if (event->activity == ACTIVITY_COMPUTE && !event->is_polling)
            sum_ns += least_within(window, event[-1].time_ns, event->time_ns,
                                   (double)task_on_cpu_ns(task, at));
    }
    return sum_ns;
}

/* The tracer takes no samples of itself. */
static double tracer_ns(const Task *task, const Filter *window)
{
    int64_t from_ns = task_event(task, 0)->time_ns, to_ns = task_end(task)->time_ns;
    return (double)MAX(task->overhead_ns, 0) * (double)filter_overlap_ns(window, from_ns, to_ns) /
           (double)MAX(to_ns - from_ns, 1);
}

/* In a gap they work on, and nothing is sampled. */
static double workers_ns(const Task *task, const Filter *window)
{
    if (task->counted_ns || task->paused_ns)
        return 0;
    double sum_ns = 0;
    ARRAY_EACH (const ThreadSpan, span, task->team.spans)
        sum_ns += span->lane ? least_within(window, span->from_ns, span->to_ns, span->work_ns) : 0;
    return sum_ns;
}

Unsampled unsampled_find(const Trace *trace, const Filter *filter)
{
    const Filter *window = filter ? filter : &(Filter){.to_ns = trace->wall_ns};
    double computing_ns = 0, sampled_ns = 0;
    bool are_workers_tasks = false; /* then they would count twice */
    ARRAY_EACH (const Task, task, trace->tasks)
        are_workers_tasks |= !task->leads;
    for (int index = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index);
        if (filter && !filter->has_task[index])
            continue;
        ARRAY_EACH (const CodeSample, sample, task->samples)
            if (filter_has_time(window, MIN(sample->time_ns, trace->wall_ns)))
                sampled_ns += (double)sample->cpu_ns;
        if (!task->was_sampled)
            continue;
        /* A leader counts as computing while it waits for its workers, and nothing says when. */
        double own_ns = computing_cpu_ns(task, window) - tracer_ns(task, window);
        computing_ns += fmax(own_ns, fmax(own_ns - task->team.waited_ns, 0) +
                                         (are_workers_tasks ? 0 : workers_ns(task, window)));
    }
    bool is_short = sampled_ns < least_covered_share * computing_ns &&
                    computing_ns - sampled_ns > longest_tick_ns;
    int64_t missed_ns = is_short ? (int64_t)(computing_ns - sampled_ns) : 0;
    return (Unsampled){missed_ns, missed_ns + (int64_t)sampled_ns};
}
