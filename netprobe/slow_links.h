/* Which links of a map are far slower than their peers. */
#pragma once

#include "netprobe/topology.h"

/* For each link, the capacity of its peers if its own is at most a third of that; else 0. Hosts'
 * links are peers. A link between switches has those for peers too, and the others of its kind. */
double *slow_links_find(const Topology *topology);

/* "100 Mbit/s", to the two digits that a probe is good for, after "≥ " for a lower bound. */
char *link_capacity_text(const Link *link);
char *capacity_text(double capacity_bps);

char *slow_link_sentence(const Topology *topology, int index, double peers_bps);
