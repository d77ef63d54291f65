/* All that a picture of a run needs, at every resolution, without reading the run's events. A large
 * run keeps it in its `index` file. See docs/formats.md. */
#pragma once

#include "analysis/explain/explain.h"
#include "trace/run/index/pyramid.h"

#define INDEX_FILE "index"

/* In the order that they are stacked. */
typedef enum {
    STATE_COMPUTING,
    STATE_RUNNABLE,
    STATE_PREEMPTED, /* runnable, while a finding's culprit had the CPU */
    STATE_SENDING,
    STATE_FILE,
    STATE_STARTING,
    STATE_MANAGING,
    STATE_COLLECTIVE,
    STATE_HELD_UP, /* waiting, only because of a finding */
    STATE_WAITING,
    STATE_ASLEEP,
    STATE_COUNT
} State;

/* Each with what its intervals' keys are. */
typedef enum {
    TRACK_CALLS, /* a call path; `lost_ns` is time off the CPU */
    /* With the calls, these four hold all that `pmon tally` counts, and as it counts it. */
    TRACK_SENDS,    /* a SentMeasure, at the instant at which the task sent a message */
    TRACK_SLEEP,    /* 0; the amount is time asleep outside calls */
    TRACK_UNTIMED,  /* a site, whose entries in the interval were only counted */
    TRACK_TOTALS,   /* what has no time of its own: a site plus one, or 0 for the messages sent,
                       whose amount is the length of the gaps that were counted */
    TRACK_MESSAGES, /* the sender of a message that the task took; `lost_ns` is the wait for it */
    TRACK_DELAYS,   /* see loss_key */
    TRACK_WAIT_STATES, /* likewise: waits that a finding caused, sleep and start-up */
    TRACK_PATH,        /* 0, while it is on the critical path */
    TRACK_CPUS,        /* the CPU that it is on */
    TRACK_MARKS,       /* a name */
    TRACK_SAMPLES,     /* a site; the amount is CPU time */
    TRACK_METER,       /* one of its values */
    TASK_TRACKS,
    TRACK_LOAD = TASK_TRACKS, /* of a host: a Gauge */
    TRACK_TRAFFIC,            /* of a link: a TrafficSource */
    TRACK_COUNT
} Track;

typedef struct {
    const char *name;
    unsigned kinds; /* the ways in which its short intervals are merged */
} TrackType;

extern const TrackType track_types[TRACK_COUNT];

/* An interval's amount is the value times the seconds times the gauge's factor. The same key plus
 * GAUGE_COUNT covers the time for which it is known. */
typedef enum {
    GAUGE_CPU,
    GAUGE_MEMORY,
    GAUGE_PAGING,
    GAUGE_NETWORK,
    GAUGE_JOB_CPU,
    GAUGE_CULPRIT_CPU,
    GAUGE_COUNT
} Gauge;

extern const double gauge_factors[GAUGE_COUNT];

/* They are amounts, so that they merge into bins, which are narrower than groups. */
typedef enum { SENT_MESSAGES, SENT_BYTES, SENT_MEASURES } SentMeasure;

/* The amount is bits, in the busier direction. */
typedef enum { TRAFFIC_JOB, TRAFFIC_FOREIGN, TRAFFIC_SOURCES } TrafficSource;

/* Time in a site, or NOBODY, that was really spent in another state. */
static inline int64_t loss_key(int32_t site, State state)
{
    return (int64_t)(site + 1) * STATE_COUNT + state;
}

static inline int32_t loss_site(int64_t key)
{
    return (int32_t)(key / STATE_COUNT) - 1;
}

/* A site, as it is entered from within another. */
typedef struct {
    int32_t site, parent; /* the second may be NOBODY */
    int32_t depth;        /* how many of the program's own regions are around it */
    bool is_recursive;
} CallPath;

enum { MAX_REGION_DEPTH = 63 };

