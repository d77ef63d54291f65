/* Says what the tracer knew that it left out, and why. Each makes the trace incomplete. */
#pragma once

#include "trace/run/trace.h"
#include "trace/run/unmatched.h"

/* `unmatched` has one for each task. */
void omissions_report(Trace *trace, const Unmatched *unmatched);

/* Once all else is known. Under MPI every receive has a send, so one without shows a loss that has
 * no other explanation. */
void omissions_report_lone_receipts(Trace *trace);

/* What is missing of programs with no PVM or MPI, once the run has its length and its processes. */
void omissions_report_unasked(Trace *trace);
