/* Probes made of packet trains: a path's rate, and the shared queue. See docs/mapping.md. */
#pragma once

#include "netprobe/network.h"

typedef struct {
    Network *network;
    GHashTable *paths; /* what trains did alone on each path */
} TrainProbe;

TrainProbe *train_probe_new(Network *network);
void train_probe_free(TrainProbe *probe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrainProbe, train_probe_free)

/* The rate of the slowest link between two hosts; NaN if the sender could not fill it. */
MUST_CHECK bool train_probe_rate(TrainProbe *probe, int from, int to, double *rate_bps,
                                 GError **error);

/* Sends a→c and b→d at once: they slow each other only if they share a link. */
Answer train_probe_ask(TrainProbe *probe, Quartet quartet, GError **error);
