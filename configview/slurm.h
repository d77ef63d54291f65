/* A map as Slurm's topology.conf, for its topology/tree plugin. */
#pragma once

#include "netprobe/topology.h"

/* Fails if Slurm could not take a host's name. */
GString *slurm_text(const Topology *topology, GError **error);
