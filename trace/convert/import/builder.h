/* What an importer has read so far: tasks and hosts with their events, in any order, and names. */
#pragma once

#include "common/ordered_map.h"
#include "trace/convert/import/spool.h"
#include "trace/convert/losses.h"
#include "trace/convert/vocabulary.h"
#include "trace/run/trace.h"

enum { MOST_TRACKS = 1 << 20, MOST_NAMES = 1 << 19, MOST_DEPTH = 1 << 16 };

#define UNKNOWN_HOST "unknown"

/* No source's clock may read more, either way. */
#define SOURCE_TIME_LIMIT_NS (INT64_C(1) << 62)

/* A task, or a host and its load. */
typedef struct Track {
    char *name;
    struct Track *host;      /* a task's, or NULL if unknown */
    int32_t process, parent; /* the source's ids; peers are named by the first */
    int64_t start_ns, end_ns, last_ns;
    uint32_t depth;
    int index;      /* a host's, in the run */
    bool has_tasks; /* a host's, once it is being packed */
    bool is_unordered, has_whole_states, is_skipped;
    bool is_unfinished; /* it has had the mark that says so */
    unsigned kinds;     /* a bit for each SpoolKind that it has */
    SpoolList events;
} Track;

typedef struct {
    char *name;
    int32_t plain_site; /* or NOBODY */
    GHashTable *sites;  /* by source, plus one; or NULL */
} BuiltRegion;

typedef struct {
    int32_t region;
    char *source, *function; /* either may be NULL */
} BuiltSite;

typedef struct {
    Spool spool;
    GPtrArray *tasks, *hosts;
    GArray *regions, *sites;
    GHashTable *host_ids, *region_ids;
    json_t *losses;
    char *source;      /* such as "OTF2 from Score-P" */
    const char *limit; /* that was passed, or NULL */
    Runtime runtime;
    bool is_pmons;    /* an export of its own, in which nothing needs to be inferred */
    bool renumbers;   /* the processes' ids are no ranks, and only give their order */
    bool knows_epoch; /* then: */
    int64_t epoch_ns; /* the wall clock at the source's time 0 */
    uint64_t messages, sized_messages, tagged_messages, unended_receives;
    uint64_t inferred_collectives, unmatched_collective_calls;
    uint64_t doubtful_messages; /* that may be wiring */
} Builder;

/* Its events are kept in that directory. */
Builder *builder_new(const char *directory, GError **error);
void builder_free(Builder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Builder, builder_free)

Track *builder_task(Builder *builder, int32_t process, const char *name);
Track *builder_host(Builder *builder, const char *id);
void track_rename(Track *track, const char *name);

/* Makes its life cover that time. */
static inline void track_reach(Track *track, int64_t time_ns)
{
    track->start_ns = MIN(track->start_ns, time_ns);
    track->end_ns = MAX(track->end_ns, time_ns);
}

static inline bool track_has(const Track *track, SpoolKind kind)
{
    return track->kinds >> kind & 1;
}

static inline bool track_is_kept(const Track *track)
{
    return !track->is_skipped && track->start_ns <= track->end_ns;
}

/* Then what it did is unknown. */
static inline bool builder_lacks_states(const Builder *builder, const Track *task)
{
    return !builder->is_pmons && !track_has(task, SPOOL_ENTER);
}

int32_t builder_region(Builder *builder, const char *name);
static inline const char *builder_region_name(const Builder *builder, int32_t region)
{
    return ARRAY_AT(BuiltRegion, builder->regions, region)->name;
}

/* `source` is "file:line". It and `function` may be NULL or empty. */
int32_t builder_site(Builder *builder, int32_t region, const char *source, const char *function);

/* Returns its position in the track's spool list. A leave with no state to leave is counted as
 * lost. */
uint64_t builder_add(Builder *builder, Track *track, const SpoolEvent *spooled);

typedef void EventReader(void *data, const SpoolEvent *spooled);

/* In the order of time. */
void builder_read(Builder *builder, const Track *track, EventReader *read, void *data);

/* By process, and within one as they came. */
void builder_sort_tasks(Builder *builder);

/* Of all kept tasks. The first is above the second if there is none. */
void builder_span(const Builder *builder, int64_t *from_ns, int64_t *to_ns);

/* Whether it has stayed within its limits, and its file could be written. */
MUST_CHECK bool builder_check(const Builder *builder, GError **error);

static inline bool builder_is_sound(const Builder *builder)
{
    return !builder->limit && !builder->spool.cause;
}

/* Writes it all into the run, with notes on what the source lacked. */
MUST_CHECK bool builder_finish(Builder *builder, Run *run, GError **error);
