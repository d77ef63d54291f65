/* Tasks run ahead until they need another task or a shared link or CPU. Only when all are stopped
 * does the next of those finish, so that these are used in the order of time. */
#include "analysis/replay/engine.h"

#include <math.h>

/* Sets a burst's reminder apart from a message's. */
#define BURST_TOKEN (UINT64_C(1) << 63)

/* What is left of an interval without the culprits that are removed. */
typedef struct {
    double running_ns, absent_ns;
} Parts;

static Parts parts_of(const Engine *engine, Point point)
{
    const Task *task = trace_task(engine->trace, point.task);
    const Moment *moment = task_moment(task, point.moment);
    const Stall *stall = task_stall(task, point.moment);
    bool is_shared = engine->runners[point.task].is_shared;
    /* On a shared host, taking turns stands in for all that kept it from running. */
    Parts parts = {(double)(moment->time_ns - moment[-1].time_ns - stall->absent_ns -
                            (is_shared ? stall->run_delay_ns : 0)),
                   is_shared && !stall->slept ? 0 : (double)stall->absent_ns};
    const bool *is_removed = engine->conditions->is_removed;
    const List *thefts =
        is_removed && moment->has_stall ? &engine->model->thefts.of_task[point.task] : NULL;
    for (guint i = thefts ? LIST_FIND(Theft, thefts, point.moment) : 0;
         thefts && i < thefts->len && ARRAY_AT(Theft, thefts, i)->moment == point.moment; i++) {
        const Theft *theft = ARRAY_AT(Theft, thefts, i);
        bool was_absent = model_culprit(engine->model, theft->culprit)->cause >= CAUSE_CPU_STEAL;
        if (is_removed[theft->culprit] && (!is_shared || (was_absent && stall->slept)))
            *(was_absent ? &parts.absent_ns : &parts.running_ns) -= (double)theft->taken_ns;
    }
    return parts.absent_ns < 0    ? (Parts){fmax(parts.running_ns + parts.absent_ns, 0), 0}
           : parts.running_ns < 0 ? (Parts){0, fmax(parts.running_ns + parts.absent_ns, 0)}
                                  : parts;
}

double engine_kept_share(const Engine *engine, Point point)
{
    if (engine->runners[point.task].is_shared)
        return 0;
    if (!engine->conditions->is_removed || !engine->model)
        return 1;
    const Thefts *thefts = &engine->model->thefts;
    return 1 - (double)thefts_sum(thefts, point, engine->conditions->is_removed) /
                   (double)MAX(thefts_sum(thefts, point, NULL), 1);
}

static inline double own_ns(const Engine *engine, int task, uint32_t index, const Moment *moment)
{
    const Runner *runner = &engine->runners[task];
    double scale = moment->is_polling ? 0 : runner->scale[moment->activity];
    if (!moment->has_stall || scale == 0)
        return scale * (double)(moment->time_ns - moment[-1].time_ns);
    Parts parts = parts_of(engine, (Point){task, index});
    return scale * parts.running_ns +
           (moment->activity == ACTIVITY_COMPUTE ? runner->work : 1) * parts.absent_ns;
}

/* Returns false for "not yet". */
static bool take_turns(Engine *engine, int task, uint32_t index, double *length_ns)
{
    Runner *runner = &engine->runners[task];
    Parts parts = parts_of(engine, (Point){task, index});
    if (runner->burst == BURST_NONE) {
        runner->burst = BURST_RUNNING;
        runner->burst_ns = runner->scale[ACTIVITY_COMPUTE] * parts.running_ns;
        servers_remind(&engine->wires.servers, runner->now_ns, BURST_TOKEN | (uint64_t)task);
    }
    if (runner->burst == BURST_RUNNING)
        return false;
    runner->burst = BURST_NONE;
    *length_ns = fmax(runner->burst_ns - runner->now_ns, 0) + runner->work * parts.absent_ns;
    return true;
}

static inline void pass(Engine *engine, int index, const Task *task, const Moment *moment)
{
    Runner *runner = &engine->runners[index];
    runner->now_ns = MIN(runner->now_ns, (double)TIME_LIMIT_NS);
    walk_pass(&engine->walk, index, moment, (int64_t)(runner->now_ns + 0.5));
    if (!moment->starts || engine->conditions->has_ideal_network)
        return;
    for (; runner->next_send < task->sends->len &&
           task_send(task, runner->next_send)->moment < engine->walk.cursors[index].next;
         runner->next_send++)
        engine_launch(engine, (Ref){index, runner->next_send});
}

