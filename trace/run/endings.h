/* Says which tasks did not finish, and where they were; and which left no trace at all. */
#pragma once

#include "trace/run/trace.h"

void endings_report(Trace *trace, guint unseen_spawns);
