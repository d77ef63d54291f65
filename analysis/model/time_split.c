#include "analysis/model/time_split.h"

#include "trace/run/events.h"
#include "trace/run/steps.h"

#include <math.h>

static TimeShare share_of(const Task *task, uint32_t index)
{
    const Event *event = task_event(task, index);
    return index <= task->ready                                        ? SHARE_STARTUP
           : event->activity == ACTIVITY_FILE                          ? SHARE_FILE
           : event->activity == ACTIVITY_UNKNOWN                       ? SHARE_UNRECORDED
           : event->activity == ACTIVITY_COMPUTE && !event->is_polling ? SHARE_COMPUTE
                                                                       : SHARE_COMMUNICATION;
}

static void move(double *shares_ns, TimeShare from, TimeShare to, double ns)
{
    ns = fmax(fmin(ns, shares_ns[from]), 0);
    shares_ns[from] -= ns;
    shares_ns[to] += ns;
}

/* Between the calls that were counted, it computed. Returns the share of that time in messages. */
static double add_counted(const Trace *trace, const Task *task, double *shares_ns)
{
    double before_ns = shares_ns[SHARE_COMMUNICATION];
    move(shares_ns, SHARE_UNRECORDED, SHARE_COMPUTE, (double)task->counted_ns);
    ARRAY_EACH (const CountedCalls, total, task->totals) {
        const TraceRegion *region = trace_site_region(trace, total->site);
        if (region->activity != ACTIVITY_COMPUTE)
            move(shares_ns, SHARE_COMPUTE,
                 region->activity == ACTIVITY_FILE ? SHARE_FILE
                 : region_starts_mpi(region)       ? SHARE_STARTUP
                                                   : SHARE_COMMUNICATION,
                 (double)total->exclusive_ns);
    }
    return fmin((shares_ns[SHARE_COMMUNICATION] - before_ns) / fmax((double)task->counted_ns, 1),
                1);
}

static double length_of(const TraceStep *step)
{
    return (double)MAX(step->to_ns - step->from_ns, 1);
}

/* How many processes each step had on average. A rank is there for all of its step, but a program
 * with no PVM or MPI waits for nobody before its start or after its end. */
static double *count_present(const Trace *trace)
{
    double *present = g_new0(double, trace->steps->len);
    ARRAY_EACH (const Task, task, trace->tasks) {
        double life_ns = (double)(task_end(task)->time_ns - task_event(task, 0)->time_ns);
        if (task->leads)
            present[task->step] +=
                task->is_unasked
                    ? life_ns / length_of(ARRAY_AT(TraceStep, trace->steps, task->step))
                    : 1;
    }
    return present;
}

static void split_task(const Model *model, int index, double *shares_ns)
{
    const Task *task = trace_task(model->trace, index);
    const TraceStep *step = ARRAY_AT(TraceStep, model->trace->steps, task->step);
    if (!task->is_unasked) {
        shares_ns[SHARE_STARTUP] = (double)(task_event(task, 0)->time_ns - step->from_ns);
        shares_ns[SHARE_COMMUNICATION] = (double)(step->to_ns - task_end(task)->time_ns);
    }
    for (uint32_t i = 1; i < task->events->len; i++)
        shares_ns[share_of(task, i)] +=
            (double)(task_event(task, i)->time_ns - task_event(task, i - 1)->time_ns);
    double counted_share = add_counted(model->trace, task, shares_ns);
    SPARSE_EACH (const Stall, stall, task->stalls)
        if (stall->event > task->ready)
            move(shares_ns, SHARE_COMPUTE, SHARE_SLEEP, (double)task_asleep_ns(task, stall));
    SPARSE_EACH (const Delay, delay, &model->delays.of_task[index]) {
        const Stall *stall = task_stall(task, delay->event);
        TimeShare share = share_of(task, delay->event);
        /* Where calls were only counted, a delay is as likely at any moment. */
        double in_calls_ns =
            share == SHARE_UNRECORDED ? counted_share * (double)delay->taken_ns : 0;
        move(shares_ns, SHARE_COMMUNICATION, SHARE_LOST, in_calls_ns);
        if (share == SHARE_COMPUTE || share == SHARE_UNRECORDED)
            share = delay->is_absence && !stall->major_faults && task_asleep_ns(task, stall)
                        ? SHARE_SLEEP
                        : SHARE_COMPUTE;
        move(shares_ns, share, SHARE_LOST, (double)delay->taken_ns - in_calls_ns);
    }
}

void time_split(const Model *model, double lost_ns, double stuck_ns, double shares_ns[SHARE_COUNT])
{
    const Trace *trace = model->trace;
    double rest_ns = (double)trace->wall_ns;
    g_autofree double *present = count_present(trace);
    for (TimeShare share = 0; share < SHARE_COUNT; share++)
        shares_ns[share] = 0;
    for (int index = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index);
        double own_ns[SHARE_COUNT] = {0};
        if (task->leads)
            split_task(model, index, own_ns);
        for (TimeShare share = 0; share < SHARE_COUNT; share++) {
            double part_ns = own_ns[share] / fmax(present[task->step], 1);
            shares_ns[share] += part_ns;
            rest_ns -= part_ns;
        }
    }
    shares_ns[SHARE_STARTUP] += fmax(rest_ns, 0);
    move(shares_ns, SHARE_STARTUP, SHARE_BETWEEN_STEPS,
         (double)steps_between_ns(trace, 0, trace->wall_ns));
    move(shares_ns, SHARE_COMMUNICATION, SHARE_STUCK, stuck_ns);
    move(shares_ns, SHARE_COMMUNICATION, SHARE_LOST, lost_ns - shares_ns[SHARE_LOST]);
}
