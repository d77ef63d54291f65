/* A run, on one clock, with its messages matched. Times count from the first task's start. Every
 * analysis and view works from this. */
#pragma once

#include "trace/run/run.h"
#include "trace/run/store.h"
#include "trace/run/team.h"

enum { NOBODY = -1, MAX_SITES = (1 << 20) - 1 };

typedef struct {
    char *name;
    Activity activity;
    bool is_unmodelled; /* whom its calls waited for is unknown */
} TraceRegion;

/* One of the job's files, or all whose names differ only in their numbers. */
typedef struct {
    char *name;
    uint32_t system; /* as statfs gives it; or 0 */
    bool is_code;    /* an interpreter's modules */
} TraceFile;

/* The regions that stand for gaps in the recording. */
#define PAUSED_GAP_NAME "(not recorded)"
#define COUNTED_GAP_NAME "(counts only)"
/* The mark with which an export ends a task that did not finish. */
#define UNFINISHED_MARK_NAME "(did not finish)"

/* A place from which a region is entered. The texts are NULL where they are unknown. */
typedef struct {
    int32_t region;
    char *source; /* "file:line", without the directory */
    char *function;
    char *file; /* with it */
    int line;
    int data_file; /* that its calls work on, plus one */
} TraceSite;

typedef enum { STEP_NONE, STEP_ENTER, STEP_LEAVE } Step;

/* What had to happen before an event, and so which list its `index` is in. */
typedef enum {
    NEEDS_NOTHING,
    NEEDS_MESSAGE,    /* the task's receipts */
    NEEDS_DEPARTURE,  /* the task's sends */
    NEEDS_COLLECTIVE, /* the task's collective calls */
    NEEDS_TRIGGER,    /* the trace's triggers */
} Need;

/* A point in a task's life, and the interval that ends there. The first has no interval. */
typedef struct {
    int64_t time_ns;
    uint32_t index;
    unsigned place : 20;   /* the innermost site during the interval, plus one */
    unsigned activity : 3; /* of that site */
    unsigned step : 2, need : 3;
    unsigned is_polling : 1; /* a receive that found nothing, or an idle gap after one */
    unsigned starts : 1;     /* a send or a collective call begins here */
    unsigned has_stall : 1, has_amount : 1;
} Event;

typedef struct {
    int32_t task; /* or NOBODY */
    uint32_t event;
} EventRef;

/* An item of another task's list. */
typedef struct {
    int32_t task; /* or NOBODY, or UNRECORDED */
    uint32_t index;
} Ref;

enum { UNRECORDED = -2 };

/* A collective's own messages order the tasks, but are not counted. */
typedef enum { END_OF_PROGRAM, END_OF_COLLECTIVE, END_UNSEEN } EndKind;

/* The items of a task's lists, but for its samples, begin with an event and are in that order. */
typedef struct {
    uint32_t event;
    uint32_t done;  /* the event that needed its departure, or 0 */
    uint64_t bytes; /* or how many messages an unseen one stands for */
    Ref receipt;
    int32_t peer, tag; /* the runtime's */
    uint32_t context;
    uint32_t next; /* to the same peer, or 0 */
    uint8_t kind, flags;
    bool went_to_freed; /* its receiver took it by a request that was freed, at a time unknown */
} Send;

typedef struct {
    uint32_t event, posted;
    uint64_t bytes;
    Ref send;
    int64_t order_ns; /* when it was asked for */
    int32_t peer, tag;
    uint32_t context;
    uint8_t kind;
    bool is_named;  /* the call asked for this sender */
    bool is_posted; /* an earlier call began it */
    bool is_unsized : 1, was_freed : 1;
} Receipt;

typedef enum { AWAITS_NOBODY, AWAITS_ALL, AWAITS_ROOT } Awaits;

/* A task's part in a collective or a barrier. */
typedef struct {
    uint32_t event, left; /* the second is 0 if it never did */
    uint64_t bytes;
    uint32_t context, sequence; /* of a PVM barrier: its group, and its size or 0 */
    uint32_t collective;
    uint8_t waiting, awaits;
    bool is_barrier : 1, is_root : 1;
    bool is_bridged : 1;  /* its members are of several jobs */
    bool has_entered : 1; /* false where another thread began it */
} CollectiveCall;

typedef struct {
    uint64_t bytes;      /* the greatest share */
    Ref first;           /* one of its collective calls */
    EventRef last, root; /* entries */
    uint32_t members, communicator;
} Collective;

/* The part of an interval that the task did not spend on a CPU. With a team, its delay is that by
 * which the team's held it up. */
