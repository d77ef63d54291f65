/* An InfiniBand subnet, as its tools describe it piece by piece. */
#pragma once

#include "netprobe/topology.h"

enum { MOST_PORT = 255 }; /* which in a table stands for none */

typedef struct IbSubnet IbSubnet;

typedef enum { DEVICE_ADAPTER, DEVICE_SWITCH, DEVICE_ROUTER } DeviceKind;

typedef struct {
    DeviceKind kind;
    uint64_t guid;
    const char *description; /* or NULL */
    int port, lid;           /* the second is 0 if it is unknown */
} CableEnd;

IbSubnet *ib_subnet_new(void);
void ib_subnet_free(IbSubnet *subnet);

/* Each is listed from both its ends. `width` is in lanes, and `speed` such as "QDR"; they may be 0
 * and empty. */
MUST_CHECK bool ib_subnet_add_cable(IbSubnet *subnet, const CableEnd ends[2], int width,
                                    const char *speed, GError **error);

MUST_CHECK bool ib_subnet_add_route(IbSubnet *subnet, uint64_t guid, int lid, int port,
                                    GError **error);

/* Call it after each file. Fails if a cable was listed from one end only. */
MUST_CHECK bool ib_subnet_end_file(IbSubnet *subnet, GError **error);

bool ib_subnet_has_only_routes(const IbSubnet *subnet);

/* NULL if it has no cable. Sentences on what was odd are added to `remarks`. */
Topology *ib_subnet_to_topology(IbSubnet *subnet, GPtrArray *remarks);
