#include "trace/run/index/chunk_file.h"

#include "common/varint.h"

#include <errno.h>
#include <unistd.h>
#include <zstd.h>

enum { MAX_CHUNK_BYTES = 1 << 30, MAX_CHUNK_INTERVALS = 1 << 24, MAX_NUMBER_BYTES = 10 };
/* A larger chunk spells its first column out, so that its count can be checked against its size. */
enum { MAX_ALIKE_INTERVALS = 1 << 14 };

static const int64_t max_value = INT64_C(1) << 61;

static void free_packer(void *context)
{
    ZSTD_freeCCtx(context);
}

static void free_unpacker(void *context)
{
    ZSTD_freeDCtx(context);
}

static GPrivate packer = G_PRIVATE_INIT(free_packer), unpacker = G_PRIVATE_INIT(free_unpacker);

Extent chunk_file_put(ChunkFile *chunk_file, const void *bytes, size_t size)
{
    if (!size)
        return (Extent){0};
    ZSTD_CCtx *context = g_private_get(&packer);
    if (!context) {
        g_private_set(&packer, context = ZSTD_createCCtx());
        ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, 1);
        ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    }
    g_autofree void *packed = g_malloc(ZSTD_compressBound(size));
    size = ZSTD_compress2(context, packed, ZSTD_compressBound(size), bytes, size);
    if (ZSTD_isError(size)) {
        chunk_file->write_errno = ENOMEM;
        return (Extent){0};
    }
    Extent extent = {atomic_fetch_add(&chunk_file->end, size), size};
    ssize_t written = pwrite(chunk_file->fd, packed, size, (off_t)extent.offset);
    if (written != (ssize_t)size)
        chunk_file->write_errno = written < 0 ? errno : ENOSPC;
    return extent;
}

static void *unpack(const void *packed, size_t packed_size, size_t *size)
{
    unsigned long long promised = ZSTD_getFrameContentSize(packed, packed_size);
    if (!promised || promised > MAX_CHUNK_BYTES)
        return NULL;
    ZSTD_DCtx *context = g_private_get(&unpacker);
    if (!context)
        g_private_set(&unpacker, context = ZSTD_createDCtx());
    g_autofree void *bytes = g_try_malloc(promised);
    if (!bytes || ZSTD_decompressDCtx(context, bytes, promised, packed, packed_size) != promised)
        return NULL;
    *size = promised;
    return g_steal_pointer(&bytes);
}

void *chunk_file_get(ChunkFile *chunk_file, Extent extent, size_t *size)
{
    *size = 0;
    if (!extent.size)
        return NULL;
    bool is_inside =
        extent.size <= chunk_file->end && extent.offset <= chunk_file->end - extent.size;
    g_autofree void *packed = is_inside ? g_malloc(extent.size) : NULL;
    void *bytes = packed && pread(chunk_file->fd, packed, extent.size, (off_t)extent.offset) ==
                                (ssize_t)extent.size
                      ? unpack(packed, extent.size, size)
                      : NULL;
    if (!bytes)
        chunk_file->is_damaged = true;
    return bytes;
}

static inline uint8_t *put_number(uint8_t *at, uint64_t value)
{
    return varint_put(at, zigzag(value));
}

static inline uint64_t take_number(const uint8_t **at, const uint8_t *end)
{
    return unzigzag(varint_take(at, end));
}

Extent chunk_file_put_intervals(ChunkFile *chunk_file, const GArray *intervals)
{
    if (!intervals->len)
        return (Extent){0};
    const IntervalRow *rows = (const IntervalRow *)(void *)intervals->data;
    g_autofree uint8_t *bytes =
        g_malloc((intervals->len + 2UL) * INTERVAL_COLUMNS * MAX_NUMBER_BYTES);
    uint8_t *at = put_number(bytes, intervals->len);
    for (int column = 0; column < INTERVAL_COLUMNS; column++) {
        guint alike = 1;
        while (alike < intervals->len &&
               interval_packed_value(rows, alike, column) == interval_packed_value(rows, 0, column))
            alike++;
        bool is_alike = alike == intervals->len && (column || alike <= MAX_ALIKE_INTERVALS);
        at = put_number(at, is_alike);
        for (guint i = 0; i < (is_alike ? 1 : intervals->len); i++)
            at = put_number(at, interval_packed_value(rows, i, column));
    }
    return chunk_file_put(chunk_file, bytes, (size_t)(at - bytes));
}

static bool is_sound(const Interval *interval, int64_t keys)
{
    return interval->from_ns >= -max_value && interval->from_ns <= interval->to_ns &&
           interval->to_ns <= max_value && interval->key >= 0 && interval->key < keys &&
           (interval->amount | interval->count | interval->bytes | interval->lost_ns) >= 0;
}

static bool decode(const uint8_t *at, const uint8_t *end, int64_t keys, GArray *intervals)
{
    uint64_t count = take_number(&at, end), last_ns = 0;
    if (count > MAX_CHUNK_INTERVALS || count > MAX((size_t)(end - at), MAX_ALIKE_INTERVALS))
        return false;
    IntervalRow *rows = (IntervalRow *)(void *)g_array_set_size(intervals, (guint)count)->data;
    for (int column = 0; column < INTERVAL_COLUMNS; column++) {
        bool is_alike = take_number(&at, end);
        for (guint i = 0; i < count; i++)
            rows[i][column] = is_alike && i ? rows[0][column] : take_number(&at, end);
    }
    for (guint i = 0; i < count; i++) {
        rows[i][COLUMN_AMOUNT] += rows[i][COLUMN_TO];
        rows[i][COLUMN_FROM] += last_ns;
        last_ns = rows[i][COLUMN_TO] += rows[i][COLUMN_FROM];
        if (!is_sound(ARRAY_AT(Interval, intervals, i), keys))
            return false;
    }
    return true;
}

void chunk_file_get_intervals(ChunkFile *chunk_file, Extent extent, int64_t keys, GArray *intervals)
{
    size_t size;
    g_autofree uint8_t *bytes = chunk_file_get(chunk_file, extent, &size);
    if (bytes && decode(bytes, bytes + size, keys, intervals))
        return;
    if (bytes)
        chunk_file->is_damaged = true;
    g_array_set_size(intervals, 0);
}
