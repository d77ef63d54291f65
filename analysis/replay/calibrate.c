#include "analysis/replay/calibrate.h"

#include "analysis/replay/link_blame.h"
#include "common/parallel.h"

#include <math.h>

/* A call that took longer than this was waiting for something. */
static const double longest_call_ns = 50000, slowest_copy_ns_per_byte = 4;

enum { MOMENTS_SEARCHED = 256 };

typedef struct {
    Model *model;
    const Wires *wires;
    LinkBlame *blame;
    const Route *teams; /* found once, since each takes a pass over its members */
    bool has_verdicts;
} Calibration;

/* One of the things that a call waited for. */
typedef struct {
    Need need;
    Ref send;
    Arrival *arrival; /* NULL for a departure */
    Flight flight;
    double expected_ns;
    uint64_t bytes;
    int culprit;
} Edge;

typedef struct {
    const Calibration *calibration;
    const Model *model;
    int index;
    const Task *task;
    Router router;
    Timings timings;
    Edge *edges;
    int count, room;
} Fitter;

Flight flight_as_measured(const Model *model, const Wires *wires, Router *router, Ref ref)
{
    const Trace *trace = model->trace;
    const Send *send = trace_send(trace, ref);
    const Passage *passage = send->done ? model_passage(model, ref) : &(Passage){.cue = 0};
    Leg leg = leg_of_message(router, trace, model->host_of, ref, passage->is_rendezvous);
    int64_t gate_ns = trace_time(trace, (Point){ref.task, MAX(send->moment, passage->send_gate)});
    if (passage->receive_gate)
        gate_ns =
            MAX(gate_ns, trace_time(trace, (Point){send->receipt.task, passage->receive_gate}));
    double departure_ns = (double)gate_ns;
    double through_ns =
        leg.is_shared ? (double)(*wires_through(wires, ref) - 1) : departure_ns + leg.wire_ns;
    return (Flight){leg, departure_ns, through_ns + leg.latency_ns};
}

static double usual_ns(const Model *model, const Leg *leg)
{
    return leg->rounds * model->usual_ns[leg->carriage];
}

static void add_edge(Fitter *fitter, const Moment *moment)
{
    const Model *model = fitter->model;
    const Trace *trace = model->trace;
    Point cause = trace_cause(trace, fitter->task, moment);
    if (moment->need == NEEDS_DEPARTURE ? !send_is_matched(task_send(fitter->task, moment->index))
                                        : cause.task == NOBODY || moment->need == NEEDS_CUE)
        return;
    if (fitter->count == fitter->room)
        fitter->edges = g_renew(Edge, fitter->edges, fitter->room = 2 * fitter->room + 4);
    Edge *edge = &fitter->edges[fitter->count++];
    edge->need = moment->need;
    if (moment->need == NEEDS_MEETING) {
        const Meeting *meeting = task_meeting(fitter->task, moment->index);
        const Gathering *gathering = trace_gathering(trace, meeting);
        Leg leg = leg_of_gathering(gathering, meeting->is_barrier,
                                   fitter->calibration->teams[gathering->team]);
        double cause_ns = (double)trace_time(trace, cause);
        edge->flight = (Flight){leg, cause_ns, cause_ns + leg.wire_ns + leg.latency_ns};
        edge->arrival = ANNEX_AT(Arrival, model->meetings, fitter->index, moment->index);
        edge->bytes = gathering->bytes;
    } else {
        edge->send = moment->need == NEEDS_MESSAGE ? task_receipt(fitter->task, moment->index)->send
                                                   : (Ref){fitter->index, moment->index};
        edge->flight =
            flight_as_measured(model, fitter->calibration->wires, &fitter->router, edge->send);
        edge->arrival =
            moment->need == NEEDS_MESSAGE ? &model_passage(model, edge->send)->arrival : NULL;
        edge->bytes = trace_send(trace, edge->send)->bytes;
    }
    edge->expected_ns = edge->flight.due_ns + usual_ns(model, &edge->flight.leg);
    edge->culprit =
        fitter->calibration->has_verdicts
            ? link_blame_for(fitter->calibration->blame, &edge->flight.leg.route, moment->time_ns)
            : NOBODY;
}