typedef struct {
    const char *name, *file, *function; /* all but the first may be NULL */
    int line;
    State state; /* STATE_COMPUTING for the program's own regions */
} IndexSite;

typedef struct {
    const char *name;
    int host, pid, thread;
    int64_t from_ns, to_ns;
    bool has_ended;
    int depth; /* how deep its own regions go */
    MeterKind meter;
    int step;
    const char *cpus;                  /* that it might run on, as "0-3,8"; or NULL */
    int leader, first_worker, workers; /* the first is itself, unless it is a worker */
} IndexTask;

typedef struct {
    const char *id;
    int node;
    const json_t *places; /* for each CPU: its number, its core's and its package's */
    double memory_bytes;  /* 0 if unknown */
    bool knows_processes; /* and so whose its CPU time was */
} IndexHost;

typedef struct {
    int host, link; /* or NOBODY, as where there are several */
    bool is_own;    /* the job's, and so of no one time or place */
    int64_t lost_ns, from_ns, to_ns;
    const char *culprit, *evidence, *waiters, *range, *advice; /* `waiters` may be NULL */
    GArray *hosts;                                             /* int: all that are to blame */
    GArray *peaks; /* int64_t: instants within its longest waits, the most telling first */
} IndexFinding;

bool index_finding_blames(const IndexFinding *finding, int host);

typedef struct {
    char *path;       /* of the run */
    json_t *stored;   /* the metadata as in the file, with the diagnosis as facts */
    json_t *metadata; /* and with it in words; this holds the texts below */
    const char *name, *verdict, *duration;
    int64_t wall_ns;
    bool is_damaged, knows_foreign;
    double unsampled_share; /* as the trace has it */
    guint task_count;       /* the workers of their teams follow them in `tasks` */
    GArray *tasks, *hosts, *sites, *call_paths, *findings;
    GPtrArray *summary, *problems, *remarks, *marks;
    Topology *topology; /* the part of the run's map that the job used, with the hosts that it lacks
                           under an unresolved node */
    ChunkFile chunk_file;
    Tile *roots;
} RunIndex;

/* An empty one, which takes the descriptor. */
RunIndex *index_new(const char *path, int fd);
void index_free(RunIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RunIndex, index_free)

/* `owner` is a task, a host or a link, as the track has it. Any thread may read. */
void index_read(RunIndex *index, Track track, int owner, const Query *query, IntervalReader *read,
                void *data);

/* Fails if something that was read was damaged. */
MUST_CHECK bool index_check(const RunIndex *index, GError **error);

static inline const json_t *index_diagnosis(const RunIndex *index)
{
    return json_object_get(index->stored, "diagnosis");
}

/* "task", or "rank". */
static inline const char *index_noun(const RunIndex *index)
{
    return g_strcmp0(member_text(index_diagnosis(index), "noun"), "rank") == 0 ? "rank" : "task";
}

static inline IndexTask *index_task(const RunIndex *index, int64_t task)
{
    return ARRAY_AT(IndexTask, index->tasks, task);
}

static inline IndexHost *index_host(const RunIndex *index, int host)
{
    return ARRAY_AT(IndexHost, index->hosts, host);
}

static inline IndexSite *index_site(const RunIndex *index, int32_t site)
{
    return ARRAY_AT(IndexSite, index->sites, site);
}

static inline CallPath *index_call_path(const RunIndex *index, int64_t key)
{
    return ARRAY_AT(CallPath, index->call_paths, key);
}

static inline State index_state(const RunIndex *index, int32_t site)
{
    return site == NOBODY ? STATE_COMPUTING : index_site(index, site)->state;
}

/* The tops of all tracks lie in one array: the tasks', the hosts' and the links'. */
static inline size_t track_slot(Track track, size_t owner, size_t tasks, size_t hosts)
{
    return track < TASK_TRACKS ? owner * TASK_TRACKS + track
                               : tasks * TASK_TRACKS + (track == TRACK_TRAFFIC ? hosts : 0) + owner;
}
