#include "common/files.h"
#include "tests/support/unit.h"
#include "trace/run/columns.h"
#include "trace/run/stream_writer.h"

enum { EVENTS = 20000 }; /* several blocks */

static int64_t time_of(int index)
{
    return 1000 + index * 7 +
           index / 3000 * (10 * NS_PER_S); /* some gaps are too long for a head */
}

static GBytes *write_stream(void)
{
    StreamWriter *writer = stream_writer_open(
        "stream", &(StreamHeader){.kind = STREAM_THREAD, .start_ns = 1000}, NULL);
    for (int i = 0; i < EVENTS; i++)
        stream_writer_add(
            writer, time_of(i),
            &(MessageRecord){RECORD_HEAD(RECORD_SEND, MessageRecord, 0), i, 0, 0, 0, 0});
    assert_true(stream_writer_finish(writer, NULL));
    char *bytes;
    size_t size;
    assert_true(g_file_get_contents("stream", &bytes, &size, NULL));
    return g_bytes_new_take(bytes, size);
}

/* Whatever is read must be right. Returns whether all of it was there. */
static bool reads_whole(const void *bytes, size_t size)
{
    assert_true(file_write("stream", bytes, size, NULL));
    g_autoptr(StreamReader) reader = stream_reader_open("stream", NULL);
    int count = 0;
    for (TimedRecord event; reader && stream_reader_next(reader, &event); count++) {
        assert_int_equal(event.record->message.peer, count);
        assert_int_equal(event.time_ns, time_of(count));
    }
    if (reader && count < EVENTS)
        assert_contains(stream_reader_damage(reader), "at byte");
    return count == EVENTS;
}

TEST(what_was_written_is_read)
{
    g_autoptr(GBytes) stream = write_stream();
    assert_true(reads_whole(g_bytes_get_data(stream, NULL), g_bytes_get_size(stream)));
}

TEST(a_cut_anywhere_is_noticed)
{
    g_autoptr(GBytes) stream = write_stream();
    for (size_t size = 0; size < g_bytes_get_size(stream); size += size < 600 ? 16 : 397)
        assert_false(reads_whole(g_bytes_get_data(stream, NULL), size));
}

TEST(a_changed_byte_never_gives_a_wrong_event)
{
    size_t size;
    g_autofree uint8_t *bytes = g_bytes_unref_to_data(write_stream(), &size);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int noticed = 0;
    for (int i = 0; i < 200; i++) {
        int at = g_rand_int_range(random, 0, i % 2 ? 600 : (int)size), bit = 1 << i % 8;
        bytes[at] ^= bit;
        noticed += !reads_whole(bytes, size);
        bytes[at] ^= bit;
    }
    assert_true(noticed > 180); /* a few bytes, such as a block's time for seeking, are not used */
}

/* Template 7 is a mark and a leave. It is said at 5 ns and again at 8. Template 9 was never
 * defined. */
TEST(a_template_is_told_again_at_its_new_time_and_an_unknown_one_is_damage)
{
    struct {
        StreamHeader header;
        RecordHead records[5];
    } stream = {
        {STREAM_MAGIC, STREAM_VERSION, STREAM_THREAD, .record_bytes = 5 * sizeof(RecordHead)},
        {{RECORD_TEMPLATE, 3, 7, 5},
         {RECORD_MARK, 1, 2, 0},
         {RECORD_LEAVE, 1, 0, 0},
         {RECORD_TEMPLATE_USE, 1, 7, 3},
         {RECORD_TEMPLATE_USE, 1, 9, 1}}};
    assert_true(file_write("stream", &stream, sizeof stream, NULL));
    g_autoptr(StreamReader) reader = stream_reader_open("stream", NULL);
    TimedRecord event;
    for (int i = 0; i < 4; i++) {
        assert_true(stream_reader_next(reader, &event));
        assert_int_equal(event.record->head.type, i % 2 ? RECORD_LEAVE : RECORD_MARK);
        assert_int_equal(event.time_ns, i < 2 ? 5 : 8);
    }
    assert_false(stream_reader_next(reader, &event));
    assert_contains(stream_reader_damage(reader), "an abbreviation is impossible");
}

TEST(any_records_come_back_from_their_columns_and_cut_columns_are_refused)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 50; round++) {
        uint32_t records[4096], joined[G_N_ELEMENTS(records)];
        for (size_t i = 0; i < G_N_ELEMENTS(records); i++)
            records[i] = g_rand_int(random) >> round % 32;
        RecordHead *first = (void *)records, *head = first;
        for (int i = 0; i < 60; i++, head += head->words) {
            head->type = i ? (uint8_t)g_rand_int_range(random, RECORD_TIME + 1, 60) : RECORD_TIME;
            head->words = i ? (uint8_t)g_rand_int_range(random, 1, 32) : 2;
        }
        size_t size = (size_t)(head - first) * sizeof *head;
        g_autofree uint8_t *columns = g_malloc(columns_room(size));
        size_t length = columns_split((uint8_t *)records, size, columns);
        assert_true(columns_join(columns, length, (uint8_t *)joined, size));
        assert_memory_equal(records, joined, size);
        assert_false(columns_join(columns, length * round / 50, (uint8_t *)joined, size));
    }
}

RUN_TESTS(T(any_records_come_back_from_their_columns_and_cut_columns_are_refused),
          T(a_template_is_told_again_at_its_new_time_and_an_unknown_one_is_damage),
          T(what_was_written_is_read), T(a_cut_anywhere_is_noticed),
          T(a_changed_byte_never_gives_a_wrong_event))
