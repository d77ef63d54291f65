/* Work that took longer although it had its CPU.
 *
 * Times alone cannot tell that from more work. So the same stretch of code is compared with itself,
 * or with other ranks', only where something else says why it should differ. */
#pragma once

#include "analysis/causes/cause.h"

/* Adds the culprits, and their delays to the model; or else a neighbour that was not cleared. */
void slow_work_find(Baseline *baseline);
