/* How long chosen processes are held back by a cgroup that they are in: by its CPU quota, or
 * frozen. */
#pragma once

#include "common/base.h"

typedef struct Quotas Quotas;

/* `root` holds proc/ and sys/. */
Quotas *quotas_new(const char *root);
void quotas_free(Quotas *quotas);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Quotas, quotas_free)

/* Adds the process's group and those above it. Returns false if it was watched already. */
bool quotas_watch(Quotas *quotas, int pid);

/* Since the last call, in the group that was held longest; NaN if no group tells. */
double quotas_throttled_s(Quotas *quotas);

/* Of a process that is watched. */
bool quotas_is_frozen(Quotas *quotas, int pid);
