/* Who had the CPU while a task waited for it.
 *
 * The task's own counters say exactly how long it waited. The host's samples say which processes
 * ran then, on which CPU and for how long. The wait is shared among those by their CPU time. */
#pragma once

#include "trace/run/trace.h"

typedef enum { CAUSE_CPU_CONTENTION, CAUSE_OVERSUBSCRIPTION, CAUSE_UNEXPLAINED } Cause;

/* On one host: all outside processes of one name and user, or the job itself, or nobody known. */
typedef struct {
    Cause cause;
    int host;
    const char *name; /* NULL unless it is an outside process */
    uint32_t uid;
    GArray *pids; /* int */
    int64_t taken_ns;
} Culprit;

/* CPU time that a culprit took from one interval of a task, within from_ns..to_ns. */
typedef struct {
    Point point;
    int culprit;
    int64_t from_ns, to_ns, taken_ns;
} Theft;

typedef struct {
    GArray *culprits;
    GArray *thefts; /* by task, then by time */
} Contention;

Contention contention_find(const Trace *trace);
void contention_clear(Contention *contention);
