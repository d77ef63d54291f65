#include "analysis/causes/path_signs.h"

#include "analysis/causes/probe_signs.h"

/* A transfer is late at this many times what is expected. Through PVM's daemons a large one waits
 * for each fragment's acknowledgement, which queues behind the job's own data on the way back, so
 * with no probes to confirm it, it must be later. */
static const double late_stretch = 1.5, late_stretch_of_daemons = 3;

/* One large message takes what the wire dictates, so less will do if probes can confirm it. */
static const double late_stretch_on_wire = 1.25;

/* And it must be later by so many overheads, since those vary by a few times. */
static const double noise_overheads = 4;

/* With no probes, or through those daemons, software is taken to explain up to this many times the
 * map's time. */
static const double most_software_stretch = 2;

/* Of the mapped rate. TCP's headers, and acknowledgements coming back, take the rest. */
static const double full_speed_share = 0.75;

/* A queue that holds this much, and takes this long, is deep enough to overflow. */
static const double deep_queue_bytes = 65536, least_deep_queue_ns = 1e6;

/* In one period, a path's votes count for at most so many, and its packets for so many. */
static const double most_votes = 4, most_packets = 500;

static Votes vote(bool is_yes)
{
    return (Votes){is_yes, !is_yes};
}

static void votes_add(Votes *sum, Votes votes, double weight)
{
    sum->yes += weight * votes.yes;
    sum->no += weight * votes.no;
}

static double least_late_stretch(const Model *model, bool is_on_wire, bool has_probes)
{
    return is_on_wire && has_probes && model->fabric->is_gauged ? late_stretch_on_wire
                                                                : late_stretch;
}

/* With no probes to gainsay them, a few stragglers must not speak for the link. */
static double large_weight_ns(double wire_ns, double excess_ns, bool is_late, bool has_probes)
{
    return wire_ns + (is_late && has_probes ? excess_ns : 0);
}

void path_signs_add_timing(OrderedMap *cells, const Model *model, const Timing *timing,
                           bool has_probes)
{
    const TransferCost *cost = timing->cost;
    double overhead_ns = model_usual_ns(model, cost);
    bool is_large = cost->wire_ns > cost->latency_ns + overhead_ns;
    bool is_acknowledged = is_large && cost->transport == TRANSPORT_REMOTE_DAEMONS;
    double expected_ns = !model->fabric->is_gauged ? timing->usual_ns
                         : has_probes && !is_acknowledged
                             ? timing->mapped_ns
                             : fmin(timing->usual_ns, most_software_stretch * timing->mapped_ns),
           least_stretch = least_late_stretch(
               model, is_large && cost->rounds <= 1 && !is_acknowledged, has_probes),
           stretch = is_acknowledged && !has_probes ? late_stretch_of_daemons : least_stretch,
           noise_ns = noise_overheads * overhead_ns,
           margin_ns = (stretch - 1) * expected_ns + noise_ns;
    /* A receiver that comes late may still have to read what was waiting for it. */
    bool is_late =
        timing->waited_ns - expected_ns > margin_ns &&
        timing->waited_ns - timing->asked_ns > (least_stretch - 1) * expected_ns + noise_ns;
    bool is_on_time = timing->took_ns <= expected_ns + margin_ns,
         is_overdue = timing->waited_ns - fmax(timing->mapped_ns, timing->asked_ns) >
                      (late_stretch - 1) * timing->mapped_ns + noise_ns;
    if (!is_late && !is_on_time && !is_overdue)
        return;
    int last = model_period(model, timing->time_ns);
    LinkSigns *signs = &path_cell_at(cells, cost->route.key, last)->signs;
    if (is_overdue)
        signs->overdue_ns +=
            timing->blame * (timing->waited_ns - fmax(timing->mapped_ns, timing->asked_ns));
    if (is_late) {
        signs->late += timing->blame;
        signs->excess_ns += timing->blame * (timing->waited_ns - timing->mapped_ns);
        signs->transit_ns += timing->blame * timing->mapped_ns;
    }
    Votes votes = {is_late * timing->blame, (!is_late && is_on_time) * timing->trust};
    if (!is_large) {
        votes_add(&signs->small_late, votes, 1);
        return;
    }
    double took_ns = is_late ? timing->waited_ns : timing->took_ns;
    votes_add(&signs->large_ns, votes,
              large_weight_ns(cost->wire_ns, took_ns - expected_ns, is_late, has_probes));
    votes_add(&signs->large_late, votes, 1);
    /* One that outlasts whole periods speaks for those too. */
    for (int period = last - 1;
         period >= 0 && took_ns >= (double)(timing->time_ns - period * model->period_ns) &&
         has_probes;
         period--)
        votes_add(&path_cell_at(cells, cost->route.key, period)->signs.large_late, votes, 1);
}

