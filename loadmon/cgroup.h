/* A control group's use, limits and throttling, under cgroup v1 or v2. */
#pragma once

#include "loadmon/kernel_files.h"
#include "loadmon/sample.h"

/* Directories below the root of the kernel's files; NULL where a controller is missing. */
typedef struct {
    char *unified;
    char *cpu, *cpuacct, *memory; /* v1 */
} Cgroup;

/* Of a process such as "proc/self": under a v1 controller, or under v2 for "". NULL if it has none.
 */
char *cgroup_path_of(KernelFiles *files, const char *process, const char *controller);

/* `path` is as in /proc/self/cgroup, or NULL for this process's own. NULL if there is none. */
Cgroup *cgroup_find(KernelFiles *files, const char *path);
void cgroup_free(Cgroup *cgroup);

/* Fills the sample's cgroup subject. */
void cgroup_sample(const Cgroup *cgroup, KernelFiles *files, Sample *sample);

/* Then makes the cgroup stand for the host: its CPU, memory, paging and disk replace the host's. */
void cgroup_stand_for_host(const Cgroup *cgroup, KernelFiles *files, Sample *sample);
