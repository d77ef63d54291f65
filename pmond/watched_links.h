/* This host's share of the watch on the mapped links, as netprobe/watch_plan.h deals it out. */
#pragma once

#include "loadmon/sample.h"
#include "pmond/peers.h"

typedef struct WatchedLinks WatchedLinks;

/* Takes up the share that is kept in the state directory, if there is one. */
WatchedLinks *watched_links_new(Daemon *daemon, Peers *peers);
void watched_links_free(WatchedLinks *watch);

/* Watches these links in place of the earlier ones, and keeps the list for the next start. */
MUST_CHECK bool watched_links_assign(WatchedLinks *watch, const json_t *links, GError **error);

/* Adds a part for each link. */
void watched_links_sample(const WatchedLinks *watch, Sample *sample);

/* Pings more for a while, as after a ping was lost. */
void watched_links_look_closer(WatchedLinks *watch);
