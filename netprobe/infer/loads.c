#include "netprobe/infer/loads.h"

#include "common/quantile.h"

enum { MAX_TRAINS = 8, MAX_RUNS = 4, MAX_DOUBLINGS = 10 };

/* Of a link that is not under test. Two such flows overload a link like their own by 70%. */
static const double usable_share = 0.85;

/* Any host takes this much from its card. Past it, a queue or a loss may be the host's own. */
static const double sure_intake_bps = 2e9;

/* The most that a flow can bring a host while its queue still speaks of a link. */
static double intake_bps(const Worker *worker, int host)
{
    return worker->network->hosts[host].may_bunch
               ? fmax(sure_intake_bps, usable_share * tree_node(worker->tree, host)->taken_bps)
               : INFINITY;
}

/* All last equally long: enough for the slowest to show a queue, and for timers not to matter. */
static void size_flows(Trial *trial)
{
    double duration_ns = 20e6, longest_ns = 500e6;
    ARRAY_EACH (const Flow, flow, trial->flows) {
        duration_ns = fmax(duration_ns, 36 * flow_gap_ns(flow->rate_bps));
        longest_ns = fmin(longest_ns, MAX_FLOW_PACKETS * flow_gap_ns(flow->rate_bps));
    }
    ARRAY_EACH (Flow, flow, trial->flows) {
        flow->packets = (int)fmax(fmin(duration_ns, longest_ns) / flow_gap_ns(flow->rate_bps), 2);
        flow->bundle = (int)fmin(flow->rate_bps / 1e9, TRAIN_PACKETS);
    }
}

/* A full socket says that its host is slow, and nothing of the links. */
static bool flow_overflowed(const Flow *flow)
{
    return flow->got.overflows > flow->packets / 20;
}

/* Noise mostly stretches a train, and seldom by the same amount twice. So the answer is the highest
 * rate that a second train confirms. */
static double confirmed_rate(GArray *rates)
{
    quantile_of(rates, 0);
    for (int i = (int)rates->len - 1; i > 0; i--)
        if (*ARRAY_AT(double, rates, i) <= 1.04 * *ARRAY_AT(double, rates, i - 1))
            return (*ARRAY_AT(double, rates, i) + *ARRAY_AT(double, rates, i - 1)) / 2;
    return NAN;
}

/* Within a burst, packets come at the pace of whatever held them, so the pauses must count. What
 * passes much faster than it was sent was held as a whole, and proves only the sender's rate. */
static double passing_rate(const Flow *train)
{
    double came_bps = fmin(train->got.usual_bps, train->got.sustained_bps);
    return came_bps > 2 * train->sent_bps ? train->sent_bps : came_bps;
}

typedef struct {
    double rate_bps;
    bool was_unhindered; /* it arrived as fast as it was sent */
    bool is_doubtful;
} TrainResult;

static TrainResult send_trains(Worker *worker, Flow plan)
{
    g_autoptr(Trial) trial = trial_new();
    g_autoptr(GArray) rates = ARRAY_OF(double);
    const Flow *train = ARRAY_AT(Flow, g_array_append_val(trial->flows, plan), 0);
    guint unhindered = 0, doubtful = 0;
    for (int i = 0; i < MAX_TRAINS && isnan(confirmed_rate(rates)); i++) {
        worker_try(worker, trial);
        if (isnan(train->got.usual_bps) || train->sent_bps <= 0)
            continue;
        double passed_bps = passing_rate(train);
        g_array_append_val(rates, passed_bps);
        unhindered += train->sent_bps < 1.2 * passed_bps;
        doubtful += train_is_doubtful(worker->network, train);
    }
    double rate_bps = confirmed_rate(rates);
    return (TrainResult){isnan(rate_bps) ? quantile_of(rates, 0.5) : rate_bps,
                         2 * unhindered > rates->len, doubtful && 2 * doubtful >= rates->len};
}

