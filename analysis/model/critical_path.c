#include "analysis/model/critical_path.h"

#include "trace/run/events.h"

/* A wait that spans more steps is traced from so many instants instead. */
enum { EXACT_STEPS = 64, INSTANTS = 16, LONGEST_CHAIN = 64, WIDE_WAIT = 256 };

/* A send that is quicker than this did not wait for its receiver, and none through a daemon does.
 */
enum { LEAST_HELD_NS = 20000 };

typedef struct {
    uint64_t key;
    Wait wait;
} KnownWait;

Backtracker backtracker_new(const Trace *trace)
{
    return (Backtracker){trace, .wide_waits = ORDERED_MAP_OF(KnownWait)};
}

void backtracker_clear(Backtracker *backtracker)
{
    ordered_map_clear(&backtracker->wide_waits);
}

static inline EventRef cause_of(const Trace *trace, const Task *task, const Event *event,
                                int64_t start_ns)
{
    if (event->need != NEEDS_DEPARTURE)
        return trace_cause(trace, task, event);
    const Send *send = task_send(task, event->index);
    bool may_be_held =
        send->flags & MESSAGE_SYNCHRONOUS ||
        (!send_has_daemons(task, send) && event->time_ns - start_ns >= LEAST_HELD_NS);
    if (!send_is_matched(send) || !may_be_held)
        return (EventRef){NOBODY, 0};
    return (EventRef){send->receipt.task, trace_receipt(trace, send->receipt)->posted};
}

__attribute__((always_inline)) static inline Wait find_wait(const Trace *trace, const Task *task,
                                                            uint32_t first)
{
    int64_t start_ns = task_event(task, wait_start(task, first))->time_ns;
    Wait wait = {{NOBODY, 0}, start_ns, start_ns, NULL};
    for (uint32_t i = first, end = wait_end(task, first); i < end; i++) {
        const Event *event = task_event(task, i);
        EventRef cause = cause_of(trace, task, event, start_ns);
        int64_t cause_ns = cause.task == NOBODY ? start_ns : trace_time(trace, cause);
        if (cause_ns > wait.cause_ns && cause_ns <= event->time_ns)
            wait = (Wait){cause, cause_ns, start_ns, event};
    }
    return wait;
}

/* Many tasks' paths may lead through one wait for many things, so that is remembered. */
static Wait recall_wait(Backtracker *backtracker, const Task *task, uint32_t first)
{
    uint64_t key = key_of_pair((int32_t)(task - trace_task(backtracker->trace, 0)), (int32_t)first);
    g_mutex_lock(&backtracker->lock);
    KnownWait *known = ordered_map_find(&backtracker->wide_waits, key);
    if (!known)
        *(known = ordered_map_add(&backtracker->wide_waits, key)) =
            (KnownWait){key, find_wait(backtracker->trace, task, first)};
    Wait wait = known->wait;
    g_mutex_unlock(&backtracker->lock);
    return wait;
}

__attribute__((always_inline)) static inline Wait wait_at(Backtracker *backtracker,
                                                          const Task *task, uint32_t first)
{
    bool is_wide = first + WIDE_WAIT < task->events->len &&
                   task_event(task, first)->step == STEP_NONE &&
                   task_event(task, first + WIDE_WAIT)->time_ns == task_event(task, first)->time_ns;
    return is_wide ? recall_wait(backtracker, task, first)
                   : find_wait(backtracker->trace, task, first);
}

Wait backtracker_wait(Backtracker *backtracker, const Task *task, uint32_t first)
{
    return wait_at(backtracker, task, first);
}

static inline TaskSite task_site_at(const Task *task, EventRef point)
{
    if (!point.event)
        return (TaskSite){point.task, NOBODY, true};
    const Event *event = task_event(task, point.event);
    bool is_before = !event->place && event->step == STEP_ENTER;
    return (TaskSite){point.task, event_site(event + is_before), is_before};
}

bool task_site_is_seen(const Trace *trace, TaskSite where)
{
    return where.site == NOBODY
               ? !where.is_before
               : where.is_before ||
                     trace_site_region(trace, where.site)->activity != ACTIVITY_UNKNOWN;
}

/* Moves `at` to the point before it on the path. Returns false at the path's start. */
static inline bool step_back(Backtracker *backtracker, EventRef *at)
{
    const Trace *trace = backtracker->trace;
    const Task *task = trace_task(trace, at->task);
    const Event *event = task_event(task, at->event);
    if (!at->event) {
        EventRef parent = trace_cause(trace, task, event);
        *at = parent.task == NOBODY ? *at : parent;
        return parent.task != NOBODY;
    }
    if (!event->need) {
        at->event--;
        return true;
    }
    uint32_t first = wait_first(task, at->event);
    Wait wait = wait_at(backtracker, task, first);
    *at = wait.cause.task != NOBODY ? wait.cause : (EventRef){at->task, first - 1};
    return true;
}

/* Follows the tasks that were waiting at an instant to the one that was not. */
static TaskSite origin_at(Backtracker *backtracker, int index, int64_t time_ns)
{
    const Trace *trace = backtracker->trace;
    EventRef point = {index, 0};
    for (int links = 0; links < LONGEST_CHAIN; links++) {
        const Task *task = trace_task(trace, index);
        point = (EventRef){index, MIN(task_first_after(task, time_ns), task->events->len - 1)};
        uint32_t first = point.event;
        while (task_event(task, first)->is_polling)
            first++;
        Wait wait = first && task_event(task, first)->need
                        ? wait_at(backtracker, task, wait_first(task, first))
                        : (Wait){.cause.task = NOBODY};
        if (wait.cause.task == NOBODY || wait.cause_ns <= time_ns)
            break;
        index = wait.cause.task;
    }
    return task_site_at(trace_task(trace, point.task), point);
}

void backtracker_follow(Backtracker *backtracker, EventRef at, int64_t from_ns, int64_t to_ns,
                        PathReader *read, void *data)
{
    const Trace *trace = backtracker->trace;
    for (int steps = 0; steps < EXACT_STEPS && to_ns > from_ns; steps++) {
        TaskSite where = task_site_at(trace_task(trace, at.task), at);
        int64_t before_ns =
            step_back(backtracker, &at) ? CLAMP(trace_time(trace, at), from_ns, to_ns) : from_ns;
        read(data, where, before_ns, to_ns);
        to_ns = before_ns;
    }
    for (int left = INSTANTS; left && to_ns > from_ns; left--) {
        int64_t part_ns = (to_ns - from_ns) / left;
        read(data, origin_at(backtracker, at.task, to_ns - part_ns / 2 - 1), to_ns - part_ns,
             to_ns);
        to_ns -= part_ns;
    }
}

void critical_path_follow(const Trace *trace, int64_t start_ns, int64_t to_ns, PathReader *read,
                          void *data)
{
    Backtracker backtracker = backtracker_new(trace);
    EventRef at = {0, 0};
    for (int task = 0; task < trace_task_count(trace); task++)
        if (task_end(trace_task(trace, task))->time_ns >= trace_time(trace, at))
            at = (EventRef){task, trace_task(trace, task)->events->len - 1};
    /* Lost events can make a cycle. */
    for (uint64_t steps = 0; to_ns > start_ns && steps <= trace->event_count; steps++) {
        TaskSite where = task_site_at(trace_task(trace, at.task), at);
        if (!step_back(&backtracker, &at))
            break;
        int64_t from_ns = CLAMP(trace_time(trace, at), start_ns, to_ns);
        if (from_ns < to_ns)
            read(data, where, from_ns, to_ns);
        to_ns = from_ns;
    }
    backtracker_clear(&backtracker);
}
