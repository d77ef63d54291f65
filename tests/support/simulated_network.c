#include "tests/support/simulated_network.h"

#include <math.h>

enum { FRAME_BYTES = 1442 };

static bool is_lost(const SimulatedNetwork *network)
{
    return g_rand_double(network->random) < network->loss;
}

static void forward(SimulatedNetwork *network, Frame *frame, int node, int came_by)
{
    if (came_by >= 0 && node < network->network.host_count) {
        for (int i = 0; i < FRAME_LISTENERS; i++)
            frame->heard[i] |= frame->listeners[i] == node;
        return;
    }
    int *ports = network->ports + (size_t)node * PROBE_ADDRESS_POOL;
    if (frame->source >= 0)
        ports[frame->source] = came_by + 1;
    int known = frame->destination < 0 || network->floods || came_by < 0
                    ? -1
                    : ports[frame->destination] - 1;
    ARRAY_EACH (const int, link, topology_node(network->wiring, node)->links)
        if (*link != came_by && (known < 0 || known == *link) && !is_lost(network))
            forward(network, frame, link_other_end(topology_link(network->wiring, *link), node),
                    *link);
}

static bool send_frame(Network *network, Frame *frame, GError **error)
{
    forward((SimulatedNetwork *)network, frame, frame->from, -1);
    return true;
}

typedef struct {
    Train *train;
    int sequence, node; /* the node is -1 once it has arrived or been lost */
    const int *routes;
    double time_ns;
} Packet;

static bool send_trains(Network *base, Train *trains, int count, GError **error)
{
    SimulatedNetwork *network = (SimulatedNetwork *)base;
    g_autoptr(GArray) packets = ARRAY_OF(Packet);
    g_autoptr(GPtrArray) routes = g_ptr_array_new_with_free_func(g_free);
    double pace_ns = FRAME_BYTES * 8e9 / network->sender_rate_bps;
    for (int i = 0; i < count; i++) {
        g_ptr_array_add(routes, topology_routes_to(network->wiring, trains[i].to, NULL));
        trains[i].frame_bytes = FRAME_BYTES;
        trains[i].sending_ns = llround(pace_ns * TRAIN_PACKETS);
        double start_ns = g_rand_double_range(network->random, 1e6, 1.1e6);
        for (int sequence = 0; sequence < TRAIN_PACKETS; sequence++)
            g_array_append_vals(packets,
                                &(Packet){&trains[i], sequence, trains[i].from, routes->pdata[i],
                                          start_ns + sequence * pace_ns},
                                1);
    }
    g_autofree double *free_ns = g_new0(double, 2 * (size_t)network->wiring->links->len);
    for (;;) {
        Packet *next = NULL;
        ARRAY_EACH (Packet, packet, packets)
            next = packet->node >= 0 && (!next || packet->time_ns < next->time_ns) ? packet : next;
        if (!next)
            return true;
        const Link *link = topology_link(network->wiring, next->routes[next->node]);
        double *free_at = &free_ns[2 * next->routes[next->node] + (link->a == next->node)];
        next->time_ns = *free_at =
            fmax(*free_at, next->time_ns) + FRAME_BYTES * 8e9 / link->capacity_bps;
        next->node = is_lost(network) ? -1 : link_other_end(link, next->node);
        if (next->node == next->train->to) {
            next->train->arrived_ns[next->sequence] = llround(next->time_ns);
            next->node = -1;
        }
    }
}

SimulatedNetwork *simulated_network_new(const Topology *wiring, GRand *random)
{
    SimulatedNetwork network = {
        {topology_count(wiring, NODE_HOST), send_trains, send_frame}, wiring, random, 0, 4e9, false,
        g_new0(int, (size_t)wiring->nodes->len *PROBE_ADDRESS_POOL)};
    return g_memdup2(&network, sizeof network);
}

void simulated_network_free(SimulatedNetwork *network)
{
    g_free(network->ports);
    g_free(network);
}
