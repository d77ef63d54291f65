/* Builds the tree of switches from answers about quartets of hosts. */
#pragma once

#include "netprobe/network.h"

typedef struct {
    Answer (*ask)(void *data, Quartet quartet, GError **error);
    void (*progress)(void *data, int placed); /* may be NULL */
    void *data;
} Oracle;

/* The first nodes are the hosts. A switch that was merged into another has no neighbours. */
typedef struct {
    GArray *neighbours; /* int */
    bool is_unresolved;
} TreeNode;

/* Returns an array of TreeNode. Wherever an answer was missing, the nodes that it could have
 * changed are merged into an unresolved one, so every link that remains was observed. */
GArray *tree_infer(int host_count, const Oracle *oracle, GError **error);