typedef struct {
    uint32_t event, major_faults;
    int64_t run_delay_ns; /* runnable, but waiting its turn */
    int64_t absent_ns;    /* asleep, or stopped by a quota or a hypervisor */
    int64_t system_ns;    /* on a CPU after all, but in the kernel */
    uint16_t cpu, cpu_before;
    uint32_t disk_blocks : 31, slept : 1;
    uint32_t preemptions;
    /* Of its process: those that were at work, and those that had too few CPUs between them. Either
     * may be 0. */
    uint16_t threads, crowded_threads;
} Stall;

/* Of the call that is left at this event. */
typedef struct {
    uint32_t event, calls; /* how many in a row it stands for */
    uint64_t bytes;        /* that it packed, read, wrote or contributed */
} Amount;

/* From this event on, the task was last seen on this CPU. */
typedef struct {
    uint32_t event, cpu;
} CpuChange;

/* Entries of a site that were only counted, during the interval that ends at the event. */
typedef struct {
    uint32_t event;
    int32_t site;
    uint64_t calls;
} Untimed;

/* CPU time, of which the last was spent at a site's line. */
typedef struct {
    int64_t time_ns, cpu_ns;
    int32_t site;
} CodeSample;

/* What the task's meter gained, in the interval that ends at the event and any brief ones before.
 */
typedef struct {
    uint32_t event;
    double values[METER_VALUES];
} MeterReading;

/* The program's own mark, or a value of its counter. */
typedef struct {
    uint32_t event;
    int32_t region; /* gives its name */
    double value;
    bool is_counter;
} TraceMark;

/* All of a site's calls that were only counted. */
typedef struct {
    int32_t site;
    uint64_t calls, bytes;
    int64_t inclusive_ns, exclusive_ns;
} CountedCalls;

/* A step of a gap in which calls were only counted, from the event `first` to `event`. */
typedef struct {
    uint32_t event, first;
    int64_t inside_ns, messaging_ns; /* in any calls; and in those that send or wait */
    int64_t asleep_ns;               /* in the latter */
    uint64_t exchanges, bytes;       /* of the messages that it sent, and its collectives */
} CountedStep;