/* Coming to a wait opens the gates of its messages. */
static void begin_wait(Engine *engine, int index, uint32_t first, uint32_t end)
{
    const Task *task = trace_task(engine->trace, index);
    Runner *runner = &engine->runners[index];
    runner->next_edge = first;
    runner->ready_ns = runner->tail_ns = runner->copy_ns = runner->cleared_ns = 0;
    runner->has_waited = false;
    for (uint32_t i = first; i < end && end > first + 1 && !engine->conditions->has_ideal_network;
         i++) {
        const Moment *moment = task_moment(task, i);
        Ref send = moment->need == NEEDS_MESSAGE     ? task_receipt(task, moment->index)->send
                   : moment->need == NEEDS_DEPARTURE ? (Ref){index, moment->index}
                                                     : (Ref){NOBODY, 0};
        if (send.task >= 0)
            engine_launch(engine, send);
    }
}

/* If the call waited, its length says nothing about its own cost. Returns false for "not yet". */
static bool pass_wait(Engine *engine, int index, uint32_t first)
{
    const Task *task = trace_task(engine->trace, index);
    const Moment *moment = task_moment(task, first);
    Runner *runner = &engine->runners[index];
    Cursor *cursor = &engine->walk.cursors[index];
    uint32_t end = wait_end(task, first);
    if (!runner->next_edge)
        begin_wait(engine, index, first, end);
    for (; runner->next_edge < end && !cursor->is_forced; runner->next_edge++)
        if (!engine_await(engine, index, first, task_moment(task, runner->next_edge)))
            return false;
    runner->next_edge = 0;
    cursor->is_forced = false;
    double length_ns = (double)(moment->time_ns - moment[-1].time_ns) - runner->tail_ns;
    double cost_ns = runner->has_waited
                         ? CLAMP(length_ns, 0, runner->copy_ns)
                         : fmax(own_ns(engine, index, first, moment) - runner->cleared_ns, 0);
    double tail_ns = runner->tail_ns > 0
                         ? runner->tail_ns * engine_kept_share(engine, (Point){index, first})
                         : 0;
    engine->tasks[index].own_ns += activity_is_messaging(moment->activity) ? cost_ns + tail_ns : 0;
    engine->tasks[index].held_ns +=
        moment->need == NEEDS_DEPARTURE ? MAX(runner->ready_ns - runner->now_ns - cost_ns, 0) : 0;
    runner->now_ns = MAX(runner->now_ns + cost_ns, runner->ready_ns) + tail_ns;
    for (uint32_t i = first; i < end; i++)
        pass(engine, index, task, task_moment(task, i));
    return true;
}

static bool pass_start(Engine *engine, int index)
{
    const Task *task = trace_task(engine->trace, index);
    const Moment *start = task_moment(task, 0);
    Cursor *cursor = &engine->walk.cursors[index];
    int64_t cause_ns = NO_TIME;
    if (!cursor->is_forced && !walk_await_cause(&engine->walk, index, start, &cause_ns))
        return false;
    cursor->is_forced = false;
    int64_t shift_ns =
        cause_ns == NO_TIME
            ? 0
            : cause_ns - trace_time(engine->trace, trace_cause(engine->trace, task, start));
    engine->runners[index].now_ns = fmax((double)(start->time_ns + shift_ns), 0);
    pass(engine, index, task, start);
    return true;
}

static void advance(Engine *engine, int index)
{
    const Task *task = trace_task(engine->trace, index);
    Runner *runner = &engine->runners[index];
    const Cursor *cursor = &engine->walk.cursors[index];
    if (!cursor->next && !pass_start(engine, index))
        return;
    while (cursor->next < task->moments->len) {
        const Moment *moment = task_moment(task, cursor->next);
        if (moment->need) {
            if (!pass_wait(engine, index, cursor->next))
                return;
            continue;
        }
        bool computes = moment->activity == ACTIVITY_COMPUTE && !moment->is_polling;
        double length_ns;
        if (!runner->is_shared || !computes)
            length_ns = own_ns(engine, index, cursor->next, moment);
        else if (!take_turns(engine, index, cursor->next, &length_ns))
            return;
        runner->now_ns += length_ns;
        engine->tasks[index].busy_ns += computes ? length_ns : 0;
        engine->tasks[index].own_ns +=
            moment->activity != ACTIVITY_MANAGE && moment->activity != ACTIVITY_UNKNOWN ? length_ns
                                                                                        : 0;
        pass(engine, index, task, moment);
    }
}

