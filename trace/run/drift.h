/* Aligns the hosts whose clocks no pmond has read, by their messages alone. */
#pragma once

#include "trace/run/trace.h"

/* Moves their moments and samples, and sets the trace's clock error. */
void drift_correct(Trace *trace);
