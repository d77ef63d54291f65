/* Computing that the samples of --sample missed. They come at the kernel's ticks, and a task that
 * yields a busy CPU runs between those. */
#pragma once

#include "trace/run/filter.h"

#define UNSAMPLED_REASON                                                                           \
    "Samples come at the kernel's ticks, and on a busy host those miss a task that often yields "  \
    "or reads its CPU clock."

typedef struct {
    int64_t missed_ns; /* 0 if the samples cover most of it */
    int64_t whole_ns;  /* that, and what they cover */
} Unsampled;

/* In CPU time. With no filter, of the whole run. */
Unsampled unsampled_find(const Trace *trace, const Filter *filter);