static bool may_bind(const Fitter *fitter, const Edge *edge)
{
    return edge->arrival || model_passage(fitter->model, edge->send)->is_rendezvous;
}

/* The one that ended the wait: the last to be expected, but first any that crossed a faulty link.
 */
static Edge *binding_edge(const Fitter *fitter)
{
    Edge *binding = NULL;
    for (Edge *edge = fitter->edges; edge < fitter->edges + fitter->count; edge++) {
        if (!may_bind(fitter, edge))
            continue;
        int order = binding ? COMPARE(edge->culprit != NOBODY && edge->arrival,
                                      binding->culprit != NOBODY && binding->arrival)
                            : 1;
        if (order > 0 || (order == 0 && edge->expected_ns > binding->expected_ns))
            binding = edge;
    }
    return binding;
}

/* The wait shows how late the latest message was. Of several, each may have been that one. */
static void note_timings(Fitter *fitter, int64_t end_ns, double arrived_ns, double excess_ns)
{
    int messages = 0;
    for (int i = 0; i < fitter->count; i++)
        messages += fitter->edges[i].need == NEEDS_MESSAGE;
    for (const Edge *edge = fitter->edges; edge < fitter->edges + fitter->count; edge++)
        if (edge->need == NEEDS_MESSAGE && edge->flight.leg.route.is_remote)
            timings_add(fitter->calibration->blame, &fitter->timings,
                        &(Timing){edge->flight.leg.route.key, edge->bytes, end_ns,
                                  edge->expected_ns - edge->flight.departure_ns,
                                  arrived_ns - edge->expected_ns, excess_ns, 1.0 / messages, 1,
                                  edge->flight.leg.carriage == CARRIAGE_REMOTE_DAEMONS});
}

static bool is_in_calls(const Task *task, int64_t from_ns, int64_t to_ns)
{
    int64_t outside_ns = 0;
    guint i = MAX(task_first_after(task, from_ns), 1),
          end = MIN(i + MOMENTS_SEARCHED, task->moments->len);
    for (; i < end && task_moment(task, i - 1)->time_ns < to_ns; i++) {
        const Moment *moment = task_moment(task, i);
        if (!activity_is_messaging(moment->activity))
            outside_ns += MIN(moment->time_ns, to_ns) - MAX(moment[-1].time_ns, from_ns);
    }
    return outside_ns + MAX(to_ns - task_moment(task, i - 1)->time_ns, 0) < (to_ns - from_ns) / 4;
}

/* A send that is held while its receiver is ready to read is held by the path. One that ends on
 * time says little, since a buffer may have taken it, but that can decide between two links. */
static void note_held_send(Fitter *fitter, const Edge *edge, double start_ns, int64_t end_ns,
                           double stolen_ns)
{
    const Trace *trace = fitter->model->trace;
    double from_ns = MAX(start_ns, edge->expected_ns),
           excess_ns = (double)end_ns - stolen_ns - from_ns,
           transit_ns = edge->expected_ns - edge->flight.departure_ns;
    if (edge->flight.leg.carriage != CARRIAGE_REMOTE ||
        (excess_ns > 0
             ? !is_in_calls(trace_task(trace, trace_send(trace, edge->send)->receipt.task),
                            (int64_t)from_ns, end_ns)
             : (double)end_ns - start_ns < transit_ns / 2))
        return;
    if (!fitter->calibration->has_verdicts)
        timings_add(fitter->calibration->blame, &fitter->timings,
                    &(Timing){edge->flight.leg.route.key, edge->bytes, end_ns, transit_ns,
                              excess_ns > 0 ? INFINITY : 0, excess_ns, 0.5, 0.02, false});
    else if (edge->culprit != NOBODY && excess_ns > 0)
        timings_charge(&fitter->timings, edge->culprit, (int64_t)excess_ns);
}

