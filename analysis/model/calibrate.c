#include "analysis/model/calibrate.h"

#include "common/parallel.h"

#include <math.h>

/* A call that took longer than this was waiting for something. */
static const double longest_call_ns = 50000, slowest_copy_ns_per_byte = 4;

/* What a send counts for beside an arrival. A late one may be its receiver's doing. One that ends
 * on time says little, since a buffer may have taken it, but that can decide between two links. */
static const double held_blame = 0.5, held_trust = 0.02;

enum { EVENTS_SEARCHED = 256 };

typedef struct {
    Model *model;
    const TimingObserver *observer;
} Calibration;

/* One of the things that a call waited for. */
typedef struct {
    Need need;
    Ref send;
    Arrival *arrival; /* NULL for a departure */
    Transit transit;
    double expected_ns;
    uint64_t bytes;
    int fault;                  /* of a link that it crossed, or NOBODY */
    EventRef other;             /* where a stall of the other side would hold it up */
    const CollectiveCall *call; /* or NULL */
} Edge;

typedef struct {
    const Calibration *calibration;
    const Model *model;
    int index;
    const Task *task;
    Routes routes;

    Edge *edges;
    int count, room;
} Fitter;

static void observe(const Fitter *fitter, const Edge *edge, Timing timing)
{
    const TimingObserver *observer = fitter->calibration->observer;
    const TransferCost *cost = &edge->transit.cost;
    double departure_ns = edge->transit.departure_ns,
           fabric_ns = edge->transit.due_ns - departure_ns;
    if (!cost->route.is_remote)
        return;
    timing.cost = cost;
    timing.mapped_ns = fabric_ns + model_usual_ns(fitter->model, cost);
    timing.usual_ns =
        fabric_ns + rest_least_ns(model_rest(fitter->model, cost), cost->rounds, edge->bytes);
    timing.asked_ns -= departure_ns;
    timing.took_ns -= departure_ns;
    timing.waited_ns = fmax(timing.waited_ns - departure_ns, 0);
    observer->take_timing(observer->data, fitter->index, &timing);
}

/* A sporadic fault is not behind a transfer that took no longer than healthy ones can. */
static int fault_behind(const Model *model, const Transit *transit, uint64_t bytes, double end_ns)
{
    const TransferCost *cost = &transit->cost;
    int fault = model_fault_on(model, &cost->route, (int64_t)end_ns);
    if (fault == NOBODY || !ARRAY_AT(LinkFault, model->link_faults, fault)->is_sporadic)
        return fault;
    double most_ns = rest_most_ns(model_rest(model, cost), cost->rounds, bytes);
    /* With no link to show for it, it must also take longer than the software's worst. */
    if (ARRAY_AT(LinkFault, model->link_faults, fault)->link == NOBODY)
        most_ns += most_ns + transit->due_ns - transit->departure_ns + longest_call_ns;
    return end_ns - transit->due_ns > most_ns ? fault : NOBODY;
}

static void charge(const Fitter *fitter, const Edge *edge, double excess_ns)
{
    const TimingObserver *observer = fitter->calibration->observer;
    if (edge->fault != NOBODY && excess_ns > 0)
        observer->take_excess(observer->data, fitter->index,
                              ARRAY_AT(LinkFault, fitter->model->link_faults, edge->fault),
                              (int64_t)excess_ns);
}

/* A member that waits for nobody is still held while its own bytes leave. */
static bool describe_collective(const Fitter *fitter, const Event *event, Edge *edge)
{
    const Model *model = fitter->model;
    edge->call = task_collective_call(fitter->task, event->index);
    const Collective *collective = trace_collective(model->trace, edge->call);
    if (!collective->members)
        return false;
    edge->transit =
        model_collective_transit(model, edge->call,
                                 edge->call->awaits ? trace_cause(model->trace, fitter->task, event)
                                                    : (EventRef){fitter->index, edge->call->event});
    edge->arrival = SIDE_TABLE_AT(Arrival, model->collective_calls, fitter->index, event->index);
    edge->other = model_laggard(model, edge->call->collective, fitter->index);
    edge->bytes = collective->bytes;
    return true;
}

