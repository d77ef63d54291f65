/* Turns two samples into rates. */
#pragma once

#include "loadmon/sample.h"

/* Counters become amounts per second, counters of time become percentages, and gauges keep their
 * later value. A counter that was reset, or wrapped, is unknown for this one span. */
Sample *rates_between(const Sample *earlier, const Sample *later);