typedef struct {
    char *name;
    int host, pid, thread;
    int step;             /* of the job */
    bool leads;           /* it is its process's first task */
    bool is_unasked;      /* its program made no call of PVM, MPI or pmon.h */
    bool ends_unrecorded; /* such a one was killed, or had no tracer */
    bool ends_in_threads; /* after its last reading, others worked while it slept */
    uint32_t ready;       /* the event at which its start-up is over */
    uint32_t last_read;   /* and the last at which its counters were read */
    Team team;
    uint64_t peak_bytes, disk_bytes; /* of its process's memory, or 0; and that it read or wrote */
    Runtime runtime;
    int runtime_id; /* PVM's id, or the rank */
    int job, ranks; /* under MPI: which of the run's jobs, from 1, and its size */
    List events[1], sends[1], receipts[1], collective_calls[1], stalls[1], amounts[1], marks[1],
        cpu_changes[1];
    List untimed[1], samples[1], readings[1], steps[1];
    GArray *totals, *volumes;      /* CountedCalls and VolumeRecord */
    int64_t paused_ns, counted_ns; /* in gaps of either kind */
    int64_t gap_delay_ns;          /* spent waiting for a CPU in those that have no steps */
    bool is_trimmed;
    Limit limit; /* that made it record less from `limited_ns` on, if it has `limit_bytes` */
    uint64_t limit_bytes;
    int64_t limited_ns;
    const RunStream *stream;
    MeterKind meter;
    unsigned unavailable; /* a bit for each */
    bool is_multiplexed, has_memory, was_sampled;
    double step_cost_ns;                   /* of an entry into a call, or an exit */
    double timed_cost_ns, counted_cost_ns; /* of both, for a function or a loop */
    bool has_ended, ended_its_process, knows_run_delay, has_polled;
    bool was_seen_to_go; /* so the time of its end is exact */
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

/* What the kernel said of the job's TCP connections to one other host, over the span that ends at
 * `time_ns`. Spans in which nothing was sent or outstanding are left out. NaN is unknown. */
typedef struct {
    int64_t time_ns, span_ns;
    int peer;                   /* one of the run's hosts, or NOBODY */
    float least_rtt_ns, rtt_ns; /* the second is smoothed, and weighted by the segments sent */
    /* With data to send; and of that, held by the receiver's window or the send buffer. Both are
     * sums over the connections, so they can exceed the span. */
    float busy_ns, limited_ns;
    float delivery_bps; /* the greatest rate of delivery that the application did not limit */
    uint64_t acked_bytes;
    /* Segments of data; of those, retransmissions; of those, reported as duplicates (DSACK). */
    uint32_t segments, resent, needless;
    uint32_t timeouts; /* connections that were seen recovering from a retransmission timeout */
} SocketSample;

/* Small probes from this host's pmond to another's and back, sent in the span that ends at
 * `time_ns`. One that is only late, or that a stalled daemon answers late, is not lost. */
typedef struct {
    int64_t time_ns, span_ns;
    int node; /* the other end, in the run's topology, or -1 */
    int peer; /* and among the run's hosts, or NOBODY */
    uint32_t sent, lost;
    /* Round trips by the kernels' stamps, without the time at the far host; NaN if there is none.
     */
    float least_ns, mean_ns, most_ns;
} ProbeSample;

/* What an RDMA port counted in the span that ends at `time_ns`. NaN is unknown. */
typedef struct {
    int64_t time_ns, span_ns;
    double counts[PORT_COUNTERS];
} PortSample;

typedef struct {
    PortRecord last; /* with the least speed that it had */
    int link;        /* in the run's topology, or -1 */
    GArray *samples; /* PortSample */
} HostPort;

/* What carried a job's messages from host to host. */
typedef enum {
    CARRIER_UNKNOWN,
    CARRIER_IP,
    CARRIER_IPOIB,
    CARRIER_INFINIBAND,
    CARRIER_ROCE,
} Carrier;

typedef struct {
    const char *id;
    int node;          /* in the run's topology, or -1 */
    GArray *samples;   /* HostSample */
    GArray *processes; /* ProcessRecord */
    GArray *places;    /* PlaceRecord, by CPU; those that are unknown have no head */
    /* What the messages took off its times: so much at time 0, and so much more each nanosecond. */
    double lead_ns, drift;
    bool knows_states;        /* its samples would show a task that was stopped */
    GArray *sockets, *probes; /* SocketSample and ProbeSample, in the order of time */
    GArray *ports;            /* HostPort: the RDMA ports that the job used */
    double
        speed_bps; /* the best of its busiest interface, or that of those ports; NaN if unknown */
    double nic_drops, nic_errors; /* packets, at its interfaces during the run; NaN if unknown */
} Host;

/* What one start of a launcher ran, or a program by itself; with any that ran at the same time. */
typedef struct {
    int64_t from_ns, to_ns;
    int first_task, processes;
} TraceStep;

typedef struct {
    Run *run;
    char *name; /* of the job */
    GArray *tasks, *hosts, *regions, *sites, *files, *steps;
    char *library;    /* MPI's name and version, or NULL */
    GArray *triggers; /* EventRef: a spawn, or an exit that was waited for */
    List collectives[1];
    GPtrArray *communicators; /* for each communicator or group, an array of its tasks */
    GHashTable *names;        /* of regions and sites, to the index plus one */
    Store *store;
    Carrier carrier; /* the run's topology is only that network */
    bool is_large;   /* its arrays spill */
    uint64_t event_count;
    int64_t origin_ns; /* time 0, on the clock of the host that ran `pmon run` */
    int64_t wall_ns;
    int64_t clock_error_ns; /* the worst host's, or -1 if unknown */
    uint64_t missized;  /* MPI messages whose ends disagree on the size, as a wrong match would */
    uint64_t corrected; /* events moved later, so as not to precede their cause */
    int64_t largest_correction_ns;
    int32_t unfinished_mark; /* that region plus one, if the run has such a task */
    bool is_cut_short;       /* it lacks tasks, or their ends, and not only detail */
    bool lacks_waits;        /* of some calls, even where it has detail */
    bool is_complete, is_damaged, is_aligned_by_messages;
    double unsampled_share; /* of the computing, if its samples missed much */
    GPtrArray *problems;    /* sentences on what is missing, for the user */
    GPtrArray *remarks;     /* and on what its finer measurements lack */
} Trace;

/* Takes the run. It has no tasks until its streams are decoded. */
Trace *trace_new(Run *run);
void trace_free(Trace *trace);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trace, trace_free)

/* Says that `target` could not happen before `source`: a spawn, or an exit. */
void trace_add_trigger(Trace *trace, EventRef source, EventRef target);