static void fit_wait(Fitter *fitter, uint32_t first)
{
    const Model *model = fitter->model;
    const Moment *moment = task_moment(fitter->task, first);
    double start_ns = (double)task_moment(fitter->task, wait_start(fitter->task, first))->time_ns,
           end_ns = (double)moment->time_ns;
    double own_stolen_ns = model_stolen_ns(model, (Point){fitter->index, first}),
           copy_ns = longest_call_ns, expected_ns = -INFINITY;
    for (const Edge *edge = fitter->edges; edge < fitter->edges + fitter->count; edge++) {
        copy_ns += slowest_copy_ns_per_byte * (double)edge->bytes;
        expected_ns = may_bind(fitter, edge) ? MAX(expected_ns, edge->expected_ns) : expected_ns;
    }
    bool has_waited = expected_ns > start_ns || moment[-1].is_polling,
         is_long = end_ns - start_ns - own_stolen_ns > copy_ns;
    Edge *binding = binding_edge(fitter);
    /* Behind a faulty link, a message that was long overdue may really have been on its way. */
    has_waited |= is_long && binding && binding->culprit != NOBODY;
    double excess_ns =
        binding && (has_waited || is_long) ? MAX(end_ns - MAX(expected_ns, start_ns), 0) : 0;
    double tail_ns = MIN(excess_ns, own_stolen_ns), stalled_ns = 0;
    if (has_waited && binding && binding->need == NEEDS_MESSAGE && excess_ns > tail_ns)
        stalled_ns = fmin(excess_ns - tail_ns,
                          model_stolen_ns(model, send_interval(model->trace, binding->send)));
    excess_ns -= tail_ns + stalled_ns;
    for (Edge *edge = fitter->edges; edge < fitter->edges + fitter->count; edge++) {
        double rest_ns = end_ns - tail_ns - edge->flight.due_ns,
               usual = edge->expected_ns - edge->flight.due_ns;
        uint16_t culprit = edge == binding ? (uint16_t)(edge->culprit + 1) : 0;
        if (!edge->arrival)
            model_passage(model, edge->send)->is_held =
                (has_waited || is_long) &&
                edge == (binding ? binding : fitter->edges + fitter->count - 1);
        else if (edge == binding && has_waited)
            *edge->arrival =
                (Arrival){(float)rest_ns, (float)stalled_ns, (float)tail_ns, 0, culprit, true};
        else
            *edge->arrival = (Arrival){.rest_ns = (float)MIN(rest_ns, usual),
                                       .backlog_ns = edge == binding ? (float)excess_ns : 0,
                                       .culprit = culprit};
    }
    if (fitter->count == 1 && !fitter->edges->arrival && is_long)
        note_held_send(fitter, fitter->edges, start_ns, moment->time_ns, own_stolen_ns);
    else if (!fitter->calibration->has_verdicts)
        note_timings(fitter, moment->time_ns, end_ns - tail_ns - stalled_ns, excess_ns);
    else if (binding && binding->arrival && binding->culprit != NOBODY && excess_ns > 0)
        timings_charge(&fitter->timings, binding->culprit, (int64_t)excess_ns);
}

static void fit_arrivals(void *data, int index)
{
    const Calibration *calibration = data;
    const Task *task = trace_task(calibration->model->trace, index);
    Fitter fitter = {calibration,
                     calibration->model,
                     index,
                     task,
                     router_new(calibration->model->fabric),
                     timings_new(),
                     NULL,
                     0,
                     0};
    for (uint32_t first = 1, end; first < task->moments->len; first = end) {
        end = task_moment(task, first)->need ? wait_end(task, first) : first + 1;
        if (!task_moment(task, first)->need ||
            !activity_is_messaging(task_moment(task, first)->activity))
            continue;
        fitter.count = 0;
        for (uint32_t i = first; i < end; i++)
            add_edge(&fitter, task_moment(task, i));
        fit_wait(&fitter, first);
    }
    link_blame_take(calibration->blame, &fitter.timings, task->host);
    router_clear(&fitter.router);
    g_free(fitter.edges);
    progress_add(calibration->has_verdicts ? 0 : task->moments->len);
}

