/* Maps written in a line. */
#pragma once

#include "netprobe/topology.h"

/* Links such as "n1-sw1:100 sw1-r1:>20", with capacities in Mbit/s, after > for a lower bound. A
 * name's first letter gives its kind: n, s, r or u. A host's address is its name and "-ip". */
Topology *map_of(const char *links);
