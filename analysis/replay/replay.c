/* Tasks run ahead until they need another task or a shared link or CPU. Only when all are stopped
 * does the next of those finish, so that these are used in the order of time. */
#include "analysis/replay/replay.h"

#include "analysis/replay/arrivals.h"
#include "analysis/replay/coarse_replay.h"

#include <math.h>

/* Sets a burst's reminder apart from a message's. */
#define BURST_TOKEN (UINT64_C(1) << 63)

/* What is left of an interval without the delays that are removed. */
typedef struct {
    double running_ns, absent_ns;
} Parts;

static Parts parts_of(const Engine *engine, EventRef point)
{
    const Task *task = trace_task(engine->trace, point.task);
    const Event *event = task_event(task, point.event);
    const Stall *stall = task_stall(task, point.event);
    bool is_shared = engine->states[point.task].is_shared;
    /* On a shared host, taking turns stands in for all that kept it from running. */
    Parts parts = {(double)(event->time_ns - event[-1].time_ns - stall->absent_ns -
                            (is_shared ? stall->run_delay_ns : 0)),
                   is_shared && !stall->slept ? 0 : (double)stall->absent_ns};
    const bool *is_removed = engine->conditions->is_removed;
    const List *delays = is_removed && (event->has_stall || engine->states[point.task].is_slowed)
                             ? &engine->model->delays.of_task[point.task]
                             : NULL;
    for (guint i = delays ? LIST_FIND(Delay, delays, point.event) : 0;
         delays && i < delays->len && ARRAY_AT(Delay, delays, i)->event == point.event; i++) {
        const Delay *delay = ARRAY_AT(Delay, delays, i);
        if (is_removed[delay->source] && (!is_shared || (delay->is_absence && stall->slept)))
            *(delay->is_absence ? &parts.absent_ns : &parts.running_ns) -= (double)delay->taken_ns;
    }
    return parts.absent_ns < 0    ? (Parts){fmax(parts.running_ns + parts.absent_ns, 0), 0}
           : parts.running_ns < 0 ? (Parts){0, fmax(parts.running_ns + parts.absent_ns, 0)}
                                  : parts;
}

static inline double own_ns(const Engine *engine, int task, uint32_t index, const Event *event)
{
    const TaskState *state = &engine->states[task];
    double scale = event->is_polling ? 0 : state->scale[event->activity];
    if ((!event->has_stall && !state->is_slowed) || scale == 0)
        return scale * (double)(event->time_ns - event[-1].time_ns);
    Parts parts = parts_of(engine, (EventRef){task, index});
    return scale * parts.running_ns +
           (event->activity == ACTIVITY_COMPUTE ? state->work : 1) * parts.absent_ns;
}

/* Returns false for "not yet". */
static bool take_turns(Engine *engine, int task, uint32_t index, double *length_ns)
{
    TaskState *state = &engine->states[task];
    Parts parts = parts_of(engine, (EventRef){task, index});
    if (state->burst == BURST_NONE) {
        state->burst = BURST_RUNNING;
        state->burst_ns = state->scale[ACTIVITY_COMPUTE] * parts.running_ns;
        servers_remind(&engine->flows.servers, state->now_ns, BURST_TOKEN | (uint64_t)task);
    }
    if (state->burst == BURST_RUNNING)
        return false;
    state->burst = BURST_NONE;
    *length_ns = fmax(state->burst_ns - state->now_ns, 0) + state->work * parts.absent_ns;
    return true;
}

static inline void pass(Engine *engine, int index, const Task *task, const Event *event)
{
    TaskState *state = &engine->states[index];
    state->now_ns = MIN(state->now_ns, (double)TIME_LIMIT_NS);
    walk_pass(&engine->walk, index, event, (int64_t)(state->now_ns + 0.5));
    if (!event->starts || engine->conditions->has_ideal_network)
        return;
    for (; state->next_send < task->sends->len &&
           task_send(task, state->next_send)->event < engine->walk.cursors[index].next;
         state->next_send++)
        arrivals_launch(engine, (Ref){index, state->next_send});
}

