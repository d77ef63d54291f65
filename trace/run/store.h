/* Room for a run's long arrays. Only what is written takes space. A store that spills lies in a
 * nameless file, of which the process keeps only so much in memory at a time. */
#pragma once

#include "common/base.h"

/* Like a GArray, for ARRAY_EACH and ARRAY_AT, but its room is fixed when it is made. */
typedef struct {
    char *data;
    guint len;
} List;

#define LIST_ADD(Type, list) ARRAY_AT(Type, list, (list)->len++)

typedef struct Store Store;

/* How much of the stores that spill is kept in memory. Set it before there is any. */
void store_limit_residence(size_t bytes);
size_t store_residence_limit(void);

/* A thread keeps to that limit every few milliseconds. A loop that skips through an array is too
 * fast for it, as each step may map a huge page, so it calls this with the number of each step. */
void store_note_skip(size_t step);

/* ARRAY_EACH for such a loop: each item leads to an event, and those lie far apart. */
#define SPARSE_EACH(Type, item, array)                                                             \
    for (Type *item = (Type *)(void *)(array)->data;                                               \
         item && item < (Type *)(void *)(array)->data + (array)->len;                              \
         store_note_skip((size_t)(++item - (Type *)(void *)(array)->data)))

/* `room` covers all that will be taken, by store_room. It spills if `spilled_bytes`, the most that
 * will be written, is not 0 and the disk has that much free. Returns NULL if there is no memory. */
Store *store_new(size_t room, size_t spilled_bytes);
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

static inline size_t store_room(size_t bytes)
{
    return (bytes + 63) / 64 * 64;
}

/* Zeros. With `is_dense`, much of it will be written. */
void *store_take(Store *store, size_t bytes, bool is_dense);
