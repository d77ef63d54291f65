/* How every command opens a run. */
#pragma once

#include "trace/run/trace.h"

/* Says on stderr what the run lacks. Returns NULL, having said why, if it cannot be opened. */
Trace *open_and_report(const char *path);

/* Results from a damaged run are given as far as they go, but the command fails. */
int exit_status_for(const Trace *trace);
