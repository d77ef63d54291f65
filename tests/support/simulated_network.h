/* A network of learning switches, routers and FIFO links, for inference to probe. */
#pragma once

#include "netprobe/network.h"
#include "netprobe/paths.h"
#include "tests/support/wirings.h"

typedef struct {
    Network network;
    const Topology *wiring; /* whose first nodes are the hosts */
    GRand *random;
    double loss;            /* of each packet on each link */
    double sender_rate_bps; /* how fast a host hands packets over */
    double host_delay_ns, switch_delay_ns;
    double jitter;        /* round trips are up to this share longer */
    double buffer_bytes;  /* of each port */
    double foreign_share; /* of each direction of `foreign_link` that others take */
    int foreign_link;
    bool floods;        /* the switches are hubs */
    bool pins;          /* they never let an address move */
    bool has_loopbacks; /* each router answers from one address */
    bool *is_silent;    /* by node: a router that sends no errors, or a host that gets no probes */
    bool *is_doubled;   /* by node: two routers side by side */
    int fails_after;    /* so many batches, if not 0 */

    double elapsed_s, peak_bps;
    Paths *paths;
    int *ports;        /* by node and pool address: the link it was last seen on, plus one */
    uint64_t *listens; /* by node: the number of the trial for which it does */
    uint64_t trials;
} SimulatedNetwork;

SimulatedNetwork *simulated_network_new(const Topology *wiring, GRand *random);
void simulated_network_free(SimulatedNetwork *network);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SimulatedNetwork, simulated_network_free)

static inline bool simulated_loss(const SimulatedNetwork *network)
{
    return network->loss > 0 && g_rand_double(network->random) < network->loss;
}

/* Plays the flows of the trials, and the pings beside them, packet by packet. */
void simulate_flows(SimulatedNetwork *network, Trial *const *trials, int count);
