/* What counters and memory records add to an explanation. */
#pragma once

#include "analysis/explain/explain.h"

/* Names the data that a paging finding's victims faulted on most, if the run can tell. */
void inside_name_data(const Trace *trace, Finding *finding);

/* Adds sentences on tasks whose instructions took more cycles than their peers', and on false
 * sharing. */
void inside_add_remarks(const Trace *trace, GPtrArray *lines);
