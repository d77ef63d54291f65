#include "trace/run/events.h"

#include "common/cli.h"

#include <stdlib.h>
#include <unistd.h>

#include "common/search.h"

#include <string.h>

guint task_first_after(const Task *task, int64_t time_ns)
{
    return first_after_in(task->events->data, task->events->len, sizeof(Event), time_ns);
}

guint list_find(const List *list, size_t item_size, uint32_t event)
{
    guint low = 0, high = list->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        uint32_t found;
        memcpy(&found, list->data + middle * item_size, sizeof found);
        if (found < event)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t wait_end_by_time(const Task *task, uint32_t least)
{
    uint32_t end = task_first_after(task, task_event(task, least - 1)->time_ns);
    while (end > least && !task_event(task, end - 1)->need)
        end--;
    return MAX(end, least);
}

uint32_t wait_first(const Task *task, uint32_t event)
{
    for (int steps = 0; steps < FEW_NEEDS; steps++, event--) {
        const Event *before = event > 1 ? task_event(task, event - 1) : NULL;
        if (!before || !before->need || before->step != STEP_NONE || before->starts ||
            before->time_ns != before[1].time_ns)
            return event;
    }
    uint32_t first = MAX(task_first_after(task, task_event(task, event)->time_ns - 1), 1);
    while (first < event && !task_event(task, first)->need)
        first++;
    return MIN(first, event);
}

Store *trace_store(const Trace *trace, size_t room)
{
    Store *store = store_new(room, trace->is_large ? MIN(room, 64 * trace->event_count) : 0);
    if (!store) { /* perhaps on one thread of several */
        cli_say("there is no memory left to analyse %s. Is ulimit -v set?", trace->run->path);
        _exit(EXIT_FAILURE);
    }
    return store;
}

static size_t side_table_bytes(const Task *task, size_t list_offset, size_t item_size)
{
    return ((const List *)(const void *)((const char *)task + list_offset))->len * item_size;
}

SideTable side_table_new(const Trace *trace, size_t list_offset, size_t item_size)
{
    size_t room = 0;
    ARRAY_EACH (const Task, task, trace->tasks)
        room += store_room(side_table_bytes(task, list_offset, item_size));
    SideTable side_table = {trace_store(trace, room), g_new(void *, trace->tasks->len)};
    for (int i = 0; i < trace_task_count(trace); i++)
        side_table.of_task[i] = store_take(
            side_table.store, side_table_bytes(trace_task(trace, i), list_offset, item_size), true);
    return side_table;
}

void side_table_clear(SideTable *side_table)
{
    g_clear_pointer(&side_table->store, store_free);
    g_clear_pointer(&side_table->of_task, g_free);
}

bool task_has_step_between(const Task *task, uint32_t first, uint32_t last)
{
    for (uint32_t i = first + 1; i < last; i++)
        if (task_event(task, i)->step != STEP_NONE)
            return true;
    return false;
}

int64_t task_in_local_calls_ns(const Task *task, uint32_t event)
{
    guint index = LIST_FIND(CountedStep, task->steps, event);
    const CountedStep *step =
        index < task->steps->len ? ARRAY_AT(CountedStep, task->steps, index) : NULL;
    return step && step->first < event ? step->inside_ns - step->messaging_ns : 0;
}

/* Where calls were only counted, it slept in them as far as they had the time. */
int64_t task_asleep_ns(const Task *task, const Stall *stall)
{
    const Event *event = task_event(task, stall->event);
    return stall->slept && !event->is_polling &&
                   (event->activity == ACTIVITY_COMPUTE || event->activity == ACTIVITY_UNKNOWN)
               ? MAX(stall->absent_ns - stall->major_faults * LONGEST_FAULT_NS -
                         task_in_local_calls_ns(task, stall->event),
                     0)
               : 0;
}
