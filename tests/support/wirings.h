/* Random networks, and what is true of them. */
#pragma once

#include "netprobe/network.h"
#include "netprobe/topology.h"

/* A tree whose first nodes are the hosts, h0 and up. Every link has `rate_bps`. */
Topology *wiring_random(GRand *random, int hosts, double rate_bps);

/* The nodes from one to another, both included. */
GArray *wiring_path(const Topology *wiring, int from, int to);

bool wiring_separates(const Topology *wiring, Quartet quartet);

/* For each link, a string of 0 and 1 that tells which hosts lie on h0's side. Switches with two
 * links, which no probe can see, make no difference to this set. */
GHashTable *wiring_splits(const Topology *wiring, int hosts);

/* How many of `some` are not in `all`. */
guint splits_missing(GHashTable *some, GHashTable *all);
