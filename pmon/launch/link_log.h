/* Records the load on the links of a run's map, and who causes it, while the job runs. */
#pragma once

#include "trace/run/run.h"

typedef struct LinkLog LinkLog;

/* Returns NULL if the run has no map, or this host no pmond. */
LinkLog *link_log_open(const Run *run, bool may_probe);

/* To be called often. */
void link_log_update(LinkLog *log);

/* Takes a last reading. */
void link_log_close(LinkLog *log);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinkLog, link_log_close)
