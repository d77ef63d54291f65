/* How a step's threads lay on one host's CPUs, and what else they could have had. */
#pragma once

#include "trace/run/trace.h"

typedef struct {
    int ranks, threads; /* the second are those at work, leaders included */
    int most_threads;   /* of one rank */
    ThreadKind kind;    /* of that rank's workers */
    Launcher launcher;
    cpu_set_t held; /* that any of them might run on */
    /* How many could be at work at once, as they were bound: on CPUs, and on cores of their own. */
    double held_cpus, held_cores;
    /* What the job could have had, less what others used. NaN if it is unknown. */
    double free_cpus, free_cores;
    double longest_ns, work_ns; /* with no delay: the busiest rank's computing, and all threads' */
} CpuLayout;

CpuLayout cpu_layout_of(const Trace *trace, int index, int step); /* of the host with that index */

/* Its time on a CPU between calls, after its start-up; and that with all its threads' work. */
double task_computing_ns(const Task *task);

static inline double task_work_ns(const Task *task, double computing_ns)
{
    return MAX(computing_ns - task->team.waited_ns, 0) + team_workers_ns(&task->team);
}

/* The hardware threads of one of the host's cores; 1 if that is unknown. */
double host_cpus_per_core(const Host *host);
