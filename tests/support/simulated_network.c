#include "tests/support/simulated_network.h"

#include <stdlib.h>
#include <string.h>

static NodeKind kind_of(const SimulatedNetwork *network, int node)
{
    return topology_node(network->wiring, node)->kind;
}

static void forward(SimulatedNetwork *network, Trial *trial, int index, int node, int link)
{
    const Frame *frame = ARRAY_AT(Frame, trial->frames, index);
    node = link_other_end(topology_link(network->wiring, link), node);
    if (simulated_loss(network))
        return;
    if (kind_of(network, node) != NODE_SWITCH) {
        if (network->listens[node] == network->trials)
            g_array_append_vals(trial->deliveries, &(Delivery){index, node}, 1);
        return;
    }
    int *ports = network->ports + (size_t)node * ADDRESS_POOL;
    if (frame->source >= 0 && !(network->pins && ports[frame->source]))
        ports[frame->source] = link + 1;
    int known = frame->destination < 0 || network->floods ? -1 : ports[frame->destination] - 1;
    if (known >= 0 && known != link)
        forward(network, trial, index, node, known);
    const GArray *links = topology_node(network->wiring, node)->links;
    for (guint i = 0; known < 0 && i < links->len; i++)
        if (*ARRAY_AT(int, links, i) != link)
            forward(network, trial, index, node, *ARRAY_AT(int, links, i));
}

/* A router's address is "NODE.LINK". */
static void send_frames(SimulatedNetwork *network, Trial *trial)
{
    network->trials++;
    ARRAY_EACH (const int, listener, trial->listeners)
        network->listens[*listener] = network->trials;
    for (int i = 0; i < (int)trial->frames->len; i++) {
        const Frame *frame = ARRAY_AT(Frame, trial->frames, i);
        char *rest = NULL;
        int node = frame->router ? (int)strtol(frame->router, &rest, 10) : frame->from;
        if (!rest)
            forward(network, trial, i, node,
                    *ARRAY_AT(int, topology_node(network->wiring, node)->links, 0));
        else if (*rest && !simulated_loss(network))
            forward(network, trial, i, node, (int)strtol(rest + 1, NULL, 10));
    }
}

static bool gets_through(const SimulatedNetwork *network, int from, int to, guint links)
{
    return !network->is_silent[from] && !network->is_silent[to] &&
           g_rand_double(network->random) < pow(1 - network->loss, 2.0 * links);
}

static void ping(const SimulatedNetwork *network, Ping *probe)
{
    g_autoptr(GArray) path = paths_between(network->paths, probe->from, probe->to);
    probe->hops = 0;
    double trip_ns = 2 * (network->host_delay_ns + (path->len - 1) * network->switch_delay_ns) +
                     network->hosts[probe->from].delay_ns + network->hosts[probe->to].delay_ns;
    ARRAY_EACH (const Crossing, crossing, path) {
        probe->hops += kind_of(network, crossing->to) == NODE_ROUTER;
        trip_ns += 2 * network->extra_delay_ns[crossing->to];
    }
    for (int chain = 0; chain < PING_CHAINS; chain++)
        if (gets_through(network, probe->from, probe->to, path->len))
            probe->round_trip_ns = trip_ns * (1 + network->jitter * g_rand_double(network->random));
}

static void trace(const SimulatedNetwork *network, Route *route)
{
    g_autoptr(GArray) path = paths_between(network->paths, route->from, route->to);
    if (!gets_through(network, route->from, route->to, 0))
        return;
    route->hops = 0;
    int twin = g_rand_int_range(network->random, 0, 2);
    ARRAY_EACH (const Crossing, crossing, path) {
        if (kind_of(network, crossing->to) != NODE_ROUTER)
            continue;
        bool varies = network->is_doubled[crossing->to] || network->is_doubled[crossing->from];
        /* A host knows its own gateway. */
        if (!route->hops || (!network->is_silent[crossing->to] && !simulated_loss(network)))
            g_snprintf(route->address[route->hops], sizeof route->address[0], "%d.%d%s",
                       crossing->to, network->has_loopbacks ? -1 : crossing->link,
                       varies && twin ? ".2" : "");
        route->hops++;
    }
}

static bool run(Network *base, Trial *const *trials, int count, GError **error)
{
    SimulatedNetwork *network = (SimulatedNetwork *)base;
    if (network->fails_after && base->counts.batches == (uint64_t)network->fails_after)
        return FAIL(error, "interrupted");
    guint most_pings = 0;
    for (int i = 0; i < count; i++) {
        send_frames(network, trials[i]);
        ARRAY_EACH (Route, route, trials[i]->routes)
            trace(network, route);
        ARRAY_EACH (Ping, probe, trials[i]->pings)
            if (!trials[i]->flows->len)
                ping(network, probe);
        most_pings = MAX(most_pings, trials[i]->pings->len);
    }
    network->elapsed_s += 0.003 + 0.001 * most_pings;
    if (trials[0]->flows->len)
        simulate_flows(network, trials, count);
    return true;
}

