/* Reads Slurm's topology.conf, for its topology/tree plugin. */
#pragma once

#include "netprobe/topology.h"

/* Whether its first line that says anything is such a file's. */
bool slurm_conf_begins_with(const char *line);

/* The file does not say which network it is of. */
Topology *slurm_conf_read(const char *path, NetworkKind network, GError **error);
