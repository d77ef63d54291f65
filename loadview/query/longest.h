/* Finds the longest calls of some sites, reading no deeper into the index than their length needs.
 */
#pragma once

#include "loadview/query/selection.h"

enum { LONGEST_MOST_CALLS = 100000 };

typedef struct {
    int task;
    Interval interval; /* exact; calls that were folded into one rank by their mean */
} TaskCall;

/* Returns an array of TaskCall, the longest first, that stands for at least `most` calls if there
 * are so many. Sets `count` to how many the window has. `tasks` and `sites` are arrays of int. */
GArray *longest_calls(const Selection *selection, const GArray *tasks, const GArray *sites,
                      guint most, int64_t *count);
