#include "analysis/model/coarse_fit.h"

/* Cells with no fault show the healthy pace if they have this share of the traffic. */
static const double telling_share = 0.02;

/* How far off the healthy time may be, if it comes from those cells, or else from the map. */
static const double measured_doubt = 0.15, mapped_doubt = 0.5;

/* With no link at fault, a cell's messages are late at this many times their usual time. */
static const double unexplained_stretch = 3;

Route coarse_flow_route(const CoarseFlow *flow, Routes *routes, const int *host_of,
                        const GArray *collective_routes)
{
    return flow->from == NOBODY ? *ARRAY_AT(Route, collective_routes, flow->to)
           : host_of[flow->from] == host_of[flow->to]
               ? (Route){.rounds = 1}
               : routes_between(routes, host_of[flow->from], host_of[flow->to]);
}

CoarseTraffic coarse_traffic(const Model *model, Routes *routes, const int *host_of,
                             const GArray *collective_routes)
{
    const Topology *topology = routes->fabric->topology;
    g_autofree double *bytes = g_new0(double, 2 * (size_t)topology->links->len + 1);
    CoarseTraffic traffic = {0};
    double tasks = trace_task_count(model->trace);
    ARRAY_EACH (const CoarseFlow, flow, model->coarse.flows.rows) {
        Route route = coarse_flow_route(flow, routes, host_of, collective_routes);
        Transport transport =
            (flow->has_daemons ? TRANSPORT_LOCAL_DAEMON : TRANSPORT_LOCAL) + route.is_remote;
        const RestFit *fit = ARRAY_AT(RestFit, model->rests, transport);
        for (int i = 0; i < route.count; i++) {
            double *sum = &bytes[hop_channel(&route.hops[i])];
            *sum += route.hops[i].share *
                    (bytes_on_wire(0) * flow->exchanges + bytes_on_wire((uint64_t)flow->bytes));
            traffic.wire_ns =
                fmax(traffic.wire_ns,
                     8e9 * *sum / topology_link(topology, route.hops[i].link)->capacity_bps);
        }
        traffic.latency_ns +=
            flow->exchanges / tasks *
            (route.latency_ns + fmax(route.rounds, 1) * fmax(fit->overhead_ns.least, 1));
        traffic.copying_ns +=
            model_copying_ns(model, route.is_remote, (uint64_t)flow->bytes) / tasks;
    }
    /* Collectives of which none was recorded have no pattern. */
    if (!(traffic.latency_ns > 0))
        traffic.latency_ns = model->coarse.exchanges / tasks *
                             ARRAY_AT(RestFit, model->rests, TRANSPORT_LOCAL)->overhead_ns.mean;
    return traffic;
}

typedef struct {
    double stretch, traffic_ns;
} Pace;

static int compare_paces(const void *a, const void *b)
{
    return COMPARE(((const Pace *)a)->stretch, ((const Pace *)b)->stretch);
}

/* How many times the traffic's time the rest is, for the quickest quarter of the traffic. */
static double usual_stretch(const Coarse *coarse, const CoarseNeed *needs, CoarseTraffic traffic)
{
    g_autoptr(GArray) paces = ARRAY_OF(Pace);
    double all_ns = 0;
    for (guint i = 0; i < coarse->cells->len; i++) {
        const CoarseCell *cell = coarse_cell(coarse, i);
        double traffic_ns = coarse_traffic_ns(coarse, traffic, cell),
               rest_ns = fmax(coarse_cell_ns(cell) - needs[i].work_ns - needs[i].delayed_ns, 0);
        g_array_append_vals(paces, &(Pace){rest_ns / traffic_ns, traffic_ns}, traffic_ns > 0);
        all_ns += traffic_ns;
    }
    g_array_sort(paces, compare_paces);
    double left_ns = all_ns / 4;
    ARRAY_EACH (const Pace, pace, paces)
        if ((left_ns -= pace->traffic_ns) <= 0)
            return pace->stretch;
    return 0;
}

