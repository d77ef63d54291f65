/* The steps of a job, and where each task's start-up ends. */
#pragma once

#include "trace/run/trace.h"

/* Once the tasks' times are final. */
void steps_find(Trace *trace);

bool region_starts_mpi(const TraceRegion *region);

/* The time from each step's end to the next one's start, within a window. */
int64_t steps_between_ns(const Trace *trace, int64_t from_ns, int64_t to_ns);
