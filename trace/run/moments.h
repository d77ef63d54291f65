/* Finding one's way among a task's moments, and keeping notes on them. */
#pragma once

#include "trace/run/trace.h"

/* The first moment later than `time_ns`, or their count. */
guint task_first_after(const Task *task, int64_t time_ns);

/* In one of a task's lists, the first item at or after this moment, or their count. */
#define LIST_FIND(Type, list, moment) list_find(list, sizeof(Type), moment)
guint list_find(const List *list, size_t item_size, uint32_t moment);

/* One of zeros if the interval had none. */
static inline const Stall *task_stall(const Task *task, uint32_t moment)
{
    static const Stall none;
    return task_moment(task, moment)->has_stall
               ? ARRAY_AT(Stall, task->stalls, LIST_FIND(Stall, task->stalls, moment))
               : &none;
}

/* The bounds of a wait for more things than this are found by its time. */
enum { FEW_NEEDS = 16 };
uint32_t wait_end_by_time(const Task *task, uint32_t least);

/* A call may wait for several things at once. They are moments of one time, of which only the first
 * has an interval. Returns the moment after the last. */
static inline uint32_t wait_end(const Task *task, uint32_t first)
{
    uint32_t end = first + 1;
    while (end - first <= FEW_NEEDS && end < task->moments->len && task_moment(task, end)->need &&
           task_moment(task, end)->time_ns == task_moment(task, first)->time_ns &&
           task_moment(task, end - 1)->step == STEP_NONE && !task_moment(task, end - 1)->starts)
        end++;
    return end - first <= FEW_NEEDS ? end : wait_end_by_time(task, end);
}

/* The first moment of the wait that this one is part of. */
uint32_t wait_first(const Task *task, uint32_t moment);

/* The moment at which that wait began, before any polling. */
static inline uint32_t wait_start(const Task *task, uint32_t first)
{
    uint32_t start = first - 1;
    while (start && task_moment(task, start)->is_polling)
        start--;
    return start;
}

/* Whether a call is entered or left after the first of these moments and before the second. */
bool task_has_step_between(const Task *task, uint32_t first, uint32_t last);

/* What must have come before: the send, the last or the root's entry, the spawn. Its task is NOBODY
 * if there is none. */
static inline Point trace_cause(const Trace *trace, const Task *task, const Moment *moment)
{
    if (moment->need == NEEDS_MESSAGE) {
        Ref send = task_receipt(task, moment->index)->send;
        if (send.task >= 0)
            return (Point){send.task, trace_send(trace, send)->moment};
    } else if (moment->need == NEEDS_MEETING) {
        const Meeting *meeting = task_meeting(task, moment->index);
        if (meeting->awaits)
            return meeting->awaits == AWAITS_ALL ? trace_gathering(trace, meeting)->last
                                                 : trace_gathering(trace, meeting)->root;
    } else if (moment->need == NEEDS_CUE) {
        return *ARRAY_AT(Point, trace->cues, moment->index);
    }
    return (Point){NOBODY, 0};
}

/* Zeroed room that spills if the trace does. */
Store *trace_store(const Trace *trace, size_t room);

/* A value for each item of one of each task's lists. */
typedef struct {
    Store *store;
    void **of_task;
} Annex;

#define ANNEX_OF(Type, trace, list) annex_new(trace, offsetof(Task, list), sizeof(Type))
#define ANNEX_AT(Type, annex, task, index) ((Type *)(annex).of_task[task] + (index))
Annex annex_new(const Trace *trace, size_t list_offset, size_t item_size);
void annex_clear(Annex *annex);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Annex, annex_clear)
