/* What a run keeps of the processes that were active in a sample, and which of them are its own. */
#pragma once

#include "loadmon/processes.h"
#include "loadmon/quotas.h"
#include "trace/format/records.h"

#include <sys/types.h>

/* Whose processes are the job's. */
typedef struct {
    uid_t uid;
    pid_t launcher;    /* `pmon run`, if it is on this host */
    GHashTable *tasks; /* pids */
    bool is_running;   /* some task is, on this host */
    bool sees_all;     /* its user may know others' processes, whatever /proc hides */
} JobProcesses;

/* An array of ProcessRecord, for the last scan. `quotas` watches the job's tasks. */
GArray *process_records(const ProcessTable *table, const JobProcesses *job, Quotas *quotas,
                        int64_t span_ns);

/* For two samples of one process, or two processes that count as one. */
void process_record_add(ProcessRecord *sum, const ProcessRecord *part);

/* Adds its time to one that differs only in its pid, unless it is a task of the job's or may stand
 * in for one. `places` has strings for keys, and belongs to `records`. */
void process_records_merge(GArray *records, GHashTable *places, const ProcessRecord *process);

/* Past 512 that are not the job's tasks, merges those that are alike, and then the least into one.
 */
void process_records_limit(GArray *records);
