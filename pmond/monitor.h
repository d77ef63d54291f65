/* Periodic sampling: it feeds the load page, the history and the watch on processes. */
#pragma once

#include "loadmon/hidepid.h"
#include "loadmon/history.h"
#include "loadmon/pace.h"
#include "pmond/process_watch.h"
#include "pmond/watched_links.h"
#include "trace/format/load_page.h"

enum { MONITOR_RECENT = 120 };

typedef void LoadListener(void *data, const HostLoad *load, const Sample *rates);

typedef struct {
    Daemon *daemon;
    Sampler *sampler;
    WatchedLinks *links;
    LoadPage *page;
    struct event *tick;
    Sample *latest;
    uint64_t samples;

    History *history;
    Sample *row_start, *row_rates; /* row_rates is NULL until the first row */
    int64_t row_s, flushed_ns;
    HostLoad recent[MONITOR_RECENT]; /* a ring of the last rows */
    uint64_t rows;

    ProcessWatch *processes;
    Hidepid hidepid;
    int64_t hidepid_ns; /* when that was read */

    LoadListener *listener;
    void *listener_data;
    Pace pace; /* the listener ends each sample's */
} Monitor;

Monitor *monitor_new(Daemon *daemon, WatchedLinks *links, GError **error);

/* Writes what is still queued. */
void monitor_free(Monitor *monitor);

/* While there is a listener, the host is sampled at its pace. NULL ends that. */
void monitor_listen(Monitor *monitor, LoadListener *listener, void *data);

/* As it was within the last second. */
Hidepid monitor_hidepid(Monitor *monitor);

/* Takes up new settings. */
void monitor_reconfigure(Monitor *monitor);
