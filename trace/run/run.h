/* A run on disk: its manifest, and where its streams and its map are. See docs/formats.md. */
#pragma once

#include "netprobe/topology.h"
#include "trace/run/stream_writer.h"

#define RUN_MANIFEST "manifest.json"
#define RUN_TOPOLOGY "topology.json"
#define RUN_LAST_SNAPSHOT "last-look.json"

/* A host's clock against that of the host that ran `pmon run`. */
typedef struct {
    int64_t host_ns;   /* when, by the host's own clock */
    int64_t offset_ns; /* its clock minus the reference */
    int64_t error_ns;  /* -1 if unknown */
} ClockFix;

typedef struct {
    char *id;
    GArray *fixes; /* ClockFix, in order of time */
    char *address; /* of its pmond, which may still hold streams; "" for the local one; else NULL */
} RunHost;

typedef struct {
    char *file; /* inside the run */
    int host;
    char *origin; /* tells it from all others, when it is gathered again; or NULL */
} RunStream;

typedef struct {
    char *path;
    char *id, *home;      /* what the daemons know it by, and where it was started; or NULL */
    char *home_addresses; /* of the pmond there, separated by commas; or NULL */
    char *source;         /* what it was imported from, in words; or NULL */
    char *slurm_job_id;   /* or NULL */
    GStrv command;
    double started_s;
    double command_s; /* from the command's start to its exit; NaN if unknown */
    int exit_status;  /* -1 if unknown */
    bool is_finished, was_interrupted, keeps_sources;
    bool is_summary;    /* its tasks began by keeping only counts */
    bool is_snapshot;   /* of a job that was still going */
    bool lost_streams;  /* some host's could not be gathered */
    bool lost_for_good; /* and gathering again cannot mend all of that */
    GArray *hosts, *streams;
    GPtrArray *notes;    /* sentences on what is missing */
    guint passing_notes; /* the last so many are about the last gathering */
    json_t *sites;       /* run_site_key to {function, file, line} */
    json_t *globals;     /* a program's path to a list of {name, address, bytes} */
    json_t *users;       /* uid to name */
    Topology *topology;  /* or NULL */
    GHashTable *origins; /* to the stream's index, plus one */
} Run;

/* One that is only in memory. */
Run *run_new(const char *path);

/* Makes the directory, which must not exist, with a manifest that says it is unfinished. */
Run *run_create(const char *path, char *const *command, GError **error);
/* The same, in an empty directory. */
Run *run_create_in(const char *path, char *const *command, GError **error);
int run_add_host(Run *run, const char *id);
/* Replaces the same stream, if the run has it already. */
StreamWriter *run_add_stream(Run *run, int host, const StreamHeader *header, GError **error);
/* Removes their files too, after a gathering that failed. */
void run_forget_streams(Run *run);
void run_add_note(Run *run, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Writes the manifest and the map as they stand. */
MUST_CHECK bool run_save(const Run *run, GError **error);
MUST_CHECK bool run_finish(Run *run, GError **error);

Run *run_open(const char *path, GError **error);

/* Also takes one that is unfinished. */
Run *run_reopen(const char *path, GError **error);

bool run_has_tasks(const Run *run);

/* The text of the files that the sites name, by their paths. It is empty if the run has none. */
json_t *run_read_sources(const char *path);
/* With `is_private`, only the user can read them. */
MUST_CHECK bool run_write_sources(const Run *run, json_t *files, bool is_private, GError **error);

char *run_site_module(const SiteRecord *site);
char *run_site_key(const SiteRecord *site);
char *run_code_key(const char *module, uint64_t address, uint64_t caller);
/* "file:line" for an entry of `sites`, without the directory. With no line, its function, or else
 * its program or library; or NULL. */
char *run_site_source(const json_t *about);
char *run_block_path(const BlockRecord *block);
StreamReader *run_read_stream(const Run *run, const RunStream *stream, GError **error);

void run_free(Run *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Run, run_free)

/* Between two fixes, a clock's offset drifts evenly. */
typedef struct {
    int64_t from_ns, to_ns, offset_ns;
    double drift;
} ClockLine;

ClockLine run_clock_line(const RunHost *host, int64_t host_ns);

static inline int64_t clock_line_align(const ClockLine *line, int64_t host_ns)
{
    return host_ns - line->offset_ns - (int64_t)(line->drift * (double)(host_ns - line->from_ns));
}

/* A host's time on the reference clock. */
int64_t run_align(const RunHost *host, int64_t host_ns);
