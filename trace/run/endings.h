/* Says which tasks did not finish, and where they were; and which left no trace at all. */
#pragma once

#include "trace/run/trace.h"

void endings_report(Trace *trace, guint unseen_spawns);

/* It ended in a call that sends or waits. */
bool task_is_left_waiting(const Trace *trace, const Task *task);

/* For how long, at the run's end, such tasks waited and no other did anything. */
int64_t trace_standstill_ns(const Trace *trace);
