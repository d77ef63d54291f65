/* A task died or left, and others waited for it until the job was ended. */
#include "analysis/causes/cause.h"

static bool is_left_waiting(const Trace *trace, const Task *task)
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

/* Those that were asked for by name, if any of them is gone; and else all that are gone. */
static void find_departed(const Trace *trace, Finding *finding)
{
    g_autoptr(GHashTable) awaited = g_hash_table_new(NULL, NULL);
    ARRAY_EACH (const int, waiter, finding->waiters)
        g_hash_table_add(awaited, GINT_TO_POINTER(trace_task(trace, *waiter)->awaited));
    int job = trace_task(trace, *ARRAY_AT(int, finding->waiters, 0))->job;
    for (int any = 0; any < 2 && !finding->victims->len; any++) {
        for (int index = 0; index < trace_task_count(trace); index++) {
            const Task *task = trace_task(trace, index);
            if (task->job == job && task->pid == task->thread && !is_left_waiting(trace, task) &&
                (any || g_hash_table_contains(awaited, GINT_TO_POINTER(task->runtime_id))))
                g_array_append_val(finding->victims, index);
        }
    }
}

static int64_t price(const Baseline *baseline, const OwnReplays *replays, Finding *finding)
{
    const Trace *trace = baseline->trace;
    for (int index = 0; index < trace_task_count(trace) && !trace->run->is_snapshot; index++) {
        const Task *task = trace_task(trace, index);
        finding->from_ns = MAX(finding->from_ns, last_progress_ns(trace, task));
        if (!is_left_waiting(trace, task))
            continue;
        g_array_append_val(finding->waiters, index);
        finding->wait_site = task->last_call;
    }
    if (finding->waiters->len)
        find_departed(trace, finding);
    return finding->victims->len ? trace->wall_ns - finding->from_ns : 0;
}

const Cause cause_dead_task = {
    .name = "dead-task",
    .kind = KIND_OWN,
    .ends_job = true,
    .price = price,
    .subject = "the wait for {tasks:tasks}, which had gone,",
    .evidence = "The job did nothing after {from_ns:clock}: {tasks:tasks} had died or left.",
    .advice = "look in the job's output for why {tasks:tasks} ended early",
};
