/* The steps of a job, and where each task's start-up ends. */
#pragma once

#include "trace/run/trace.h"

/* Once the tasks' times are final. */
void steps_find(Trace *trace);

bool region_starts_mpi(const TraceRegion *region);
