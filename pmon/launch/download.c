#include "pmon/launch/download.h"

#include "trace/format/board_file.h"

#include <string.h>
#include <zstd.h>

enum { PIECES_AT_ONCE = 32, RETRIES = 2 };

typedef struct {
    const HostTable *table;
    const HostEntry *entry;
    int stream, failures;
    FILE *into;
    BoardHead head;
    bool is_short; /* packing will find it so */
} Download;

static void add_read(const Download *download, GArray *calls, uint64_t offset, uint64_t size)
{
    json_t *request = host_table_request(download->table, "run.read");
    json_object_update_new(request,
                           json_pack("{sb si sI sI}", "may_pack", true, "stream", download->stream,
                                     "offset", (json_int_t)offset, "size", (json_int_t)size));
    calls_add(calls, host_table_name(download->table, download->entry), download->entry->address,
              request);
}

/* NULL if it has none, or that is damaged. */
static GBytes *piece_of(const Call *call)
{
    GBytes *body = call->reply.body;
    if (!body || !member_flag(call->reply.head, "packed"))
        return body ? g_bytes_ref(body) : NULL;
    g_autofree void *piece = g_malloc(WIRE_PIECE_BYTES);
    size_t size = ZSTD_decompress(piece, WIRE_PIECE_BYTES, g_bytes_get_data(body, NULL),
                                  g_bytes_get_size(body));
    return ZSTD_isError(size) ? NULL : g_bytes_new_take(g_steal_pointer(&piece), size);
}

static bool copy_span(Download *download, uint64_t done, uint64_t end, GError **error)
{
    fseeko(download->into, (off_t)done, SEEK_SET);
    for (download->is_short = false; done < end && !download->is_short;) {
        g_autoptr(GArray) calls = calls_new();
        for (uint64_t offset = done; offset < end && calls->len < PIECES_AT_ONCE;
             offset += WIRE_PIECE_BYTES)
            add_read(download, calls, offset, MIN(end - offset, WIRE_PIECE_BYTES));
        client_call_all(download->table->client, calls);
        ARRAY_EACH (const Call, call, calls) {
            size_t length = 0;
            g_autoptr(GBytes) bytes = piece_of(call);
            const void *piece = bytes ? g_bytes_get_data(bytes, &length) : NULL;
            if (call->failure && download->failures++ == RETRIES)
                return FAIL(error, "%s", call->failure);
            if (call->failure || (download->is_short = !piece))
                break;
            if (done == 0)
                memcpy(&download->head, piece, MIN(length, sizeof download->head));
            fwrite(piece, 1, length, download->into);
            if ((download->is_short = length != MIN(end - done, WIRE_PIECE_BYTES)))
                break;
            done += length;
        }
    }
    return true;
}

/* The head comes first and fixes the length, since the stream may still be growing. */
bool download(const HostTable *table, const HostEntry *entry, int stream, FILE *into,
              GError **error)
{
    Download download = {table, entry, stream, 0, into, .is_short = false};
    const StreamHeader *header = &download.head.header;
    if (!copy_span(&download, 0, stream == HOST_STREAM ? sizeof *header : sizeof download.head,
                   error))
        return false;
    uint64_t first = STREAM_HEADER_BYTES, skipped = 0,
             size = MIN(header->record_bytes, UINT64_C(1) << 50);
    if (stream_has_board(header)) {
        BoardPart parts[BOARD_PARTS];
        board_parts(&download.head.state, parts);
        for (const BoardPart *part = parts; part < parts + BOARD_PARTS; part++)
            if (!copy_span(&download, first + part->offset, first + part->offset + part->size,
                           error))
                return false;
        if (download.head.state.total_count && header->board_bytes == sizeof(Board) &&
            !copy_span(&download, first + offsetof(Board, progress), first + sizeof(Board), error))
            return false;
        if (table->run->is_snapshot && !download.head.state.gone_ns) {
            fseeko(into, BOARD_OFFSET_OF(gone_ns), SEEK_SET);
            fwrite(&entry->counted_ns, sizeof entry->counted_ns, 1, into);
        }
        first += header->board_bytes;
        skipped = MIN(download.head.state.first_byte, size);
        if (fflush(into) != 0 || ftruncate(fileno(into), (off_t)first) != 0)
            return FAIL_ERRNO(error, "a stream of %s cannot be stored",
                              host_table_name(table, entry));
    }
    return copy_span(&download, first + skipped, first + size, error);
}
