#include "trace/run/index/shelf.h"

#include <errno.h>
#include <unistd.h>
#include <zstd.h>

enum { MAX_CHUNK_BYTES = 1 << 30, MAX_CHUNK_PIECES = 1 << 24, MAX_NUMBER_BYTES = 10 };
/* A larger chunk spells its first column out, so that its count can be checked against its size. */
enum { MAX_ALIKE_PIECES = 1 << 14 };
enum { COLUMN_FROM, COLUMN_TO, COLUMN_AMOUNT };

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

Extent shelf_put(Shelf *shelf, const void *bytes, size_t size)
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
        shelf->write_errno = ENOMEM;
        return (Extent){0};
    }
    Extent extent = {atomic_fetch_add(&shelf->end, size), size};
    ssize_t written = pwrite(shelf->fd, packed, size, (off_t)extent.offset);
    if (written != (ssize_t)size)
        shelf->write_errno = written < 0 ? errno : ENOSPC;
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

void *shelf_get(Shelf *shelf, Extent extent, size_t *size)
{
    *size = 0;
    if (!extent.size)
        return NULL;
    bool is_inside = extent.size <= shelf->end && extent.offset <= shelf->end - extent.size;
    g_autofree void *packed = is_inside ? g_malloc(extent.size) : NULL;
    void *bytes = packed && pread(shelf->fd, packed, extent.size, (off_t)extent.offset) ==
                                (ssize_t)extent.size
                      ? unpack(packed, extent.size, size)
                      : NULL;
    if (!bytes)
        shelf->is_damaged = true;
    return bytes;
}

static inline uint8_t *put_number(uint8_t *at, uint64_t value)
{
    for (value = value << 1 ^ -(value >> 63); value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at = (uint8_t)value;
    return at + 1;
}

/* Past the end, it leaves `*at` there. */
static inline uint64_t take_number(const uint8_t **at, const uint8_t *end)
{
    uint64_t value = 0;
    for (int shift = 0; *at < end && shift < 64; shift += 7) {
        uint8_t byte = *(*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value >> 1 ^ -(value & 1);
}

typedef uint64_t Row[PIECE_COLUMNS];

/* What is stored is small: the gap before a piece, its length, and its amount beyond that. */
static inline uint64_t stored_value(const Row *rows, guint index, int column)
{
    const uint64_t *row = rows[index];
    switch (column) {
    case COLUMN_FROM:
        return row[COLUMN_FROM] - (index ? rows[index - 1][COLUMN_TO] : 0);
    case COLUMN_TO:
        return row[COLUMN_TO] - row[COLUMN_FROM];
    case COLUMN_AMOUNT:
        return row[COLUMN_AMOUNT] - (row[COLUMN_TO] - row[COLUMN_FROM]);
    default:
        return row[column];
    }
}

Extent shelf_put_pieces(Shelf *shelf, const GArray *pieces)
{
    if (!pieces->len)
        return (Extent){0};
    const Row *rows = (const Row *)(void *)pieces->data;
    g_autofree uint8_t *bytes = g_malloc((pieces->len + 2UL) * PIECE_COLUMNS * MAX_NUMBER_BYTES);
    uint8_t *at = put_number(bytes, pieces->len);
    for (int column = 0; column < PIECE_COLUMNS; column++) {
        guint alike = 1;
        while (alike < pieces->len &&
               stored_value(rows, alike, column) == stored_value(rows, 0, column))
            alike++;
        bool is_alike = alike == pieces->len && (column || alike <= MAX_ALIKE_PIECES);
        at = put_number(at, is_alike);
        for (guint i = 0; i < (is_alike ? 1 : pieces->len); i++)
            at = put_number(at, stored_value(rows, i, column));
    }
    return shelf_put(shelf, bytes, (size_t)(at - bytes));
}

static bool is_sound(const Piece *piece, int64_t keys)
{
    return piece->from_ns >= -max_value && piece->from_ns <= piece->to_ns &&
           piece->to_ns <= max_value && piece->key >= 0 && piece->key < keys &&
           (piece->amount | piece->count | piece->bytes | piece->lost_ns) >= 0;
}

static bool decode(const uint8_t *at, const uint8_t *end, int64_t keys, GArray *pieces)
{
    uint64_t count = take_number(&at, end), last_ns = 0;
    if (count > MAX_CHUNK_PIECES || count > MAX((size_t)(end - at), MAX_ALIKE_PIECES))
        return false;
    Row *rows = (Row *)(void *)g_array_set_size(pieces, (guint)count)->data;
    for (int column = 0; column < PIECE_COLUMNS; column++) {
        bool is_alike = take_number(&at, end);
        for (guint i = 0; i < count; i++)
            rows[i][column] = is_alike && i ? rows[0][column] : take_number(&at, end);
    }
    for (guint i = 0; i < count; i++) {
        rows[i][COLUMN_AMOUNT] += rows[i][COLUMN_TO];
        rows[i][COLUMN_FROM] += last_ns;
        last_ns = rows[i][COLUMN_TO] += rows[i][COLUMN_FROM];
        if (!is_sound(ARRAY_AT(Piece, pieces, i), keys))
            return false;
    }
    return true;
}

void shelf_get_pieces(Shelf *shelf, Extent extent, int64_t keys, GArray *pieces)
{
    size_t size;
    g_autofree uint8_t *bytes = shelf_get(shelf, extent, &size);
    if (bytes && decode(bytes, bytes + size, keys, pieces))
        return;
    if (bytes)
        shelf->is_damaged = true;
    g_array_set_size(pieces, 0);
}
