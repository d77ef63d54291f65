/* Keeps the events of many tracks in one nameless file, until the whole source has been read. */
#pragma once

#include "common/base.h"

typedef enum {
    SPOOL_ENTER,
    SPOOL_LEAVE,
    SPOOL_SEND,
    SPOOL_SENT,
    SPOOL_RECEIVE,
    SPOOL_COLLECTIVE_BEGIN,
    SPOOL_COLLECTIVE_END,
    SPOOL_BARRIER,
    SPOOL_MARK,
    SPOOL_VALUE,
    SPOOL_LOAD
} SpoolKind;

/* An event, at a time of the source's own clock. */
typedef struct {
    int64_t time_ns;
    uint8_t kind;
    uint8_t
        flags; /* a send's; a collective's Waiting; or whether a whole state that ends took time */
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
        int64_t length_ns; /* of a state that came whole */
    };
} SpoolEvent;

typedef struct {
    int fd;
    int64_t size;
    int cause; /* the errno of its first failure */
} Spool;

/* One track's part. All zeros is an empty one. */
typedef struct {
    uint64_t count;
    SpoolEvent *tail;
    GArray *offsets;
} SpoolList;

enum { SPOOL_CHUNK = 128 };

/* Returns its position in the spool list. */
uint64_t spool_list_add(Spool *spool, SpoolList *list, const SpoolEvent *spooled);
void spool_list_replace(Spool *spool, SpoolList *list, uint64_t position,
                        const SpoolEvent *spooled);

/* The chunk that begins at this position. Returns how many it has. */
size_t spool_list_read(Spool *spool, const SpoolList *list, uint64_t position,
                       SpoolEvent chunk[SPOOL_CHUNK]);
void spool_list_clear(SpoolList *list);
