/* Joins sends to receives, barriers' members to each other, and spawns to their children. */
#pragma once

#include "trace/run/decode.h"

/* Fills the trace's transfers and dependencies. Returns how many spawned tasks left no stream. */
guint match_ends(Trace *trace, LooseEnds *ends);

void match_depend(Trace *trace, Point source, Point target);