static bool describe_message(Fitter *fitter, const Event *event, Edge *edge)
{
    const Model *model = fitter->model;
    bool is_arrival = event->need == NEEDS_MESSAGE;
    edge->send = is_arrival ? task_receipt(fitter->task, event->index)->send
                            : (Ref){fitter->index, event->index};
    if (edge->send.task < 0 || !send_is_matched(trace_send(model->trace, edge->send)))
        return false;
    edge->transit = model_transit(model, &fitter->routes, edge->send);
    edge->arrival = is_arrival ? &model_transfer(model, edge->send)->arrival : NULL;
    edge->other = (is_arrival ? send_interval : receive_interval)(model->trace, edge->send);
    edge->bytes = trace_send(model->trace, edge->send)->bytes;
    return true;
}

static void add_edge(Fitter *fitter, const Event *event)
{
    if (fitter->count == fitter->room)
        fitter->edges = g_renew(Edge, fitter->edges, fitter->room = 2 * fitter->room + 4);
    Edge *edge = &fitter->edges[fitter->count];
    *edge = (Edge){.need = event->need};
    if (event->need == NEEDS_TRIGGER ||
        !(event->need == NEEDS_COLLECTIVE ? describe_collective(fitter, event, edge)
                                          : describe_message(fitter, event, edge)))
        return;
    fitter->count++;
    const TransferCost *cost = &edge->transit.cost;
    edge->expected_ns = edge->transit.due_ns +
                        rest_mean_ns(model_rest(fitter->model, cost), cost->rounds, edge->bytes, 0);
    edge->fault = fault_behind(fitter->model, &edge->transit, edge->bytes, (double)event->time_ns);
}

static bool may_bind(const Fitter *fitter, const Edge *edge)
{
    return edge->arrival || model_transfer(fitter->model, edge->send)->is_rendezvous;
}

static bool is_suspect(const Fitter *fitter, const Edge *edge)
{
    return edge->fault != NOBODY && edge->arrival &&
           ARRAY_AT(LinkFault, fitter->model->link_faults, edge->fault)->link != NOBODY;
}

/* The lower, the worse the link's fault. */
static int suspicion_rank(const Fitter *fitter, const Edge *edge)
{
    return is_suspect(fitter, edge) ? edge->fault : INT_MAX;
}

/* The one that ended the wait: the last to be expected, but first any that crossed a faulty link.
 */
static Edge *binding_edge(const Fitter *fitter)
{
    Edge *binding = NULL;
    for (Edge *edge = fitter->edges; edge < fitter->edges + fitter->count; edge++) {
        if (!may_bind(fitter, edge))
            continue;
        int order =
            binding ? COMPARE(suspicion_rank(fitter, binding), suspicion_rank(fitter, edge)) : 1;
        if (order > 0 || (order == 0 && edge->expected_ns > binding->expected_ns))
            binding = edge;
    }
    return binding;
}

/* The wait shows how late the latest transfer was. Of several, each may have been that one, unless
 * one is behind a known fault. A collective is one transfer for all its members, and only those
 * that need everyone clear it. */
static void note_timings(Fitter *fitter, Timing timing)
{
    int arrivals = 0;
    for (int i = 0; i < fitter->count; i++) {
        arrivals += fitter->edges[i].arrival != NULL;
        timing.waited_ns = is_suspect(fitter, &fitter->edges[i]) ? 0 : timing.waited_ns;
    }
    for (const Edge *edge = fitter->edges; edge < fitter->edges + fitter->count; edge++) {
        if (!edge->arrival)
            continue;
        double share =
            edge->call ? 1.0 / trace_collective(fitter->model->trace, edge->call)->members : 1;
        timing.blame = share / arrivals;
        timing.trust = !edge->call || edge->call->waiting == WAITS_FOR_ALL ? share : 0;
        observe(fitter, edge, timing);
    }
}

static bool is_in_calls(const Task *task, int64_t from_ns, int64_t to_ns)
{
    int64_t outside_ns = 0;
    guint i = MAX(task_first_after(task, from_ns), 1),
          end = MIN(i + EVENTS_SEARCHED, task->events->len);
    for (; i < end && task_event(task, i - 1)->time_ns < to_ns; i++) {
        const Event *event = task_event(task, i);
        if (!activity_is_messaging(event->activity))
            outside_ns += MIN(event->time_ns, to_ns) - MAX(event[-1].time_ns, from_ns);
    }
    return outside_ns + MAX(to_ns - task_event(task, i - 1)->time_ns, 0) < (to_ns - from_ns) / 4;
}

