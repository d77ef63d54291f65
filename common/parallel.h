/* Work on all cores, and a progress bar for it. */
#pragma once

#include "common/base.h"

typedef void Work(void *data, int index);

/* Calls `work` for each index below `count`, in no fixed order, and returns when all are done. */
void parallel_each(int count, Work *work, void *data);

/* A bar that any thread may advance. It appears only on a terminal, and only if the work is slow.
 * There is one at a time: a second that begins meanwhile is NULL, and its steps go to the first. */
typedef struct Progress Progress;

Progress *progress_begin(const char *activity, uint64_t total);
void progress_add(uint64_t steps);
void progress_end(Progress *progress);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Progress, progress_end)
