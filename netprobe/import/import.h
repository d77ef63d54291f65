/* Makes a map of what a site already has. */
#pragma once

#include "netprobe/topology.h"

/* Each path is a file that any of the readers here takes, a pmon-topology, or a directory of such.
 * A topology.conf is taken to be of `network`. Sentences on what was odd are added to `remarks`. */
Topology *import_map(char *const *paths, NetworkKind network, GPtrArray *remarks, GError **error);

/* Asks the InfiniBand fabric itself, with ibnetdiscover and dump_fts. */
Topology *import_discovered(GPtrArray *remarks, GError **error);
