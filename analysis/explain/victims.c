#include "analysis/explain/victims.h"

#include <math.h>

enum { MOST_WAIT_STATES_IN_A_ROW = 20000, MOST_WAIT_STATES = 500000 };

static double wanted_ns(const Task *task, int64_t from_ns, int64_t to_ns)
{
    double sum_ns = 0;
    for (guint i = MAX(task_first_after(task, from_ns), 1);
         i < task->events->len && task_event(task, i - 1)->time_ns < to_ns; i++) {
        const Event *event = task_event(task, i);
        const Stall *stall = task_stall(task, i);
        int64_t began_ns = activity_is_messaging(event->activity) && stall->slept
                               ? event->time_ns - stall->run_delay_ns
                           : activity_is_messaging(event->activity) && !event->has_stall
                               ? event->time_ns
                               : event[-1].time_ns;
        sum_ns += (double)MAX(MIN(event->time_ns, to_ns) - MAX(began_ns, from_ns), 0);
    }
    return sum_ns;
}

void victims_find(const Baseline *baseline, Finding *finding)
{
    const Model *model = baseline->model;
    g_autofree int64_t *taken_ns = g_new0(int64_t, model->trace->tasks->len);
    int64_t most_ns = 0;
    for (int task = 0; task < trace_task_count(model->trace); task++) {
        ARRAY_EACH (const Delay, delay, &model->delays.of_task[task])
            taken_ns[task] += culprit_covers(baseline, finding->culprit, (int)delay->source)
                                  ? delay->taken_ns
                                  : 0;
        most_ns = MAX(most_ns, taken_ns[task]);
    }
    double lost_ns = 0, sum_ns = 0;
    for (int task = 0; task < trace_task_count(model->trace); task++) {
        if (taken_ns[task] <= most_ns / 10) /* it was only grazed */
            continue;
        g_array_append_val(finding->victims, task);
        lost_ns += (double)taken_ns[task];
        sum_ns += wanted_ns(trace_task(model->trace, task), finding->from_ns, finding->to_ns);
    }
    finding->share = fmin(lost_ns / sum_ns, 1);
}

static bool is_victim(const Finding *finding, int task)
{
    ARRAY_EACH (const int, victim, finding->victims)
        if (*victim == task)
            return true;
    return false;
}

static int64_t add_wait_states(const Trace *trace, const Replay *without, int index,
                               Finding *finding, int64_t *by_site)
{
    const Task *task = trace_task(trace, index);
    const int64_t *new_ns = without->times.of_task[index];
    bool lost_cpu = is_victim(finding, index);
    int64_t total_ns = 0;
    for (uint32_t first = 1, end; first < task->events->len; first = end) {
        const Event *event = task_event(task, first);
        end = event->need ? wait_end(task, first) : first + 1;
        if (!event->need || event_site(event) == NOBODY)
            continue;
        uint32_t start = wait_start(task, first);
        int64_t extra_ns = event->time_ns - task_event(task, start)->time_ns -
                           (new_ns[first] - new_ns[start]) -
                           (lost_cpu ? task_stall(task, first)->run_delay_ns : 0);
        if (extra_ns <= 0)
            continue;
        if (extra_ns > trace->wall_ns /
                           MIN(MOST_WAIT_STATES_IN_A_ROW, MOST_WAIT_STATES / trace->tasks->len + 1))
            g_array_append_vals(
                finding->wait_states,
                &(WaitState){{index, first}, event->time_ns - extra_ns, event->time_ns}, 1);
        total_ns += extra_ns;
        by_site[event_site(event)] += extra_ns;
        if (finding->wait_site == NOBODY ||
            by_site[event_site(event)] > by_site[finding->wait_site])
            finding->wait_site = event_site(event);
    }
    return total_ns;
}

void waiters_find(const Trace *trace, const Replay *without, Finding *finding)
{
    g_autofree int64_t *by_site = g_new0(int64_t, trace->sites->len + 1);
    for (int task = 0; task < trace_task_count(trace); task++)
        if (add_wait_states(trace, without, task, finding, by_site) >= finding->lost_ns / 4)
            g_array_append_val(finding->waiters, task);
}