static void handle(Engine *engine, const ServerEvent *event)
{
    if (!(event->token & BURST_TOKEN)) {
        Ref done = wires_handle(&engine->wires, event);
        if (done.task != NOBODY) {
            walk_wake(&engine->walk, done.task);
            walk_wake(&engine->walk, trace_send(engine->trace, done)->receipt.task);
        }
        return;
    }
    int task = (int)(event->token & ~BURST_TOKEN);
    Runner *runner = &engine->runners[task];
    if (event->server == REMINDER) {
        servers_submit(&engine->wires.servers,
                       wires_way_count(&engine->wires) + engine->host_of[task], event->time_ns,
                       runner->burst_ns, event->token);
        return;
    }
    runner->burst = BURST_DONE;
    runner->burst_ns = event->time_ns;
    walk_wake(&engine->walk, task);
}

static Runner runner_for(const Engine *engine, int task)
{
    const Conditions *conditions = engine->conditions;
    const Processor *processor = conditions->processors && engine->host_of
                                     ? &conditions->processors[engine->host_of[task]]
                                     : &(Processor){.speed = 1};
    Runner runner = {.work = conditions->work ? conditions->work[task] : 1,
                     .is_shared = processor->is_shared};

    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        runner.scale[activity] = activity == ACTIVITY_COMPUTE       ? runner.work / processor->speed
                                 : activity == ACTIVITY_PACK        ? 1 / processor->speed
                                 : !activity_is_messaging(activity) ? 1
                                 : conditions->has_ideal_network
                                     ? 0
                                     : 1 / processor->speed / engine->grain;
    return runner;
}

static void open_servers(Engine *engine)
{
    const Conditions *conditions = engine->conditions;
    const Fabric *fabric = conditions->fabric ? conditions->fabric : engine->model->fabric;
    int hosts = conditions->processors ? (int)fabric->nodes->len : 0;
    engine->host_of = conditions->host_of ? conditions->host_of : engine->model->host_of;
    engine->wires = wires_new(engine->trace, fabric, engine->host_of, hosts);
    engine->old_router = router_new(engine->model->fabric);
    for (int host = 0; host < hosts; host++)
        engine->wires.servers.all[wires_way_count(&engine->wires) + host] =
            (Server){.speed = 1,
                     .units = conditions->processors[host].cpus,
                     .background = conditions->processors[host].outsiders};
}

static bool serve_next(Engine *engine)
{
    ServerEvent event;
    if (!engine->model || !servers_next(&engine->wires.servers, INFINITY, &event))
        return false;
    handle(engine, &event);
    return true;
}

Replay replay(const Trace *trace, const Model *model, const Conditions *conditions)
{
    g_autofree Runner *runners = g_new(Runner, trace->tasks->len);
    Engine engine = {.trace = trace,
                     .model = model,
                     .conditions = conditions,
                     .grain = conditions->grain > 0 ? conditions->grain : 1,
                     .walk = walk_begin(trace),
                     .runners = runners,
                     .tasks = g_new0(TaskReplay, trace->tasks->len)};
    if (model)
        open_servers(&engine);
    for (int task = 0; task < trace_task_count(trace); task++)
        runners[task] = runner_for(&engine, task);
    do
        for (int task; (task = walk_next(&engine.walk)) != NOBODY;)
            advance(&engine, task);
    while (serve_next(&engine) || walk_force(&engine.walk));
    Replay result = {walk_finish(&engine.walk), engine.tasks, 0};
    for (int task = 0; task < trace_task_count(trace); task++)
        result.wall_ns = MAX(result.wall_ns, (int64_t)(runners[task].now_ns + 0.5));
    if (model) {
        wires_clear(&engine.wires);
        router_clear(&engine.old_router);
    }
    return result;
}

void replay_clear(Replay *replay)
{
    annex_clear(&replay->times);
    g_clear_pointer(&replay->tasks, g_free);
}
