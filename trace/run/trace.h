/* A run in memory, on one clock, with its messages matched. Times count from the first task's
 * start. Every analysis and view works from this. */
#pragma once

#include "trace/run/run.h"

enum { COMPUTING = -1, NOBODY = -1 };

typedef struct {
    char *name;
    Activity activity;
    uint64_t bytes; /* that its calls packed, read, wrote or contributed */
} TraceRegion;

/* A place from which a region is entered. The texts are NULL where they are unknown. */
typedef struct {
    int32_t region;
    char *source; /* "file:line", without the directory */
    char *function;
} TraceSite;

typedef enum { STEP_NONE, STEP_ENTER, STEP_LEAVE } Step;

/* A point in a task's life, and the interval that ends there. The first has no interval. */
typedef struct {
    int64_t time_ns;
    int64_t run_delay_ns; /* of the interval: runnable, but kept off a CPU */
    int32_t region;       /* the innermost during the interval, or COMPUTING */
    int32_t dependency;   /* what had to happen before this moment, or NOBODY */
    int32_t site;         /* of that region, or NOBODY */
    uint32_t calls;       /* at an entry: how many in a row it stands for */
    uint32_t major_faults;
    uint16_t cpu;
    uint8_t step;
    bool is_polling; /* a receive that found nothing, or an idle gap after one */
} Moment;

typedef struct {
    int32_t task; /* or NOBODY */
    uint32_t moment;
} Point;

/* A send, the entries into a barrier, a spawn or an exit. */
typedef struct {
    uint32_t first_source, source_count; /* in the trace's sources */
} Dependency;

/* A message. An unmatched one lacks one of its ends. */
typedef struct {
    Point sent, received;
    int32_t tag;
    uint8_t flags; /* as in its record */
    uint64_t bytes;
} Transfer;

/* The program's own mark, or a value of its counter. */
typedef struct {
    Point point;
    int32_t region; /* gives its name */
    bool is_counter;
    double value;
} TraceMark;

typedef struct {
    char *name;
    int host, pid, thread;
    Runtime runtime;
    int runtime_id; /* PVM's id, or the rank */
    int job, ranks; /* under MPI: which of the run's jobs, from 1, and its size */
    GArray *moments;
    bool has_ended, ended_its_process, knows_run_delay;
    int32_t last_call;   /* the site of a call that it never left, or NOBODY */
    int32_t awaited;     /* the runtime's id of whom that call waited for, or ANY */
    int64_t overhead_ns; /* the tracer's; -1 if unknown */
    uint64_t load_tags;
} Task;

typedef struct {
    int64_t time_ns;
    HostLoad load;
    uint32_t first_process, process_count;
} HostSample;

typedef struct {
    const char *id;
    int node;          /* in the run's topology, or -1 */
    GArray *samples;   /* HostSample */
    GArray *processes; /* ProcessRecord */
} Host;

typedef struct {
    Run *run;
    char *name; /* of the job */
    GArray *tasks, *hosts, *regions, *transfers, *dependencies;
    GArray *sites, *marks;
    GHashTable *names; /* of regions and sites, to the index plus one */
    GArray *sources;   /* Point */
    int64_t wall_ns;
    int64_t clock_error_ns; /* the worst host's, or -1 if unknown */
    uint64_t
        missized; /* MPI messages whose two ends disagree on the size, as a wrong match would */
    uint64_t corrected; /* events moved later, so as not to precede their cause */
    int64_t largest_correction_ns;
    bool is_complete, is_damaged, is_aligned_by_messages;
    GPtrArray *problems; /* sentences on what is missing, for the user */
} Trace;

/* A damaged stream is read as far as it is sound, and listed under `problems`. */
Trace *trace_load(const char *path, GError **error);
void trace_free(Trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trace, trace_free)

/* Makes the trace incomplete. */
void trace_add_problem(Trace *trace, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline TraceRegion *trace_site_region(const Trace *trace, int32_t site)
{
    return ARRAY_AT(TraceRegion, trace->regions, ARRAY_AT(TraceSite, trace->sites, site)->region);
}

static inline Task *trace_task(const Trace *trace, int index)
{
    return ARRAY_AT(Task, trace->tasks, index);
}

static inline Host *trace_host(const Trace *trace, int index)
{
    return ARRAY_AT(Host, trace->hosts, index);
}

static inline Moment *task_moment(const Task *task, guint index)
{
    return ARRAY_AT(Moment, task->moments, index);
}

static inline Moment *task_end(const Task *task)
{
    return task_moment(task, task->moments->len - 1);
}

static inline Moment *trace_moment(const Trace *trace, Point point)
{
    return task_moment(trace_task(trace, point.task), point.moment);
}

static inline Activity trace_activity(const Trace *trace, const Moment *moment)
{
    return moment->region == COMPUTING
               ? ACTIVITY_COMPUTE
               : ARRAY_AT(TraceRegion, trace->regions, moment->region)->activity;
}

static inline bool transfer_is_matched(const Transfer *transfer)
{
    return transfer->sent.task != NOBODY && transfer->received.task != NOBODY;
}

static inline int64_t sample_start_ns(const HostSample *sample)
{
    return sample->time_ns - sample->load.span_ns;
}

static inline ProcessRecord *sample_process(const Host *host, const HostSample *sample, guint index)
{
    return ARRAY_AT(ProcessRecord, host->processes, sample->first_process + index);
}

static inline bool process_is_the_jobs(const ProcessRecord *process)
{
    return process->head.subject == ROLE_TASK || process->head.subject == ROLE_HELPER;
}
