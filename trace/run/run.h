/* A run on disk: its manifest, and where its streams and its map are. See docs/formats.md. */
#pragma once

#include "netprobe/topology.h"
#include "trace/run/stream_writer.h"

/* A host's clock against that of the host that ran `pmon run`. */
typedef struct {
    int64_t host_ns;   /* when, by the host's own clock */
    int64_t offset_ns; /* its clock minus the reference */
    int64_t error_ns;  /* -1 if unknown */
} ClockFix;

typedef struct {
    char *id;
    GArray *fixes; /* ClockFix, in order of time */
} RunHost;

typedef struct {
    char *file; /* inside the run */
    int host;
} RunStream;

typedef struct {
    char *path;
    GStrv command;
    double started_s;
    int exit_status; /* -1 if unknown */
    bool is_finished;
    bool lost_streams; /* some host's could not be gathered */
    GArray *hosts, *streams;
    GPtrArray *notes;   /* sentences on what is missing */
    json_t *users;      /* uid to name */
    Topology *topology; /* or NULL */
} Run;

/* Makes the directory, which must not exist, with a manifest that says it is unfinished. */
Run *run_create(const char *path, char *const *command, GError **error);
int run_add_host(Run *run, const char *id);
StreamWriter *run_add_stream(Run *run, int host, const StreamHeader *header, GError **error);
void run_add_note(Run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);
MUST_CHECK bool run_finish(Run *run, GError **error);

Run *run_open(const char *path, GError **error);
StreamReader *run_read_stream(const Run *run, const RunStream *stream, GError **error);

void run_free(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

/* A host's time on the reference clock. Between two fixes the offset drifts evenly. */
int64_t run_align(const RunHost *host, int64_t host_ns);
