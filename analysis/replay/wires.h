/* Messages on their way through a fabric.
 *
 * Those between two tasks go one after another. Each takes an equal share of every link on its
 * path, and is through when the last of them has carried it. */
#pragma once

#include "analysis/replay/fabric.h"
#include "analysis/replay/servers.h"
#include "trace/run/moments.h"

/* A pvmd sends one, and waits to hear that it came. */
enum { FRAGMENT_BYTES = 4080 };

/* How a message travels. Each has its own usual overhead. */
typedef enum {
    CARRIAGE_LOCAL,
    CARRIAGE_REMOTE,
    CARRIAGE_LOCAL_DAEMON,
    CARRIAGE_REMOTE_DAEMONS,
    CARRIAGE_COUNT
} Carriage;

/* What a message or a collective costs when it has the network to itself. */
typedef struct {
    Route route;
    Carriage carriage;
    double wire_ns, latency_ns;
    double rounds;  /* how often it pays the usual overhead */
    bool is_shared; /* it is large enough to be worth following through the links */
} Leg;

typedef struct {
    const Trace *trace;
    const int *host_of; /* for each task */
    Router router;
    Servers servers; /* the ways, and then any of the owner's */
    Ledger connections;
    Annex through_ns; /* for each send: 0, then UNDER_WAY, then the time plus one */
} Wires;

enum { UNDER_WAY = -1 };

Wires wires_new(const Trace *trace, const Fabric *fabric, const int *host_of, int more_servers);
void wires_clear(Wires *wires);

static inline int wires_way_count(const Wires *wires)
{
    return 2 * (int)wires->router.fabric->topology->links->len;
}

static inline int64_t *wires_through(const Wires *wires, Ref send)
{
    return ANNEX_AT(int64_t, wires->through_ns, send.task, send.index);
}

/* For a matched send. */
Leg leg_of_message(Router *router, const Trace *trace, const int *host_of, Ref ref,
                   bool is_rendezvous);
/* `route` is that among its team. */
Leg leg_of_gathering(const Gathering *gathering, bool is_barrier, Route route);

/* With the headers of its frames. */
static inline double bytes_on_wire(uint64_t bytes)
{
    return 1.046 * (double)bytes + 90;
}

void wires_launch(Wires *wires, Ref send, double time_ns);

/* Takes an event of its servers. Returns the send that is through by it; its task is NOBODY if none
 * is. */
Ref wires_handle(Wires *wires, const ServerEvent *event);
