/* The last word on times: nothing precedes its cause, and the first task starts at 0. */
#pragma once

#include "trace/run/trace.h"

void settle_times(Trace *trace);

/* Whether anything comes before its cause. */
bool settle_is_needed(const Trace *trace);
