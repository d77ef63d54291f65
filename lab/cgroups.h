/* A control group for each host, so that it has CPU time and memory of its own to report. */
#pragma once

#include "lab/description.h"

#define CGROUP_LIST "cgroups"

/* Returns the lab's top group under each controller; none if this user may not make them. They are
 * listed in `list_path` first, so that whoever cleans up after a kill finds them. */
GStrv cgroups_create(const Lab *lab, const char *list_path);

/* Moves this process into its host's groups. */
MUST_CHECK bool cgroups_enter(char *const *tops, const char *host, GError **error);

/* Lets a host have `share` of a CPU, or with 0 all that it wants. */
MUST_CHECK bool cgroups_set_quota(const char *list_path, const char *host, double share,
                                  GError **error);

void cgroups_remove(const char *list_path);

/* Writes a value to a file of /proc or /sys. */
bool kernel_write(const char *directory, const char *name, const char *value);
