/* The real network, probed by the hosts' daemons. */
#pragma once

#include "netprobe/remote/enlist.h"

typedef struct {
    bool use_learning;
    bool yields; /* to any mapping that another user starts */
    double budget_bps;
} SessionOptions;

typedef struct {
    Network network;
    Client *client;
    const Enlisted *enlisted;
    char session[65];
    GHashTable *acquainted; /* pairs of hosts to whether they proved the key to each other */
    ClockReading *clocks;
    uint32_t last_probe;
    int64_t opened_ns, kept_ns, extra_lead_ns;
    bool was_late;
    bool is_open, has_lost_host;
} DaemonNetwork;

/* Opens a mapping on each host. `enlisted` must outlive it, and is told what they hear of their
 * switches. */
DaemonNetwork *daemon_network_open(Client *client, Enlisted *enlisted, SessionOptions options,
                                   GError **error);

/* Ends the mapping, and returns a host whose link went down during it, or NULL. */
const char *daemon_network_end(DaemonNetwork *network);

void daemon_network_free(DaemonNetwork *network);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DaemonNetwork, daemon_network_free)

/* For the files that turn each kind of trial into calls. */
void daemon_network_add_call(const DaemonNetwork *network, GArray *calls, int host,
                             json_t *request);
MUST_CHECK bool daemon_network_call(DaemonNetwork *network, GArray *calls, GError **error);
