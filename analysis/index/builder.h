/* The making of an index, shared by the files that do it. */
#pragma once

#include "analysis/index/index.h"

typedef struct {
    uint64_t key;
    CallPath call_path;
} KnownCallPath;

/* A thread at work in a task's team. */
typedef struct {
    int task;
    guint lane;
} Worker;

typedef struct {
    const Trace *trace;
    const Explanation *explanation;
    ChunkFile *chunk_file;
    Tile *roots;
    int *depths;           /* for each task */
    OrderedMap call_paths; /* KnownCallPath */
    GMutex lock;
    bool knows_foreign;
    GArray *workers;
    const int *link_places; /* for each of the fabric's links, its index on the map that is shown;
                               or NOBODY */
} IndexBuilder;

static inline Pyramid *track_begin(const IndexBuilder *builder, Track track)
{
    return pyramid_begin(builder->chunk_file, builder->trace->wall_ns, track_types[track].kinds);
}

static inline void track_finish(IndexBuilder *builder, Track track, int owner, Pyramid *pyramid)
{
    builder
        ->roots[track_slot(track, (size_t)owner, builder->trace->tasks->len + builder->workers->len,
                           builder->trace->hosts->len)] = pyramid_finish(pyramid);
}

/* task_tracks.c */
void build_call_track(IndexBuilder *builder, int index);
void build_other_task_tracks(IndexBuilder *builder, int index);
void build_critical_path_tracks(IndexBuilder *builder);

/* worker_tracks.c */
GArray *list_workers(const Trace *trace);
void build_worker_tracks(IndexBuilder *builder, int index);

/* load_tracks.c */
void build_host_track(IndexBuilder *builder, int index);
/* For `link_places`: the links between the job's hosts. `*count` is given how many those are. */
int *place_used_links(const Model *model, guint *count);
void build_link_tracks(IndexBuilder *builder);
