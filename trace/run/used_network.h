/* Finds out which network carried a job's messages, so that it is judged against no other. */
#pragma once

#include "trace/run/trace.h"

/* Sets the trace's carrier. It keeps only that network of the run's map, and only the hosts'
 * samples of it. Messages must have been matched. */
void used_network_choose(Trace *trace, bool used_mapped_addresses);

/* "ethernet", "ipoib", "infiniband" or "roce"; NULL if it is unknown. */
const char *carrier_name(Carrier carrier);

/* Of a map that may have two networks: the one that the job used, or else the one that it has. */
Topology *used_network_of(const Trace *trace, const Topology *map);