CoarseTiming *coarse_fit(Model *model)
{
    Coarse *coarse = &model->coarse;
    if (!coarse->cells->len)
        return NULL;
    g_auto(Routes) routes = routes_new(model->fabric);
    CoarseTraffic traffic =
        coarse_traffic(model, &routes, model->job.host_of, model->collective_routes);
    g_autofree CoarseNeed *needs = coarse_needs(coarse, &model->delays, NULL, NULL, NULL);
    double usual = usual_stretch(coarse, needs, traffic),
           share = isnan(coarse->network_share) ? 1 : coarse->network_share;
    CoarseTiming *timings = g_new(CoarseTiming, coarse->cells->len);
    for (guint i = 0; i < coarse->cells->len; i++) {
        CoarseCell *cell = coarse_cell(coarse, i);
        double traffic_ns = coarse_traffic_ns(coarse, traffic, cell),
               usual_ns =
                   fmax(usual * traffic_ns, traffic.wire_ns * cell->bytes / fmax(coarse->bytes, 1)),
               idle_ns = coarse_cell_ns(cell) - needs[i].work_ns;
        /* A delay that fell in slack, or while messages travelled, left the rest as it was. How
         * much of it lengthened the work is unknown, so the least work is the measure. */
        cell->work_ns = needs[i].work_ns;
        cell->delayed_ns = needs[i].delayed_ns;
        cell->held_ns =
            fmax(fmin(fmin(coarse_cell_ns(cell) - needs[i].least_ns - usual_ns, idle_ns),
                      needs[i].delayed_ns),
                 needs[i].slowest_ns - needs[i].work_ns);
        cell->rest_ns = idle_ns - cell->held_ns;
        timings[i] =
            (CoarseTiming){cell->rest_ns - (1 - share) * fmin(cell->rest_ns, usual_ns), traffic_ns,
                           share * usual_ns, traffic.wire_ns > traffic.latency_ns};
    }
    return timings;
}

static int fault_in(const Model *model, const GArray *routes, const CoarseCell *cell)
{
    int fault = NOBODY;
    ARRAY_EACH (const Route, route, routes) {
        int own = model_fault_on(model, route, cell->from_ns + (cell->to_ns - cell->from_ns) / 2);
        fault = fault == NOBODY || (own != NOBODY && own < fault) ? own : fault;
    }
    return fault;
}

void coarse_fit_faults(Model *model, const CoarseTiming *timings, bool blames_unknown)
{
    Coarse *coarse = &model->coarse;
    g_auto(Routes) known = routes_new(model->fabric);
    g_autoptr(GArray) routes = ARRAY_OF(Route);
    ARRAY_EACH (const CoarseFlow, flow, coarse->flows.rows) {
        Route route = coarse_flow_route(flow, &known, model->job.host_of, model->collective_routes);
        g_array_append_val(routes, route);
    }
    double all_ns = 0, sound_ns = 0, sound_rest_ns = 0;
    for (guint i = 0; i < coarse->cells->len; i++) {
        CoarseCell *cell = coarse_cell(coarse, i);
        cell->fault = fault_in(model, routes, cell);
        if (cell->fault != NOBODY &&
            ARRAY_AT(LinkFault, model->link_faults, cell->fault)->link == NOBODY &&
            !(blames_unknown &&
              coarse_is_late(cell, &timings[i], unexplained_stretch * timings[i].usual_ns)))
            cell->fault = NOBODY;
        all_ns += timings[i].mapped_ns;
        sound_ns += cell->fault == NOBODY ? timings[i].mapped_ns : 0;
        sound_rest_ns += cell->fault == NOBODY ? cell->rest_ns : 0;
    }
    bool is_measured = sound_ns > telling_share * all_ns;
    for (guint i = 0; i < coarse->cells->len; i++) {
        CoarseCell *cell = coarse_cell(coarse, i);
        cell->healthy_ns = is_measured ? timings[i].mapped_ns * sound_rest_ns / sound_ns
                                       : cell->rest_ns - timings[i].taken_ns + timings[i].mapped_ns;
        cell->doubt_ns = cell->healthy_ns * (is_measured ? measured_doubt : mapped_doubt);
    }
}
