/* Where a run's time went, what it sent, and who waited for whom. */
#pragma once

#include "analysis/model/critical_path.h"
#include "trace/run/filter.h"
#include "trace/run/lacks.h"

typedef struct {
    uint64_t messages, bytes;
} Traffic;

static inline void traffic_add(Traffic *sum, Traffic part)
{
    sum->messages += part.messages;
    sum->bytes += part.bytes;
}

typedef struct {
    int64_t in_ns[ACTIVITY_COUNT];
    int64_t run_delay_ns; /* during any of those */
    int64_t asleep_ns;    /* of its time between calls */
    int64_t waiting_ns;   /* for another task to get somewhere */
    /* After the last reading of its counters, if it did not end; and of that, between calls and
     * with no sample to tell sleep from work. */
    int64_t unread_ns, unread_outside_ns;
    uint64_t major_faults;
    Traffic sent, received;
} TaskTally;

typedef struct {
    uint64_t count, bytes;
    uint64_t untimed;  /* of that count */
    uint64_t totalled; /* of those, the ones whose time is known as a sum */
    int64_t inclusive_ns, exclusive_ns, run_delay_ns, unread_ns;
    double totalled_ns;
    double least_ns, most_ns, total_ns, squares; /* of each timed call's inclusive time */
} CallTally;

void call_tally_add(CallTally *sum, const CallTally *part);

/* A node of the call tree: a site within the calls and regions that enclose it. */
typedef struct {
    uint64_t key; /* its parent's index plus one, and its site */
    CallTally sums;
} CallNode;

static inline int call_node_parent(const CallNode *call_node)
{
    return (int)(call_node->key >> 32) - 1;
}

static inline int32_t call_node_site(const CallNode *call_node)
{
    return (int32_t)(uint32_t)call_node->key;
}

/* Only a message that was waited for shows how long it travelled. */
typedef struct {
    uint64_t key; /* the sender and the receiver */
    Traffic traffic;
    double small_count, small_ns, large_bytes, large_ns;
} PairTally;

/* Bucket n is from 2^(n-1) up to but not including 2^n, and bucket 0 is for 0. */
enum { BUCKETS = 64 };

typedef enum { WAIT_LATE_SENDER, WAIT_LATE_RECEIVER, WAIT_COLLECTIVE, WAIT_OTHER } WaitKind;

typedef struct {
    uint64_t key;
    WaitKind kind;
    int32_t site;
    uint64_t count;
    int64_t time_ns;
} WaitTally;

/* Time on the critical path, or time that waits of one kind and site go back to. */
typedef struct {
    uint64_t key;
    uint64_t wait; /* that tally's key */
    TaskSite where;
    int64_t time_ns;
} SiteTime;

/* A stretch of the critical path on one task. */
typedef struct {
    int task;
    int64_t from_ns, to_ns;
} Stretch;

typedef struct {
    const Trace *trace;
    const Filter *filter;
    TaskTally *tasks;
    OrderedMap call_nodes, pairs, waits, origins, path;
    GArray *stretches; /* the last first; NULL if they are too many to list */
    Traffic sizes[BUCKETS], durations[BUCKETS];
    uint64_t matched, unmatched, backwards;
    bool lacks_sizes;
    /* The POP efficiencies: parallel = awake × load_balance × communication, and
     * communication = serialisation × transfer. */
    double parallel, awake, load_balance, communication, serialisation, transfer;
    Backtracker backtracker;
    GMutex lock;
} Tally;

Tally *tally_new(const Trace *trace, const Filter *filter);
void tally_free(Tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

/* The parts of tally_new, for one task. Several tasks may be counted at once. */
void tally_calls(Tally *tally, int index);
void tally_messages(Tally *tally, int index);
void tally_waits(Tally *tally, int index);
void tally_critical_path(Tally *tally);
