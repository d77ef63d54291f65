/* Finds links by delay alone, however fast they are.
 *
 * Seen from one host, the paths to two others run together for a stretch, whose length is half of:
 * the round trips to each, less that between them. The hosts' own delays cancel. Groups of hosts
 * that share a longer stretch with each other than with the rest have a link to themselves. */
#pragma once

#include "netprobe/infer/scheduler.h"

enum { MAX_TIMED_GROUPS = 256 };

/* `groups` holds arrays of hosts, each of which is taken to be on one switch. Returns arrays of
 * indices into it, one for each link that shows, with the groups beyond that link from `root`. A
 * link comes after those beyond it. Returns NULL if the hosts could not be timed. */
GPtrArray *depths_find_links(Worker *worker, int root, const GPtrArray *groups);
