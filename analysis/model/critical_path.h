/* A walk back in time: along a task, and at each of its waits over to the task that it waited for.
 * From the end of the run that gives the critical path. From the cause of a wait back to the wait's
 * start, it gives what the waiter was really waiting for. */
#pragma once

#include "common/ordered_map.h"
#include "trace/run/trace.h"

/* What a task was doing. */
typedef struct {
    int task;
    int32_t site;   /* or NOBODY */
    bool is_before; /* it was computing, and then entered the site; with none, it had not begun */
} TaskSite;

/* Whether the task was there, and recorded in detail. Elsewhere a path only bridges a gap. */
bool task_site_is_seen(const Trace *trace, TaskSite where);

typedef struct {
    EventRef cause; /* the last to come; its task is NOBODY if none came after the start */
    int64_t cause_ns, start_ns;
    const Event *event; /* that needed it */
} Wait;

/* Several threads may share one. */
typedef struct {
    const Trace *trace;
    OrderedMap wide_waits;
    GMutex lock;
} Backtracker;

Backtracker backtracker_new(const Trace *trace);
void backtracker_clear(Backtracker *backtracker);

/* The wait whose first event is `first`. */
Wait backtracker_wait(Backtracker *backtracker, const Task *task, uint32_t first);

/* Each passes on the parts of a path between two times, the last first. */
typedef void PathReader(void *data, TaskSite where, int64_t from_ns, int64_t to_ns);
void backtracker_follow(Backtracker *backtracker, EventRef at, int64_t from_ns, int64_t to_ns,
                        PathReader *read, void *data);
void critical_path_follow(const Trace *trace, int64_t start_ns, int64_t to_ns, PathReader *read,
                          void *data);
