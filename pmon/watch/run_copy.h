/* For --snapshot: copies what a running job has recorded so far into a run of its own. */
#pragma once

#include "pmon/watch/watcher.h"

/* `status` is from watcher_status. The job and its own run are not touched. */
MUST_CHECK bool run_copy_write(const Watcher *watcher, const json_t *status, const char *path,
                               GError **error);