static void spread_subnet(const SimulatedNetwork *network, int node, int came_by, int subnet)
{
    if (kind_of(network, node) == NODE_HOST)
        network->network.hosts[node].subnet = subnet;
    ARRAY_EACH (const int, link, topology_node(network->wiring, node)->links)
        if (*link != came_by && kind_of(network, node) != NODE_ROUTER)
            spread_subnet(network, link_other_end(topology_link(network->wiring, *link), node),
                          *link, subnet);
}

SimulatedNetwork *simulated_network_new(const Topology *wiring, GRand *random)
{
    int count = topology_count(wiring, NODE_HOST);
    SimulatedNetwork network = {.network = {g_new0(NetworkHost, count), count, 1e10, run, {0}},
                                .wiring = wiring,
                                .random = random,
                                .sender_rate_bps = 4e9,
                                .host_delay_ns = 1200,
                                .switch_delay_ns = 2500,
                                .extra_delay_ns = g_new0(double, wiring->nodes->len),
                                .hosts = g_new0(SimulatedHost, count),
                                .jitter = 0.08,
                                .buffer_bytes = 200e3,
                                .is_silent = g_new0(bool, wiring->nodes->len),
                                .is_doubled = g_new0(bool, wiring->nodes->len),
                                .paths = paths_new(wiring),
                                .ports = g_new0(int, (size_t)ADDRESS_POOL * wiring->nodes->len),
                                .listens = g_new0(uint64_t, wiring->nodes->len)};
    for (int host = 0; host < count; host++) {
        NetworkHost *own = &network.network.hosts[host];
        own->name = g_strdup(topology_node(wiring, host)->id);
        own->addresses = g_strsplit(own->name, " ", 1);
        if (!own->subnet)
            spread_subnet(&network, host, -1, host + 1);
    }
    return g_memdup2(&network, sizeof network);
}

/* Drivers' defaults run from 3 microseconds (igb, mlx5) to about 100 (i40e, ice, when they adapt).
 */
void simulated_network_use_hardware(SimulatedNetwork *network, bool has_lldp)
{
    GRand *random = network->random;
    const Topology *wiring = network->wiring;
    bool has_drivers = g_rand_double(random) < 0.75, has_stamps = g_rand_double(random) < 0.25;
    double coalesce_ns = g_rand_double_range(random, 3e3, 1e5),
           silent_share = g_rand_boolean(random) ? 0.03 : 0;
    network->sender_rate_bps = g_rand_double_range(random, 3e9, 2e10);
    network->buffer_bytes = g_rand_boolean(random) ? 5e4 : 1e6;
    network->host_delay_ns = g_rand_double_range(random, 4e3, 15e3);
    network->jitter = g_rand_double_range(random, 0.01, 0.06);
    network->switch_delay_ns = g_rand_double_range(random, 300, 2000);
    for (guint node = 0; node < wiring->nodes->len; node++)
        if (kind_of(network, (int)node) == NODE_SWITCH)
            network->extra_delay_ns[node] = g_rand_double(random) * network->switch_delay_ns / 2;
    for (int host = 0; host < network->network.host_count; host++) {
        const Link *cable =
            topology_link(wiring, *ARRAY_AT(int, topology_node(wiring, host)->links, 0));
        NetworkHost *own = &network->network.hosts[host];
        network->hosts[host] = (SimulatedHost){g_rand_double_range(random, 0, 6e3),
                                               coalesce_ns,
                                               g_rand_double_range(random, 400, 3000),
                                               g_rand_double_range(random, 600, 4000),
                                               has_stamps,
                                               true};
        own->may_bunch = true;
        own->speed_bps = has_drivers ? cable->capacity_bps : 0;
        if (!has_lldp || g_rand_double(random) < silent_share)
            continue;
        g_strlcpy(own->announcement.chassis, topology_node(wiring, link_other_end(cable, host))->id,
                  ANNOUNCED_TEXT);
        g_snprintf(own->announcement.port, ANNOUNCED_TEXT, "port %d", host);
    }
}

void simulated_network_free(SimulatedNetwork *network)
{
    for (int host = 0; host < network->network.host_count; host++)
        network_host_clear(&network->network.hosts[host]);
    g_free(network->network.hosts);
    paths_free(network->paths);
    g_free(network->extra_delay_ns);
    g_free(network->hosts);
    g_free(network->is_silent);
    g_free(network->is_doubled);
    g_free(network->ports);
    g_free(network->listens);
    g_free(network);
}
