#include "trace/run/walk.h"

#include "common/parallel.h"

enum { REPORT_EVERY = 1 << 14 };

Walk walk_begin(const Trace *trace)
{
    size_t muster_bytes = trace->gatherings->len * sizeof(Muster);
    Walk walk = {.trace = trace,
                 .times = ANNEX_OF(int64_t, trace, moments),
                 .cursors = g_new0(Cursor, trace->tasks->len),
                 .store = trace_store(trace, store_room(muster_bytes)),
                 .queue = g_new(int, trace->tasks->len),
                 .current = NOBODY};
    walk.musters = store_take(walk.store, muster_bytes, true);
    for (int task = 0; task < trace_task_count(trace); task++) {
        walk.cursors[task].times = walk.times.of_task[task];
        walk_wake(&walk, task);
    }
    return walk;
}

Annex walk_finish(Walk *walk)
{
    for (int task = 0; task < trace_task_count(walk->trace); task++)
        g_free(walk->cursors[task].waiters.items);
    g_free(walk->cursors);
    g_free(walk->queue);
    store_free(walk->store);
    return walk->times;
}

void walk_wake(Walk *walk, int task)
{
    int count = trace_task_count(walk->trace), end = walk->queue_start + walk->queue_length;
    if (walk->cursors[task].is_queued)
        return;
    walk->queue[end < count ? end : end - count] = task;
    walk->queue_length++;
    walk->cursors[task].is_queued = true;
}

int walk_next(Walk *walk)
{
    if (walk->current != NOBODY) {
        Cursor *cursor = &walk->cursors[walk->current];
        while (cursor->waiters.count && cursor->waiters.items[0].key < cursor->next)
            walk_wake(walk, (int)heap_pop(&cursor->waiters).value);
        if (cursor->next - cursor->reported >= REPORT_EVERY) {
            progress_add(cursor->next - cursor->reported);
            cursor->reported = cursor->next;
        }
    }
    if (!walk->queue_length)
        return walk->current = NOBODY;
    walk->current = walk->queue[walk->queue_start++];
    walk->queue_start = walk->queue_start < trace_task_count(walk->trace) ? walk->queue_start : 0;
    walk->queue_length--;
    walk->cursors[walk->current].is_queued = false;
    return walk->current;
}

bool walk_force(Walk *walk)
{
    Point earliest = {NOBODY, 0};
    for (int task = 0; task < trace_task_count(walk->trace); task++) {
        Point stuck = {task, walk->cursors[task].next};
        if (stuck.moment < trace_task(walk->trace, task)->moments->len &&
            (earliest.task == NOBODY ||
             trace_time(walk->trace, stuck) < trace_time(walk->trace, earliest)))
            earliest = stuck;
    }
    if (earliest.task == NOBODY)
        return false;
    walk->cursors[earliest.task].is_forced = true;
    walk_wake(walk, earliest.task);
    return true;
}

void walk_enter_meetings(Walk *walk, int index)
{
    const Task *task = trace_task(walk->trace, index);
    Cursor *cursor = &walk->cursors[index];
    for (; cursor->next_meeting < task->meetings->len; cursor->next_meeting++) {
        const Meeting *meeting = task_meeting(task, cursor->next_meeting);
        if (meeting->moment >= cursor->next)
            return;
        if (!meeting->has_entered)
            continue;
        Muster *muster = &walk->musters[meeting->gathering];
        int64_t time_ns = cursor->times[meeting->moment];
        muster->latest_ns = muster->entered++ ? MAX(muster->latest_ns, time_ns) : time_ns;
        for (; muster->entered == trace_gathering(walk->trace, meeting)->members && muster->waiters;
             muster->waiters = g_slist_delete_link(muster->waiters, muster->waiters))
            walk_wake(walk, GPOINTER_TO_INT(muster->waiters->data));
    }
}

bool walk_await_cause(Walk *walk, int index, const Moment *moment, int64_t *cause_ns)
{
    const Task *task = trace_task(walk->trace, index);
    const Meeting *meeting =
        moment->need == NEEDS_MEETING ? task_meeting(task, moment->index) : NULL;
    if (meeting && meeting->awaits == AWAITS_ALL) {
        Muster *muster = &walk->musters[meeting->gathering];
        bool is_complete = muster->entered == trace_gathering(walk->trace, meeting)->members;
        *cause_ns = is_complete ? muster->latest_ns : NO_TIME;
        if (!is_complete)
            muster->waiters = g_slist_prepend(muster->waiters, GINT_TO_POINTER(index));
        return is_complete;
    }
    Point cause = trace_cause(walk->trace, task, moment);
    *cause_ns = cause.task == NOBODY ? NO_TIME : walk_await(walk, index, cause);
    return cause.task == NOBODY || *cause_ns != NO_TIME;
}