/* A send that ended before its message arrived was held by the wire. One that ended later was held
 * until its receiver did something, which makes room in the buffers between them. */
static void fit_departure(const Calibration *calibration, Router *router, Ref ref)
{
    const Model *model = calibration->model;
    const Task *task = trace_task(model->trace, ref.task);
    const Send *send = trace_send(model->trace, ref);
    Passage *passage = model_passage(model, ref);
    Flight flight = flight_as_measured(model, calibration->wires, router, ref);
    uint32_t first = wait_first(task, send->done);
    double end_ns = (double)task_moment(task, first)->time_ns,
           arrived_ns = flight.due_ns + passage->arrival.rest_ns;
    double stolen = passage->is_held ? model_stolen_ns(model, (Point){ref.task, first}) : 0;
    passage->sharing = flight.leg.wire_ns > 0
                           ? (float)((flight.due_ns - flight.leg.latency_ns - flight.departure_ns) /
                                     flight.leg.wire_ns)
                           : 1;
    int culprit = passage->is_held
                      ? link_blame_for(calibration->blame, &flight.leg.route, (int64_t)end_ns)
                      : NOBODY;
    /* Then its message cannot have been through any sooner. */
    if (culprit != NOBODY && !passage->arrival.was_awaited) {
        Point received = {send->receipt.task, trace_receipt(model->trace, send->receipt)->moment};
        arrived_ns =
            fmax(arrived_ns, fmin(end_ns - stolen, (double)trace_time(model->trace, received)));
        passage->arrival.rest_ns = (float)(arrived_ns - flight.due_ns);
        passage->arrival.culprit = (uint16_t)(culprit + 1);
    }
    if (end_ns <= arrived_ns) {
        passage->sent_share =
            (float)((end_ns - flight.departure_ns) / fmax(arrived_ns - flight.departure_ns, 1));
        return;
    }
    passage->sent_share = 1;
    passage->held_ns = passage->is_held ? (float)(end_ns - arrived_ns) : 0;
    const Task *receiver = trace_task(model->trace, send->receipt.task);
    guint after = MIN(task_first_after(receiver, (int64_t)end_ns - 1),
                      trace_receipt(model->trace, send->receipt)->moment);
    double cue_ns = after ? (double)task_moment(receiver, after - 1)->time_ns : -INFINITY;
    if (passage->is_held && cue_ns > arrived_ns && end_ns - arrived_ns > stolen) {
        passage->cue = after - 1;
        passage->held_ns = (float)(end_ns - cue_ns);
    }
}

static void fit_departures(void *data, int index)
{
    const Calibration *calibration = data;
    const Task *task = trace_task(calibration->model->trace, index);
    g_auto(Router) router = router_new(calibration->model->fabric);
    for (guint i = 0; i < task->sends->len; i++)
        if (task_send(task, i)->done && send_is_matched(task_send(task, i)))
            fit_departure(calibration, &router, (Ref){index, i});
}

void calibrate(Model *model, const Wires *wires)
{
    g_autoptr(LinkBlame) blame = link_blame_new(model);
    g_auto(Router) router = router_new(model->fabric);
    g_autofree Route *teams = g_new(Route, model->trace->teams->len + 1);
    for (guint team = 0; team < model->trace->teams->len; team++)
        teams[team] = router_among(&router, model->trace, team, model->host_of);
    Calibration calibration = {model, wires, blame, teams, false};
    int tasks = trace_task_count(model->trace);
    parallel_each(tasks, fit_arrivals, &calibration);
    if ((calibration.has_verdicts = link_blame_decide(blame)))
        parallel_each(tasks, fit_arrivals, &calibration);
    parallel_each(tasks, fit_departures, &calibration);
}
