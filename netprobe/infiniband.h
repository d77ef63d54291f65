/* What InfiniBand's links carry. */
#pragma once

#include "netprobe/topology.h"

/* The data rate of so many lanes at a speed such as "QDR"; NaN if that is unknown. */
double infiniband_rate_bps(int lanes, const char *speed);

/* Finds the cable of a host's port, such as "mlx5_0/1", and gives it the rate that the port has
 * now, unless that is NaN. Returns the link, or -1. */
int infiniband_take_port(Topology *fabric, int host, const char *port, int lid, double rate_bps);

/* A port counts the ticks in which it has data to send, but no credit. A tick is at least the time
 * of 16 bytes, so this says that it waited a quarter as long as it sent. */
static inline bool infiniband_was_stalled(double wait_ticks, double sent_bytes)
{
    return sent_bytes > 0 && wait_ticks > sent_bytes / 64;
}
