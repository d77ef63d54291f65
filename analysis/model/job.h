/* The level above a run's tasks: a job has processes, and those have threads. */
#pragma once

#include "trace/run/trace.h"

/* An MPI rank, or a PVM task. Its traced threads lie side by side among the run's tasks. */
typedef struct {
    Runtime runtime;
    int host;
    int first_task, end_task;
} JobProcess;

typedef struct {
    GArray *processes;
    int *process_of, *host_of; /* for each task */
} JobLayout;

JobLayout job_of_trace(const Trace *trace);
void job_clear(JobLayout *job);

static inline const JobProcess *job_process_of(const JobLayout *job, int task)
{
    return ARRAY_AT(JobProcess, job->processes, job->process_of[task]);
}
