/* Finds the routers between the hosts' subnets with TTL-limited probes, and begins the draft: each
 * subnet is one unsettled switch. Hosts that no probe reaches stay out of it. */
#pragma once

#include "netprobe/infer/crew.h"

/* `hosts` are those that answer probes; there is at least one. */
MUST_CHECK bool routers_find(Crew *crew, const Network *network, Draft *draft, const GArray *hosts,
                             GError **error);
