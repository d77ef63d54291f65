/* What an imported run's source never recorded. It is unknown, and must not be shown as zero. */
#pragma once

#include "trace/run/trace.h"

/* Time off the CPU, sleep and faults, which only pmon's tracer reads. */
static inline bool trace_lacks_stalls(const Trace *trace)
{
    return trace->run->source != NULL;
}

/* Of all messages and collectives. It may read every send. */
bool trace_lacks_sizes(const Trace *trace);

/* Of all hosts. */
bool trace_lacks_load(const Trace *trace);
