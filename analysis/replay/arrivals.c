/* When messages arrive, sends end and collectives are over, in a replay. */
#include "analysis/replay/engine.h"

#include <math.h>

enum { WIRE_BOUND_BYTES = 8192 };

typedef struct {
    double departure_ns, arrival_ns;
    double cleared_ns; /* of its backlog */
} Trip;

/* The later of its gates; NO_TIME if one is still to come, for which `waiter` then waits. */
static int64_t gate_time(Engine *engine, Ref ref, const Passage *passage, int waiter)
{
    const Send *send = trace_send(engine->trace, ref);
    const Point gates[] = {{ref.task, MAX(send->moment, passage->send_gate)},
                           {send->receipt.task, passage->receive_gate}};
    int64_t latest_ns = NO_TIME;
    for (int i = 0; i < 1 + (passage->receive_gate > 0); i++) {
        int64_t time_ns = waiter == NOBODY ? walk_time(&engine->walk, gates[i])
                                           : walk_await(&engine->walk, waiter, gates[i]);
        if (time_ns == NO_TIME)
            return NO_TIME;
        latest_ns = MAX(latest_ns, time_ns);
    }
    return latest_ns;
}

void engine_launch(Engine *engine, Ref ref)
{
    const Send *send = trace_send(engine->trace, ref);
    if (!send_is_matched(send) ||
        engine->host_of[ref.task] == engine->host_of[send->receipt.task] ||
        *wires_through(&engine->wires, ref))
        return;
    const Passage *passage = model_passage(engine->model, ref);
    Leg leg = leg_of_message(&engine->wires.router, engine->trace, engine->host_of, ref,
                             passage->is_rendezvous);
    int64_t gate_ns = leg.is_shared ? gate_time(engine, ref, passage, NOBODY) : NO_TIME;
    if (gate_ns != NO_TIME)
        wires_launch(&engine->wires, ref, (double)gate_ns);
}

static bool keeps_culprit(const Engine *engine, const Arrival *arrival, const Leg *leg)
{
    int culprit = arrival->culprit - 1;
    return !(engine->conditions->is_removed && engine->conditions->is_removed[culprit]) &&
           (!engine->conditions->host_of ||
            route_crosses(&leg->route, model_culprit(engine->model, culprit)->link));
}

/* What becomes of measured time that the fabric does not account for. For a large message that is
 * mostly time on the wire too, and so changes with it. */
static double changed_extra_ns(const Engine *engine, const Arrival *arrival, const Leg *old,
                               const Leg *leg, uint64_t bytes, double extra_ns)
{
    if (old->carriage != leg->carriage)
        return 0;
    if (arrival->culprit && !keeps_culprit(engine, arrival, leg))
        return MIN(extra_ns, 0);
    if (old->wire_ns > 0 && (bytes >= WIRE_BOUND_BYTES || extra_ns < 0))
        extra_ns *= leg->wire_ns / old->wire_ns;
    return bytes >= WIRE_BOUND_BYTES ? extra_ns : extra_ns / engine->grain;
}

static double overhead_ns(const Engine *engine, const Arrival *arrival, const Leg *old,
                          const Leg *leg, uint64_t bytes)
{
    double usual_ns = leg->rounds * engine->model->usual_ns[leg->carriage];
    return (leg->latency_ns + usual_ns) / engine->grain +
           (old->route.is_remote && !leg->route.is_remote ? copying_ns(bytes) : 0) +
           changed_extra_ns(engine, arrival, old, leg, bytes,
                            arrival->rest_ns - arrival->stalled_ns - usual_ns);
}

static double cleared_ns(const Engine *engine, const Arrival *arrival, const Leg *old,
                         const Leg *leg, uint64_t bytes)
{
    return arrival->backlog_ns > 0
               ? arrival->backlog_ns -
                     changed_extra_ns(engine, arrival, old, leg, bytes, arrival->backlog_ns)
               : 0;
}

static bool is_rewired(const Engine *engine)
{
    return engine->conditions->fabric || engine->conditions->host_of;
}

/* A sender that goes on long before its message is through cannot wait for the wires to tell when
 * that is. With `is_early`, the time on them is the measured one, scaled. */
static bool await_trip(Engine *engine, int task, Ref ref, bool is_early, Trip *trip)
{
    const Passage *passage = model_passage(engine->model, ref);
    int64_t gate_ns = gate_time(engine, ref, passage, task);
    if (gate_ns == NO_TIME)
        return false;
    Leg leg = leg_of_message(&engine->wires.router, engine->trace, engine->host_of, ref,
                             passage->is_rendezvous),
        other;
    const Leg *old = &leg;
    if (is_rewired(engine)) {
        other = leg_of_message(&engine->old_router, engine->trace, engine->model->host_of, ref,
                               passage->is_rendezvous);
        old = &other;
    }

    trip->departure_ns = (double)gate_ns;
    double through_ns =
        trip->departure_ns +
        leg.wire_ns * (is_early && !engine->conditions->host_of ? MAX(passage->sharing, 1) : 1);
    if (leg.is_shared)
        engine_launch(engine, ref);
    if (leg.is_shared && !is_early) {
        if (*wires_through(&engine->wires, ref) == UNDER_WAY)
            return false;
        through_ns = (double)(*wires_through(&engine->wires, ref) - 1);
    }
    const Arrival *arrival = &passage->arrival;
    uint64_t bytes = trace_send(engine->trace, ref)->bytes;
    trip->arrival_ns = through_ns + overhead_ns(engine, arrival, old, &leg, bytes);
    trip->cleared_ns = cleared_ns(engine, arrival, old, &leg, bytes);
    if (arrival->stalled_ns > 0)
        trip->arrival_ns +=
            arrival->stalled_ns * engine_kept_share(engine, send_interval(engine->trace, ref));
    trip->arrival_ns = MAX(trip->arrival_ns, trip->departure_ns);
    return true;
}

