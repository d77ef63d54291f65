/* Routes what the hosts tell of their traffic over a map. */
#pragma once

#include "netprobe/link_load.h"

/* What one host exchanged with one peer, through its interface on the mapped network. */
typedef struct {
    int host; /* in the map */
    const char *own_address, *peer_address;
    double sent_bps, received_bps;
} Exchange;

/* `has_told` says for each node whether its exchanges are among these. */
LinkLoad *routing_spread(const Topology *topology, const GArray *exchanges, const bool *has_told,
                         double seconds);
