/* What each process did between two scans. Only names and owners are read, never arguments. */
#pragma once

#include "loadmon/procfs.h"

typedef struct {
    int pid;
    uint32_t uid;
    ProcessStat stat;
    int64_t recent_cpu_ns, recent_major_faults, recent_system_ns; /* since the scan before */
    int64_t recent_children_ns; /* what its children used since then that no scan saw */
    int64_t seen_children_ns;   /* what scans did see, of those that have just gone */
    bool is_gone;
    bool is_pinned; /* it is watched even while it is idle */
    bool has_clock;
    clockid_t clock;   /* of its CPU time */
    int64_t active_ns; /* when it last used a CPU */
    unsigned seen;
} Process;

typedef struct {
    char *proc; /* the directory */
    bool is_live;
    GHashTable *by_pid;
    GPtrArray *all;     /* Process, as of the last scan */
    GPtrArray *watched; /* those of them that were lately active, or are held or pinned */
    unsigned scans;
    int64_t listed_ns, listing_cost_ns;
    int64_t scanned_ns, credit_ns; /* the second is CPU time that listings may still take */
    int64_t spent_ns;              /* on a listing in the last scan, or 0 */
    int64_t unseen_ns;             /* of the host's busy time since the listing */
} ProcessTable;

/* All its CPU time, or -1. That is exact, where /proc rounds to 10 ms, is not hidden by hidepid,
 * and is so cheap that idle processes cost almost nothing. */
int64_t process_cpu_ns(int pid);

/* The first scan only sets the baseline. */
ProcessTable *process_table_new(const char *root);
void process_table_free(ProcessTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProcessTable, process_table_free)

/* Looks at every process. */
void process_table_scan(ProcessTable *table);

/* For frequent scans. Looks only at the watched processes, and at all of them now and then; or at
 * once, if those do not account for the `busy_ns` of all CPUs since the last scan, which may be 0.
 * No CPU time is lost by this, but some is seen late. */
void process_table_scan_lightly(ProcessTable *table, int64_t busy_ns);

/* From the next scan on. */
void process_table_pin(ProcessTable *table, int pid);

const Process *process_table_find(const ProcessTable *table, int pid);

enum { MAX_ANCESTORS = 32 };

/* Whether the process is that one, or lies above it. */
bool process_table_is_above(const ProcessTable *table, int pid, int below);

/* The CPUs on which its threads run or wait to run now. Returns how many there are, up to `room`.
 */
int process_running_cpus(const ProcessTable *table, int pid, int *cpus, int room);

/* Stopped by a signal or a debugger, or blocked in the kernel, as by a disk. */
static inline bool process_is_held(const Process *process)
{
    return process->stat.state == 'T' || process->stat.state == 't' || process->stat.state == 'D';
}
