/* The parts of tasks' intervals that something else took. Whoever finds them numbers their sources,
 * and a replay can leave any source out. */
#pragma once

#include "trace/run/events.h"

/* Taken from the interval that ends at `event`, within from_ns..to_ns. */
typedef struct {
    uint32_t event;
    unsigned source : 31;
    unsigned is_absence : 1; /* the task slept or was stopped, and did not wait its turn */
    int64_t from_ns, to_ns, taken_ns;
} Delay;

typedef struct {
    int task_count;
    List *of_task;
    bool *is_slowed; /* for each task: it has some where it kept its CPU, and so has no stall */
} Delays;

/* Of one interval, by the sources that are marked in `chosen`, or with NULL by all. */
static inline int64_t delays_sum(const Delays *delays, EventRef point, const bool *chosen)
{
    const List *list = &delays->of_task[point.task];
    int64_t sum_ns = 0;
    for (guint i = LIST_FIND(Delay, list, point.event);
         i < list->len && ARRAY_AT(Delay, list, i)->event == point.event; i++)
        if (!chosen || chosen[ARRAY_AT(Delay, list, i)->source])
            sum_ns += ARRAY_AT(Delay, list, i)->taken_ns;
    return sum_ns;
}
