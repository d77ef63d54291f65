#include "analysis/replay/arrivals.h"

#include <math.h>

enum { WIRE_BOUND_BYTES = 8192 };

typedef struct {
    double departure_ns, arrival_ns;
    double cleared_ns; /* of its backlog */
    bool is_let_go;    /* a fault that held its sender is gone */
} Delivery;

/* The later of its gates; NO_TIME if one is still to come, for which `waiter` then waits. */
static int64_t gate_time(Engine *engine, Ref ref, const Transfer *transfer, int waiter)
{
    const Send *send = trace_send(engine->trace, ref);
    const EventRef gates[] = {{ref.task, MAX(send->event, transfer->send_gate)},
                              {send->receipt.task, transfer->receive_gate}};
    int64_t latest_ns = NO_TIME;
    for (int i = 0; i < 1 + (transfer->receive_gate > 0); i++) {
        int64_t time_ns = waiter == NOBODY ? walk_time(&engine->walk, gates[i])
                                           : walk_await(&engine->walk, waiter, gates[i]);
        if (time_ns == NO_TIME)
            return NO_TIME;
        latest_ns = MAX(latest_ns, time_ns);
    }
    return latest_ns;
}

void arrivals_launch(Engine *engine, Ref ref)
{
    const Send *send = trace_send(engine->trace, ref);
    if (!send_is_matched(send) ||
        engine->host_of[ref.task] == engine->host_of[send->receipt.task] ||
        *flows_through(&engine->flows, ref))
        return;
    const Transfer *transfer = model_transfer(engine->model, ref);
    TransferCost cost = cost_of_message(&engine->flows.routes, engine->trace, engine->host_of, ref,
                                        transfer->is_rendezvous);
    int64_t gate_ns = cost.is_shared ? gate_time(engine, ref, transfer, NOBODY) : NO_TIME;
    if (gate_ns != NO_TIME)
        flows_launch(&engine->flows, ref, (double)gate_ns);
}

/* `fault` is its index plus one, or 0. */
static bool is_mended(const Engine *engine, uint16_t fault, const TransferCost *cost)
{
    const LinkFault *known =
        fault ? ARRAY_AT(LinkFault, engine->model->link_faults, fault - 1) : NULL;
    return known &&
           ((engine->conditions->is_removed && engine->conditions->is_removed[known->source]) ||
            (engine->conditions->host_of && known->link != NOBODY &&
             !route_crosses(&cost->route, known->link)));
}

/* What becomes of measured time that the fabric does not account for. For a large message that is
 * mostly time on the wire too, and so changes with it. */
static double changed_extra_ns(const Engine *engine, const TransferCost *old,
                               const TransferCost *cost, uint64_t bytes, double extra_ns)
{
    if (old->transport != cost->transport)
        return 0;
    if (old->wire_ns > 0 && (bytes >= WIRE_BOUND_BYTES || extra_ns < 0))
        extra_ns *= cost->wire_ns / old->wire_ns;
    return bytes >= WIRE_BOUND_BYTES ? extra_ns : extra_ns / engine->grain;
}

static double overhead_ns(const Engine *engine, const Arrival *arrival, const TransferCost *old,
                          const TransferCost *cost, uint64_t bytes)
{
    double usual_ns = model_usual_ns(engine->model, cost),
           rest_ns = arrival->rest_ns - arrival->stalled_ns;
    if (is_mended(engine, arrival->fault, cost))
        rest_ns = fmin(rest_ns, rest_mean_ns(model_rest(engine->model, old), old->rounds, bytes,
                                             engine->conditions->doubt));
    return (cost->latency_ns + usual_ns) / engine->grain +
           (old->route.is_remote && !cost->route.is_remote ? copying_ns(bytes) : 0) +
           changed_extra_ns(engine, old, cost, bytes, rest_ns - usual_ns);
}

static double cleared_ns(const Engine *engine, const Arrival *arrival, const TransferCost *old,
                         const TransferCost *cost, uint64_t bytes)
{
    if (!(arrival->backlog_ns > 0) || is_mended(engine, arrival->fault, cost))
        return arrival->backlog_ns;
    return arrival->backlog_ns - changed_extra_ns(engine, old, cost, bytes, arrival->backlog_ns);
}

