#include "trace/run/stream_reader.h"

#include "trace/run/abbreviations.h"
#include "trace/run/board_records.h"
#include "trace/run/columns.h"

#include <stdio.h>
#include <string.h>
#include <zstd.h>

struct StreamReader {
    char *path;
    FILE *file;
    StreamHeader header;
    uint64_t unread_bytes; /* of records, by the header's count */
    long block_offset;
    uint8_t *block;
    size_t size, position;
    int64_t time_ns, recorded_ns; /* the second is without the steps on its board */
    char *damage;
    Board *board; /* or NULL */
    Abbreviations abbreviations;
    const uint64_t *told, *told_end; /* what is left of the last one */
    uint32_t steps_told;             /* of the board's progress */
    bool has_codes;
    bool has_epilogue; /* the board's last records are in the block */
};

static const size_t least_size[RECORD_TYPE_COUNT] = {
    [RECORD_TIME] = sizeof(TimeRecord),
    [RECORD_REGION] = 2 * sizeof(RecordHead),
    [RECORD_SEND] = sizeof(MessageRecord),
    [RECORD_RECEIVE] = sizeof(MessageRecord),
    [RECORD_SPAWN] = sizeof(SpawnRecord),
    [RECORD_BARRIER] = sizeof(BarrierRecord),
    [RECORD_COUNTERS] = offsetof(CountersRecord, sleeps),
    [RECORD_LOAD] = sizeof(LoadRecord),
    [RECORD_PROCESS] = offsetof(ProcessRecord, parent),
    [RECORD_SITE] = sizeof(SiteRecord),
    [RECORD_FOLD] = sizeof(FoldRecord),
    [RECORD_AMOUNT] = sizeof(AmountRecord),
    [RECORD_AWAIT] = sizeof(AwaitRecord),
    [RECORD_UNSEEN] = sizeof(UnseenRecord),
    [RECORD_COLLECTIVE] = sizeof(CollectiveRecord),
    [RECORD_COLLECTED] = sizeof(CollectiveRecord),
    [RECORD_VALUE] = sizeof(ValueRecord),
    [RECORD_SENT] = sizeof(PostedRecord),
    [RECORD_COUNT] = sizeof(AmountRecord),
    [RECORD_COSTS] = sizeof(CostsRecord),
    [RECORD_SAMPLE] = sizeof(AmountRecord),
    [RECORD_METER] = sizeof(MeterRecord),
    [RECORD_BLOCK] = sizeof(BlockRecord),
    [RECORD_FAULT] = sizeof(FaultRecord),
    [RECORD_RESIDENT] = sizeof(ResidentRecord),
    [RECORD_LINE] = sizeof(LineRecord),
    [RECORD_TOTAL] = sizeof(TotalRecord),
    [RECORD_VOLUME] = sizeof(VolumeRecord),
    [RECORD_REPEATS] = sizeof(AmountRecord),
    [RECORD_EARLIER] = sizeof(UnseenRecord),
    [RECORD_ADDRESS] = sizeof(AddressRecord),
    [RECORD_SOCKETS] = sizeof(SocketsRecord),
    [RECORD_PROBES] = sizeof(ProbesRecord),
    [RECORD_INTERFACES] = offsetof(InterfacesRecord, speed_bps),
    [RECORD_FREED] = sizeof(UnseenRecord),
    [RECORD_BRIDGE] = sizeof(BridgeRecord),
    [RECORD_UNMODELLED] = sizeof(AmountRecord),
    [RECORD_LIMIT] = sizeof(AmountRecord),
    [RECORD_PROGRESS] = sizeof(ProgressRecord),
    [RECORD_FILE] = sizeof(FileRecord),
    [RECORD_THREAD] = sizeof(ThreadRecord),
    [RECORD_LAUNCH] = sizeof(LaunchRecord),
    [RECORD_PEAK] = sizeof(AmountRecord),
    [RECORD_PLACE] = sizeof(PlaceRecord),
    [RECORD_PORT] = sizeof(PortRecord),
};

