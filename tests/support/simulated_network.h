/* A network of learning switches and FIFO links, for inference to probe. */
#pragma once

#include "tests/support/wirings.h"

typedef struct {
    Network network;
    const Topology *wiring;
    GRand *random;
    double loss;            /* of each packet on each link */
    double sender_rate_bps; /* how fast a host hands packets over */
    bool floods;            /* the switches are hubs */
    int *ports;             /* by node and pool address: the link it was last seen on, plus one */
} SimulatedNetwork;

SimulatedNetwork *simulated_network_new(const Topology *wiring, GRand *random);
void simulated_network_free(SimulatedNetwork *network);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SimulatedNetwork, simulated_network_free)
