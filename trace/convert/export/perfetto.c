/* Perfetto's own format: protocol buffers of TracePacket. A host is a process with counter tracks,
 * and a task one of its threads. The numbers are those of perfetto_trace.proto. */
#include "trace/convert/export/playback.h"

#include <math.h>
#include <string.h>

enum { TRACE_PACKET = 1 };
enum {
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60
};
enum { STATE_CLEARED = 1, NEEDS_STATE = 2 };
enum { INTERNED_EVENT_NAMES = 2, NAME_ID = 1, NAME_TEXT = 2 };
enum {
    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT = 5,
    TRACK_COUNTER = 8
};
enum {
    PROCESS_PID = 1,
    PROCESS_NAME = 6,
    THREAD_PID = 1,
    THREAD_TID = 2,
    THREAD_NAME = 5,
    COUNTER_UNIT_NAME = 6
};
enum {
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_NAME_ID = 10,
    EVENT_TRACK = 11,
    EVENT_NAME = 23,
    EVENT_VALUE = 44,
    EVENT_FLOW = 47,
    EVENT_FLOW_END = 48
};
enum { SLICE_BEGIN = 1, SLICE_END, INSTANT, COUNTER };
enum { ANNOTATION_INTEGER = 4, ANNOTATION_TEXT = 6, ANNOTATION_NAME = 10 };
enum { WIRE_VARINT = 0, WIRE_FIXED = 1, WIRE_BYTES = 2 };

typedef struct {
    Export *export;
    FILE *file;
    GString *packet, *outer, *inner; /* each lies within the one before */
    OrderedMap counters;             /* the tasks' own that have a track */
} Writer;

static void put_varint(GString *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(out, (char)(value | 0x80));
    g_string_append_c(out, (char)value);
}

static void put_number(GString *out, unsigned field, uint64_t value)
{
    put_varint(out, field << 3 | WIRE_VARINT);
    put_varint(out, value);
}

static void put_fixed(GString *out, unsigned field, const void *eight_bytes)
{
    put_varint(out, field << 3 | WIRE_FIXED);
    g_string_append_len(out, eight_bytes, 8);
}

static void put_bytes(GString *out, unsigned field, const char *bytes, size_t size)
{
    put_varint(out, field << 3 | WIRE_BYTES);
    put_varint(out, size);
    g_string_append_len(out, bytes, (gssize)size);
}

static void put_text(GString *out, unsigned field, const char *text)
{
    g_autofree char *mended = g_utf8_validate(text, -1, NULL) ? NULL : g_utf8_make_valid(text, -1);
    put_bytes(out, field, mended ? mended : text, strlen(mended ? mended : text));
}

/* Empties `part`. */
static void put_part(GString *out, unsigned field, GString *part)
{
    put_bytes(out, field, part->str, part->len);
    g_string_truncate(part, 0);
}

static void write_packet(Writer *writer, unsigned field, unsigned flags)
{
    put_part(writer->packet, field, writer->outer);
    put_number(writer->packet, PACKET_SEQUENCE, 1);
    put_number(writer->packet, PACKET_FLAGS, flags);
    put_part(writer->outer, TRACE_PACKET, writer->packet);
    fwrite(writer->outer->str, 1, writer->outer->len, writer->file);
    g_string_truncate(writer->outer, 0);
}

/* `part` is 0 for the host or the task itself. */
static uint64_t track_of(int task, int host, int part)
{
    return (uint64_t)part << 32 |
           (task == NOBODY ? 2 * (uint32_t)host + 1 : 2 * (uint32_t)task + 2);
}

static void write_counter_track(Writer *writer, uint64_t track, const char *name, const char *unit)
{
    put_number(writer->outer, TRACK_UUID, track);
    put_number(writer->outer, TRACK_PARENT, (uint32_t)track);
    put_text(writer->outer, TRACK_NAME, name);
    if (unit)
        put_text(writer->inner, COUNTER_UNIT_NAME, unit);
    put_part(writer->outer, TRACK_COUNTER, writer->inner);
    write_packet(writer, PACKET_TRACK, 0);
}

static void write_host(Writer *writer, int index)
{
    const Host *host = trace_host(writer->export->trace, index);
    put_number(writer->outer, TRACK_UUID, track_of(NOBODY, index, 0));
    put_number(writer->inner, PROCESS_PID, (uint64_t)index + 1);
    put_text(writer->inner, PROCESS_NAME, host->id);
    put_part(writer->outer, TRACK_PROCESS, writer->inner);
    write_packet(writer, PACKET_TRACK, 0);
    for (int i = 0; host->samples->len && i < LOAD_COUNT; i++)
        write_counter_track(writer, track_of(NOBODY, index, i + 1), load_names[i].name,
                            load_names[i].unit);
}

static void write_task(Writer *writer, const PlaybackEvent *event)
{
    g_autofree char *name = export_task_name(writer->export, event->task);
    put_number(writer->outer, TRACK_UUID, track_of(event->task, 0, 0));
    put_number(writer->inner, THREAD_PID, (uint64_t)event->host + 1);
    put_number(writer->inner, THREAD_TID,
               writer->export->trace->hosts->len + 1 + (uint64_t)event->task);
    put_text(writer->inner, THREAD_NAME, name);
    put_part(writer->outer, TRACK_THREAD, writer->inner);
    write_packet(writer, PACKET_TRACK, 0);
}

