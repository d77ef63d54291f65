/* What inference may do to a network. Daemons provide this for a real one, tests for a simulated
 * one. Hosts are numbered from 0. */
#pragma once

#include "netprobe/announcement.h"
#include "netprobe/flow.h"

enum {
    ADDRESS_POOL = 16,
    /* In place of an index into the pool: our own address as a source, everybody as a destination.
     */
    POOL_NONE = -1,
    MAX_PINGS = 64, /* from one host in one trial */
    PING_CHAINS = 3,
    CHAIN_PINGS = 8,
    LOADED_PINGS = 2,
    MAX_HOPS = 16,
    SMALL_FRAME_BYTES = 90,
};

/* Full-size packets from one host to another. */
typedef struct {
    int from, to, packets;
    double rate_bps; /* 0 for a train, which is sent as fast as the kernel takes it */
    int bundle;      /* so many packets go to the kernel as one, which is much quicker; 0 is 1 */
                     /* Results. */
    double sent_bps; /* 0 if it missed the start, and was not sent */
    Reception got;
} Flow;

/* Alone, the quickest of many round trips. Beside flows, one taken late in their course. */
typedef struct {
    int from, to;
    /* Results. */
    double round_trip_ns; /* NaN if lost */
    int hops;             /* routers on the way there */
} Ping;

/* A raw Ethernet frame, for the switches to learn from. */
typedef struct {
    int from;
    int source, destination; /* in the pool */
    const char *router;      /* unless NULL, `from` asks this router to send it instead */
    int expected;            /* how many of the trial's listeners to wait for */
} Frame;

typedef struct {
    int frame, host;
} Delivery;

/* The routers from one host to another, for one flow. */
typedef struct {
    int from, to;
    bool waits; /* first, for the routers' limits on error messages to lapse */
    /* Results. */
    int hops;                   /* -1 if nothing came through */
    char address[MAX_HOPS][48]; /* empty for a silent hop */
} Route;

/* Probes that are sent together. */
typedef struct {
    GArray *flows, *pings, *frames, *routes;
    GArray *listeners;  /* int: the hosts that are asked which frames they heard */
    GArray *deliveries; /* the result of the frames */
} Trial;

Trial *trial_new(void);
void trial_free(Trial *trial);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trial, trial_free)

/* Makes them say that everything was lost. */
void trial_clear_results(Trial *trial);

/* When, after the start of the flows, the pings leave for the nth time. */
double trial_ping_time_ns(const Trial *trial, int nth);

typedef struct {
    char *name;
    GStrv addresses;    /* the one that is probed comes first */
    int subnet;         /* the same number for hosts with the same prefix */
    bool is_multihomed; /* it is also on other hosts' subnet, so it may be their router */
    Announcement announcement;
    double speed_bps; /* of its cable, by its driver; 0 if that cannot be believed */
    bool may_bunch;   /* its card may hand packets over in bursts */
} NetworkHost;

void network_host_clear(void *data);

typedef struct {
    uint64_t flow_packets, ping_packets, frames, route_packets;
    uint64_t bytes, trials, batches;
} ProbeCounts;

static inline uint64_t probe_packets(const ProbeCounts *counts)
{
    return counts->flow_packets + counts->ping_packets + counts->frames + counts->route_packets;
}

typedef struct Network Network;

struct Network {
    NetworkHost *hosts;
    int host_count;
    double budget_bps; /* for all probes together */
    /* Runs the trials at the same moment. Fails only if the mapping cannot go on: loss is a result,
     * and is what the results say on entry. */
    bool (*run)(Network *network, Trial *const *trials, int count, GError **error);
    ProbeCounts counts;
};

/* Runs the trials and counts their packets. */
MUST_CHECK bool network_run(Network *network, Trial *const *trials, int count, GError **error);

/* Whether a train's rate may be that at which a card handed it over, and not that of a link. */
bool train_is_doubtful(const Network *network, const Flow *train);