/* Coming to a wait opens the gates of its messages. */
static void begin_wait(Engine *engine, int index, uint32_t first, uint32_t end)
{
    const Task *task = trace_task(engine->trace, index);
    TaskState *state = &engine->states[index];
    state->next_edge = first;
    state->ready_ns = state->tail_ns = state->copy_ns = state->cleared_ns = 0;
    state->has_waited = false;
    for (uint32_t i = first; i < end && end > first + 1 && !engine->conditions->has_ideal_network;
         i++) {
        const Event *event = task_event(task, i);
        Ref send = event->need == NEEDS_MESSAGE     ? task_receipt(task, event->index)->send
                   : event->need == NEEDS_DEPARTURE ? (Ref){index, event->index}
                                                    : (Ref){NOBODY, 0};
        if (send.task >= 0)
            arrivals_launch(engine, send);
    }
}

/* If the call waited, its length says nothing about its own cost. Returns false for "not yet". */
static bool pass_wait(Engine *engine, int index, uint32_t first)
{
    const Task *task = trace_task(engine->trace, index);
    const Event *event = task_event(task, first);
    TaskState *state = &engine->states[index];
    Cursor *cursor = &engine->walk.cursors[index];
    uint32_t end = wait_end(task, first);
    if (!state->next_edge)
        begin_wait(engine, index, first, end);
    for (; state->next_edge < end && !cursor->is_forced; state->next_edge++)
        if (!arrivals_await(engine, index, first, task_event(task, state->next_edge)))
            return false;
    state->next_edge = 0;
    cursor->is_forced = false;
    double length_ns = (double)(event->time_ns - event[-1].time_ns) - state->tail_ns;
    double cost_ns = state->has_waited
                         ? CLAMP(length_ns, 0, state->copy_ns)
                         : fmax(own_ns(engine, index, first, event) - state->cleared_ns, 0);
    double tail_ns = state->tail_ns > 0
                         ? state->tail_ns * engine_kept_share(engine, (EventRef){index, first})
                         : 0;
    engine->tasks[index].own_ns += activity_is_messaging(event->activity) ? cost_ns + tail_ns : 0;
    engine->tasks[index].held_ns +=
        event->need == NEEDS_DEPARTURE ? MAX(state->ready_ns - state->now_ns - cost_ns, 0) : 0;
    state->now_ns = MAX(state->now_ns + cost_ns, state->ready_ns) + tail_ns;
    for (uint32_t i = first; i < end; i++)
        pass(engine, index, task, task_event(task, i));
    return true;
}

static bool pass_start(Engine *engine, int index)
{
    const Task *task = trace_task(engine->trace, index);
    const Event *start = task_event(task, 0);
    Cursor *cursor = &engine->walk.cursors[index];
    int64_t cause_ns = NO_TIME;
    if (!cursor->is_forced && !walk_await_cause(&engine->walk, index, start, &cause_ns))
        return false;
    cursor->is_forced = false;
    int64_t shift_ns =
        cause_ns == NO_TIME
            ? 0
            : cause_ns - trace_time(engine->trace, trace_cause(engine->trace, task, start));
    engine->states[index].now_ns = fmax((double)(start->time_ns + shift_ns), 0);
    pass(engine, index, task, start);
    return true;
}

static void advance(Engine *engine, int index)
{
    const Task *task = trace_task(engine->trace, index);
    TaskState *state = &engine->states[index];
    const Cursor *cursor = &engine->walk.cursors[index];
    if (!cursor->next && !pass_start(engine, index))
        return;
    while (cursor->next < task->events->len) {
        const Event *event = task_event(task, cursor->next);
        double length_ns;
        if (event->time_ns > state->coarse_from_ns &&
            coarse_replay_interval(engine, state, event[-1].time_ns, event->time_ns, &length_ns)) {
            state->now_ns += length_ns;
            pass(engine, index, task, event);
            continue;
        }
        if (event->need) {
            if (!pass_wait(engine, index, cursor->next))
                return;
            continue;
        }
        bool computes = event->activity == ACTIVITY_COMPUTE && !event->is_polling;
        if (!state->is_shared || !computes)
            length_ns = own_ns(engine, index, cursor->next, event);
        else if (!take_turns(engine, index, cursor->next, &length_ns))
            return;
        state->now_ns += length_ns;
        engine->tasks[index].busy_ns += computes ? length_ns : 0;
        engine->tasks[index].own_ns +=
            event->activity != ACTIVITY_MANAGE && event->activity != ACTIVITY_UNKNOWN ? length_ns
                                                                                      : 0;
        pass(engine, index, task, event);
    }
}