/* A flow lasts long enough for a card's bursts not to matter. */
static TrainResult send_flow(Worker *worker, int from, int to)
{
    const NetworkHost *hosts = worker->network->hosts;
    double rate_bps = worker->network->budget_bps, best_bps = NAN;
    for (int end = 0; end < 2; end++)
        if (hosts[end ? to : from].speed_bps > 0)
            rate_bps = fmin(rate_bps, 1.25 * hosts[end ? to : from].speed_bps);
    g_autoptr(Trial) trial = trial_new();
    g_array_append_vals(trial->flows, &(Flow){.from = from, .to = to, .rate_bps = rate_bps}, 1);
    size_flows(trial);
    const Flow *flow = ARRAY_AT(Flow, trial->flows, 0);
    double *taken_bps = &tree_node(worker->tree, to)->taken_bps, known_bps = intake_bps(worker, to);
    for (int runs = 0, hindered = 0; runs < MAX_RUNS; runs++) {
        worker_try(worker, trial);
        if (flow->sent_bps <= 0 || isnan(flow->got.mean_bps))
            continue;
        best_bps = fmax(best_bps, fmin(flow->got.mean_bps, flow->sent_bps));
        *taken_bps = fmax(*taken_bps, best_bps);
        if (!flow_was_queued(flow) || flow_overflowed(flow) || best_bps > known_bps)
            break;
        if (++hindered == 2)
            return (TrainResult){best_bps, false, false};
    }
    return (TrainResult){best_bps, true, false};
}

double load_measure_path(Worker *worker, int from, int to)
{
    /* Larger bundles leave faster, but a link that is made of software slows down when it is
     * pushed. */
    static const int bundles[] = {1, 2, 4, TRAIN_PACKETS};
    TrainResult best = {NAN, true, false};
    for (size_t i = 0; i < G_N_ELEMENTS(bundles) && best.was_unhindered && !best.is_doubtful; i++) {
        TrainResult next = send_trains(
            worker, (Flow){.from = from, .to = to, .packets = TRAIN_PACKETS, .bundle = bundles[i]});
        best = (TrainResult){fmax(best.rate_bps, next.rate_bps), next.was_unhindered,
                             next.is_doubtful};
    }
    best = best.is_doubtful ? send_flow(worker, from, to) : best;
    g_autoptr(GArray) steps = tree_path(worker->tree, from, to);
    ARRAY_EACH (const int, step, steps) {
        TreeLink *link = tree_link(worker->tree, *step / 2);
        if (best.rate_bps > link->proven_bps) {
            link->proven_bps = best.rate_bps;
            link->outruns_hosts = best.was_unhindered;
            link->evidence |= BY_TRAIN;
        }
    }
    return best.rate_bps;
}

Load *load_new(const GArray *tested)
{
    return g_memdup2(&(Load){trial_new(), g_hash_table_new(NULL, NULL), tested, 0}, sizeof(Load));
}

void load_free(Load *load)
{
    trial_free(load->trial);
    g_hash_table_unref(load->booked);
    g_free(load);
}

static double booked_bps(const Load *load, int step)
{
    return 1e3 * (double)GPOINTER_TO_SIZE(g_hash_table_lookup(load->booked, GINT_TO_POINTER(step)));
}

static bool is_tested(const Load *load, int link)
{
    for (guint i = 0; load->tested && i < load->tested->len; i++)
        if (*ARRAY_AT(int, load->tested, i) == link)
            return true;
    return false;
}

double load_room_bps(Worker *worker, const Load *load, int from, int to)
{
    for (bool has_gauged = false;; has_gauged = true) {
        g_autoptr(GArray) steps = tree_path(worker->tree, from, to);
        double room_bps = INFINITY, proven_bps = INFINITY;
        ARRAY_EACH (const int, step, steps) {
            const TreeLink *link = tree_link(worker->tree, *step / 2);
            proven_bps = fmin(proven_bps, link->proven_bps);
            if (!is_tested(load, *step / 2))
                room_bps =
                    fmin(room_bps, usable_share * link->proven_bps - booked_bps(load, *step));
            if (step == ARRAY_AT(int, steps, steps->len - 1))
                room_bps = fmin(room_bps, intake_bps(worker, to) - booked_bps(load, *step));
        }
        if (proven_bps > 0 || has_gauged)
            return fmax(room_bps, 0);
        load_measure_path(worker, from, to);
    }
}

void load_add(const Tree *tree, Load *load, int from, int to, double rate_bps)
{
    g_autoptr(GArray) steps = tree_path(tree, from, to);
    ARRAY_EACH (const int, step, steps)
        g_hash_table_insert(load->booked, GINT_TO_POINTER(*step),
                            GSIZE_TO_POINTER((gsize)((booked_bps(load, *step) + rate_bps) / 1e3)));
    g_array_append_vals(load->trial->flows, &(Flow){.from = from, .to = to, .rate_bps = rate_bps},
                        1);
    load->total_bps += rate_bps;
}

bool load_run(Worker *worker, Trial *trial)
{
    size_flows(trial);
    for (int runs = 0; runs < MAX_RUNS; runs++) {
        worker_try(worker, trial);
        bool was_punctual = true;
        ARRAY_EACH (const Flow, flow, trial->flows)
            was_punctual &= flow_was_punctual(flow) && !flow_overflowed(flow);
        if (was_punctual)
            return true;
    }
    return false;
}

