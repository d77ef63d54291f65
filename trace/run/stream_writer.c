#include "trace/run/stream_writer.h"

#include "common/files.h"
#include "trace/run/columns.h"

#include <string.h>
#include <zstd.h>

struct StreamWriter {
    Output *output;
    StreamHeader header;
    ZSTD_CCtx *compressor;
    GByteArray *block;
    int64_t block_start_ns, last_ns;
};

static void begin_block(StreamWriter *writer)
{
    TimeRecord start = {RECORD_HEAD(RECORD_TIME, TimeRecord, 0), writer->last_ns};
    writer->block_start_ns = writer->last_ns;
    g_byte_array_append(g_byte_array_set_size(writer->block, 0), (uint8_t *)&start, sizeof start);
}

static void end_block(StreamWriter *writer)
{
    uint32_t record_bytes = writer->block->len - (uint32_t)sizeof(TimeRecord);
    if (!record_bytes)
        return;
    size_t size = writer->block->len;
    g_autofree uint8_t *columns = writer->header.version >= 3 ? g_malloc(columns_room(size)) : NULL;
    size = columns ? columns_split(writer->block->data, size, columns) : size;
    size_t room = ZSTD_compressBound(size);
    g_autofree void *packed = g_malloc(room);
    size = ZSTD_compress2(writer->compressor, packed, room, columns ? columns : writer->block->data,
                          size);
    g_assert(!ZSTD_isError(size)); /* there is room for the worst case */
    fwrite(&(BlockHeader){(uint32_t)size, record_bytes, writer->block_start_ns},
           sizeof(BlockHeader), 1, writer->output->stream);
    fwrite(packed, 1, size, writer->output->stream);
    writer->header.record_bytes += record_bytes;
    begin_block(writer);
}

StreamWriter *stream_writer_open(const char *path, const StreamHeader *header, GError **error)
{
    Output *output = output_open(path, error);
    if (!output)
        return NULL;
    StreamWriter *writer = g_new(StreamWriter, 1);
    *writer = (StreamWriter){.output = output,
                             .compressor = ZSTD_createCCtx(),
                             .block = g_byte_array_new(),
                             .last_ns = header->start_ns};
    memcpy(&writer->header, header, sizeof *header);
    memcpy(writer->header.magic, STREAM_MAGIC, sizeof header->magic);
    writer->header.version = header->version ? header->version : STREAM_VERSION;
    writer->header.flags |= STREAM_PACKED;
    writer->header.record_bytes = writer->header.board_bytes = 0;
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);
    fseek(output->stream, STREAM_HEADER_BYTES, SEEK_SET);
    begin_block(writer);
    return writer;
}

void stream_writer_add(StreamWriter *writer, int64_t time_ns, const void *record)
{
    RecordHead head;
    memcpy(&head, record, sizeof head);
    guint size = (guint)head.words * RECORD_WORD;
    if (writer->block->len + sizeof(TimeRecord) + size > BLOCK_MAX_BYTES)
        end_block(writer);
    TimeRecord jump;
    if (record_date(&head, time_ns, &writer->last_ns, &jump))
        g_byte_array_append(writer->block, (uint8_t *)&jump, sizeof jump);
    g_byte_array_append(writer->block, (uint8_t *)&head, sizeof head);
    g_byte_array_append(writer->block, (const uint8_t *)record + sizeof head,
                        size - (guint)sizeof head);
}

bool stream_writer_finish(StreamWriter *writer, GError **error)
{
    end_block(writer);
    writer->header.checksum = stream_header_checksum(&writer->header);
    fseek(writer->output->stream, 0, SEEK_SET);
    fwrite(&writer->header, sizeof writer->header, 1, writer->output->stream);
    bool is_written = output_commit(writer->output, error);
    output_free(writer->output);
    ZSTD_freeCCtx(writer->compressor);
    g_byte_array_unref(writer->block);
    g_free(writer);
    return is_written;
}
