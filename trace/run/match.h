/* Joins sends to receivesand spawns to their children. */
#pragma once

#include "trace/run/decode.h"

/* Fills the trace's transfers and dependencies. Returns how many spawned tasks left no stream. */
guint match_ends(Trace *trace, LooseEnds *ends);

void match_depend(Trace *trace, Point source, Point target);

/* On the sources from `first_source` to the last. */
int32_t match_add_dependency(Trace *trace, guint first_source);
