/* What the RDMA ports of a job's hosts showed. They take the place of probes and sockets: a link
 * that is slow or full holds back the credits of all who send across it, and so stalls their ports.
 */
#pragma once

#include "analysis/causes/cause.h"
#include "analysis/causes/path_cell.h"

/* After the timings. */
void port_signs_add(OrderedMap *cells, const Model *model);

/* What the ports at a link's ends counted, for a finding's words. */
void port_signs_add_facts(const Baseline *baseline, int link, json_t *facts);

/* Whether every host of the job could have shown a stall. */
bool port_signs_are_known(const Trace *trace);
