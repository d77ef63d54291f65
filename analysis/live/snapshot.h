/* A job at one instant: what each thread's board says, and how it and its host are faring. */
#pragma once

#include "trace/format/board_file.h"
#include "trace/run/trace.h"

typedef struct {
    char *call;
    char *source; /* "file:line", or NULL */
    Activity activity;
} CallSite;

/* Over the last few seconds. NaN is unknown. */
typedef struct {
    double cpu_share, delay_share, call_share, major_faults_per_s;
    double messages_per_s[2], bytes_per_s[2]; /* sent and received */
} Rates;

typedef struct {
    BoardHead head;
    int host; /* NOBODY if unknown */
    int pid, job;
    int64_t now_ns;     /* on its host's clock */
    char process_state; /* as ps shows it, or 0 */
    bool is_live;
    bool is_unseen;     /* it is known only from what others say */
    bool may_be_stale;  /* its board came through a network file system */
    bool is_consistent; /* it did nothing while the lists below were read */
    bool may_have_died; /* before the job ended */
    Rates rates;
    GArray *communicators, *collectives, *channels;
    GHashTable *sites; /* to CallSite */
} ThreadSnapshot;

typedef struct {
    char name[32];
    int pid, processes;
    uint32_t uid;
    double cpus;
} Outsider;

typedef struct {
    char *id;
    char *failure; /* why it does not answer, or NULL */
    double load[LOAD_COUNT];
    GArray *outsiders; /* one for each process */
} SnapshotHost;

typedef struct {
    GPtrArray *tasks; /* ThreadSnapshot, borrowed */
    GPtrArray *unseen;
    GArray *hosts;
    double patience_s; /* a task is quiet after so long */
    bool has_lists;    /* the tasks' communicators, collectives and channels were read */
} Snapshot;

ThreadSnapshot *thread_snapshot_new(int host);
void thread_snapshot_free(ThreadSnapshot *thread);
void thread_name_site(ThreadSnapshot *thread, uint16_t site, const char *call, const char *source,
                      Activity activity);

/* Never NULL. */
const CallSite *thread_site(const ThreadSnapshot *thread, uint16_t site);

/* Since it last showed a sign of progress. */
double thread_quiet_s(const ThreadSnapshot *thread);

/* Lately, and now. A blocked one waits in the kernel, as for a disk. */
bool thread_is_asleep(const ThreadSnapshot *thread);
bool thread_is_blocked(const ThreadSnapshot *thread);

Snapshot *snapshot_new(double patience_s);
void snapshot_free(Snapshot *snapshot);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Snapshot, snapshot_free)

int snapshot_add_host(Snapshot *snapshot, const char *id);
void snapshot_forget_tasks(Snapshot *snapshot);

/* Puts the tasks in the order that they will have in the run, and adds those that must exist. */
void snapshot_order_tasks(Snapshot *snapshot);

/* For a job that has ended: turns the clock back to when its last task was killed. */
void snapshot_rewind(Snapshot *snapshot);

static inline int snapshot_task_count(const Snapshot *snapshot)
{
    return (int)snapshot->tasks->len;
}

static inline ThreadSnapshot *snapshot_task(const Snapshot *snapshot, int task)
{
    return snapshot->tasks->pdata[task];
}

static inline SnapshotHost *snapshot_host(const Snapshot *snapshot, int host)
{
    return ARRAY_AT(SnapshotHost, snapshot->hosts, host);
}

static inline const CallSite *thread_call(const ThreadSnapshot *thread)
{
    return thread_site(thread, thread->head.state.site);
}

/* A poll clears the count for an instant each time. */
static inline int thread_operation_count(const ThreadSnapshot *thread)
{
    const BoardState *state = &thread->head.state;
    int count = (int)MIN(state->operation_count, BOARD_OPERATIONS);
    return state->call_state == IN_CALL ? count : state->call_state == IN_POLL ? MAX(count, 1) : 0;
}

static inline bool in_same_job(const ThreadSnapshot *a, const ThreadSnapshot *b)
{
    return a->job == b->job && a->head.header.runtime == b->head.header.runtime;
}
