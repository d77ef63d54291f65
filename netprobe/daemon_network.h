/* The real network, probed by the hosts' daemons. */
#pragma once

#include "common/client.h"
#include "netprobe/network.h"

typedef struct {
    Network network;
    Client *client;
    GPtrArray *names, *addresses; /* of the hosts that take part */
    GPtrArray *unreachable;       /* names */
    char session[2 * PROBE_SECRET_BYTES + 1];
    GHashTable *acquainted; /* pairs of hosts that have proved the key to each other */
    ClockReading *clocks;
    uint32_t last_probe;
    uint64_t packets, bytes;
} DaemonNetwork;

/* Opens a mapping on each host. Those that do not answer are reported and left out. */
DaemonNetwork *daemon_network_open(Client *client, char *const *hosts, bool use_learning,
                                   GError **error);
void daemon_network_close(DaemonNetwork *network);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DaemonNetwork, daemon_network_close)
