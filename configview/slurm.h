/* A map as Slurm's topology.conf or topology.yaml, for its topology/tree plugin. */
#pragma once

#include "netprobe/topology.h"

/* Fails if Slurm could not take a host's name. */
GString *slurm_text(const Topology *map, bool as_yaml, GError **error);
