/* The cgroups into which a batch system puts a job, and what they count. */
#pragma once

#include "loadmon/jobs/part.h"
#include "loadmon/kernel_files.h"

/* Directories below the root of the kernel's files; NULL where the job has none. */
typedef struct {
    char id[JOB_ID_BYTES];
    int64_t uid; /* -1 if the path does not say */
    char *unified, *cpuacct, *memory, *cpuset, *blkio;
} JobCgroup;

/* From the text of /proc/PID/cgroup. Returns false if the process is in no job of Slurm or PBS. */
bool job_cgroup_parse(const char *text, JobCgroup *cgroup);
void job_cgroup_clear(JobCgroup *cgroup);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobCgroup, job_cgroup_clear)

/* NaN is unknown. */
typedef struct {
    double cpu_s, system_s, disk_bytes, memory_stall_s, io_stall_s, oom_kills; /* these only rise */
    double memory_bytes, memory_limit_bytes, cpus;
} JobCounters;

JobCounters job_cgroup_read(const JobCgroup *cgroup, KernelFiles *files);
