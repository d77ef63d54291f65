/* One traced run on this host: its streams, its samples and its budget. */
#pragma once

#include "common/json.h"
#include "loadmon/host_stream.h"
#include "pmond/fd_store.h"
#include "pmond/held_stream.h"
#include "pmond/route_probes.h"
#include "trace/format/budget.h"

typedef struct HeldRun {
    char *key;
    char *path; /* at the run's home, what its user calls it; it is never opened */
    JobProcesses job;
    GPtrArray *streams;  /* HeldStream */
    GPtrArray *unpacked; /* those of them that still have a file */
    int live_streams;
    Archive archive;
    int budget_fd;
    Budget *budget; /* NULL until it has a stream. Its user can write to it */
    HostStream samples;
    RouteProbes *probes;
    json_t *joined; /* at the run's home: each other daemon's instance to its name and address */
    AttachRequest attachment; /* has its id, and says where home is */
    int64_t active_ns, report_due_ns, probes_due_ns;
    FdStore *fd_store;
} HeldRun;

/* Has the fd store keep a file of the run's, or drop it. */
void held_run_store(const HeldRun *run, FdKind kind, int pid, int fd);

/* Takes `fd`, and `life`, which may be -1. A thread that has lost its daemon hands the same stream
 * in again. Returns NULL for that, or else the new one. */
HeldStream *held_run_hold(HeldRun *run, int pid, int fd, int life, struct event_base *loop);

/* Each takes a file of an earlier pmond's; the first makes a new one for -1. */
void held_run_map_budget(HeldRun *run, int fd);
void held_run_inherit_archive(HeldRun *run, int fd);

/* Moves a chunk of the stream into the archive, which is made in `directory`. */
Packing held_run_pack(HeldRun *run, HeldStream *stream, const char *directory);

/* In the threads' own files, and in pmond's. */
uint64_t held_run_unpacked_bytes(const HeldRun *run);
uint64_t held_run_stored_bytes(const HeldRun *run);

void held_run_free(void *data);
