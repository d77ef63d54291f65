/* Which links of a map are far slower than their peers. */
#pragma once

#include "netprobe/topology.h"

/* For each link, the capacity of its peers if its own is far below that; else 0.
 *
 * A measured link is slow at a third. Hosts' links are peers, and a link between switches has those
 * for peers too, and the others of its kind. A link whose ends declared its capacity is slow at
 * anything less than most such links of its kind have, on its switch; a switch's hosts' links count
 * for its others too. */
double *slow_links_find(const Topology *topology);

/* "100 Mbit/s", to the two digits that a probe is good for, after "≥ " for a lower bound. */
char *link_capacity_text(const Link *link);
char *capacity_text(double capacity_bps);

/* The node at one end, with the port if an administrator needs that to find the cable. */
char *link_end_text(const Topology *topology, const Link *link, int end);

/* "n1–sw1". A cable of a fabric has its port too, as in "n1–leaf1:17". */
char *link_name(const Topology *topology, const Link *link);

char *slow_link_sentence(const Topology *topology, int index, double peers_bps);
