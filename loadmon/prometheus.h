/* A sample in Prometheus's text exposition format. */
#pragma once

#include "loadmon/sample.h"

/* Unknown values are left out. `peaks` is kept from scrape to scrape: a table with string keys
 * that frees its keys and values. */
void prometheus_append_sample(GString *out, const Sample *sample, GHashTable *peaks);

/* Over the batch system's jobs, since the start. */
typedef struct {
    int running;
    double run_s;
    uint64_t killed;
    GHashTable *lost_s; /* a double for each cause */
} JobTotals;

/* They name no job, user or process. */
void prometheus_append_jobs(GString *out, const JobTotals *totals);
