/* The clock condition: no event precedes its cause. */
#pragma once

#include "trace/run/trace.h"

/* Also makes the first task start at 0. */
void clock_condition_restore(Trace *trace);

/* Whether anything comes before its cause. */
bool clock_condition_is_violated(const Trace *trace);

/* How far a host's clock was ahead: so much at `origin_ns`, and more by its drift. */
typedef struct {
    double ns, drift, origin_ns;
} ClockLead;

/* Takes that out of every time that the host and its tasks recorded. */
void trace_move_times(Trace *trace, int host, ClockLead lead);
