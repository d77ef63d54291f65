/* Turns a finished draft into a map: it names the nodes, and says what could not be seen. */
#pragma once

#include "netprobe/infer/draft.h"
#include "netprobe/network.h"

/* The map's first nodes are the hosts that were reached, in the network's order. */
Topology *chart_draft(Draft *draft, const Network *network);
