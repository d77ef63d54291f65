#include "analysis/causes/probe_signs.h"

#include "common/quantile.h"

/* A round trip is long at this many times the map's. */
static const double long_stretch = 1.5;

/* Kernels keep probes for less than this many times the run's lower quartile, within these bounds:
 * one that is busy with the job's packets is slower than the quartile shows. */
static const double noise_quartiles = 4, least_kernel_ns = 50000, most_kernel_ns = 100000;

/* A round trip within a machine room is shorter, even on gigabit cards that coalesce interrupts. */
static const double most_unmapped_ns = 500000;

/* Of a sample of probes and so many on each side, so many must touch a floor, within a share of it.
 * A delay may jitter by the larger share. Where the job can keep a queue standing, only the smaller
 * tells the two apart. */
enum { NEIGHBOURS = 4, LEAST_TOUCHING = 3 };
static const double floor_share = 0.01, jitter_share = 0.15;

/* A least round trip that is long but has no floor fits a queue and a delay almost alike. */
static const double floorless_vote = 0.05;

/* Its key is 0 if the other end is unknown. */
static Route route_of_probes(const Model *model, Routes *routes, int host,
                             const ProbeSample *sample)
{
    const GArray *nodes = model->fabric->nodes;
    int from = *ARRAY_AT(int, nodes, host),
        to = sample->peer != NOBODY ? *ARRAY_AT(int, nodes, sample->peer) : sample->node;
    return to >= 0 && to != from ? routes_between_nodes(routes, from, to) : (Route){0};
}

/* What a host's round trips take with no fault, if no map says so: the quickest, unless even that
 * is long. */
static double unmapped_trip_ns(const Model *model, int host)
{
    double least_ns = INFINITY;
    ARRAY_EACH (const ProbeSample, sample, trace_host(model->trace, host)->probes)
        least_ns = fmin(least_ns, sample->least_ns);
    return !model->fabric->mapped_links && least_ns < most_unmapped_ns ? least_ns : 0;
}

/* How long kernels, and not links, keep probes in this run. */
static double find_kernel_noise_ns(const Model *model, Routes *routes)
{
    g_autoptr(GArray) excesses = ARRAY_OF(double);
    for (int host = 0; host < (int)model->trace->hosts->len; host++) {
        double unmapped_ns = unmapped_trip_ns(model, host);
        ARRAY_EACH (const ProbeSample, sample, trace_host(model->trace, host)->probes) {
            double excess_ns = sample->least_ns - unmapped_ns -
                               2 * route_of_probes(model, routes, host, sample).latency_ns;
            g_array_append_vals(excesses, &excess_ns, !isnan(excess_ns));
        }
    }
    double usual_ns = fmax(quantile_of(excesses, 0.25), 0);
    return CLAMP(noise_quartiles * usual_ns, least_kernel_ns, most_kernel_ns);
}

/* Without the slowest, which a busy kernel may have kept. A queue keeps several. */
static double usual_trip_ns(const ProbeSample *sample)
{
    double count = sample->sent - sample->lost;
    return count > 1 && sample->most_ns >= sample->mean_ns
               ? fmax((count * sample->mean_ns - sample->most_ns) / (count - 1), sample->least_ns)
               : sample->mean_ns;
}

/* A delay is a floor under the round trips, which the quickest of them touch again and again. A
 * queue has none. Returns the floor of the sample and its slow neighbours to the same end, or NaN.
 */
static double find_floor_ns(const GArray *samples, guint index, double long_ns, double noise_ns,
                            bool may_stand)
{
    const ProbeSample *sample = ARRAY_AT(ProbeSample, samples, index);
    double leasts_ns[2 * NEIGHBOURS + 1] = {sample->least_ns}, floor_ns = sample->least_ns;
    int count = 1, touching = 0;
    for (int way = -1; way <= 1; way += 2) {
        for (guint i = index + (guint)way, taken = 0; i < samples->len && taken < NEIGHBOURS;
             i += (guint)way) {
            const ProbeSample *other = ARRAY_AT(ProbeSample, samples, i);
            if (other->node != sample->node || other->peer != sample->peer)
                continue;
            if (!(other->least_ns > long_ns))
                break;
            floor_ns = fmin(floor_ns, leasts_ns[count++] = other->least_ns);
            taken++;
        }
    }
    double share = may_stand ? floor_share
                             : fmax(jitter_share * fmin(floor_ns / usual_trip_ns(sample), 1),
                                    floor_share),
           reach_ns = share * floor_ns + noise_ns;
    for (int i = 0; i < count; i++)
        touching += leasts_ns[i] - floor_ns < fmin(reach_ns, floor_ns / 4);
    return touching >= LEAST_TOUCHING ? floor_ns : NAN;
}

static void add_host(OrderedMap *cells, const Model *model, const LinkUse *use, Routes *routes,
                     int host, double noise_ns)
{
    const GArray *samples = trace_host(model->trace, host)->probes;
    double unmapped_ns = unmapped_trip_ns(model, host);
    for (guint i = 0; i < samples->len; i++) {
        const ProbeSample *sample = ARRAY_AT(ProbeSample, samples, i);
        Route route = route_of_probes(model, routes, host, sample);
        if (!route.is_remote)
            continue;
        PathCell cell = {.route = route.key, .signs.probes = {sample->sent, sample->lost}};
        double mapped_ns = 2 * route.latency_ns + unmapped_ns,
               excess_ns = sample->least_ns - mapped_ns,
               margin_ns = (long_stretch - 1) * mapped_ns + noise_ns;
        if (!isnan(excess_ns + sample->mean_ns)) {
            bool is_long = excess_ns > margin_ns;
            int period = model_period(model, sample->time_ns - sample->span_ns / 2);
            double floor_ns =
                is_long ? find_floor_ns(samples, i, mapped_ns + margin_ns, noise_ns,
                                        link_use_keeps_queue(use, &route, period, excess_ns))
                        : NAN;
            bool is_delayed = !isnan(floor_ns);
            double queue_ns = is_delayed ? 0 : usual_trip_ns(sample) - mapped_ns;
            cell.signs.delayed = (Votes){is_delayed, is_delayed ? 0 : is_long ? floorless_vote : 1};
            cell.signs.probe_delay_ns = is_delayed ? floor_ns - mapped_ns : 0;
            cell.signs.timed_probes = 1;
            cell.queue_ns = queue_ns > margin_ns ? queue_ns : 0;
        }
        path_cells_spread(cells, model, &cell, sample->time_ns, sample->span_ns);
    }
}

void probe_signs_add(OrderedMap *cells, const Model *model, const LinkUse *use)
{
    g_auto(Routes) routes = routes_new(model->fabric);
    double noise_ns = find_kernel_noise_ns(model, &routes);
    for (int host = 0; host < (int)model->trace->hosts->len; host++)
        add_host(cells, model, use, &routes, host, noise_ns);
}