/* They show that the job's messages were late, and not which. So each path has a part in that. */
void path_signs_add_coarse(OrderedMap *cells, const Model *model, const CoarseTiming *timings,
                           bool has_probes)
{
    const Coarse *coarse = &model->coarse;
    LinkSigns periods[PERIODS] = {0};
    for (guint i = 0; i < coarse->cells->len; i++) {
        const CoarseCell *cell = coarse_cell(coarse, i);
        const CoarseTiming *timing = &timings[i];
        LinkSigns *signs = &periods[model_period(model, cell->from_ns)];
        double count = cell->exchanges,
               expected_ns =
                   model->fabric->is_gauged
                       ? fmax(fmin(timing->usual_ns, most_software_stretch * timing->mapped_ns),
                              timing->mapped_ns)
                       : timing->usual_ns;
        double stretch = least_late_stretch(model, timing->is_large, has_probes);
        bool is_late = coarse_is_late(cell, timing, stretch * expected_ns);
        votes_add(timing->is_large ? &signs->large_late : &signs->small_late, vote(is_late), count);
        if (timing->is_large && count > 0)
            votes_add(&signs->large_ns, vote(is_late),
                      large_weight_ns(timing->mapped_ns, timing->taken_ns - expected_ns, is_late,
                                      has_probes));
        if (!is_late)
            continue;
        signs->late += count;
        signs->excess_ns += timing->taken_ns - expected_ns;
        signs->transit_ns += expected_ns;
    }
    g_auto(Routes) routes = routes_new(model->fabric);
    ARRAY_EACH (const CoarseFlow, flow, coarse->flows.rows) {
        Route route =
            coarse_flow_route(flow, &routes, model->job.host_of, model->collective_routes);
        for (int period = 0; route.is_remote && period < PERIODS; period++)
            if (periods[period].small_late.no + periods[period].large_late.no +
                    periods[period].late >
                0)
                link_signs_add_share(&path_cell_at(cells, route.key, period)->signs,
                                     &periods[period], flow->exchanges / coarse->exchanges);
    }
}

typedef struct {
    uint64_t peer;
    double count; /* of resends that are still to be found */
} Needless;

/* A path that is no faster than the map while its receiver holds it back shows nothing. A resend
 * is known to have been needless only later, so this goes backwards. */
static void add_sockets(OrderedMap *cells, const Model *model, Routes *routes, int host)
{
    const GArray *samples = trace_host(model->trace, host)->sockets;
    g_auto(OrderedMap) peers = ORDERED_MAP_OF(Needless);
    for (guint i = samples->len; i-- > 0;) {
        const SocketSample *sample = ARRAY_AT(SocketSample, samples, i);
        if (sample->peer == NOBODY || sample->peer == host)
            continue;
        Route route = routes_between(routes, host, sample->peer);
        Needless *needless = ordered_map_at(&peers, (uint64_t)sample->peer);
        needless->count += sample->needless;
        double resent = fmax(sample->resent - needless->count, 0);
        needless->count -= sample->resent - resent;
        PathCell cell = {.route = route.key,
                         .signs = {.segments = {sample->segments, resent}, .resent = resent}};
        bool is_at_speed =
            route.ns_per_byte * (double)sample->acked_bytes >= full_speed_share * sample->busy_ns;
        if (sample->busy_ns > 0 && (is_at_speed || !(sample->limited_ns > sample->busy_ns / 2)))
            cell.signs.at_speed = vote(is_at_speed);
        path_cells_spread(cells, model, &cell, sample->time_ns, sample->span_ns);
    }
}

/* The job filled a link at its mapped rate. That accounts for slow connections, and for
 * transfers that the model gave less to carry. */
static void put_down_to_job(LinkSigns *signs)
{
    signs->at_speed = (Votes){signs->at_speed.yes + signs->at_speed.no, 0};
    signs->overdue_ns = 0;
}

static void bound_pair(double *one, double *other, double count, double most)
{
    *one /= 1 + count / most;
    *other /= 1 + count / most;
}

