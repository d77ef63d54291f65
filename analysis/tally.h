/* Where a run's time went, and what it sent. */
#pragma once

#include "trace/run/trace.h"

typedef struct {
    uint64_t messages, bytes;
} Traffic;

typedef struct {
    int64_t busy_ns, blocked_ns; /* outside and inside traced calls */
    int64_t run_delay_ns;        /* during either */
    uint64_t major_faults;
    Traffic sent, received;
} TaskTally;

typedef struct {
    const char *name;
    uint64_t count;
    int64_t inclusive_ns, exclusive_ns;
    uint64_t bytes;
} CallTally;

typedef struct {
    GArray *tasks; /* TaskTally, in the trace's order */
    GArray *calls; /* CallTally, the costliest first */
    GArray *sites; /* CallTally, in the order of the trace's sites */
    uint64_t matched, unmatched, backwards;
    /* The POP efficiencies: parallel = load_balance × communication, and
     * communication = serialisation × transfer. */
    double parallel, load_balance, communication, serialisation, transfer;
} Tally;

Tally *tally_new(const Trace *trace);
void tally_free(Tally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

json_t *tally_to_json(const Tally *tally, const Trace *trace);
void tally_print(const Tally *tally, const Trace *trace);