static void handle(Engine *engine, const ServerEvent *event)
{
    if (!(event->token & BURST_TOKEN)) {
        Ref done = flows_handle(&engine->flows, event);
        if (done.task != NOBODY) {
            walk_wake(&engine->walk, done.task);
            walk_wake(&engine->walk, trace_send(engine->trace, done)->receipt.task);
        }
        return;
    }
    int task = (int)(event->token & ~BURST_TOKEN);
    TaskState *state = &engine->states[task];
    if (event->server == REMINDER) {
        servers_submit(&engine->flows.servers,
                       flows_channel_count(&engine->flows) + engine->host_of[task], event->time_ns,
                       state->burst_ns, event->token);
        return;
    }
    state->burst = BURST_DONE;
    state->burst_ns = event->time_ns;
    walk_wake(&engine->walk, task);
}

static TaskState state_for(const Engine *engine, int task)
{
    const Conditions *conditions = engine->conditions;
    const Processor *processor = conditions->processors && engine->host_of
                                     ? &conditions->processors[engine->host_of[task]]
                                     : &(Processor){.speed = 1};
    TaskState state = {.work = conditions->work ? conditions->work[task] : 1,
                       .is_shared = processor->is_shared,
                       .is_slowed = engine->model && engine->model->delays.is_slowed[task],
                       .coarse_from_ns = INT64_MAX};

    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        state.scale[activity] = activity == ACTIVITY_COMPUTE       ? state.work / processor->speed
                                : activity == ACTIVITY_PACK        ? 1 / processor->speed
                                : !activity_is_messaging(activity) ? 1
                                : conditions->has_ideal_network
                                    ? 0
                                    : 1 / processor->speed / engine->grain;
    state.scale[ACTIVITY_FILE] = !conditions->has_instant_files;
    return state;
}

static void open_servers(Engine *engine)
{
    const Conditions *conditions = engine->conditions;
    const Fabric *fabric = conditions->fabric ? conditions->fabric : engine->model->fabric;
    int hosts = conditions->processors ? (int)fabric->nodes->len : 0;
    engine->host_of = conditions->host_of ? conditions->host_of : engine->model->job.host_of;
    engine->flows = flows_new(engine->trace, fabric, engine->host_of, hosts);
    engine->collective_routes =
        conditions->fabric || conditions->host_of
            ? collectives_lower(&engine->model->collectives, engine->trace, fabric, engine->host_of)
            : g_array_ref(engine->model->collective_routes);
    engine->old_routes = routes_new(engine->model->fabric);
    for (int host = 0; host < hosts; host++)
        engine->flows.servers.all[flows_channel_count(&engine->flows) + host] =
            (Server){.speed = 1,
                     .units = conditions->processors[host].cpus,
                     .background = conditions->processors[host].outsiders};
}

static bool serve_next(Engine *engine)
{
    ServerEvent event;
    if (!engine->model || !servers_next(&engine->flows.servers, INFINITY, &event))
        return false;
    handle(engine, &event);
    return true;
}

Replay replay(const Trace *trace, const Model *model, const Conditions *conditions)
{
    g_autofree TaskState *states = g_new(TaskState, trace->tasks->len);
    Engine engine = {.trace = trace,
                     .model = model,
                     .conditions = conditions,
                     .grain = conditions->grain > 0 ? conditions->grain : 1,
                     .walk = walk_begin(trace),
                     .states = states,
                     .tasks = g_new0(TaskReplay, trace->tasks->len)};
    if (model)
        open_servers(&engine);
    for (int task = 0; task < trace_task_count(trace); task++)
        states[task] = state_for(&engine, task);
    if (model)
        coarse_replay_begin(&engine);
    do
        for (int task; (task = walk_next(&engine.walk)) != NOBODY;)
            advance(&engine, task);
    while (serve_next(&engine) || walk_force(&engine.walk));
    Replay result = {walk_finish(&engine.walk), engine.tasks, 0};
    for (int task = 0; task < trace_task_count(trace); task++)
        result.wall_ns = MAX(result.wall_ns, (int64_t)(states[task].now_ns + 0.5));
    if (model) {
        flows_clear(&engine.flows);
        routes_clear(&engine.old_routes);
        g_array_unref(engine.collective_routes);
        g_free(engine.coarse_scales);
    }
    return result;
}

void replay_clear(Replay *replay)
{
    side_table_clear(&replay->times);
    g_clear_pointer(&replay->tasks, g_free);
}