static void bound_votes(Votes *votes)
{
    bound_pair(&votes->yes, &votes->no, votes->yes + votes->no, most_votes);
}

/* A transfer shows a link's rate for as long as it is under way. By number, those of a period's
 * sound part would outvote the few that a fault lets through, and lesser ones the greater. */
static void weigh_by_time(LinkSigns *signs)
{
    Votes time_ns = signs->large_ns;
    double each_ns = (time_ns.yes + time_ns.no) / (signs->large_late.yes + signs->large_late.no);
    if (each_ns > 0)
        signs->large_late = (Votes){time_ns.yes / each_ns, time_ns.no / each_ns};
}

static void bound_cell(PathCell *cell)
{
    LinkSigns *signs = &cell->signs;
    weigh_by_time(signs);
    signs->probe_delay_ns /= 1 + (signs->delayed.yes + signs->delayed.no) / most_votes;
    bound_votes(&signs->small_late);
    bound_votes(&signs->large_late);
    bound_votes(&signs->delayed);
    bound_votes(&signs->at_speed);
    bound_votes(&signs->faulty);
    bound_pair(&signs->timed_probes, &cell->queue_ns, signs->timed_probes, most_votes);
    bound_pair(&signs->probes.sent, &signs->probes.lost, signs->probes.sent, most_packets);
    bound_pair(&signs->segments.sent, &signs->segments.lost, signs->segments.sent, most_packets);
}

static double mean_queue_ns(const PathCell *cell)
{
    return cell->signs.timed_probes > 0 ? cell->queue_ns / cell->signs.timed_probes : 0;
}

/* All paths across a queue wait alike, and the greatest of a few noisy means is up to twice the
 * true one. Far shorter queues are those that the job makes on sound links. */
static void compare_queues(GArray *cells)
{
    double peak_ns[PERIODS] = {0};
    ARRAY_EACH (const PathCell, cell, cells)
        peak_ns[cell->period] = fmax(peak_ns[cell->period], mean_queue_ns(cell));
    ARRAY_EACH (PathCell, cell, cells) {
        double queued = fmin(2 * mean_queue_ns(cell) / fmax(peak_ns[cell->period], 1), 1),
               probes = cell->signs.timed_probes;
        cell->signs.queued = (Votes){queued * probes, (1 - queued) * probes};
    }
}

/* What a link loses while its queue is deep, or just before or after, does not show it lossy. A
 * shallow queue is left to signs_loss_weight, which needs more to call it full. */
static void drop_overflow(GArray *cells, const Model *model, Routes *routes)
{
    g_autofree uint64_t *deep_periods = g_new0(uint64_t, model->fabric->topology->links->len + 1);
    ARRAY_EACH (const PathCell, cell, cells) {
        Route route = path_cell_route(cell, model, routes);
        uint64_t bit = UINT64_C(1) << cell->period;
        bool is_deep =
            mean_queue_ns(cell) > fmax(deep_queue_bytes * route.ns_per_byte, least_deep_queue_ns);
        for (int i = 0; i < route.count && is_deep; i++)
            deep_periods[route.hops[i].link] |= bit | bit << 1 | bit >> 1;
    }
    ARRAY_EACH (PathCell, cell, cells) {
        Route route = path_cell_route(cell, model, routes);
        for (int i = 0; i < route.count; i++)
            if (deep_periods[route.hops[i].link] >> cell->period & 1)
                cell->signs.probes = cell->signs.segments = (Losses){0};
    }
}

static int compare_cells(const void *a, const void *b)
{
    return COMPARE(((const PathCell *)a)->key, ((const PathCell *)b)->key);
}

void path_signs_add_samples(OrderedMap *cells, const Model *model, const LinkUse *use)
{
    g_auto(Routes) routes = routes_new(model->fabric);
    for (int host = 0; host < (int)model->trace->hosts->len; host++)
        add_sockets(cells, model, &routes, host);
    probe_signs_add(cells, model, use);
    ARRAY_EACH (PathCell, cell, cells->rows) {
        Route route = path_cell_route(cell, model, &routes);
        if (link_use_speed(use, &route, cell->period) >= full_speed_share)
            put_down_to_job(&cell->signs);
        bound_cell(cell);
    }
    drop_overflow(cells->rows, model, &routes);
    compare_queues(cells->rows);
    /* So that sums do not depend on the threads. */
    g_array_sort(cells->rows, compare_cells);
}
