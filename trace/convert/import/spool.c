#include "trace/convert/import/spool.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { FEW = 8 };

static void check(Spool *spool, ssize_t done, size_t wanted)
{
    if (done != (ssize_t)wanted && !spool->cause)
        spool->cause = done < 0 ? errno : ENOSPC;
}

uint64_t reel_add(Spool *spool, Reel *reel, const Jot *jot)
{
    const size_t chunk_bytes = REEL_CHUNK * sizeof *jot;
    if (reel->count == 0 || reel->count == FEW)
        reel->tail = g_renew(Jot, reel->tail, reel->count ? REEL_CHUNK : FEW);
    reel->tail[reel->count++ % REEL_CHUNK] = *jot;
    if (reel->count % REEL_CHUNK == 0) {
        reel->offsets = reel->offsets ? reel->offsets : ARRAY_OF(int64_t);
        g_array_append_val(reel->offsets, spool->size);
        check(spool, pwrite(spool->fd, reel->tail, chunk_bytes, spool->size), chunk_bytes);
        spool->size += (int64_t)chunk_bytes;
    }
    return reel->count - 1;
}

static bool is_in_tail(const Reel *reel, uint64_t position)
{
    return position / REEL_CHUNK == reel->count / REEL_CHUNK;
}

static off_t offset_of(const Reel *reel, uint64_t position)
{
    return *ARRAY_AT(int64_t, reel->offsets, position / REEL_CHUNK) +
           (off_t)(position % REEL_CHUNK * sizeof(Jot));
}

void reel_replace(Spool *spool, Reel *reel, uint64_t position, const Jot *jot)
{
    if (is_in_tail(reel, position))
        reel->tail[position % REEL_CHUNK] = *jot;
    else
        check(spool, pwrite(spool->fd, jot, sizeof *jot, offset_of(reel, position)), sizeof *jot);
}

size_t reel_read(Spool *spool, const Reel *reel, uint64_t position, Jot chunk[REEL_CHUNK])
{
    size_t count = position < reel->count ? (size_t)MIN(reel->count - position, REEL_CHUNK) : 0;
    if (count && is_in_tail(reel, position))
        memcpy(chunk, reel->tail, count * sizeof *chunk);
    else if (count)
        check(spool, pread(spool->fd, chunk, count * sizeof *chunk, offset_of(reel, position)),
              count * sizeof *chunk);
    return spool->cause ? 0 : count;
}

void reel_clear(Reel *reel)
{
    g_clear_pointer(&reel->tail, g_free);
    g_clear_pointer(&reel->offsets, g_array_unref);
}
