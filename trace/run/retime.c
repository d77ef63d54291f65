#include "trace/run/retime.h"

MomentTable *moment_table_new(const Trace *trace)
{
    MomentTable *table = g_new(MomentTable, 1);
    *table = (MomentTable){trace->tasks->len, g_new(int64_t *, trace->tasks->len)};
    for (guint i = 0; i < table->task_count; i++)
        table->of_task[i] = g_new0(int64_t, trace_task(trace, (int)i)->moments->len);
    return table;
}

void moment_table_free(MomentTable *table)
{
    for (guint i = 0; i < table->task_count; i++)
        g_free(table->of_task[i]);
    g_free(table->of_task);
    g_free(table);
}

/* Shared by all that wait on a dependency, so a barrier costs its size and not the square. */
typedef struct {
    uint32_t sources_done;
    int64_t ready_ns, old_ready_ns;
} Progress;

typedef struct {
    guint next;      /* the first moment without a new time */
    GSList *waiters; /* tasks that wait for this one to get further */
    bool is_queued;
} Cursor;

typedef struct {
    const Trace *trace;
    MomentTable *times;
    Progress *progress;
    Cursor *cursors;
    GQueue runnable;
    RetimeRule *rule;
    void *data;
} Walk;

static void make_runnable(Walk *walk, int task)
{
    if (!walk->cursors[task].is_queued)
        g_queue_push_tail(&walk->runnable, GINT_TO_POINTER(task));
    walk->cursors[task].is_queued = true;
}

/* The task that the dependency still waits for, or NOBODY. */
static int advance_dependency(Walk *walk, int32_t index)
{
    const Dependency *dependency = ARRAY_AT(Dependency, walk->trace->dependencies, index);
    Progress *progress = &walk->progress[index];
    for (; progress->sources_done < dependency->source_count; progress->sources_done++) {
        Point source = *ARRAY_AT(Point, walk->trace->sources,
                                 dependency->first_source + progress->sources_done);
        if (walk->cursors[source.task].next <= source.moment)
            return source.task;
        bool is_first = progress->sources_done == 0;
        progress->ready_ns =
            MAX(is_first ? NO_TIME : progress->ready_ns, *moment_table_at(walk->times, source));
        progress->old_ready_ns = MAX(is_first ? NO_TIME : progress->old_ready_ns,
                                     trace_moment(walk->trace, source)->time_ns);
    }
    return NOBODY;
}

static void advance_task(Walk *walk, int index, bool forces_first)
{
    const Task *task = trace_task(walk->trace, index);
    Cursor *cursor = &walk->cursors[index];
    int64_t *times = walk->times->of_task[index];
    guint started_at = cursor->next;
    int awaited = NOBODY;
    for (; cursor->next < task->moments->len; cursor->next++, forces_first = false) {
        const Moment *moment = task_moment(task, cursor->next);
        RetimeStep step = {{index, cursor->next},
                           moment,
                           cursor->next ? times[cursor->next - 1] : NO_TIME,
                           NO_TIME,
                           NO_TIME};
        if (moment->dependency != NOBODY && !forces_first) {
            if ((awaited = advance_dependency(walk, moment->dependency)) != NOBODY)
                break;
            step.ready_ns = walk->progress[moment->dependency].ready_ns;
            step.old_ready_ns = walk->progress[moment->dependency].old_ready_ns;
        }
        times[cursor->next] = walk->rule(walk->data, &step);
    }
    for (; cursor->next > started_at && cursor->waiters;
         cursor->waiters = g_slist_delete_link(cursor->waiters, cursor->waiters))
        make_runnable(walk, GPOINTER_TO_INT(cursor->waiters->data));
    if (awaited != NOBODY)
        walk->cursors[awaited].waiters =
            g_slist_prepend(walk->cursors[awaited].waiters, GINT_TO_POINTER(index));
}

/* Of the tasks that are stuck, the one whose moment came first; NOBODY when all are done. */
static int earliest_stuck(const Walk *walk)
{
    int earliest = NOBODY;
    int64_t earliest_ns = INT64_MAX;
    for (int i = 0; i < (int)walk->trace->tasks->len; i++) {
        const Task *task = trace_task(walk->trace, i);
        if (walk->cursors[i].next < task->moments->len &&
            task_moment(task, walk->cursors[i].next)->time_ns < earliest_ns) {
            earliest = i;
            earliest_ns = task_moment(task, walk->cursors[i].next)->time_ns;
        }
    }
    return earliest;
}

MomentTable *trace_retime(const Trace *trace, RetimeRule *rule, void *data)
{
    g_autofree Progress *progress = g_new0(Progress, trace->dependencies->len);
    g_autofree Cursor *cursors = g_new0(Cursor, trace->tasks->len);
    Walk walk = {trace, moment_table_new(trace), progress, cursors, G_QUEUE_INIT, rule, data};
    for (int task = 0; task < (int)trace->tasks->len; task++)
        make_runnable(&walk, task);
    for (;;) {
        while (walk.runnable.length) {
            int task = GPOINTER_TO_INT(g_queue_pop_head(&walk.runnable));
            cursors[task].is_queued = false;
            advance_task(&walk, task, false);
        }
        int stuck = earliest_stuck(&walk);
        if (stuck == NOBODY)
            return walk.times;
        advance_task(&walk, stuck, true);
    }
}
