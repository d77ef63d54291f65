/* Work that took longer although it had its CPU.
 *
 * Times alone cannot tell that from more work. So the same stretch of code is compared with itself,
 * or with other ranks', only where something else says why it should differ. */
#pragma once

#include "analysis/causes/cause.h"

/* Adds the culprits, and their delays to the model. */
void slow_work_find(Baseline *baseline);

/* The outside process that ran most beside the task, on its core or its cache, if one did so for
 * most of the run; or NULL. */
const ProcessRecord *slow_work_find_companion(const Trace *trace, const Task *task);
