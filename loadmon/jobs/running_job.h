/* One job on this host, from look to look. */
#pragma once

#include "loadmon/jobs/job_cgroup.h"
#include "loadmon/jobs/job_threads.h"
#include "loadmon/quotas.h"

typedef struct {
    JobPart part;
    GPtrArray *members; /* Process, at this look */
    JobCgroup cgroup;   /* all NULL for a program outside the batch system */
    KernelFiles *files;
    JobCounters counters;
    Quotas *quotas;
    int watched;
    JobThreads threads;
    GHashTable *cpu_by_program;
    bool lacked_memory;
} RunningJob;

/* A process that was active, and its job or NULL. */
typedef struct {
    const Process *process;
    const RunningJob *job;
    cpu_set_t cpus;
} Neighbour;

/* What all jobs share at one look. */
typedef struct {
    const ProcessTable *table;
    const Sample *rates;                   /* of the host, since the look before */
    const Sample *latest;                  /* and over only the end of that time */
    double resends, timeouts, tail_probes; /* of those that were needed */
    double oom_kills;
    GArray *neighbours;
} HostLook;

/* Takes the cgroup. With `is_new`, all that it has counted so far is of the next look. */
RunningJob *running_job_new(const char *root, JobCgroup *cgroup, uint32_t uid, double from_s,
                            bool is_new);
void running_job_free(RunningJob *job);

/* Adds to its part, and appends what it has just lost to `losses`. */
void running_job_look(RunningJob *job, const HostLook *host, GArray *losses);