uint32_t stream_header_checksum(const StreamHeader *header)
{
    uint8_t bytes[sizeof *header];
    memcpy(bytes, header, sizeof bytes);
    memset(bytes + offsetof(StreamHeader, checksum), 0, sizeof header->checksum);
    return record_hash(bytes, sizeof bytes);
}

char *stream_identity(const StreamHeader *header)
{
    return g_strdup_printf("%d %d %" G_GINT64_FORMAT, header->pid, header->thread,
                           header->flags & STREAM_TRIMMED ? 0 : header->start_ns);
}

static bool is_time(int64_t time_ns)
{
    return time_ns >= 0 && time_ns < TIME_LIMIT_NS;
}

static bool read_header(StreamReader *reader, GError **error)
{
    StreamHeader *header = &reader->header;
    size_t size = fread(header, 1, sizeof *header, reader->file);
    if (size >= sizeof header->magic &&
        memcmp(header->magic, STREAM_MAGIC, sizeof header->magic) != 0)
        return FAIL(error, "%s is not a pmon stream", reader->path);
    if (size < sizeof *header)
        return FAIL(error, "%s is truncated at byte %zu, inside its header", reader->path, size);
    if (header->version > STREAM_VERSION)
        return FAIL(error,
                    "%s has version %u, but this pmon reads up to version %d. Use a newer pmon",
                    reader->path, header->version, STREAM_VERSION);
    if (!is_time(header->start_ns) || ((header->flags & STREAM_PACKED || header->checksum) &&
                                       header->checksum != stream_header_checksum(header)))
        return FAIL(error, "%s is damaged in its header", reader->path);
    header->host[sizeof header->host - 1] = header->program[sizeof header->program - 1] = '\0';
    reader->unread_bytes = header->record_bytes;
    reader->time_ns = reader->recorded_ns = header->start_ns;
    return true;
}

/* Takes the records. */
static void fill_block(StreamReader *reader, GByteArray *records)
{
    reader->block = g_realloc(reader->block, MAX(records->len, BLOCK_MAX_BYTES) + sizeof(Record));
    if (records->len)
        memcpy(reader->block, records->data, records->len);
    reader->size = records->len;
    reader->position = 0;
    g_byte_array_unref(records);
}

static bool read_board(StreamReader *reader, GError **error)
{
    StreamHeader *header = &reader->header;
    if (!header->board_bytes)
        return true;
    if (!stream_has_board(header))
        return FAIL(error, "%s was written by another version of pmon's trace library",
                    reader->path);
    reader->board = g_malloc0(sizeof(Board));
    const BoardState *state = &reader->board->state;
    if (fread(reader->board, header->board_bytes, 1, reader->file) != 1)
        return FAIL(error, "%s is truncated at byte %ld, inside its board", reader->path,
                    ftell(reader->file));
    reader->has_codes = header->version >= 3;
    if (!state->first_byte)
        return true;
    if (!is_time(state->first_ns) || state->first_byte > MIN(header->record_bytes, INT64_MAX / 2) ||
        fseek(reader->file, (long)state->first_byte, SEEK_CUR) != 0)
        return FAIL(error, "%s is damaged in its board", reader->path);
    header->flags |= STREAM_TRIMMED;
    reader->time_ns = reader->recorded_ns = header->start_ns =
        MAX(state->first_ns, header->start_ns);
    header->record_bytes = reader->unread_bytes -= state->first_byte;
    fill_block(reader, board_definitions(reader->board));
    return true;
}

StreamReader *stream_reader_open(const char *path, GError **error)
{
    g_autoptr(StreamReader) reader = g_new0(StreamReader, 1);
    reader->path = g_strdup(path);
    if (!(reader->file = fopen(path, "rbe")))
        return FAIL_ERRNO_NULL(error, "cannot read %s", path);
    reader->block = g_malloc(BLOCK_MAX_BYTES + sizeof(Record));
    return read_header(reader, error) && read_board(reader, error) ? g_steal_pointer(&reader)
                                                                   : NULL;
}