/* A send that is held after its receiver has asked for it, and is ready to read, is held by the
 * path. */
static void note_held_send(Fitter *fitter, const Edge *edge, double start_ns, int64_t end_ns,
                           double stolen_ns)
{
    const Trace *trace = fitter->model->trace;
    Ref receipt = trace_send(trace, edge->send)->receipt;
    start_ns = fmax(
        start_ns,
        (double)trace_time(trace, (EventRef){receipt.task, trace_receipt(trace, receipt)->posted}));
    double from_ns = MAX(start_ns, edge->transit.due_ns),
           through_ns = (double)end_ns - stolen_ns - model_delay_ns(fitter->model, edge->other);
    if (edge->transit.cost.transport != TRANSPORT_REMOTE ||
        (through_ns > from_ns
             ? !is_in_calls(trace_task(trace, edge->other.task), (int64_t)from_ns, end_ns)
             : (double)end_ns - start_ns < (edge->expected_ns - edge->transit.departure_ns) / 2))
        return;
    observe(fitter, edge,
            (Timing){.time_ns = end_ns,
                     .asked_ns = start_ns,
                     .took_ns = through_ns,
                     .waited_ns = through_ns,
                     .blame = held_blame,
                     .trust = held_trust});
    charge(fitter, edge, through_ns - MAX(start_ns, edge->expected_ns));
}

/* The reply that starts a rendezvous leaves behind whatever the receiver is still sending. So a
 * faulty link can hold up a transfer that never crosses it. */
static int fault_before_reply(Fitter *fitter, const Edge *edge, uint32_t first)
{
    const Model *model = fitter->model;
    guint next = LIST_FIND(Send, fitter->task->sends, first);
    if (edge->call || !model_transfer(model, edge->send)->is_rendezvous ||
        !edge->transit.cost.route.is_remote || !next)
        return NOBODY;
    const Send *send = task_send(fitter->task, next - 1);
    if (!send_is_matched(send) ||
        (double)trace_time(model->trace,
                           receive_interval(model->trace, (Ref){fitter->index, next - 1})) <
            edge->transit.departure_ns)
        return NOBODY;
    Route route = routes_between(&fitter->routes, fitter->task->host,
                                 trace_task(model->trace, send->receipt.task)->host);
    int fault = model_fault_on(model, &route, (int64_t)edge->transit.departure_ns);
    return fault != NOBODY && !ARRAY_AT(LinkFault, model->link_faults, fault)->is_sporadic ? fault
                                                                                           : NOBODY;
}

