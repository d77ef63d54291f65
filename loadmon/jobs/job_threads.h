/* Reads the run delay and the allowed CPUs of one job's threads. */
#pragma once

#include "loadmon/jobs/losses.h"
#include "loadmon/processes.h"

#include <sched.h>

typedef struct {
    GHashTable *totals; /* each thread's, by its id */
    cpu_set_t held;     /* that those at work might run on; the caller clears it */
    bool has_read_any;

    /* Threads that were new at their look stand for those that came and went between two. */
    double young_cpu_s, young_delay_s; /* of the last few looks */
    cpu_set_t young_cpus;
    /* These are of one look. */
    double read_cpu_s; /* that it needs no estimate for */
    double counted_young_s,
        counted_young_delay_s; /* what young threads at work wanted and waited */
    int young_count;           /* of those that run or wait to */
} JobThreads;

JobThreads job_threads_new(void);
void job_threads_clear(JobThreads *threads);

/* After each look. Adds the threads that it missed, given all that the job used in it, and forgets
 * those that have ended. */
void job_threads_end(JobThreads *threads, const ProcessTable *table, double cpu_s, JobLook *look);

/* Adds what the process's threads did to the look. Returns the time for which its busiest ran or
 * wanted to. */
double job_threads_add(JobThreads *threads, const ProcessTable *table, const Process *process,
                       JobLook *look);

/* All if it is unknown. */
cpu_set_t allowed_cpus_of(const ProcessTable *table, int thread);
