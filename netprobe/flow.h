/* The timing of a flow of probe packets, and what its arrivals say of the way it came. */
#pragma once

#include "common/base.h"

#include <math.h>

enum {
    FLOW_FRAME_BYTES = 1442, /* with the Ethernet, IP and UDP headers */
    TRAIN_PACKETS = 32,
    MAX_FLOW_PACKETS = 4096,
};

static inline double flow_gap_ns(double rate_bps)
{
    return FLOW_FRAME_BYTES * 8e9 / rate_bps;
}

/* A paced flow leaves in small bursts, this far apart. */
static inline double flow_tick_ns(double rate_bps)
{
    return fmax(flow_gap_ns(rate_bps), fmin(fmax(8 * flow_gap_ns(rate_bps), 1e5), 1e6));
}

/* The two ends' clocks need not agree. All times are 0 for a packet that was lost. */
typedef struct {
    int64_t sent_ns, arrived_ns;
    int64_t card_ns; /* when it came by the card's own clock, if the card stamps packets */
} Arrival;

typedef struct {
    int packets;
    double usual_bps, mean_bps; /* NaN if too few came */
    double queue_ns;      /* how much longer the last packets took than the quickest; or NaN */
    bool is_by_card;      /* the card stamped every packet, so the times are those of the wire */
    bool is_bunched;      /* they came in bursts, with pauses between */
    int overflows;        /* packets that reached the host, but found its socket full */
    double sustained_bps; /* with the pauses counted, if they took most of the time; or NaN */
} Reception;

#define RECEPTION_NONE                                                                             \
    ((Reception){.usual_bps = NAN, .mean_bps = NAN, .queue_ns = NAN, .sustained_bps = NAN})

Reception flow_reception(const Arrival *arrivals, int count);
