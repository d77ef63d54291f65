/* The order of a run's streams, which gives its tasks their numbers. */
#pragma once

#include "common/base.h"
#include "trace/format/records.h"

typedef struct {
    StreamHeader header;
    const char *host;
    int64_t start_ns; /* on one clock for all */
    int job;          /* under MPI: which of the run's jobs, from 1 */
} TaskIdentity;

/* Each element begins with a TaskIdentity, whose `job` this sets. */
void task_order_sort(GArray *elements);
