/* A task died or left, and others waited for it until the job was ended. */
#include "analysis/causes/cause.h"
#include "trace/run/endings.h"

/* Tasks that are killed together go closer than this, so a longer wait tells in a run of any
 * length. */
static const int64_t telling_ns = NS_PER_S / 2;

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
            if (task->job == job && task->pid == task->thread &&
                !task_is_left_waiting(trace, task) &&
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
        if (!task_is_left_waiting(trace, task))
            continue;
        g_array_append_val(finding->waiters, index);
        finding->wait_site = task->last_call;
    }
    finding->from_ns = trace->wall_ns - trace_standstill_ns(trace);
    if (finding->waiters->len)
        find_departed(trace, finding);
    int64_t lost_ns = finding->victims->len ? trace->wall_ns - finding->from_ns : 0;
    bool is_telling = lost_ns >= telling_ns;
    ARRAY_EACH (const int, victim, finding->victims)
        is_telling &= trace_task(trace, *victim)->was_seen_to_go;
    return is_telling || lost_ns >= replays->least_ns ? lost_ns : 0;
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
