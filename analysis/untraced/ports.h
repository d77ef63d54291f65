/* What the RDMA ports of an untraced job's hosts counted. They are the hosts', and not the job's
 * alone. */
#pragma once

#include "analysis/untraced/job.h"

/* Sets the job's `rdma_bytes`, and gives it the network of the map that it used. `whole` may be
 * NULL. */
void untraced_choose_network(UntracedJob *job, const Topology *whole);

/* What one host's ports carried in the busier direction, at its link or with -1 at all. */
double untraced_port_bytes(const UntracedJob *job, const char *host, int link);

/* What its ports showed that may have cost it time, in a sentence; or NULL. */
char *untraced_port_trouble(const UntracedJob *job);

/* The `ports` of a pmon-job. */
json_t *untraced_ports(const UntracedJob *job);
