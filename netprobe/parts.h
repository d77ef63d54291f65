/* Copies of parts of a map. One that has two networks is used a network at a time. */
#pragma once

#include "netprobe/topology.h"

extern const char *const network_names[NETWORK_KINDS];

MUST_CHECK bool network_parse(const char *name, NetworkKind *kind, GError **error);

bool topology_has_network(const Topology *topology, NetworkKind kind);

/* Whether a host with two links may be a router. In an imported map it only has two adapters. */
bool topology_hosts_forward(const Topology *topology);

/* Nodes and links keep their order. Either list of flags may be NULL for all; a link needs both
 * its ends. */
Topology *topology_part(const Topology *topology, const bool *has_node, const bool *has_link);

/* The notes, and any node with no link, count as Ethernet's. */
Topology *topology_network(const Topology *topology, NetworkKind kind);

/* Adds the map of another network. Hosts that both have become one node. */
void topology_join(Topology *topology, const Topology *other);
