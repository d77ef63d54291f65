/* Finding one's way among a task's events, and keeping notes on them. */
#pragma once

#include "trace/run/trace.h"

/* The first event later than `time_ns`, or their count. */
guint task_first_after(const Task *task, int64_t time_ns);

/* In one of a task's lists, the first item at or after this event, or their count. */
#define LIST_FIND(Type, list, event) list_find(list, sizeof(Type), event)
guint list_find(const List *list, size_t item_size, uint32_t event);

/* One of zeros if the interval had none. */
static inline const Stall *task_stall(const Task *task, uint32_t event)
{
    static const Stall none;
    return task_event(task, event)->has_stall
               ? ARRAY_AT(Stall, task->stalls, LIST_FIND(Stall, task->stalls, event))
               : &none;
}

static inline int64_t task_on_cpu_ns(const Task *task, uint32_t event)
{
    const Stall *stall = task_stall(task, event);
    return task_event(task, event)->time_ns - task_event(task, event - 1)->time_ns -
           stall->run_delay_ns - stall->absent_ns;
}

/* Of the counted step that has this event, the time in calls that pass no messages; or 0. */
int64_t task_in_local_calls_ns(const Task *task, uint32_t event);

/* A disk is no slower than this, so a longer sleep is the program's own. */
#define LONGEST_FAULT_NS (20 * NS_PER_MS)

/* Between calls, and beyond what its pages can have taken. */
int64_t task_asleep_ns(const Task *task, const Stall *stall);

/* The bounds of a wait for more things than this are found by its time. */
enum { FEW_NEEDS = 16 };
uint32_t wait_end_by_time(const Task *task, uint32_t least);

/* A call may wait for several things at once. They are events of one time, of which only the first
 * has an interval. Returns the event after the last. */
static inline uint32_t wait_end(const Task *task, uint32_t first)
{
    uint32_t end = first + 1;
    while (end - first <= FEW_NEEDS && end < task->events->len && task_event(task, end)->need &&
           task_event(task, end)->time_ns == task_event(task, first)->time_ns &&
           task_event(task, end - 1)->step == STEP_NONE && !task_event(task, end - 1)->starts)
        end++;
    return end - first <= FEW_NEEDS ? end : wait_end_by_time(task, end);
}

/* The first event of the wait that this one is part of. */
uint32_t wait_first(const Task *task, uint32_t event);

/* The event at which that wait began, before any polling. */
static inline uint32_t wait_start(const Task *task, uint32_t first)
{
    uint32_t start = first - 1;
    while (start && task_event(task, start)->is_polling)
        start--;
    return start;
}

/* Whether a call is entered or left after the first of these events and before the second. */
bool task_has_step_between(const Task *task, uint32_t first, uint32_t last);

/* What must have come before: the send, the last or the root's entry, the spawn. Its task is NOBODY
 * if there is none. */
static inline EventRef trace_cause(const Trace *trace, const Task *task, const Event *event)
{
    if (event->need == NEEDS_MESSAGE) {
        Ref send = task_receipt(task, event->index)->send;
        if (send.task >= 0)
            return (EventRef){send.task, trace_send(trace, send)->event};
    } else if (event->need == NEEDS_COLLECTIVE) {
        const CollectiveCall *collective_call = task_collective_call(task, event->index);
        if (collective_call->awaits)
            return collective_call->awaits == AWAITS_ALL
                       ? trace_collective(trace, collective_call)->last
                       : trace_collective(trace, collective_call)->root;
    } else if (event->need == NEEDS_TRIGGER) {
        return *ARRAY_AT(EventRef, trace->triggers, event->index);
    }
    return (EventRef){NOBODY, 0};
}

/* Zeroed room that spills if the trace does. */
Store *trace_store(const Trace *trace, size_t room);

/* A value for each item of one of each task's lists. */
typedef struct {
    Store *store;
    void **of_task;
} SideTable;

#define SIDE_TABLE_OF(Type, trace, list) side_table_new(trace, offsetof(Task, list), sizeof(Type))
#define SIDE_TABLE_AT(Type, side_table, task, index) ((Type *)(side_table).of_task[task] + (index))
SideTable side_table_new(const Trace *trace, size_t list_offset, size_t item_size);
void side_table_clear(SideTable *side_table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SideTable, side_table_clear)
