/* Medians and the like. */
#pragma once

#include "common/base.h"

/* Sorts an array of doubles, and gives the value `share` of the way up it; NaN if it is empty. */
double quantile_of(GArray *values, double share);