static bool is_rewired(const Engine *engine)
{
    return engine->conditions->fabric || engine->conditions->host_of;
}

/* A sender that goes on long before its message is through cannot wait for the flows to tell when
 * that is. With `is_early`, the time on them is the measured one, scaled. */
static bool await_delivery(Engine *engine, int task, Ref ref, bool is_early, Delivery *delivery)
{
    const Transfer *transfer = model_transfer(engine->model, ref);
    int64_t gate_ns = gate_time(engine, ref, transfer, task);
    if (gate_ns == NO_TIME)
        return false;
    TransferCost cost = cost_of_message(&engine->flows.routes, engine->trace, engine->host_of, ref,
                                        transfer->is_rendezvous),
                 other;
    const TransferCost *old = &cost;
    if (is_rewired(engine)) {
        other = cost_of_message(&engine->old_routes, engine->trace, engine->model->job.host_of, ref,
                                transfer->is_rendezvous);
        old = &other;
    }

    delivery->departure_ns = (double)gate_ns;
    double through_ns =
        delivery->departure_ns +
        cost.wire_ns * (is_early && !engine->conditions->host_of ? MAX(transfer->sharing, 1) : 1);
    if (cost.is_shared)
        arrivals_launch(engine, ref);
    if (cost.is_shared && !is_early) {
        if (*flows_through(&engine->flows, ref) == UNDER_WAY)
            return false;
        through_ns = (double)(*flows_through(&engine->flows, ref) - 1);
    }
    const Arrival *arrival = &transfer->arrival;
    uint64_t bytes = trace_send(engine->trace, ref)->bytes;
    delivery->arrival_ns = through_ns + overhead_ns(engine, arrival, old, &cost, bytes);
    delivery->cleared_ns = cleared_ns(engine, arrival, old, &cost, bytes);
    delivery->is_let_go = is_mended(engine, transfer->held_fault, &cost);
    if (arrival->stalled_ns > 0)
        delivery->arrival_ns +=
            arrival->stalled_ns * engine_kept_share(engine, send_interval(engine->trace, ref));
    delivery->arrival_ns = MAX(delivery->arrival_ns, delivery->departure_ns);
    return true;
}

static void arrive(TaskState *state, const Arrival *arrival, double time_ns)
{
    state->ready_ns = MAX(state->ready_ns, time_ns);
    state->tail_ns += arrival->tail_ns;
    state->has_waited |= arrival->was_awaited;
}

static bool await_message(Engine *engine, int task, const Receipt *receipt)
{
    Delivery delivery;
    if (receipt->send.task < 0)
        return true;
    if (!await_delivery(engine, task, receipt->send, false, &delivery))
        return false;
    arrive(&engine->states[task], &model_transfer(engine->model, receipt->send)->arrival,
           delivery.arrival_ns);
    engine->states[task].copy_ns += model_copying_ns(
        engine->model, engine->host_of[task] != engine->host_of[receipt->send.task],
        receipt->bytes);
    engine->states[task].cleared_ns += delivery.cleared_ns;
    engine->tasks[task].carried_ns += delivery.arrival_ns - delivery.departure_ns;
    engine->tasks[receipt->send.task].carried_ns += delivery.arrival_ns - delivery.departure_ns;
    return true;
}

static bool await_departure(Engine *engine, Ref ref, uint32_t first)
{
    const Send *send = trace_send(engine->trace, ref);
    const Transfer *transfer = model_transfer(engine->model, ref);
    TaskState *state = &engine->states[ref.task];
    Delivery delivery;
    if (!transfer->is_held && !transfer->is_rendezvous)
        return true;
    int64_t trigger_ns =
        transfer->trigger
            ? walk_await(&engine->walk, ref.task, (EventRef){send->receipt.task, transfer->trigger})
            : 0;
    if (trigger_ns == NO_TIME ||
        !await_delivery(engine, ref.task, ref, transfer->sent_share < 0.75F, &delivery))
        return false;
    double end_ns = transfer->trigger
                        ? (double)trigger_ns
                        : delivery.departure_ns +
                              transfer->sent_share * (delivery.arrival_ns - delivery.departure_ns);
    double stolen_ns =
        fmin(transfer->held_ns, model_delay_ns(engine->model, (EventRef){ref.task, first}));
    double held_ns = delivery.is_let_go ? 0 : transfer->held_ns - stolen_ns;
    if (held_ns > 0 && engine->conditions->is_removed) {
        EventRef receiving = receive_interval(engine->trace, ref);
        held_ns -= fmin(held_ns, model_delay_ns(engine->model, receiving)) *
                   (1 - engine_kept_share(engine, receiving));
    }
    arrive(state, &(Arrival){.tail_ns = (float)stolen_ns, .was_awaited = transfer->is_held},
           MAX(end_ns, delivery.departure_ns) + held_ns);
    state->copy_ns += model_copying_ns(
        engine->model, engine->host_of[ref.task] != engine->host_of[send->receipt.task],
        send->bytes);
    return true;
}

