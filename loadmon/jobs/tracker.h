/* Sorts a host's processes into jobs: the batch system's by their cgroups, and outside it each
 * busy program of one user. */
#pragma once

#include "loadmon/jobs/running_job.h"
#include "loadmon/prometheus.h"

typedef struct {
    char *root;
    KernelFiles *files;
    GHashTable *members; /* what is known of each pid */
    GHashTable *jobs;    /* RunningJob */
    double timeouts, tail_probes, needless, oom_kills;
    double doubted; /* resends of the last look that may yet prove needless */

    JobTotals totals;
} JobTracker;

JobTracker *job_tracker_new(const char *root);
void job_tracker_free(JobTracker *tracker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JobTracker, job_tracker_free)

/* After each scan of the table. `rates` are the host's since the scan before, and of no span at the
 * first; `latest` are its most recent. Jobs that have ended are moved to `ended`. */
void job_tracker_look(JobTracker *tracker, const ProcessTable *table, const Sample *rates,
                      const Sample *latest, GPtrArray *ended);
