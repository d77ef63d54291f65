/* Takes snapshots of a running job, through the daemons and in the streams that it can read. */
#pragma once

#include "pmon/watch/daemons.h"

typedef struct {
    Target *target;
    Snapshot *snapshot;
    RunDaemons daemons;
    GHashTable *files;   /* a stream's path to its BoardReader */
    GHashTable *readers; /* each ThreadSnapshot to its BoardReader */
    Run *run;            /* only collects the sites */
    Sources *sources;
    double timeout_s; /* how long a host's answer is waited for */
    bool has_exited;  /* the run has its command's exit status */
    bool is_over;     /* the run has been gathered */
} Watcher;

Watcher *watcher_open(const char *name, double patience_s, GError **error);
void watcher_free(Watcher *watcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watcher, watcher_free)

/* Brings the snapshot up to date. The tasks' lists are read if they are wanted, or a task has
 * waited long. */
void watcher_refresh(Watcher *watcher, bool wants_lists);

/* NULL for a task that is unseen. */
BoardReader *watcher_reader(const Watcher *watcher, int task);

/* Takes a snapshot, and returns it as a pmon-watch document. */
json_t *watcher_status(Watcher *watcher, bool has_pending);
