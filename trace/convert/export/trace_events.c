/* The Trace Event format, in JSON, which Perfetto and Chromium both open. */
#include "trace/convert/export/playback.h"

#include <math.h>

static char *literal(const char *text)
{
    g_autoptr(json_t) string = json_text(text);
    return json_dumps(string, JSON_ENCODE_ANY);
}

typedef struct {
    Export *export;
    FILE *file;
    ExportNames names; /* as literals */
} Writer;

/* Leaves the object open. */
static void write_start(const Writer *writer, const PlaybackEvent *event, char phase)
{
    fprintf(writer->file,
            ",\n{\"ph\":\"%c\",\"ts\":%" G_GINT64_FORMAT ".%03d,\"pid\":%d,\"tid\":%d", phase,
            event->time_ns / 1000, (int)(event->time_ns % 1000), event->host + 1,
            event->task == NOBODY ? event->host + 1
                                  : (int)writer->export->trace->hosts->len + 1 + event->task);
}

static void write_name(const Writer *writer, const PlaybackEvent *event, const char *name)
{
    g_autofree char *text = literal(name);
    write_start(writer, event, 'M');
    fprintf(writer->file, ",\"name\":\"%s_name\",\"args\":{\"name\":%s}}",
            event->task == NOBODY ? "process" : "thread", text);
}

static void write_message(const Writer *writer, const PlaybackEvent *event)
{
    bool is_send = event->kind == PLAY_SEND;
    write_start(writer, event, 'X');
    fprintf(writer->file, ",\"dur\":0,\"name\":\"%s\",\"args\":{\"peer\":%d",
            is_send ? "send" : "receive", event->peer);
    if (event->tag != UNKNOWN_TAG)
        fprintf(writer->file, ",\"tag\":%d", event->tag);
    if (!writer->export->lacks_sizes)
        fprintf(writer->file, ",\"bytes\":%" G_GUINT64_FORMAT, event->bytes);
    fputs("}}", writer->file);
    if (!event->id)
        return;
    write_start(writer, event, is_send ? 's' : 'f');
    fprintf(writer->file,
            ",\"cat\":\"message\",\"name\":\"message\",\"id\":\"0x%" G_GINT64_MODIFIER "x\"%s}",
            event->id, is_send ? "" : ",\"bp\":\"e\"");
}

static void write_playback_event(const Writer *writer, const PlaybackEvent *event)
{
    FILE *file = writer->file;
    g_autofree char *name =
        event->kind == PLAY_BEGIN ? export_task_name(writer->export, event->task) : NULL;
    if (name) {
        write_name(writer, event, name);
    } else if (event->kind == PLAY_ENTER) {
        write_start(writer, event, 'B');
        fprintf(file, ",\"name\":%s,\"args\":{\"source\":%s}}",
                writer->names.regions[trace_site(writer->export->trace, event->site)->region],
                writer->names.sources[event->site]);
    } else if (event->kind == PLAY_LEAVE) {
        write_start(writer, event, 'E');
        fprintf(file, ",\"args\":{\"calls\":%" G_GUINT64_FORMAT, event->calls);
        if (event->bytes || !writer->export->lacks_sizes)
            fprintf(file, ",\"bytes\":%" G_GUINT64_FORMAT, event->bytes);
        fputs("}}", file);
    } else if (event->kind == PLAY_SEND || event->kind == PLAY_RECEIVE) {
        write_message(writer, event);
    } else if (event->kind == PLAY_MARK) {
        write_start(writer, event, 'i');
        fprintf(file, ",\"s\":\"t\",\"name\":%s}", writer->names.regions[event->site]);
    } else if (event->kind == PLAY_COUNTER && isfinite(event->value)) {
        write_start(writer, event, 'C');
        fprintf(file, ",\"name\":%s,\"args\":{\"task %d\":%.17g}}",
                writer->names.regions[event->site], event->task, event->value);
    }
    playback_lose_lapses(writer->export, event);
    for (int i = 0; event->load && i < LOAD_COUNT; i++) {
        if (isnan(event->load->value[i]))
            continue;
        write_start(writer, event, 'C');
        fprintf(file, ",\"name\":\"%s\",\"args\":{\"value\":%.9g}}", load_names[i].name,
                (double)event->load->value[i]);
    }
}

void export_perfetto_json(Export *export, FILE *file)
{
    const Trace *trace = export->trace;
    g_auto(ExportNames) names = export_names(trace, literal);
    Writer writer = {export, file, names};
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":0,\"tid\":0,"
          "\"name\":\"process_name\",\"args\":{\"name\":\"pmon\"}}",
          file);
    for (int host = 0; host < (int)trace->hosts->len; host++)
        if (export->has_host[host])
            write_name(&writer, &(PlaybackEvent){.task = NOBODY, .host = host},
                       trace_host(trace, host)->id);
    g_autoptr(Playback) playback = playback_of_all(export);
    for (const PlaybackEvent *event; (event = playback_next(playback));)
        write_playback_event(&writer, event);
    fputs("\n]}\n", file);
}
