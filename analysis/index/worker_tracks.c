/* The tracks of the threads that are no tasks. They have only totals between their readings. */
#include "analysis/index/builder.h"

/* A picture of more would show none of them. */
enum { MOST_WORKERS = 16384 };

GArray *list_workers(const Trace *trace)
{
    GArray *workers = ARRAY_OF(Worker);
    for (int index = 0; index < trace_task_count(trace) && workers->len < MOST_WORKERS; index++) {
        const Team *team = &trace_task(trace, index)->team;
        for (guint lane = 1; lane < team->threads->len; lane++)
            if (team_is_active(team, lane) &&
                !trace_has_thread(trace, index, team_thread(team, lane)->totals.thread))
                g_array_append_vals(workers, &(Worker){index, lane}, 1);
    }
    return workers;
}

static void add_loss(Pyramid *pyramid, int64_t from_ns, int64_t to_ns, State state, double ns)
{
    Interval interval = interval_of(from_ns, to_ns, loss_key(NOBODY, state));
    interval.amount = CLAMP((int64_t)ns, 0, interval.amount);
    if (interval.amount)
        pyramid_add(pyramid, &interval);
}

/* It is drawn over its leader's whole life, and is asleep wherever it has no reading. */
void build_worker_tracks(IndexBuilder *builder, int index)
{
    const Worker *worker = ARRAY_AT(Worker, builder->workers, index);
    const Task *task = trace_task(builder->trace, worker->task);
    Pyramid *losses = track_begin(builder, TRACK_DELAYS), *cpus = track_begin(builder, TRACK_CPUS);
    int64_t last_ns = task_event(task, 0)->time_ns, end_ns = task_end(task)->time_ns;
    ARRAY_EACH (const ThreadSpan, span, task->team.spans) {
        if (span->lane != worker->lane)
            continue;
        int64_t from_ns = CLAMP(span->from_ns, last_ns, end_ns),
                to_ns = CLAMP(span->to_ns, from_ns, end_ns);
        double idle_ns = MAX((double)(to_ns - from_ns) - span->work_ns, 0),
               delay_ns = MIN(span->delay_ns, idle_ns),
               spun_ns = MIN(span->spun_ns, idle_ns - delay_ns);
        add_loss(losses, last_ns, from_ns, STATE_ASLEEP, (double)(from_ns - last_ns));
        add_loss(losses, from_ns, to_ns, STATE_RUNNABLE, delay_ns);
        add_loss(losses, from_ns, to_ns, STATE_WAITING, spun_ns);
        add_loss(losses, from_ns, to_ns, STATE_ASLEEP, idle_ns - delay_ns - spun_ns);
        pyramid_add(cpus, (Interval[]){interval_of(from_ns, to_ns, span->cpu)});
        last_ns = to_ns;
    }
    add_loss(losses, last_ns, end_ns, STATE_ASLEEP, (double)(end_ns - last_ns));
    track_finish(builder, TRACK_DELAYS, trace_task_count(builder->trace) + index, losses);
    track_finish(builder, TRACK_CPUS, trace_task_count(builder->trace) + index, cpus);
}
