/* Gives every moment a new time, in an order that puts causes first. Clock correction and replay
 * are both this walk with different rules. */
#pragma once

#include "trace/run/trace.h"

#define NO_TIME INT64_MIN

typedef struct {
    Point point;
    const Moment *moment; /* with its old time */
    int64_t previous_ns;  /* the new time of the moment before; NO_TIME for the first */
    /* When the last thing that it depends on happened, new and old; NO_TIME if nothing. */
    int64_t ready_ns, old_ready_ns;
} RetimeStep;

typedef int64_t RetimeRule(void *data, const RetimeStep *step);

/* A number for each moment of each task. */
typedef struct {
    guint task_count;
    int64_t **of_task;
} MomentTable;

MomentTable *moment_table_new(const Trace *trace);
void moment_table_free(MomentTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MomentTable, moment_table_free)

static inline int64_t *moment_table_at(const MomentTable *table, Point point)
{
    return &table->of_task[point.task][point.moment];
}

/* Dependencies that form a cycle, as only lost events can make, are ignored. */
MomentTable *trace_retime(const Trace *trace, RetimeRule *rule, void *data);
