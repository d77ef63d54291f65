/* Which node of one map is which of another. */
#pragma once

#include "netprobe/topology.h"

/* Gives each node its counterpart, or -1. Hosts go by id, and other nodes by their chassis or an
 * address; failing that, by the neighbours that they have most in common. */
void matching_find(const Topology *old, const Topology *new, int *in_new, int *in_old);
