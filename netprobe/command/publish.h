/* What becomes of a new map: it is written, summed up, left with pmond and watched. */
#pragma once

#include "common/client.h"
#include "netprobe/topology.h"

/* Sets each Ethernet link's watcher, and returns the plan of the watch. */
json_t *publish_plan_watch(Topology *topology);

/* To standard output if `path` is NULL. */
MUST_CHECK bool publish_write(const json_t *document, const char *path, GError **error);

void publish_slow_links(const Topology *topology);

/* It replaces pmond's last map of the same network, so that `pmon run` finds it by itself. */
void publish_to_pmond(Client *client, const Topology *topology, json_t *document,
                      const json_t *watches);