static void annotate(Writer *writer, const char *name, const char *text, int64_t number)
{
    put_text(writer->inner, ANNOTATION_NAME, name);
    if (text)
        put_text(writer->inner, ANNOTATION_TEXT, text);
    else
        put_number(writer->inner, ANNOTATION_INTEGER, (uint64_t)number);
    put_part(writer->outer, EVENT_ANNOTATION, writer->inner);
}

/* Its other fields have been put. */
static void write_event(Writer *writer, const PlaybackEvent *event, unsigned type, int part)
{
    put_number(writer->outer, EVENT_TYPE, type);
    put_number(writer->outer, EVENT_TRACK, track_of(event->task, event->host, part));
    put_number(writer->packet, PACKET_TIMESTAMP, (uint64_t)event->time_ns);
    write_packet(writer, PACKET_EVENT, NEEDS_STATE);
}

static void write_value(Writer *writer, const PlaybackEvent *event, int part, double value)
{
    if (!isfinite(value))
        return;
    put_fixed(writer->outer, EVENT_VALUE, &value);
    write_event(writer, event, COUNTER, part);
}

static void write_message(Writer *writer, const PlaybackEvent *event)
{
    put_text(writer->outer, EVENT_NAME, event->kind == PLAY_SEND ? "send" : "receive");
    if (event->peer != NOBODY)
        annotate(writer, "peer", NULL, event->peer);
    if (event->tag != UNKNOWN_TAG)
        annotate(writer, "tag", NULL, event->tag);
    if (!writer->export->lacks_sizes)
        annotate(writer, "bytes", NULL, (int64_t)event->bytes);
    if (event->id)
        put_fixed(writer->outer, event->kind == PLAY_SEND ? EVENT_FLOW : EVENT_FLOW_END,
                  &event->id);
    write_event(writer, event, INSTANT, 0);
}

static void write_playback_event(Writer *writer, const PlaybackEvent *event)
{
    const Trace *trace = writer->export->trace;
    switch (event->kind) {
    case PLAY_BEGIN:
        write_task(writer, event);
        break;
    case PLAY_ENTER:
        put_number(writer->outer, EVENT_NAME_ID,
                   (uint64_t)trace_site(trace, event->site)->region + 1);
        if (trace_site(trace, event->site)->source)
            annotate(writer, "source", trace_site(trace, event->site)->source, 0);
        write_event(writer, event, SLICE_BEGIN, 0);
        break;
    case PLAY_LEAVE:
        if (event->calls != 1)
            annotate(writer, "calls", NULL, (int64_t)event->calls);
        if (event->bytes)
            annotate(writer, "bytes", NULL, (int64_t)event->bytes);
        write_event(writer, event, SLICE_END, 0);
        break;
    case PLAY_SEND:
    case PLAY_RECEIVE:
        write_message(writer, event);
        break;
    case PLAY_MARK:
        put_number(writer->outer, EVENT_NAME_ID, (uint64_t)event->site + 1);
        write_event(writer, event, INSTANT, 0);
        break;
    case PLAY_COUNTER:
        if (!ordered_map_find(&writer->counters, track_of(event->task, 0, event->site + 1)))
            write_counter_track(writer,
                                *(uint64_t *)ordered_map_at(
                                    &writer->counters, track_of(event->task, 0, event->site + 1)),
                                ARRAY_AT(TraceRegion, trace->regions, event->site)->name, NULL);
        write_value(writer, event, event->site + 1, event->value);
        break;
    case PLAY_LOAD:
        playback_lose_lapses(writer->export, event);
        for (int i = 0; i < LOAD_COUNT; i++)
            write_value(writer, event, i + 1, event->load->value[i]);
        break;
    default:
        break;
    }
}

void export_perfetto(Export *export, FILE *file)
{
    const Trace *trace = export->trace;
    g_autoptr(GString) packet = g_string_new(NULL), outer = g_string_new(NULL),
                       inner = g_string_new(NULL);
    Writer writer = {export, file, packet, outer, inner, ORDERED_MAP_OF(uint64_t)};
    for (guint i = 0; i < trace->regions->len; i++) {
        put_number(inner, NAME_ID, i + 1);
        put_text(inner, NAME_TEXT, ARRAY_AT(TraceRegion, trace->regions, i)->name);
        put_part(outer, INTERNED_EVENT_NAMES, inner);
    }
    write_packet(&writer, PACKET_INTERNED, STATE_CLEARED);
    for (int host = 0; host < (int)trace->hosts->len; host++)
        if (export->has_host[host])
            write_host(&writer, host);
    g_autoptr(Playback) playback = playback_of_all(export);
    for (const PlaybackEvent *event; (event = playback_next(playback));)
        write_playback_event(&writer, event);
    ordered_map_clear(&writer.counters);
}