void stream_reader_extend(StreamReader *reader, int64_t alive_ns)
{
    if (reader->board && !reader->board->state.gone_ns && is_time(alive_ns))
        reader->board->state.gone_ns = alive_ns;
}

void stream_reader_close(StreamReader *reader)
{
    if (reader->file)
        fclose(reader->file);
    g_free(reader->path);
    g_free(reader->block);
    g_free(reader->abbreviations.templates);
    g_free(reader->board);
    g_free(reader->damage);
    g_free(reader);
}

const StreamHeader *stream_reader_header(const StreamReader *reader)
{
    return &reader->header;
}

const char *stream_reader_damage(const StreamReader *reader)
{
    return reader->damage;
}

static bool truncated(StreamReader *reader)
{
    reader->damage =
        g_strdup_printf("%s is truncated at byte %ld", reader->path, ftell(reader->file));
    return false;
}

static bool damaged(StreamReader *reader, const char *cause)
{
    reader->damage = g_strdup_printf("%s is damaged in the block at byte %ld: %s", reader->path,
                                     reader->block_offset, cause);
    return false;
}

__attribute__((noinline)) static bool refill_packed(StreamReader *reader)
{
    BlockHeader block;
    if (reader->position < reader->size)
        return damaged(reader, "a record runs past its end");
    reader->block_offset = ftell(reader->file);
    if (fread(&block, sizeof block, 1, reader->file) != 1)
        return truncated(reader);
    if (block.packed_bytes > ZSTD_compressBound(columns_room(BLOCK_MAX_BYTES)) ||
        !block.record_bytes || block.record_bytes > BLOCK_MAX_BYTES - sizeof(TimeRecord) ||
        block.record_bytes > reader->unread_bytes)
        return damaged(reader, "its size is impossible");
    g_autofree void *packed = g_malloc(block.packed_bytes + 1);
    if (fread(packed, 1, block.packed_bytes, reader->file) != block.packed_bytes)
        return truncated(reader);
    size_t size = block.record_bytes + sizeof(TimeRecord);
    g_autofree uint8_t *columns = reader->header.version >= 3 ? g_malloc(columns_room(size)) : NULL;
    size_t unpacked =
        ZSTD_decompress(columns ? columns : reader->block, columns ? columns_room(size) : size,
                        packed, block.packed_bytes);
    if (ZSTD_isError(unpacked))
        return damaged(reader, ZSTD_getErrorName(unpacked));
    if (columns ? !columns_join(columns, unpacked, reader->block, size) : unpacked != size)
        return damaged(reader, "its size is wrong");
    reader->unread_bytes -= block.record_bytes;
    reader->size = size;
    reader->position = 0;
    return true;
}

__attribute__((noinline)) static bool refill_plain(StreamReader *reader)
{
    size_t first = reader->position / RECORD_WORD * RECORD_WORD, kept = reader->size - first;
    memmove(reader->block, reader->block + first, kept);
    reader->block_offset = ftell(reader->file);
    size_t added = fread(reader->block + kept, 1, MIN(BLOCK_MAX_BYTES - kept, reader->unread_bytes),
                         reader->file);
    reader->unread_bytes -= added;
    reader->size = kept + added;
    reader->position -= first;
    return added || truncated(reader);
}

__attribute__((noinline)) static void refill_from_board(StreamReader *reader)
{
    fill_block(reader, board_epilogue(reader->board, &reader->header, reader->time_ns));
    reader->has_epilogue = true;
}

static inline bool is_code(const StreamReader *reader, const uint8_t *at)
{
    return reader->has_codes && *at >= CODE_LEAVE;
}

