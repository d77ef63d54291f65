#include "trace/run/moments.h"

#include <string.h>

guint task_first_after(const Task *task, int64_t time_ns)
{
    guint low = 0, high = task->moments->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (task_moment(task, middle)->time_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

guint list_find(const List *list, size_t item_size, uint32_t moment)
{
    guint low = 0, high = list->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        uint32_t found;
        memcpy(&found, list->data + middle * item_size, sizeof found);
        if (found < moment)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t wait_end_by_time(const Task *task, uint32_t least)
{
    uint32_t end = task_first_after(task, task_moment(task, least - 1)->time_ns);
    while (end > least && !task_moment(task, end - 1)->need)
        end--;
    return MAX(end, least);
}

uint32_t wait_first(const Task *task, uint32_t moment)
{
    for (int steps = 0; steps < FEW_NEEDS; steps++, moment--) {
        const Moment *before = moment > 1 ? task_moment(task, moment - 1) : NULL;
        if (!before || !before->need || before->step != STEP_NONE || before->starts ||
            before->time_ns != before[1].time_ns)
            return moment;
    }
    uint32_t first = MAX(task_first_after(task, task_moment(task, moment)->time_ns - 1), 1);
    while (first < moment && !task_moment(task, first)->need)
        first++;
    return MIN(first, moment);
}

Store *trace_store(const Trace *trace, size_t room)
{
    Store *store = store_new(room, trace->is_large ? MIN(room, 64 * trace->moment_count) : 0);
    if (!store)
        g_error("there is no memory left to analyse %s", trace->run->path);
    return store;
}

static size_t annex_bytes(const Task *task, size_t list_offset, size_t item_size)
{
    return ((const List *)(const void *)((const char *)task + list_offset))->len * item_size;
}

Annex annex_new(const Trace *trace, size_t list_offset, size_t item_size)
{
    size_t room = 0;
    ARRAY_EACH (const Task, task, trace->tasks)
        room += store_room(annex_bytes(task, list_offset, item_size));
    Annex annex = {trace_store(trace, room), g_new(void *, trace->tasks->len)};
    for (int i = 0; i < trace_task_count(trace); i++)
        annex.of_task[i] = store_take(
            annex.store, annex_bytes(trace_task(trace, i), list_offset, item_size), true);
    return annex;
}

void annex_clear(Annex *annex)
{
    g_clear_pointer(&annex->store, store_free);
    g_clear_pointer(&annex->of_task, g_free);
}

bool task_has_step_between(const Task *task, uint32_t first, uint32_t last)
{
    for (uint32_t i = first + 1; i < last; i++)
        if (task_moment(task, i)->step != STEP_NONE)
            return true;
    return false;
}