static void arrive(Runner *runner, const Arrival *arrival, double time_ns)
{
    runner->ready_ns = MAX(runner->ready_ns, time_ns);
    runner->tail_ns += arrival->tail_ns;
    runner->has_waited |= arrival->was_awaited;
}

static bool await_message(Engine *engine, int task, const Receipt *receipt)
{
    Trip trip;
    if (receipt->send.task < 0)
        return true;
    if (!await_trip(engine, task, receipt->send, false, &trip))
        return false;
    arrive(&engine->runners[task], &model_passage(engine->model, receipt->send)->arrival,
           trip.arrival_ns);
    engine->runners[task].copy_ns += copying_ns(receipt->bytes);
    engine->runners[task].cleared_ns += trip.cleared_ns;
    engine->tasks[task].carried_ns += trip.arrival_ns - trip.departure_ns;
    engine->tasks[receipt->send.task].carried_ns += trip.arrival_ns - trip.departure_ns;
    return true;
}

static bool await_departure(Engine *engine, Ref ref, uint32_t first)
{
    const Send *send = trace_send(engine->trace, ref);
    const Passage *passage = model_passage(engine->model, ref);
    Runner *runner = &engine->runners[ref.task];
    Trip trip;
    if (!passage->is_held && !passage->is_rendezvous)
        return true;
    int64_t cue_ns = passage->cue ? walk_await(&engine->walk, ref.task,
                                               (Point){send->receipt.task, passage->cue})
                                  : 0;
    if (cue_ns == NO_TIME || !await_trip(engine, ref.task, ref, passage->sent_share < 0.75F, &trip))
        return false;
    double end_ns = passage->cue ? (double)cue_ns
                                 : trip.departure_ns +
                                       passage->sent_share * (trip.arrival_ns - trip.departure_ns);
    double stolen_ns =
        fmin(passage->held_ns, model_stolen_ns(engine->model, (Point){ref.task, first}));
    arrive(runner, &(Arrival){.tail_ns = (float)stolen_ns, .was_awaited = passage->is_held},
           MAX(end_ns, trip.departure_ns) + passage->held_ns - stolen_ns);
    runner->copy_ns += copying_ns(send->bytes);
    return true;
}

static void leave_meeting(Engine *engine, int task, uint32_t index, int64_t cause_ns)
{
    const Meeting *meeting = task_meeting(trace_task(engine->trace, task), index);
    const Arrival *arrival = ANNEX_AT(Arrival, engine->model->meetings, task, index);
    const Gathering *gathering = trace_gathering(engine->trace, meeting);
    Leg leg = leg_of_gathering(
        gathering, meeting->is_barrier,
        router_among(&engine->wires.router, engine->trace, gathering->team, engine->host_of));
    Leg old = is_rewired(engine)
                  ? leg_of_gathering(gathering, meeting->is_barrier,
                                     router_among(&engine->old_router, engine->trace,
                                                  gathering->team, engine->model->host_of))
                  : leg;
    uint64_t bytes = gathering->bytes;
    double cost_ns = leg.wire_ns + overhead_ns(engine, arrival, &old, &leg, bytes);
    engine->runners[task].cleared_ns += cleared_ns(engine, arrival, &old, &leg, bytes);
    arrive(&engine->runners[task], arrival, (double)cause_ns + MAX(cost_ns, 0));
}

/* Where the network plays no part, the time from the cause to the end stays as it was. */
static void follow_cause(Engine *engine, int index, uint32_t first, const Moment *moment,
                         int64_t cause_ns)
{
    const Task *task = trace_task(engine->trace, index);
    Runner *runner = &engine->runners[index];
    int64_t old_cause_ns = trace_time(engine->trace, trace_cause(engine->trace, task, moment));
    bool has_waited = old_cause_ns >= task_moment(task, first - 1)->time_ns;
    double after_ns = has_waited ? (double)(moment->time_ns - old_cause_ns) : 0;
    double stolen_ns = engine->model ? model_stolen_ns(engine->model, (Point){index, first}) : 0;
    /* Only its share, since the task may have been kept off its CPU all through the wait. */
    double tail_ns = stolen_ns * after_ns /
                     (double)MAX(moment->time_ns - task_moment(task, first - 1)->time_ns, 1);
    arrive(runner, &(Arrival){.tail_ns = (float)tail_ns, .was_awaited = has_waited},
           (double)cause_ns + after_ns - tail_ns);
}

bool engine_await(Engine *engine, int index, uint32_t first, const Moment *moment)
{
    const Task *task = trace_task(engine->trace, index);
    bool is_messaging = activity_is_messaging(moment->activity);
    bool is_ideal = is_messaging && engine->conditions->has_ideal_network;
    if (is_messaging && !is_ideal && moment->need == NEEDS_MESSAGE)
        return await_message(engine, index, task_receipt(task, moment->index));
    if (is_messaging && !is_ideal && moment->need == NEEDS_DEPARTURE)
        return await_departure(engine, (Ref){index, moment->index}, first);
    if (is_ideal && engine->conditions->ignores_order)
        return true;
    int64_t cause_ns;
    if (!walk_await_cause(&engine->walk, index, moment, &cause_ns))
        return false;
    if (cause_ns == NO_TIME)
        return true;
    if (is_ideal)
        arrive(&engine->runners[index], &(Arrival){.was_awaited = true}, (double)cause_ns);
    else if (is_messaging && moment->need == NEEDS_MEETING)
        leave_meeting(engine, index, moment->index, cause_ns);
    else
        follow_cause(engine, index, first, moment, cause_ns);
    return true;
}
