/* A program with no PVM or MPI may work for long and leave no stream: it is killed before any call
 * that pmon sees, or has no tracer. Its host's samples show it, so it gets one from those. */
#pragma once

#include "trace/run/run.h"

/* Once the run has all its other streams. */
MUST_CHECK bool stand_ins_add(Run *run, GError **error);
