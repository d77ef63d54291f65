/* The paths between the nodes of one network.
 *
 * In a tree there is one. Otherwise traffic follows the switches' forwarding tables, and where
 * there are none it spreads evenly over the shortest paths. Those pass through no host. */
#pragma once

#include "netprobe/topology.h"

typedef struct Paths Paths;

/* A link, as a path takes it. */
typedef struct {
    int link, from, to;
    double share; /* of the traffic */
} Crossing;

/* The map must outlive it. Any number of threads may use one. */
Paths *paths_new(const Topology *topology);
void paths_free(Paths *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Paths, paths_free)

/* All that traffic takes: an array of Crossing, which is empty if the map does not join the two. */
GArray *paths_spread(const Paths *paths, int from, int to);

/* The one path that takes most of that, in its order. */
GArray *paths_between(const Paths *paths, int from, int to);

/* Whether a packet that must cross from one of its ends to the other is sure to take it. */
bool paths_are_sure_of(const Paths *paths, int link);

/* 0 from a link's `a` to its `b`, and 1 the other way. */
static inline int crossing_way(const Topology *topology, const Crossing *crossing)
{
    return topology_link(topology, crossing->link)->a != crossing->from;
}