/* Makes the trace incomplete. */
void trace_add_problem(Trace *trace, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* For detail that a run lacks although it goes on to the job's end. */
void trace_add_omission(Trace *trace, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline TraceSite *trace_site(const Trace *trace, int32_t site)
{
    return ARRAY_AT(TraceSite, trace->sites, site);
}

static inline TraceRegion *trace_site_region(const Trace *trace, int32_t site)
{
    return ARRAY_AT(TraceRegion, trace->regions, trace_site(trace, site)->region);
}

/* Or NULL. */
static inline TraceFile *trace_site_file(const Trace *trace, int32_t site)
{
    int file = site == NOBODY ? 0 : trace_site(trace, site)->data_file;
    return file ? ARRAY_AT(TraceFile, trace->files, file - 1) : NULL;
}

static inline int trace_task_count(const Trace *trace)
{
    return (int)trace->tasks->len;
}

static inline Task *trace_task(const Trace *trace, int index)
{
    return ARRAY_AT(Task, trace->tasks, index);
}

static inline Host *trace_host(const Trace *trace, int index)
{
    return ARRAY_AT(Host, trace->hosts, index);
}

/* Or NULL, if it is unknown. */
static inline const PlaceRecord *host_place(const Host *host, int cpu)
{
    return (guint)cpu < host->places->len && ARRAY_AT(PlaceRecord, host->places, cpu)->head.type
               ? ARRAY_AT(PlaceRecord, host->places, cpu)
               : NULL;
}

/* Whether it is one of the tasks that users count: a serial step among parallel ones is not. */
static inline bool trace_lists_task(const Trace *trace, const Task *task)
{
    return !task->is_unasked || trace_task(trace, 0)->is_unasked;
}

int trace_listed_count(const Trace *trace);

/* Whether a thread of that task's team is a task itself. */
bool trace_has_thread(const Trace *trace, int leader, int thread);

/* "rank" if each task's number is its rank, and otherwise "task". */
const char *trace_task_noun(const Trace *trace);

static inline bool trace_used_rdma(const Trace *trace)
{
    return trace->carrier >= CARRIER_INFINIBAND;
}

/* Over the run; NaN if it is unknown. */
double port_total(const HostPort *port, PortCounter counter);

/* Whether daemons probed the job's paths. */
bool trace_has_probes(const Trace *trace);

/* The share of the tasks' time that is in gaps, or in calls that were only counted. */
double trace_unrecorded_share(const Trace *trace);

/* The same, without the gaps whose totals over time are known. */
double trace_unaccounted_share(const Trace *trace);

/* What tracing took inside the task that it cost most, by its own estimate; NaN if unknown. */
double trace_overhead_s(const Trace *trace);

/* Past this, nothing is concluded about the run as a whole. */
#define MOST_UNRECORDED_SHARE 0.05

static inline Event *task_event(const Task *task, guint index)
{
    return ARRAY_AT(Event, task->events, index);
}

static inline Event *task_end(const Task *task)
{
    return task_event(task, task->events->len - 1);
}

static inline Send *task_send(const Task *task, guint index)
{
    return ARRAY_AT(Send, task->sends, index);
}

static inline Receipt *task_receipt(const Task *task, guint index)
{
    return ARRAY_AT(Receipt, task->receipts, index);
}

static inline CollectiveCall *task_collective_call(const Task *task, guint index)
{
    return ARRAY_AT(CollectiveCall, task->collective_calls, index);
}

static inline Event *trace_event(const Trace *trace, EventRef ref)
{
    return task_event(trace_task(trace, ref.task), ref.event);
}

static inline int64_t trace_time(const Trace *trace, EventRef ref)
{
    return trace_event(trace, ref)->time_ns;
}

static inline Send *trace_send(const Trace *trace, Ref send)
{
    return task_send(trace_task(trace, send.task), send.index);
}

static inline Receipt *trace_receipt(const Trace *trace, Ref receipt)
{
    return task_receipt(trace_task(trace, receipt.task), receipt.index);
}

static inline Collective *trace_collective(const Trace *trace,
                                           const CollectiveCall *collective_call)
{
    return ARRAY_AT(Collective, trace->collectives, collective_call->collective);
}

/* Or NOBODY, outside any. */
static inline int32_t event_site(const Event *event)
{
    return (int32_t)event->place - 1;
}

static inline bool send_is_matched(const Send *send)
{
    return send->receipt.task >= 0;
}

static inline bool send_has_daemons(const Task *sender, const Send *send)
{
    return sender->runtime == RUNTIME_PVM && !(send->flags & MESSAGE_DIRECT);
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

/* A sample leaves out the processes that slept through it. */
static inline const ProcessRecord *sample_find_job_process(const Host *host,
                                                           const HostSample *sample, int pid)
{
    for (guint i = 0; i < sample->process_count; i++)
        if (sample_process(host, sample, i)->pid == pid &&
            process_is_the_jobs(sample_process(host, sample, i)))
            return sample_process(host, sample, i);
    return NULL;
}

/* kthreadd starts them all. */
static inline bool process_is_the_kernels(const ProcessRecord *process)
{
    return process->parent == 2 && !process->uid;
}
