/* A network of learning switches, routers and FIFO links, for inference to probe. */
#pragma once

#include "netprobe/network.h"
#include "netprobe/paths.h"
#include "tests/support/wirings.h"

/* How a host takes packets in, and hands them over. */
typedef struct {
    double delay_ns;    /* that it adds to a round trip */
    double coalesce_ns; /* its card interrupts this long after a first packet */
    double handle_ns;   /* for the kernel to take a packet from the card's ring, and stamp it */
    double read_ns;     /* for pmond to take one from its socket */
    bool has_stamps;    /* the card stamps packets */
    bool has_offload;   /* the card cuts a bundle apart, so that it leaves at the cable's rate */
} SimulatedHost;

typedef struct {
    Network network;
    const Topology *wiring; /* whose first nodes are the hosts */
    GRand *random;
    double loss;            /* of each packet on each link */
    double sender_rate_bps; /* how fast a host hands packets over */
    double host_delay_ns, switch_delay_ns;
    double *extra_delay_ns; /* by node: what a switch adds to the usual delay */
    SimulatedHost *hosts;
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

/* Hardware, drawn at random: cards that coalesce, quick switches with small buffers, and hosts that
 * cannot keep up with their links. */
void simulated_network_use_hardware(SimulatedNetwork *network, bool has_lldp);

static inline bool simulated_loss(const SimulatedNetwork *network)
{
    return network->loss > 0 && g_rand_double(network->random) < network->loss;
}

/* Plays the flows of the trials, and the pings beside them, packet by packet. */
void simulate_flows(SimulatedNetwork *network, Trial *const *trials, int count);
