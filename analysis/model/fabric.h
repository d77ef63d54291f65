/* The network that a run is replayed on: a map, with a guess for each host that is not on it. */
#pragma once

#include "netprobe/paths.h"
#include "trace/run/trace.h"

typedef struct {
    Topology *topology; /* its own: the map's nodes and links, then the guessed ones */
    Paths *paths;
    int mapped_links;
    GArray *nodes;          /* int, for each host */
    double path_latency_ns; /* in place of the links' own between any two hosts, unless NaN */
    bool is_gauged;         /* a map or probes tell a faulty link from slow software */
    bool has_speeds;        /* the guessed links have that of the hosts' interfaces */
} Fabric;

/* `map` may be NULL. `hosts` ends with NULL. An unknown capacity is infinite. */
Fabric *fabric_new(const Topology *map, const char *const *hosts);
Fabric *fabric_of_trace(const Trace *trace);

/* A copy for the same hosts and then `more`, which may be NULL. */
Fabric *fabric_copy(const Fabric *fabric, const char *const *more);

void fabric_free(Fabric *fabric);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fabric, fabric_free)

static inline bool fabric_is_guessed(const Fabric *fabric, int link)
{
    return link >= fabric->mapped_links;
}

/* Or -1, if it is not known which of the host's links the port is on. */
int fabric_port_link(const Fabric *fabric, int host, const HostPort *port);

/* "sw1–sw2", or "of n3" for a guessed one: what follows "the link". */
char *fabric_link_name(const Fabric *fabric, int index);
