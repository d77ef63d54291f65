/* Loads and stores, summed by cache line. A line's record is updated in place for 10 ms. */
#include "trace/format/note.h"
#include "trace/record/recording.h"
#include "trace/record/thread_metrics.h"
#include "trace/record/writer/board_writer.h"

enum { OWNER_BITS = 20, REFERENCES_PER_TIMESTAMP = 4096, PERIOD_NS = 10000000 };

/* For each line, who wrote it last, unless another has read it since: part of the line's number,
 * and then the thread's. Threads race for it as they do for the line itself. */
static _Atomic uint32_t owners[1 << OWNER_BITS];

static bool takes_over(const Recorder *recorder, uintptr_t line, bool is_write)
{
    _Atomic uint32_t *owner = &owners[line % (1 << OWNER_BITS)];
    uint32_t tag = (uint32_t)(line >> OWNER_BITS) << 22,
             me = tag | (uint32_t)recorder->stream.header->thread,
             before = atomic_load_explicit(owner, memory_order_relaxed);
    if (before == me || (!before && !is_write))
        return false;
    atomic_store_explicit(owner, is_write ? me : 0, memory_order_relaxed);
    return before && before >> 22 == tag >> 22;
}

static LineRecord *record_of(Recorder *recorder, uintptr_t line)
{
    Stream *stream = &recorder->stream;
    struct KnownLine *known = &recorder->tables->lines[hash_slot(line, LINE_BITS)];
    if (known->line == line && known->generation == stream->generation)
        return known->record;
    LineRecord record = {RECORD_HEAD(RECORD_LINE, LineRecord, 0),
                         .address = line * CACHE_LINE_BYTES};
    RECORDER_WRITE(recorder, record, 0);
    if (!stream->window)
        return NULL;
    *known = (struct KnownLine){line, (LineRecord *)(void *)stream->next - 1, stream->generation};
    return known->record;
}

static void note_line(Recorder *recorder, uintptr_t line, uint64_t bytes, bool is_write)
{
    if (recorder->inside.references++ % REFERENCES_PER_TIMESTAMP == 0) {
        int64_t now_ns = clock_now(&recorder->clock);
        recorder_write_head(recorder, RECORD_CPU, sched_getcpu(), now_ns);
        if (now_ns - recorder->inside.period_ns >= PERIOD_NS) {
            recorder->inside.period_ns = now_ns;
            recorder->stream.generation++;
        }
    }
    LineRecord *record = record_of(recorder, line);
    if (!record)
        return;
    *(is_write ? &record->written : &record->read) |= bytes;
    ++*(is_write ? &record->writes : &record->reads);
    record->takeovers += takes_over(recorder, line, is_write);
}

EXPORTED ReferenceFunction pmon_trace_reference;

void pmon_trace_reference(const void *address, size_t size, int is_write)
{
    Recorder *recorder = run_options.memory ? recorder_get() : NULL;
    if (!recorder || recorder->depth || board_state(recorder)->gap != GAP_NONE)
        return;
    recorder_hold(recorder);
    for (uintptr_t at = (uintptr_t)address, end = at + size, next; at < end; at = next) {
        next = (at / CACHE_LINE_BYTES + 1) * CACHE_LINE_BYTES;
        next = next < end ? next : end;
        note_line(recorder, at / CACHE_LINE_BYTES,
                  UINT64_MAX >> (CACHE_LINE_BYTES - (next - at)) << at % CACHE_LINE_BYTES,
                  is_write);
    }
    recorder_let_go(recorder);
}
