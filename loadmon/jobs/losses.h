/* What a job lost on one host between two looks, and to whom.
 *
 * Nothing says which of its threads the others waited for. So the estimate is the delay of the one
 * that lost most, as in a job that keeps in step. It is least if the others took over that one's
 * work, and most if each delay held up all. */
#pragma once

#include "loadmon/jobs/part.h"

/* A process outside the job, or all of one name and user. */
typedef struct {
    char name[16];
    uint32_t uid;
    double cpu_s; /* of which so much may have been on the job's CPUs */
    double near_s;
    double faults;
    bool is_blocked;
} Rival;

/* NaN is unknown. */
typedef struct {
    double from_s, span_s;
    int threads;                    /* that were at work */
    double cpu_s, delay_s;          /* of those together */
    double worst_delay_s;           /* of one */
    int held_cpus;                  /* that they might run on, or 0 */
    double allowed_cpus, idle_cpus; /* the job's; the host's */
    double throttled_s, steal_share;
    bool is_stopped, is_blocked;       /* one of its busy processes was, at the look */
    double faults, asleep_s, system_s; /* the second is of the process that had most faults */
    bool lacks_memory;
    double memory_stall_s, io_stall_s;
    double segments, resends, timeouts, tail_probes; /* of the host's TCP */
    const GArray *rivals;
} JobLook;

/* Appends a JobLoss for each culprit. */
void job_losses_find(const JobLook *look, GArray *losses);
