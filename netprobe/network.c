#include "netprobe/network.h"

#include <math.h>
#include <string.h>

Trial *trial_new(void)
{
    Trial trial = {ARRAY_OF(Flow),  ARRAY_OF(Ping), ARRAY_OF(Frame),
                   ARRAY_OF(Route), ARRAY_OF(int),  ARRAY_OF(Delivery)};
    return g_memdup2(&trial, sizeof trial);
}

void trial_free(Trial *trial)
{
    g_array_unref(trial->flows);
    g_array_unref(trial->pings);
    g_array_unref(trial->frames);
    g_array_unref(trial->routes);
    g_array_unref(trial->listeners);
    g_array_unref(trial->deliveries);
    g_free(trial);
}

/* How long its paced flows last. */
static double trial_duration_ns(const Trial *trial)
{
    double duration_ns = 0;
    ARRAY_EACH (const Flow, flow, trial->flows)
        if (flow->rate_bps > 0)
            duration_ns = fmax(duration_ns, flow->packets * flow_gap_ns(flow->rate_bps));
    return duration_ns;
}

double trial_ping_time_ns(const Trial *trial, int nth)
{
    return trial_duration_ns(trial) * (0.7 + 0.1 * nth);
}

void trial_clear_results(Trial *trial)
{
    ARRAY_EACH (Flow, flow, trial->flows) {
        flow->sent_bps = 0;
        flow->got = RECEPTION_NONE;
    }
    ARRAY_EACH (Ping, ping, trial->pings)
        ping->round_trip_ns = NAN;
    ARRAY_EACH (Route, route, trial->routes) {
        route->hops = -1;
        memset(route->address, 0, sizeof route->address);
    }
    g_array_set_size(trial->deliveries, 0);
}

static void count_packets(ProbeCounts *counts, const Trial *trial)
{
    ARRAY_EACH (const Flow, flow, trial->flows)
        counts->flow_packets += flow->sent_bps > 0 ? (uint64_t)flow->packets : 0;
    ARRAY_EACH (const Route, route, trial->routes)
        counts->route_packets += 2 * (uint64_t)(MAX(route->hops, 0) + 1);
    counts->ping_packets += (uint64_t)trial->pings->len * 2 *
                            (trial->flows->len ? LOADED_PINGS : PING_CHAINS * CHAIN_PINGS);
    counts->frames += trial->frames->len;
    counts->trials++;
    counts->bytes = counts->flow_packets * FLOW_FRAME_BYTES +
                    (probe_packets(counts) - counts->flow_packets) * SMALL_FRAME_BYTES;
}

bool network_run(Network *network, Trial *const *trials, int count, GError **error)
{
    if (!network->run(network, trials, count, error))
        return false;
    for (int i = 0; i < count; i++)
        count_packets(&network->counts, trials[i]);
    network->counts.batches++;
    return true;
}

/* Cards hold packets back for up to about 100 microseconds, so a quick train may come as one burst
 * and show no pause. */
bool train_is_doubtful(const Network *network, const Flow *train)
{
    const Reception *got = &train->got;
    return network->hosts[train->to].may_bunch && !got->is_by_card &&
           (got->is_bunched || got->packets * flow_gap_ns(got->mean_bps) < NS_PER_MS);
}

void network_host_clear(void *data)
{
    NetworkHost *host = data;
    g_free(host->name);
    g_strfreev(host->addresses);
}