static void leave_collective_call(Engine *engine, int task, uint32_t index, int64_t cause_ns)
{
    const CollectiveCall *collective_call =
        task_collective_call(trace_task(engine->trace, task), index);
    const Arrival *arrival = SIDE_TABLE_AT(Arrival, engine->model->collective_calls, task, index);
    const Collective *collective = trace_collective(engine->trace, collective_call);
    TransferCost cost = cost_of_collective(collective, collective_call->is_barrier,
                                           collective_route(&engine->model->collectives,
                                                            engine->collective_routes,
                                                            collective_call->collective)),
                 old = cost_of_collective(
                     collective, collective_call->is_barrier,
                     model_collective_route(engine->model, collective_call->collective));
    uint64_t bytes = collective->bytes;
    double cost_ns = cost.wire_ns + overhead_ns(engine, arrival, &old, &cost, bytes);
    engine->states[task].cleared_ns += cleared_ns(engine, arrival, &old, &cost, bytes);
    if (arrival->stalled_ns > 0)
        cost_ns += arrival->stalled_ns *
                   engine_kept_share(
                       engine, model_laggard(engine->model, collective_call->collective, task));
    if (cause_ns != NO_TIME)
        arrive(&engine->states[task], arrival, (double)cause_ns + MAX(cost_ns, 0));
}

/* Where the network plays no part, the time from the cause to the end stays as it was. */
static void follow_cause(Engine *engine, int index, uint32_t first, const Event *event,
                         int64_t cause_ns)
{
    const Task *task = trace_task(engine->trace, index);
    TaskState *state = &engine->states[index];
    int64_t old_cause_ns = trace_time(engine->trace, trace_cause(engine->trace, task, event));
    bool has_waited = old_cause_ns >= task_event(task, first - 1)->time_ns;
    double after_ns = has_waited ? (double)(event->time_ns - old_cause_ns) : 0;
    double stolen_ns = engine->model ? model_delay_ns(engine->model, (EventRef){index, first}) : 0;
    /* Only its share, since the task may have been kept off its CPU all through the wait. */
    double tail_ns = stolen_ns * after_ns /
                     (double)MAX(event->time_ns - task_event(task, first - 1)->time_ns, 1);
    arrive(state, &(Arrival){.tail_ns = (float)tail_ns, .was_awaited = has_waited},
           (double)cause_ns + after_ns - tail_ns);
}

bool arrivals_await(Engine *engine, int index, uint32_t first, const Event *event)
{
    const Task *task = trace_task(engine->trace, index);
    bool is_messaging = activity_is_messaging(event->activity);
    bool is_ideal = is_messaging && engine->conditions->has_ideal_network;
    if (is_messaging && !is_ideal && event->need == NEEDS_MESSAGE)
        return await_message(engine, index, task_receipt(task, event->index));
    if (is_messaging && !is_ideal && event->need == NEEDS_DEPARTURE)
        return await_departure(engine, (Ref){index, event->index}, first);
    if (is_ideal && engine->conditions->ignores_order)
        return true;
    int64_t cause_ns;
    if (!walk_await_cause(&engine->walk, index, event, &cause_ns))
        return false;
    if (is_messaging && !is_ideal && event->need == NEEDS_COLLECTIVE)
        leave_collective_call(engine, index, event->index, cause_ns);
    else if (cause_ns != NO_TIME && is_ideal)
        arrive(&engine->states[index], &(Arrival){.was_awaited = true}, (double)cause_ns);
    else if (cause_ns != NO_TIME)
        follow_cause(engine, index, first, event, cause_ns);
    return true;
}
