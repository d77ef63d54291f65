/* The address-learning probe, which works at any link speed. See docs/mapping.md. */
#pragma once

#include "netprobe/network.h"

typedef struct {
    Network *network;
    int trials; /* so far; they take turns with the pool's addresses */
} LearningProbe;

Answer learning_probe_ask(LearningProbe *probe, Quartet quartet, GError **error);
