/* How one thread is faring, from /proc. */
#pragma once

#include "common/base.h"

typedef struct {
    char state;                                 /* as ps shows it; 0 if the thread is not there */
    int64_t cpu_ns, run_delay_ns, major_faults; /* the second is -1 if unknown */
} ThreadStat;

ThreadStat thread_stat_read(int pid, int thread);

/* Only its CPU time and run delay, from this directory of processes. False if they are unknown. */
bool thread_stat_read_times(const char *proc, int pid, int thread, ThreadStat *stat);
