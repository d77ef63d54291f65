#include "analysis/model/model.h"

#include "common/parallel.h"

#include <math.h>

/* The eager limits are Open MPI's, in shared memory and over TCP. */
enum { LARGE_BYTES = 32768, LOCAL_EAGER_BYTES = 4096, EAGER_BYTES = 65536 };

static bool is_remote(const Model *model, int task, const Send *send)
{
    return send_is_matched(send) &&
           model->job.host_of[task] != model->job.host_of[send->receipt.task];
}

static int64_t received_ns(const Trace *trace, const Send *send)
{
    return trace_time(trace,
                      (EventRef){send->receipt.task, trace_receipt(trace, send->receipt)->event});
}

/* No link is slower than a message that crossed it. Guessed links are all as fast as the best. */
static void raise_capacities(Model *model)
{
    const Trace *trace = model->trace;
    const Topology *topology = model->fabric->topology;
    g_autofree double *best_bps = g_new0(double, topology->links->len + 1);
    double guessed_bps = 0;
    g_auto(Routes) routes = routes_new(model->fabric);
    for (int index = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index);
        ARRAY_EACH (const Send, send, task->sends) {
            if (send->bytes < LARGE_BYTES || !is_remote(model, index, send))
                continue;
            Route route =
                routes_between(&routes, task->host, model->job.host_of[send->receipt.task]);
            int64_t transit_ns = received_ns(trace, send) - task_event(task, send->event)->time_ns;
            double bps = 8e9 * bytes_on_wire(send->bytes) /
                         (double)MAX(transit_ns + MAX(trace->clock_error_ns, 0), 1000);
            for (int i = 0; i < route.count; i++) {
                double *best = model->fabric->has_speeds ||
                                       !fabric_is_guessed(model->fabric, route.hops[i].link)
                                   ? &best_bps[route.hops[i].link]
                                   : &guessed_bps;
                *best = fmax(*best, route.hops[i].share * bps);
            }
        }
    }
    for (int i = 0; i < (int)topology->links->len; i++) {
        Link *link = topology_link(topology, i);
        double bps = model->fabric->has_speeds || i < model->fabric->mapped_links ? best_bps[i]
                                                                                  : guessed_bps;
        if (bps > 0 && (isinf(link->capacity_bps) ||
                        bps > (link->may_be_faster ? 1 : 1.25) * link->capacity_bps))
            link->capacity_bps = bps;
    }
}

/* A large MPI message moves only while both ends are in a call. Unless it was there too soon for
 * that. */
static void find_gates(const Model *model, Routes *routes, Ref ref)
{
    const Trace *trace = model->trace;
    const Task *sender = trace_task(trace, ref.task);
    const Send *send = trace_send(trace, ref);
    uint64_t eager_bytes = is_remote(model, ref.task, send) ? EAGER_BYTES : LOCAL_EAGER_BYTES;
    if (!(send->flags & MESSAGE_SYNCHRONOUS) &&
        (sender->runtime != RUNTIME_MPI || send->bytes <= eager_bytes))
        return;
    const Task *receiver = trace_task(trace, send->receipt.task);
    const Receipt *receipt = trace_receipt(trace, send->receipt);
    int64_t done_ns = task_event(sender, send->done)->time_ns;
    if (done_ns < task_event(receiver, receipt->posted)->time_ns)
        return;
    Transfer *transfer = model_transfer(model, ref);
    transfer->is_rendezvous = true;
    TransferCost cost = cost_of_message(routes, trace, model->job.host_of, ref, true);
    int64_t latest_ns = received_ns(trace, send) - (int64_t)(cost.wire_ns / 4);
    uint32_t entry = wait_start(receiver, wait_first(receiver, receipt->event));
    if (task_event(receiver, entry)->time_ns <= MIN(done_ns, latest_ns))
        transfer->receive_gate = entry;
    else if (task_event(receiver, receipt->posted)->time_ns <= latest_ns)
        transfer->receive_gate = receipt->posted;
    entry = wait_start(sender, wait_first(sender, send->done));
    if (entry > send->event && task_event(sender, entry)->time_ns < latest_ns)
        transfer->send_gate = entry;
}

static void find_all_gates(void *data, int index)
{
    const Model *model = data;
    const Task *task = trace_task(model->trace, index);
    g_auto(Routes) routes = routes_new(model->fabric);
    for (guint i = 0; i < task->sends->len; i++)
        if (task_send(task, i)->done && send_is_matched(task_send(task, i)))
            find_gates(model, &routes, (Ref){index, i});
}

Transit model_transit(const Model *model, Routes *routes, Ref ref)
{
    const Trace *trace = model->trace;
    const Send *send = trace_send(trace, ref);
    const Transfer *transfer = send->done ? model_transfer(model, ref) : &(Transfer){.trigger = 0};
    TransferCost cost =
        cost_of_message(routes, trace, model->job.host_of, ref, transfer->is_rendezvous);
    int64_t gate_ns =
        trace_time(trace, (EventRef){ref.task, MAX(send->event, transfer->send_gate)});
    if (transfer->receive_gate)
        gate_ns =
            MAX(gate_ns, trace_time(trace, (EventRef){send->receipt.task, transfer->receive_gate}));
    double departure_ns = (double)gate_ns;
    double through_ns = cost.is_shared ? (double)(*flows_through(&model->measured, ref) - 1)
                                       : departure_ns + cost.wire_ns;
    return (Transit){cost, departure_ns, through_ns + cost.latency_ns};
}

