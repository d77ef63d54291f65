#include "trace/run/implied_waits.h"

#include "common/search.h"
#include "trace/run/events.h"

static const int64_t shortest_wait_ns = 10 * NS_PER_MS, longest_notice_ns = 50 * NS_PER_MS;

typedef struct {
    int64_t time_ns;
    EventRef ref;
    bool is_end;
} Exit;

static int compare_exits(const void *left, const void *right)
{
    const Exit *a = left, *b = right;
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : a->is_end - b->is_end;
}

/* Others hear of a task's last call, in which it leaves its runtime, or of its process's end. */
static GArray *list_exits(const Trace *trace)
{
    GArray *exits = ARRAY_OF(Exit);
    for (int index = 0; index < (int)trace->tasks->len; index++) {
        const Task *task = trace_task(trace, index);
        guint end = task->events->len - 1, last_call = end;
        while (last_call > 0 && task_event(task, last_call)->step != STEP_ENTER)
            last_call--;
        g_array_append_vals(
            exits,
            (Exit[]){{task_event(task, last_call)->time_ns, {index, last_call}, false},
                     {task_end(task)->time_ns, {index, end}, true}},
            2);
    }
    g_array_sort(exits, compare_exits);
    return exits;
}

/* A program starts at the very instant at which the one that it replaces ends. Only an older task's
 * end counts at that instant, or two tasks could follow each other. */
static const Exit *exit_before_start(const Trace *trace, const GArray *exits, int64_t start_ns)
{
    guint after = first_after(exits, start_ns);
    if (!after)
        return NULL;
    const Exit *last = ARRAY_AT(Exit, exits, after - 1);
    if (last->is_end && trace_time(trace, (EventRef){last->ref.task, 0}) < start_ns)
        return last;
    after = first_after(exits, start_ns - 1);
    return after ? ARRAY_AT(Exit, exits, after - 1) : NULL;
}

/* A thread follows the first of its process. Any other task follows the last exit before it, as
 * when a script starts one job after another. */
static void trigger_late_starts(Trace *trace, const GArray *exits)
{
    for (int index = 0, leader = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index), *first = trace_task(trace, leader);
        leader = task->host == first->host && task->pid == first->pid ? leader : index;
        const Event *start = task_event(task, 0);
        guint in_leader = leader == index ? 0 : task_first_after(first, start->time_ns - 1);
        if (in_leader && task_end(first)->time_ns == start->time_ns)
            in_leader = first->events->len;
        const Exit *last = exit_before_start(trace, exits, start->time_ns);
        if (!start->need && in_leader)
            trace_add_trigger(trace, (EventRef){leader, in_leader - 1}, (EventRef){index, 0});
        else if (!start->need && last && last->is_end)
            trace_add_trigger(trace, last->ref, (EventRef){index, 0});
    }
}

void find_waits_for_exits(Trace *trace)
{
    g_autoptr(GArray) exits = list_exits(trace);
    trigger_late_starts(trace, exits);
    for (int index = 0; index < (int)trace->tasks->len; index++) {
        const Task *task = trace_task(trace, index);
        for (guint i = 1; task->runtime != RUNTIME_MPI && i < task->events->len; i++) {
            const Event *event = task_event(task, i);
            if (event->need || event->step != STEP_LEAVE || event->activity == ACTIVITY_COMPUTE ||
                event->time_ns - event[-1].time_ns < shortest_wait_ns)
                continue;
            guint after = first_after(exits, event->time_ns);
            if (!after)
                continue;
            const Exit *last = ARRAY_AT(Exit, exits, after - 1);
            if (last->ref.task != index &&
                last->time_ns > MAX(event[-1].time_ns, event->time_ns - longest_notice_ns))
                trace_add_trigger(trace, last->ref, (EventRef){index, i});
        }
    }
}

/* Whether anything that the loop's last call got was sent after the loop began. */
static bool waited_by_polling(const Trace *trace, const Task *task, uint32_t before, uint32_t after)
{
    for (uint32_t i = after, end = wait_end(task, after); i < end; i++) {
        EventRef cause = trace_cause(trace, task, task_event(task, i));
        if (cause.task != NOBODY && trace_time(trace, cause) >= task_event(task, before)->time_ns)
            return true;
    }
    return false;
}

void confirm_polling(Trace *trace)
{
    ARRAY_EACH (const Task, task, trace->tasks) {
        uint32_t end = task->has_polled ? task->events->len : 0;
        for (uint32_t first = 1, after; first < end; first = after + 1) {
            for (after = first; after < end && task_event(task, after)->is_polling;)
                after++;
            if (after > first &&
                (after == end || !waited_by_polling(trace, task, first - 1, after)))
                for (uint32_t i = first; i < after; i++)
                    task_event(task, i)->is_polling = false;
        }
    }
}
