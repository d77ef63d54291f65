/* Where a run has only totals, a replay gives each cell a new length, and all tasks keep to that.
 */
#pragma once

#include "analysis/replay/engine.h"

/* Also adds what the tasks did in the cells to their sums. */
void coarse_replay_begin(Engine *engine);

/* Whether the interval touches a cell, and then its new length. */
bool coarse_replay_interval(const Engine *engine, TaskState *state, int64_t from_ns, int64_t to_ns,
                            double *length_ns);
