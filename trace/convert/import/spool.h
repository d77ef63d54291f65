/* Keeps the events of many tracks in one nameless file, until the whole source has been read. */
#pragma once

#include "common/base.h"

typedef enum {
    JOT_ENTER,
    JOT_LEAVE,
    JOT_SEND,
    JOT_SENT,
    JOT_RECEIVE,
    JOT_JOIN,
    JOT_PART,
    JOT_BARRIER,
    JOT_MARK,
    JOT_VALUE,
    JOT_LOAD
} JotKind;

/* An event, at a time of the source's own clock. */
typedef struct {
    int64_t time_ns;
    uint8_t kind;
    uint8_t flags; /* a send's; or a collective's Waiting */
    bool is_internal, is_posted;
    int32_t id; /* a site, a region or a measure; or a process: the peer or the root, -1 for none */
    int32_t tag; /* or a collective's sequence, or a barrier's size */
    uint32_t context;
    union {
        uint64_t bytes;
        double value;
    };
    union {
        uint64_t calls;
        int64_t posted_ns;
    };
} Jot;

typedef struct {
    int fd;
    int64_t size;
    int cause; /* the errno of its first failure */
} Spool;

/* One track's part. All zeros is an empty one. */
typedef struct {
    uint64_t count;
    Jot *tail;
    GArray *offsets;
} Reel;

enum { REEL_CHUNK = 128 };

/* Returns its position in the reel. */
uint64_t reel_add(Spool *spool, Reel *reel, const Jot *jot);
void reel_replace(Spool *spool, Reel *reel, uint64_t position, const Jot *jot);

/* The chunk that begins at this position. Returns how many it has. */
size_t reel_read(Spool *spool, const Reel *reel, uint64_t position, Jot chunk[REEL_CHUNK]);
void reel_clear(Reel *reel);
