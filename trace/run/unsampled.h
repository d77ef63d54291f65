/* Computing that the samples of --sample missed. They come at the kernel's ticks, and a task that
 * yields a busy CPU runs between those. */
#pragma once

#include "trace/run/filter.h"

#define UNSAMPLED_REMARK_START "The lines of "

typedef struct {
    int64_t missed_ns; /* 0 if the samples cover most of it */
    int64_t computing_ns;
} Unsampled;

/* In CPU time. With no filter, of the whole run. */
Unsampled unsampled_find(const Trace *trace, const Filter *filter);
