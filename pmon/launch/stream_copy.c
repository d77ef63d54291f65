#include "pmon/launch/stream_copy.h"

#include "loadmon/merged_sample.h"

enum {
    /* Past this size, a host keeps so many samples; and so many where its threads keep only totals.
     */
    WHOLE_BYTES = 2 << 20,
    MOST_SAMPLES = 2048,
    COARSE_SAMPLES = 256,
};

void stream_copy_thread(StreamReader *reader, StreamWriter *writer, Sources *sources,
                        Coverage *coverage)
{
    const StreamHeader *header = stream_reader_header(reader);
    coverage->kept_from_ns =
        MIN(coverage->kept_from_ns, header->flags & STREAM_TRIMMED ? header->start_ns : 0);
    for (TimedRecord event; stream_reader_next(reader, &event);) {
        RecordType type = event.record->head.type;
        if (type == RECORD_SITE)
            sources_resolve(sources, &event.record->site);
        else if (type == RECORD_BLOCK)
            sources_resolve_block(sources, &event.record->block);
        else if (type == RECORD_LIMIT)
            coverage->limited_from_ns = MIN(coverage->limited_from_ns, event.time_ns);
        coverage->last_ns = MAX(coverage->last_ns, event.time_ns);
        stream_writer_add(writer, event.time_ns, event.record);
    }
}

typedef struct {
    StreamWriter *writer;
    Run *run;
} Target;

static void note_user(Run *run, uid_t uid)
{
    char key[16];
    g_snprintf(key, sizeof key, "%u", uid);
    if (json_object_get(run->users, key) || hidden_process_words(uid))
        return;
    g_autofree char *name = user_name(uid);
    json_object_set_new(run->users, key, json_text(name));
}

static void write_sample(void *data, GByteArray *records, int64_t time_ns)
{
    const Target *target = data;
    RECORDS_EACH (head, records) {
        if (head->type == RECORD_PROCESS)
            note_user(target->run, ((const ProcessRecord *)(const void *)head)->uid);
        stream_writer_add(target->writer, time_ns, head);
    }
}

static int64_t step_at(const StreamHeader *header, const Run *run, const Coverage *coverage,
                       int64_t time_ns)
{
    bool has_threads = coverage->last_ns > 0;
    int64_t length_ns =
        (has_threads ? coverage->last_ns - MAX(header->start_ns, coverage->kept_from_ns)
                     : ns_of(CLAMP(clock_wall_s() - run->started_s, 0, 1e9)));
    return run->is_summary || time_ns > coverage->limited_from_ns
               ? MAX(length_ns, 0) / COARSE_SAMPLES
           : header->record_bytes > WHOLE_BYTES ? MAX(length_ns, 0) / MOST_SAMPLES
                                                : 0;
}

void stream_copy_host(StreamReader *reader, StreamWriter *writer, Run *run,
                      const Coverage *coverage)
{
    const StreamHeader *header = stream_reader_header(reader);
    Target target = {writer, run};
    MergedSample merged = {0};
    g_autoptr(GByteArray) sample = g_byte_array_new();
    int64_t sample_ns = 0;
    for (bool has_more = true; has_more;) {
        TimedRecord event;
        has_more = stream_reader_next(reader, &event);
        if (sample->len && (!has_more || event.record->head.type == RECORD_LOAD)) {
            if (!coverage->last_ns || sample_ns >= coverage->kept_from_ns)
                merged_sample_add(&merged, sample, sample_ns,
                                  step_at(header, run, coverage, sample_ns), write_sample, &target);
            g_byte_array_set_size(sample, 0);
        }
        if (has_more && !sample->len && event.record->head.type != RECORD_LOAD) {
            stream_writer_add(writer, event.time_ns, event.record);
        } else if (has_more) {
            sample_ns = event.time_ns;
            g_byte_array_append(sample, (const uint8_t *)event.record,
                                event.record->head.words * RECORD_WORD);
        }
    }
    merged_sample_flush(&merged, write_sample, &target);
}
