/* Random networks, and how a map compares with the truth. */
#pragma once

#include "netprobe/topology.h"

/* A tree whose first nodes are the hosts, h0 and up. Every link has `rate_bps`. */
Topology *wiring_random(GRand *random, int hosts, double rate_bps);

/* Racks of hosts, under as many levels of switches with `ports` links downward as it takes. The
 * hosts come first, and are shuffled among the racks. */
Topology *wiring_racks(GRand *random, int hosts, int rack, int ports, double host_bps,
                       double uplink_bps);

/* A machine room at 10 to 100 Gbit/s: racks of unequal size under one or two levels of switches,
 * or now and then a haphazard tree. A few have a link that came up at 1 Gbit/s. */
Topology *wiring_machine_room(GRand *random);

/* Makes about `share` of the switches routers. */
void wiring_add_routers(Topology *wiring, GRand *random, double share);

/* A link is known by the hosts that it parts, so a switch with only two links in use, which no
 * probe can see, makes no difference. */
typedef struct {
    guint wrong_links;     /* that part the hosts as no true link does */
    guint wrong_nodes;     /* switches or routers that stand for several, or for the other kind */
    guint marked_nodes;    /* those of them that say that they may be several */
    guint misplaced_hosts; /* whose switch is unresolved, or has other hosts than the true one */
    guint missing_links, missing_routers, unresolved;
    double capacity_error; /* the worst, as a share; a lower bound errs only by being too high */
    guint lower_bounds;
} Comparison;

Comparison wiring_compare(const Topology *truth, const Topology *map);

static inline bool comparison_is_sound(Comparison found)
{
    return !found.wrong_links && !found.wrong_nodes;
}

static inline bool comparison_is_exact(Comparison found)
{
    return comparison_is_sound(found) && !found.missing_links && !found.missing_routers &&
           !found.unresolved;
}