/* The next record or code, whole, or NULL. */
static inline const uint8_t *peek(StreamReader *reader)
{
    while (!reader->damage) {
        while (reader->has_codes && reader->position < reader->size &&
               reader->position % RECORD_WORD && !reader->block[reader->position])
            reader->position++;
        size_t available = reader->size - reader->position;
        const uint8_t *at = reader->block + reader->position;
        if (available && is_code(reader, at)
                ? available >= code_size(*at)
                : available >= sizeof(RecordHead) &&
                      available >= (size_t)at[offsetof(RecordHead, words)] * RECORD_WORD)
            return at;
        if (available || reader->unread_bytes)
            (reader->header.flags & STREAM_PACKED ? refill_packed : refill_plain)(reader);
        else if (reader->board && !reader->has_epilogue)
            refill_from_board(reader);
        else
            break;
    }
    return NULL;
}

static bool is_whole(const Record *record)
{
    size_t size = (size_t)record->head.words * RECORD_WORD;
    return size &&
           (record->head.type >= RECORD_TYPE_COUNT || size >= least_size[record->head.type]);
}

static bool next_told(StreamReader *reader, TimedRecord *timed)
{
    const Record *record = (const Record *)reader->told;
    if (reader->told == reader->told_end || !is_whole(record) ||
        record->head.words > reader->told_end - reader->told || record->head.type == RECORD_TIME ||
        is_template(record->head.type))
        return damaged(reader, "an abbreviation is impossible");
    reader->told += record->head.words;
    *timed = (TimedRecord){reader->time_ns, record};
    return true;
}

static bool tell(StreamReader *reader, const void *records, size_t words, TimedRecord *timed)
{
    reader->told = records;
    reader->told_end = reader->told + words;
    return next_told(reader, timed);
}

/* The board's steps of progress go among the records, by their times. Returns false if none is due
 * before then. */
static bool tell_step(StreamReader *reader, int64_t before_ns, TimedRecord *timed)
{
    BoardProgress *progress = &reader->board->progress;
    for (; reader->steps_told < board_least(progress->count, BOARD_STEPS); reader->steps_told++) {
        ProgressStep *step = &progress->steps[reader->steps_told];
        if (step->time_ns <= reader->time_ns || !is_time(step->time_ns))
            continue;
        if (step->time_ns >= before_ns)
            return false;
        step->progress.head = (RecordHead)RECORD_HEAD(RECORD_PROGRESS, ProgressRecord, 0);
        step->counters.head =
            (RecordHead)RECORD_HEAD(RECORD_COUNTERS, CountersRecord, step->counters.head.subject);
        reader->time_ns = step->time_ns;
        return tell(reader, &step->progress,
                    (sizeof step->progress + sizeof step->counters) / RECORD_WORD, timed);
    }
    return false;
}

bool stream_reader_next(StreamReader *reader, TimedRecord *timed)
{
    if (reader->told != reader->told_end)
        return next_told(reader, timed);
    for (const uint8_t *at; (at = peek(reader));) {
        const Record *record = is_code(reader, at) ? NULL : (const void *)at;
        if (record ? reader->position % RECORD_WORD || !is_whole(record) : *at >= CODE_END)
            return damaged(reader, "a record is too short");
        int64_t time_ns = !record ? reader->recorded_ns + code_elapsed_ns(at)
                          : record->head.type == RECORD_TIME
                              ? record->time.time_ns
                              : reader->recorded_ns + record->head.elapsed_ns;
        if (!is_time(time_ns) || time_ns < reader->recorded_ns)
            return damaged(reader, "a time is impossible");
        if (reader->board && tell_step(reader, time_ns, timed))
            return true;
        reader->position += record ? (size_t)record->head.words * RECORD_WORD : code_size(*at);
        reader->time_ns = reader->recorded_ns = time_ns;
        if (!record || is_template(record->head.type)) {
            const Expansion *expansion =
                record
                    ? abbreviations_recall_template(&reader->abbreviations, &record->head)
                    : abbreviations_expand_code(&reader->abbreviations, at, time_ns, reader->board);
            return tell(reader, expansion->records, expansion->words, timed);
        }
        if (record->head.type == RECORD_COLLECTIVE)
            reader->abbreviations.collective = record->collective;
        if (record->head.type != RECORD_TIME) {
            *timed = (TimedRecord){time_ns, record};
            return true;
        }
    }
    return false;
}