static void fit_wait(Fitter *fitter, uint32_t first)
{
    const Model *model = fitter->model;
    const Event *event = task_event(fitter->task, first);
    double start_ns = (double)task_event(fitter->task, wait_start(fitter->task, first))->time_ns,
           end_ns = (double)event->time_ns;
    double own_stolen_ns = model_delay_ns(model, (EventRef){fitter->index, first}),
           copy_ns = longest_call_ns, expected_ns = -INFINITY;
    for (const Edge *edge = fitter->edges; edge < fitter->edges + fitter->count; edge++) {
        copy_ns += slowest_copy_ns_per_byte * (double)edge->bytes;
        expected_ns = may_bind(fitter, edge) ? MAX(expected_ns, edge->expected_ns) : expected_ns;
    }
    bool has_waited = expected_ns > start_ns || event[-1].is_polling,
         is_long = end_ns - start_ns - own_stolen_ns > copy_ns;
    Edge *binding = binding_edge(fitter);
    /* One that was long overdue may really have been on its way: behind a faulty link, or from a
     * task that was off its CPU for that long. */
    double other_stolen_ns =
        binding && binding->arrival ? model_delay_ns(model, binding->other) : 0;
    has_waited |= is_long && binding &&
                  (is_suspect(fitter, binding) ||
                   (other_stolen_ns > start_ns - expected_ns && other_stolen_ns > 0 &&
                    (double)trace_time(model->trace, binding->other) > start_ns));
    has_waited &= !binding || !binding->call || binding->call->awaits;
    double excess_ns =
        binding && (has_waited || is_long) ? MAX(end_ns - MAX(expected_ns, start_ns), 0) : 0;
    /* While a link holds a transfer up, a task loses nothing by being off its CPU. It would lose
     * the same share of a healthy transfer's time. */
    double harmful = 1;
    if (binding && is_suspect(fitter, binding))
        harmful = fmin((binding->expected_ns - binding->transit.departure_ns) /
                           fmax(end_ns - binding->transit.departure_ns - own_stolen_ns, 1),
                       1);
    double tail_ns = fmin(excess_ns, harmful * own_stolen_ns),
           stalled_ns = has_waited ? fmin(excess_ns - tail_ns, harmful * other_stolen_ns) : 0;
    excess_ns -= tail_ns + stalled_ns;
    /* If it came late for its sender's stall, it was not on its way before it was asked for. */
    double unasked_ns =
        stalled_ns > 0 && !is_suspect(fitter, binding) ? fmax(start_ns - expected_ns, 0) : 0;
    if (binding && binding->fault != NOBODY)
        binding->fault =
            fault_behind(model, &binding->transit, binding->bytes, end_ns - tail_ns - stalled_ns);
    for (Edge *edge = fitter->edges; edge < fitter->edges + fitter->count; edge++) {
        double rest_ns = end_ns - tail_ns - edge->transit.due_ns,
               usual = edge->expected_ns - edge->transit.due_ns;
        uint16_t fault = edge == binding ? (uint16_t)(edge->fault + 1) : 0;
        if (!edge->arrival) {
            Transfer *transfer = model_transfer(model, edge->send);
            transfer->is_held = (has_waited || is_long) &&
                                edge == (binding ? binding : fitter->edges + fitter->count - 1);
            transfer->held_ns = binding && binding->arrival && has_waited ? (float)tail_ns : 0;
        } else if (edge == binding && has_waited) {
            fault = fault ? fault : (uint16_t)(fault_before_reply(fitter, edge, first) + 1);
            *edge->arrival = (Arrival){
                (float)rest_ns, (float)(stalled_ns + unasked_ns), (float)tail_ns, 0, fault, true};
        } else {
            *edge->arrival = (Arrival){.rest_ns = (float)MIN(rest_ns, usual),
                                       .backlog_ns = edge == binding ? (float)excess_ns : 0,
                                       .fault = fault};
        }
    }
    if (fitter->count == 1 && !fitter->edges->arrival && is_long) {
        note_held_send(fitter, fitter->edges, start_ns, event->time_ns, own_stolen_ns);
        return;
    }
    note_timings(fitter,
                 (Timing){.time_ns = event->time_ns,
                          .asked_ns = start_ns,
                          .took_ns = end_ns - tail_ns - stalled_ns,
                          .waited_ns = has_waited || is_long ? end_ns - tail_ns - stalled_ns : 0});
    if (binding && binding->arrival)
        charge(fitter, binding, excess_ns);
}

static void fit_arrivals(void *data, int index)
{
    const Calibration *calibration = data;
    const Task *task = trace_task(calibration->model->trace, index);
    Fitter fitter = {calibration, calibration->model, index, task,
                     .routes = routes_new(calibration->model->fabric)};
    for (uint32_t first = 1, end; first < task->events->len; first = end) {
        end = task_event(task, first)->need ? wait_end(task, first) : first + 1;
        if (!task_event(task, first)->need ||
            !activity_is_messaging(task_event(task, first)->activity))
            continue;
        fitter.count = 0;
        for (uint32_t i = first; i < end; i++)
            add_edge(&fitter, task_event(task, i));
        fit_wait(&fitter, first);
    }
    calibration->observer->end_task(calibration->observer->data, index);
    routes_clear(&fitter.routes);
    g_free(fitter.edges);
    progress_add(calibration->model->link_faults->len > 1 ? 0 : task->events->len);
}

/* A send that ended before its message arrived was held by the wire. One that ended later was held
 * until its receiver did something, which makes room in the buffers between them. */
