/* Turns streams into a trace's tasks and hosts, and notes what is still to be matched. */
#pragma once

#include "trace/run/trace.h"

/* One end of a message. Senders and receivers are the runtime's ids. */
typedef struct {
    int32_t sender, receiver, tag;
    uint32_t context;
    int64_t order_ns; /* when it was sent, or asked for */
    uint64_t bytes;
    Point point;
    uint32_t unseen; /* if not 0, it stands for so many that were not recorded */
    uint8_t flags;
    bool is_programs;
} MessageEnd;

typedef struct {
    uint32_t group;
    int32_t members;
    Point entered, left;
} BarrierPass;

typedef struct {
    uint32_t context, sequence;
    Waiting waiting;
    bool is_start, is_root;
    Point point;
} CollectiveEnd;

typedef struct {
    int32_t child;
    Point point;
} Spawn;

typedef struct {
    GArray *sends, *receives, *barriers, *spawns, *collectives;
} LooseEnds;

LooseEnds loose_ends_new(void);
void loose_ends_clear(LooseEnds *ends);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LooseEnds, loose_ends_clear)

/* Adds a task. If its host has no samples yet, the load tags in the stream stand in. */
void decode_thread(Trace *trace, int host, int job, StreamReader *reader, LooseEnds *ends);

void decode_host(Trace *trace, int index, StreamReader *reader);
