/* Maps a network: finds its switches, then measures its links. */
#pragma once

#include "netprobe/network.h"
#include "netprobe/topology.h"

typedef struct {
    char *const *names; /* of the network's hosts, in its order */
    bool use_learning;
    void (*progress)(const char *activity, size_t done, size_t total); /* may be NULL */
} Survey;

/* The map's first nodes are the hosts, in the network's order. */
Topology *survey_network(Network *network, const Survey *survey, GError **error);
