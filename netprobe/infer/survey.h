/* Maps a network: finds its routers and switches, then measures its links. */
#pragma once

#include "netprobe/infer/scheduler.h"

typedef struct {
    bool use_learning;
    ProgressReporter *progress; /* may be NULL */
    Topology **learned; /* unless NULL, it is given what a mapping that fails had found by then */
} Survey;

/* The map's first nodes are the hosts that probes reach, in the network's order. */
Topology *survey_network(Network *network, const Survey *survey, GError **error);