static void fit_departure(const Model *model, Routes *routes, Ref ref)
{
    const Task *task = trace_task(model->trace, ref.task);
    const Send *send = trace_send(model->trace, ref);
    Transfer *transfer = model_transfer(model, ref);
    Transit transit = model_transit(model, routes, ref);
    uint32_t first = wait_first(task, send->done);
    /* fit_wait has left in `held_ns` the tail that an arrival adds to the same wait. */
    double end_ns = (double)task_event(task, first)->time_ns - transfer->held_ns,
           arrived_ns = transit.due_ns + transfer->arrival.rest_ns;
    transfer->held_ns = 0;
    double stolen = transfer->is_held ? model_delay_ns(model, (EventRef){ref.task, first}) : 0;
    transfer->sharing =
        transit.cost.wire_ns > 0
            ? (float)((transit.due_ns - transit.cost.latency_ns - transit.departure_ns) /
                      transit.cost.wire_ns)
            : 1;
    int fault = transfer->is_held
                    ? fault_behind(model, &transit, send->bytes,
                                   end_ns - stolen -
                                       model_delay_ns(model, receive_interval(model->trace, ref)))
                    : NOBODY;
    /* With no link at fault, it is more likely that the receiver was not reading. */
    if (fault != NOBODY && ARRAY_AT(LinkFault, model->link_faults, fault)->link == NOBODY)
        fault = NOBODY;
    transfer->held_fault = (uint16_t)(fault + 1);
    /* Then its message cannot have been through any sooner. */
    if (fault != NOBODY && !transfer->arrival.was_awaited) {
        EventRef received = {send->receipt.task, trace_receipt(model->trace, send->receipt)->event};
        arrived_ns =
            fmax(arrived_ns, fmin(end_ns - stolen, (double)trace_time(model->trace, received)));
        transfer->arrival.rest_ns = (float)(arrived_ns - transit.due_ns);
        transfer->arrival.fault = (uint16_t)(fault + 1);
    }
    if (end_ns <= arrived_ns) {
        transfer->sent_share =
            (float)((end_ns - transit.departure_ns) / fmax(arrived_ns - transit.departure_ns, 1));
        return;
    }
    transfer->sent_share = 1;
    transfer->held_ns = transfer->is_held ? (float)(end_ns - arrived_ns) : 0;
    const Task *receiver = trace_task(model->trace, send->receipt.task);
    guint after = MIN(task_first_after(receiver, (int64_t)end_ns - 1),
                      trace_receipt(model->trace, send->receipt)->event);
    double trigger_ns = after ? (double)task_event(receiver, after - 1)->time_ns : -INFINITY;
    if (transfer->is_held && trigger_ns > arrived_ns && end_ns - arrived_ns > stolen) {
        transfer->trigger = after - 1;
        transfer->held_ns = (float)(end_ns - trigger_ns);
    }
}

static void fit_departures(void *data, int index)
{
    const Model *model = data;
    const Task *task = trace_task(model->trace, index);
    g_auto(Routes) routes = routes_new(model->fabric);
    for (guint i = 0; i < task->sends->len; i++) {
        if (i % 4096 == 0) /* it passes over nearly all sends, as fast as a loop that skips */
            store_note_skip(i / 4096);
        if (task_send(task, i)->done && send_is_matched(task_send(task, i)))
            fit_departure(model, &routes, (Ref){index, i});
    }
}

static void rank_laggard(Model *model, uint32_t collective, EventRef point)
{
    EventRef *points = ((Laggards *)ordered_map_at(&model->laggards, collective))->points;
    for (int i = 0; i < 2; i++) {
        if (points[i].event && model_delay_ns(model, points[i]) >= model_delay_ns(model, point))
            continue;
        EventRef lesser = points[i];
        points[i] = point;
        point = lesser;
        if (!point.event)
            return;
    }
}

void calibrate_laggards(Model *model)
{
    for (int index = 0; index < trace_task_count(model->trace); index++) {
        const Task *task = trace_task(model->trace, index);
        uint32_t last = 0;
        SPARSE_EACH (const Delay, delay, &model->delays.of_task[index]) {
            const Event *event = task_event(task, delay->event);
            if (event->need == NEEDS_COLLECTIVE && delay->event != last)
                rank_laggard(model, task_collective_call(task, event->index)->collective,
                             (EventRef){index, delay->event});
            last = delay->event;
        }
    }
}

void calibrate_arrivals(Model *model, const TimingObserver *observer)
{
    parallel_each(trace_task_count(model->trace), fit_arrivals, &(Calibration){model, observer});
}

void calibrate_departures(Model *model)
{
    parallel_each(trace_task_count(model->trace), fit_departures, model);
    flows_clear(&model->measured);
}