double queue_threshold_ns(const Flow *flow)
{
    return fmax(2.5 * flow_tick_ns(flow->rate_bps), 4 * flow_gap_ns(flow->rate_bps));
}

/* A switch with a small buffer drops what it cannot hold. */
bool flow_was_queued(const Flow *flow)
{
    return flow->got.queue_ns >= queue_threshold_ns(flow) ||
           flow->got.packets + flow->got.overflows < 0.7 * flow->packets;
}

const Flow *load_most_queued(const Trial *trial)
{
    const Flow *worst = NULL;
    ARRAY_EACH (const Flow, flow, trial->flows)
        if (flow_was_queued(flow) && (!worst || flow->got.queue_ns > worst->got.queue_ns))
            worst = flow;
    return worst;
}

void load_thin_out(Worker *worker, Trial *trial)
{
    Flow worst = *load_most_queued(trial);
    g_array_remove_index(trial->flows,
                         (guint)(load_most_queued(trial) - ARRAY_AT(Flow, trial->flows, 0)));
    g_array_prepend_val(trial->flows, worst);
    double enough_ns = fmin(worst.got.queue_ns / 2, 3 * queue_threshold_ns(&worst));
    for (guint size = trial->flows->len / 2; size > 0; size /= 2) {
        for (guint first = 1; first < trial->flows->len;) {
            g_autoptr(Trial) fewer = trial_new();
            g_array_append_vals(fewer->flows, trial->flows->data, trial->flows->len);
            g_array_remove_range(fewer->flows, first, MIN(size, trial->flows->len - first));
            const Flow *kept = ARRAY_AT(Flow, fewer->flows, 0);
            if (load_run(worker, fewer) && flow_was_queued(kept) && kept->got.queue_ns >= enough_ns)
                g_array_append_vals(g_array_set_size(trial->flows, 0), fewer->flows->data,
                                    fewer->flows->len);
            else
                first += size;
        }
    }
}

double load_delivered_bps(const Trial *trial)
{
    double total_bps = 0;
    ARRAY_EACH (const Flow, flow, trial->flows)
        total_bps += fmax(flow->got.mean_bps, 0);
    return total_bps;
}

/* Each sender takes the receiver that has most room, of a few. */
static Load *plan_load(Worker *worker, const Ramp *ramp, double wanted_bps)
{
    enum { CHOICES = 6 };
    Load *load = load_new(ramp->tested);
    guint next = 0;
    ARRAY_EACH (const int, sender, ramp->senders) {
        double left_bps = wanted_bps - load->total_bps, best_bps = 0;
        int best = -1;
        if (left_bps < wanted_bps / 8 || load->trial->flows->len == MAX_LOAD_FLOWS)
            break;
        for (guint i = 0; i < MIN(ramp->receivers->len, CHOICES); i++) {
            int receiver = *ARRAY_AT(int, ramp->receivers, (next + i) % ramp->receivers->len);
            double room_bps = fmin(load_room_bps(worker, load, *sender, receiver), left_bps);
            best = room_bps > 1.1 * best_bps ? receiver : best;
            best_bps = best == receiver ? room_bps : best_bps;
        }
        next++;
        if (best_bps >= wanted_bps / (2 * MAX_LOAD_FLOWS))
            load_add(worker->tree, load, *sender, best, best_bps);
    }
    return load;
}

Load *load_ramp_up(Worker *worker, Ramp *ramp)
{
    for (int i = 0; i < MAX_DOUBLINGS && ramp->carried_bps > 0; i++) {
        double wanted_bps = 2 * usable_share * ramp->carried_bps;
        /* The first step may pass the ceiling, or a fast link would never be tried. */
        double most_bps =
            i ? fmax(scheduler_ceiling_bps(worker->scheduler), 1.2 * ramp->carried_bps)
              : wanted_bps;
        g_autoptr(Load) load =
            plan_load(worker, ramp, fmin(fmin(wanted_bps, most_bps), worker->network->budget_bps));
        if (load->total_bps < 1.1 * ramp->carried_bps || !load_run(worker, load->trial))
            return NULL;
        if (load_most_queued(load->trial))
            return g_steal_pointer(&load);
        double delivered_bps = fmin(load_delivered_bps(load->trial), load->total_bps);
        bool has_grown = delivered_bps > 1.05 * ramp->carried_bps;
        ramp->carried_bps = fmax(ramp->carried_bps, delivered_bps);
        if (!has_grown)
            break;
    }
    return NULL;
}
