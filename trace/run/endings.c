#include "trace/run/endings.h"

#include "common/text.h"

enum { MAX_NAMED_TASKS = 4 };

#define WHERE_TO_LOOK                                                                              \
    "Was each started under pmon run, with its LD_PRELOAD? Is pmon installed at the same path on " \
    "every host? From those with no pmond, 'pmon gather RUN --hosts LIST' fetches by ssh."

/* A process that exits takes its other threads with it. */
static void end_other_threads(Trace *trace)
{
    g_autoptr(GHashTable) ended = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    ARRAY_EACH (const Task, task, trace->tasks)
        if (task->ended_its_process)
            g_hash_table_add(ended,
                             g_strdup_printf("%d %d %d", task->host, task->pid, task->runtime_id));
    ARRAY_EACH (Task, task, trace->tasks) {
        g_autofree char *key = g_strdup_printf("%d %d %d", task->host, task->pid, task->runtime_id);
        task->has_ended |= g_hash_table_contains(ended, key);
    }
}

static bool is_waiting(const Trace *trace, const Task *task)
{
    Activity activity = task->last_call == NOBODY
                            ? ACTIVITY_COMPUTE
                            : trace_site_region(trace, task->last_call)->activity;
    return activity == ACTIVITY_RECEIVE || activity == ACTIVITY_COLLECTIVE;
}

static char *whereabouts(const Trace *trace, const Task *task)
{
    if (task->last_call == NOBODY)
        return g_strdup("between calls");
    const char *source = ARRAY_AT(TraceSite, trace->sites, task->last_call)->source;
    GString *text = g_string_new("in ");
    g_string_append(text, trace_site_region(trace, task->last_call)->name);
    if (source && !g_str_has_suffix(text->str, source))
        g_string_append_printf(text, " at %s", source);
    if (task->awaited >= 0 && is_waiting(trace, task))
        g_string_append_printf(
            text, task->runtime == RUNTIME_MPI ? ", waiting for rank %d" : ", waiting for t%x",
            task->awaited);
    return g_string_free(text, FALSE);
}

/* Those that wait were probably killed because of another, so they come last. */
static void report_unended_tasks(Trace *trace)
{
    guint count = 0;
    for (int waits = 0; waits < 2; waits++) {
        for (int i = 0; i < (int)trace->tasks->len; i++) {
            const Task *task = trace_task(trace, i);
            if (task->has_ended || is_waiting(trace, task) != waits || count++ >= MAX_NAMED_TASKS)
                continue;
            g_autofree char *place = whereabouts(trace, task);
            g_autofree char *rank = task->runtime == RUNTIME_MPI
                                        ? g_strdup_printf("rank %d of ", task->runtime_id)
                                        : g_strdup("");
            trace_add_problem(trace, "Task %d (%s%s on %s) did not finish; it was last seen %s.", i,
                              rank, task->name, trace_host(trace, task->host)->id, place);
        }
    }
    if (count) {
        g_array_append_vals(trace->regions,
                            &(TraceRegion){g_strdup(UNFINISHED_MARK_NAME), ACTIVITY_COMPUTE, false},
                            1);
        trace->unfinished_mark = (int32_t)trace->regions->len;
    }
    if (count > MAX_NAMED_TASKS)
        trace_add_problem(trace, "Nor did %u more task%s.", count - MAX_NAMED_TASKS,
                          plural(count - MAX_NAMED_TASKS));
}

/* The tasks of one job lie together, in the order of their ranks. */
static void report_missing_ranks(Trace *trace)
{
    int64_t missing = 0;
    const Task *last = NULL;
    ARRAY_EACH (const Task, task, trace->tasks) {
        if (task->runtime != RUNTIME_MPI)
            continue;
        bool is_new_job = !last || last->job != task->job;
        missing +=
            (is_new_job ? task->ranks : 0) - (is_new_job || last->runtime_id != task->runtime_id);
        last = task;
    }
    if (missing > 0)
        trace_add_problem(trace, "%" G_GINT64_FORMAT " MPI rank%s left no trace. " WHERE_TO_LOOK,
                          missing, plural((uint64_t)missing));
}

void endings_report(Trace *trace, guint unseen_spawns)
{
    if (unseen_spawns)
        trace_add_problem(trace, "%u spawned or connected task%s left no trace. " WHERE_TO_LOOK,
                          unseen_spawns, plural(unseen_spawns));
    report_missing_ranks(trace);
    end_other_threads(trace);
    if (!trace->run->is_snapshot)
        report_unended_tasks(trace);
}

bool task_is_left_waiting(const Trace *trace, const Task *task)
{
    return !task->has_ended && task->last_call != NOBODY &&
           activity_is_messaging(trace_site_region(trace, task->last_call)->activity);
}

/* When it last did anything: one that never left a call did nothing after it entered. */
static int64_t last_progress_ns(const Trace *trace, const Task *task)
{
    uint32_t last = task->events->len - 1;
    if (task->has_ended || task->last_call == NOBODY ||
        trace_site_region(trace, task->last_call)->activity == ACTIVITY_COMPUTE)
        return task_event(task, last)->time_ns;
    while (last &&
           (task_event(task, last)->step != STEP_ENTER || task_event(task, last)->is_polling))
        last--;
    return task_event(task, last)->time_ns;
}

int64_t trace_standstill_ns(const Trace *trace)
{
    int64_t from_ns = 0;
    bool has_waiter = false;
    ARRAY_EACH (const Task, task, trace->tasks) {
        from_ns = MAX(from_ns, last_progress_ns(trace, task));
        has_waiter |= task_is_left_waiting(trace, task);
    }
    return has_waiter ? trace->wall_ns - from_ns : 0;
}
