/* An index's file: compressed, checksummed chunks, which many threads may add or read at once. */
#pragma once

#include "trace/run/index/piece.h"

#include <stdatomic.h>

/* Where a chunk lies. One of no size is empty. */
typedef struct {
    uint64_t offset, size;
} Extent;

typedef struct {
    int fd;
    _Atomic uint64_t end;
    atomic_int write_errno;
    atomic_bool is_damaged;
} Shelf;

Extent shelf_put(Shelf *shelf, const void *bytes, size_t size);

/* Returns NULL for an empty chunk, and for a damaged one, which it notes. */
void *shelf_get(Shelf *shelf, Extent extent, size_t *size);

Extent shelf_put_pieces(Shelf *shelf, const GArray *pieces);

/* Replaces the array's contents. A key of `keys` or more is damage. */
void shelf_get_pieces(Shelf *shelf, Extent extent, int64_t keys, GArray *pieces);
