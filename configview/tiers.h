/* A fabric as its administrators think of it: hosts under leaves under spines. */
#pragma once

#include "netprobe/topology.h"

typedef struct {
    const Topology *topology;
    int *tier; /* by node: 0 for a host, 1 for a leaf, and so on up */
    /* By node: the first of the switches that serve the same hosts or switches from one tier, as
     * the rails of a pod do, or a set of spines. */
    int *group;
    GArray *order; /* int: the switches, by tier and then by name */
} Tiers;

/* Whether a map is a fabric, and not a tree. */
bool tiers_suit(const Topology *topology);

Tiers tiers_find(const Topology *topology);
void tiers_clear(Tiers *tiers);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Tiers, tiers_clear)

/* The link from a node to the lowest switch above it, and to the first of those; or -1. */
int tiers_uplink(const Tiers *tiers, int node);

/* The named hosts, under one switch for each group. Its `name` lists the others in that group. */
Topology *tiers_to_tree(const Tiers *tiers);