Transit model_collective_transit(const Model *model, const CollectiveCall *call, EventRef cause)
{
    TransferCost cost = cost_of_collective(trace_collective(model->trace, call), call->is_barrier,
                                           model_collective_route(model, call->collective));
    double cause_ns = (double)trace_time(model->trace, cause);
    return (Transit){cost, cause_ns, cause_ns + cost.wire_ns + cost.latency_ns};
}

static void queue_next_remote(const Model *model, Heap *heads, int index, guint from)
{
    const Task *task = trace_task(model->trace, index);
    while (from < task->sends->len && !is_remote(model, index, task_send(task, from)))
        from++;
    if (from < task->sends->len)
        heap_push(heads, (double)task_event(task, task_send(task, from)->event)->time_ns,
                  key_of_pair(index, (int32_t)from));
}

static void carry_until(Flows *flows, double until_ns)
{
    for (ServerEvent event; servers_next(&flows->servers, until_ns, &event);)
        flows_handle(flows, &event);
}

/* Sends every message through the fabric at the time at which it really left. */
static void carry_as_measured(Model *model)
{
    Flows *flows = &model->measured;
    Heap heads = {0};
    for (int task = 0; task < trace_task_count(model->trace); task++)
        queue_next_remote(model, &heads, task, 0);
    while (heads.count) {
        HeapItem head = heap_pop(&heads);
        Ref send = {(int32_t)(head.value >> 32), (uint32_t)head.value};
        carry_until(flows, head.key);
        Transit transit = model_transit(model, &flows->routes, send);
        if (transit.cost.is_shared)
            flows_launch(flows, send, transit.departure_ns);
        queue_next_remote(model, &heads, send.task, send.index + 1);
    }
    carry_until(flows, INFINITY);
    g_free(heads.items);
}

int model_fault_on(const Model *model, const Route *route, int64_t time_ns)
{
    for (int i = 0; route->is_remote && i < (int)model->link_faults->len; i++) {
        const LinkFault *fault = ARRAY_AT(LinkFault, model->link_faults, i);
        if (fault->periods >> model_period(model, time_ns) & 1 &&
            (fault->link == NOBODY || route_crosses(route, fault->link)) &&
            (fault->far_link == NOBODY || route_crosses(route, fault->far_link)))
            return i;
    }
    return NOBODY;
}

EventRef model_laggard(const Model *model, uint32_t collective, int task)
{
    const Laggards *laggards = ordered_map_find(&model->laggards, collective);
    return laggards ? laggards->points[laggards->points[0].task == task] : (EventRef){task, 0};
}

Model *model_new(const Trace *trace)
{
    Model *model = g_new(Model, 1);
    *model = (Model){.trace = trace,
                     .job = job_of_trace(trace),
                     .fabric = fabric_of_trace(trace),
                     .collectives = collectives_of_trace(trace),
                     .period_ns = MAX(trace->wall_ns / PERIODS + 1, 50 * NS_PER_MS),
                     .transfers = SIDE_TABLE_OF(Transfer, trace, sends),
                     .collective_calls = SIDE_TABLE_OF(Arrival, trace, collective_calls),
                     .delays = {(int)trace->tasks->len, g_new0(List, trace->tasks->len),
                                g_new0(bool, trace->tasks->len)},
                     .rests = ARRAY_OF(RestFit),
                     .laggards = ORDERED_MAP_OF(Laggards),
                     .link_faults = ARRAY_OF(LinkFault),
                     .names = g_string_chunk_new(256)};
    model->coarse = coarse_of_trace(trace, &model->collectives);
    raise_capacities(model);
    model->collective_routes =
        collectives_lower(&model->collectives, trace, model->fabric, model->job.host_of);
    parallel_each(trace_task_count(trace), find_all_gates, model);
    model->measured = flows_new(trace, model->fabric, model->job.host_of, 0);
    carry_as_measured(model);
    return model;
}

void model_free(Model *model)
{
    job_clear(&model->job);
    fabric_free(model->fabric);
    coarse_clear(&model->coarse);
    collectives_clear(&model->collectives);
    g_array_unref(model->collective_routes);
    side_table_clear(&model->transfers);
    side_table_clear(&model->collective_calls);
    for (int i = 0; i < model->delays.task_count; i++)
        g_free(model->delays.of_task[i].data);
    g_free(model->delays.of_task);
    g_free(model->delays.is_slowed);
    g_array_unref(model->link_faults);
    g_array_unref(model->rests);
    ordered_map_clear(&model->laggards);
    g_string_chunk_free(model->names);
    g_free(model);
}
