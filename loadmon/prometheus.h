/* A sample in Prometheus's text exposition format. */
#pragma once

#include "loadmon/jobs/tracker.h"

/* Unknown values are left out. `peaks` is kept from scrape to scrape: a table with string keys
 * that frees its keys and values. */
void prometheus_append_sample(GString *out, const Sample *sample, GHashTable *peaks);

/* Totals over all jobs, which name no job, user or process. */
void prometheus_append_jobs(GString *out, const JobTracker *tracker);
