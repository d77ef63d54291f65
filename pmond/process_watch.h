/* Scans the host's processes, for the log of busy ones and for the record of jobs. */
#pragma once

#include "loadmon/busy_log.h"
#include "loadmon/jobs/tracker.h"
#include "pmond/config.h"
#include "pmond/job_store.h"

typedef struct {
    ProcessTable *table;
    Sample *scanned; /* the host at the last scan, or NULL */
    int64_t cost_ns; /* of that scan */

    BusyLog *busy_log;
    BusyTally *tally; /* since the last entries; NULL while the host is calm */
    GArray *busiest;  /* those entries */

    JobTracker *tracker;
    JobStore *store;
    GPtrArray *ended; /* RunningJob, until they are stored */
    bool has_news;
} ProcessWatch;

ProcessWatch *process_watch_new(const Config *config);

/* Stores the jobs first. */
void process_watch_free(ProcessWatch *watch);

/* For each row of history, with the sample at its end; `row` is NULL before the first. It scans
 * only if that is due. */
void process_watch_tick(ProcessWatch *watch, Sample *sample, const Sample *row, bool is_wanted,
                        bool is_blind);

void process_watch_store_jobs(ProcessWatch *watch);

/* Whether the part with this key in the store is still being added to. */
bool process_watch_is_running(const ProcessWatch *watch, int64_t key);
