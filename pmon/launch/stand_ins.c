#include "pmon/launch/stand_ins.h"

#include "common/ordered_map.h"
#include "loadmon/process_records.h"
#include "trace/format/attach.h"

#include <string.h>

/* Only there are the job's processes known with no stream: they descend from `pmon run`. */
enum { HOME_HOST = 0 };

typedef struct {
    uint64_t pid;
    int64_t recorded_ns;   /* when its first stream begins, or 0 */
    char program[16];      /* of that stream */
    int64_t last_start_ns; /* of its streams */
    int64_t covered_ns;    /* they tell its work up to then: to its end, or to an exec */
    int64_t run_delay_ns;  /* as the last of them left it */
    bool is_seen;
    int64_t from_ns, to_ns; /* of its work */
    ProcessRecord sum;
} Life;

static void read_until_exec(Life *life, StreamReader *reader)
{
    for (TimedRecord timed; stream_reader_next(reader, &timed);) {
        life->covered_ns = timed.time_ns;
        if (timed.record->head.type == RECORD_COUNTERS)
            life->run_delay_ns = timed.record->counters.run_delay_ns;
    }
}

static void note_stream(OrderedMap *lives, StreamReader *reader)
{
    const StreamHeader *header = stream_reader_header(reader);
    Life *life = ordered_map_at(lives, (uint32_t)header->pid);
    life->recorded_ns =
        life->recorded_ns ? MIN(life->recorded_ns, header->start_ns) : header->start_ns;
    g_strlcpy(life->program, header->program, sizeof life->program);
    if (header->start_ns < life->last_start_ns)
        return;
    life->last_start_ns = header->start_ns;
    life->covered_ns = INT64_MAX;
    if (header->flags & STREAM_REPLACED)
        read_until_exec(life, reader);
}

static void note_process(Life *life, ProcessRecord process, int64_t time_ns)
{
    life->is_seen = true;
    if (time_ns <= life->covered_ns)
        return;
    if (!life->to_ns && life->covered_ns) {
        life->from_ns = life->covered_ns;
        process.cpu_ns = MIN(process.cpu_ns, time_ns - life->covered_ns);
    } else if (!life->to_ns) { /* a new process may be seen late */
        life->from_ns = time_ns - CLAMP(process.cpu_ns / MAX(process.threads, 1), 0, time_ns);
    }
    life->to_ns = time_ns;
    process_record_add(&process, &life->sum);
    life->sum = process;
}

/* Returns false if the job has a launcher: its ranks must not pass for programs with no MPI. */
static bool read_samples(OrderedMap *lives, StreamReader *reader)
{
    for (TimedRecord timed; stream_reader_next(reader, &timed);) {
        const RecordHead *head = &timed.record->head;
        if (head->type != RECORD_PROCESS ||
            (head->subject != ROLE_HELPER && head->subject != ROLE_TASK))
            continue;
        ProcessRecord process;
        record_copy(&process, sizeof process, head);
        process.name[sizeof process.name - 1] = '\0';
        if (is_launcher_name(process.name))
            return false;
        if (process.pid && process.part == PART_WHOLE && !is_plumbing_name(process.name))
            note_process(ordered_map_at(lives, (uint32_t)process.pid), process, timed.time_ns);
    }
    return true;
}

/* A process counts its work from after its loading, so the bar is higher here. One in a container
 * may have recorded itself under another pid. */
static bool needs_stand_in(const OrderedMap *lives, const Life *life)
{
    if (life->sum.cpu_ns < INT64_C(2) * LEAST_WORK_NS)
        return false;
    ARRAY_EACH (const Life, other, lives->rows)
        if (!other->is_seen && other->recorded_ns < life->to_ns &&
            g_str_equal(other->program, life->sum.name))
            return false;
    return true;
}

/* Readers take what lies between its ends from the samples, as for any task that was killed. */
static bool write_stand_in(Run *run, const StreamHeader *of_host, const Life *life, GError **error)
{
    const ProcessRecord *sum = &life->sum;
    StreamHeader header = {STREAM_MAGIC,
                           STREAM_VERSION,
                           STREAM_THREAD,
                           .start_ns = life->from_ns,
                           .flags = STREAM_UNASKED,
                           .pid = sum->pid,
                           .thread = sum->pid,
                           .wall_offset_ns = of_host->wall_offset_ns};
    memcpy(header.host, of_host->host, sizeof header.host);
    memcpy(header.program, sum->name, sizeof sum->name);
    StreamWriter *writer = run_add_stream(run, HOME_HOST, &header, error);
    if (!writer)
        return false;
    stream_writer_add(
        writer, life->from_ns,
        &(CountersRecord){.head = RECORD_HEAD(RECORD_COUNTERS, CountersRecord, sum->last_cpu),
                          .run_delay_ns = life->run_delay_ns});
    stream_writer_add(writer, life->to_ns, &(RecordHead)RECORD_HEAD(RECORD_END, RecordHead, 0));
    stream_writer_add(writer, life->to_ns,
                      &(AmountRecord){RECORD_HEAD(RECORD_PEAK, AmountRecord, 0),
                                      (uint64_t)sum->resident_kib << 10});
    return stream_writer_finish(writer, error);
}

/* The samples may miss one that is quick. */
static bool names_launcher(char **words)
{
    for (; words && *words; words++) {
        g_autofree char *name = g_path_get_basename(*words);
        if (is_launcher_name(name))
            return true;
    }
    return false;
}

bool stand_ins_add(Run *run, GError **error)
{
    if (names_launcher(run->command))
        return true;
    g_auto(OrderedMap) lives = ORDERED_MAP_OF(Life);
    g_autoptr(StreamReader) samples = NULL;
    ARRAY_EACH (const RunStream, stream, run->streams) {
        g_autoptr(StreamReader) reader =
            stream->host == HOME_HOST ? run_read_stream(run, stream, NULL) : NULL;
        if (reader && stream_reader_header(reader)->runtime == RUNTIME_MPI)
            return true;
        if (reader && stream_reader_header(reader)->kind == STREAM_THREAD)
            note_stream(&lives, reader);
        else if (!samples)
            samples = g_steal_pointer(&reader);
    }
    if (!samples || !read_samples(&lives, samples))
        return true;
    ARRAY_EACH (const Life, life, lives.rows)
        if (needs_stand_in(&lives, life) &&
            !write_stand_in(run, stream_reader_header(samples), life, error))
            return false;
    return true;
}
