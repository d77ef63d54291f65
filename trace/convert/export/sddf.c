/* Pablo's self-describing format, in ASCII. The mapping pmon.sddf-map reads it back. */
#include "common/text.h"
#include "trace/convert/export/playback.h"

#include <math.h>

#define WHEN "int seconds,int nanoseconds,"
#define WHO WHEN "int task,"
#define MESSAGE WHO "int peer rank,int tag,long context,long bytes,int of collective"
#define COLLECTIVE WHO "int team,long sequence,int root rank,int waiting,long bytes"

static const char *const records[][2] = {
    {"pmon run", WHEN "long epoch seconds,int epoch nanoseconds"},
    {"pmon task", WHO "int rank,char program,char host"},
    {"task end", WHEN "int task"},
    {"enter", WHO "char name,char source"},
    {"leave", WHO "long calls,long bytes"},
    {"send", MESSAGE},
    {"receive", MESSAGE ",int posted seconds,int posted nanoseconds"},
    {"collective begin", COLLECTIVE},
    {"collective end", COLLECTIVE},
    {"mark", WHO "char name"},
    {"counter", WHO "char name,double value"},
    {"load", WHEN "char host,char name,double value"},
    {"end of trace", "int seconds,int nanoseconds"},
};

static void write_descriptors(FILE *file)
{
    fputs("SDDFA\n/*\n * \"Creator\" \"pmon " PACKAGE_VERSION "\"\n */ ;;\n", file);
    for (size_t i = 0; i < G_N_ELEMENTS(records); i++) {
        g_auto(GStrv) fields = g_strsplit(records[i][1], ",", -1);
        fprintf(file, "\n#%zu:\n\"%s\" {\n", i + 1, records[i][0]);
        for (char **field = fields; *field; field++) {
            int type = (int)strcspn(*field, " ");
            fprintf(file, "\t%.*s \"%s\"%s;\n", type, *field, *field + type + 1,
                    g_str_has_prefix(*field, "char") ? "[]" : "");
        }
        fputs("};;\n", file);
    }
    fputc('\n', file);
}

/* As a field that follows another. */
static char *text_field(const char *text)
{
    g_autofree char *printable = text_printable(text ? text : "");
    g_autoptr(GString) escaped = g_string_new(printable);
    g_string_replace(escaped, "\\", "\\\\", 0);
    g_string_replace(escaped, "\"", "\\\"", 0);
    return g_strdup_printf(", [%zu] { \"%s\" }", strlen(printable) + 1, escaped->str);
}

typedef struct {
    Export *export;
    FILE *file;
    ExportNames names; /* as fields */
} Writer;

static void write_start(FILE *file, const char *record, int64_t time_ns)
{
    fprintf(file, "\"%s\" { %" G_GINT64_FORMAT ", %d", record, SECONDS_OF(time_ns));
}

static void write_load(const Writer *writer, const PlaybackEvent *event)
{
    for (int i = 0; i < LOAD_COUNT; i++) {
        if (!playback_sets_measure(event, i))
            continue;
        write_start(writer->file, "load", event->time_ns);
        fprintf(writer->file, "%s, [%zu] { \"%s\" }, %.9g };;\n", writer->names.hosts[event->host],
                strlen(load_names[i].name) + 1, load_names[i].name, (double)event->load->value[i]);
    }
}

static void write_fields(const Writer *writer, const PlaybackEvent *event)
{
    const Export *export = writer->export;
    FILE *file = writer->file;
    int peer = event->peer == NOBODY ? -1 : export->ranks[event->peer];
    g_autofree char *program =
        event->kind == PLAY_BEGIN ? text_field(trace_task(export->trace, event->task)->name) : NULL;
    if (program)
        fprintf(file, ", %d%s%s", export->ranks[event->task], program,
                writer->names.hosts[event->host]);
    if (event->kind == PLAY_ENTER)
        fprintf(file, "%s%s", writer->names.regions[trace_site(export->trace, event->site)->region],
                writer->names.sources[event->site]);
    if (event->kind == PLAY_LEAVE)
        fprintf(file, ", %" G_GUINT64_FORMAT ", %" G_GUINT64_FORMAT, event->calls, event->bytes);
    if (event->kind == PLAY_SEND || event->kind == PLAY_RECEIVE)
        fprintf(file, ", %d, %d, %u, %" G_GINT64_FORMAT ", %d", peer, event->tag, event->context,
                export_size(export, event->bytes), event->is_internal);
    if (event->kind == PLAY_RECEIVE)
        fprintf(file, ", %" G_GINT64_FORMAT ", %d", SECONDS_OF(event->posted_ns));
    if (event->collective_call)
        fprintf(file, ", %u, %u, %d, %d, %" G_GINT64_FORMAT,
                trace_collective(export->trace, event->collective_call)->communicator,
                event->collective_call->collective, peer, event->collective_call->waiting,
                export_size(export, event->bytes));
    if (event->kind == PLAY_MARK || event->kind == PLAY_COUNTER)
        fputs(writer->names.regions[event->site], file);
    if (event->kind == PLAY_COUNTER)
        fprintf(file, ", %.17g", event->value);
}

void export_sddf(Export *export, FILE *file)
{
    static const char *const names[PLAY_LOAD + 1] = {[PLAY_BEGIN] = "pmon task",
                                                     [PLAY_END] = "task end",
                                                     [PLAY_ENTER] = "enter",
                                                     [PLAY_LEAVE] = "leave",
                                                     [PLAY_SEND] = "send",
                                                     [PLAY_RECEIVE] = "receive",
                                                     [PLAY_COLLECTIVE_BEGIN] = "collective begin",
                                                     [PLAY_COLLECTIVE_END] = "collective end",
                                                     [PLAY_MARK] = "mark",
                                                     [PLAY_COUNTER] = "counter"};
    g_auto(ExportNames) fields = export_names(export->trace, text_field);
    Writer writer = {export, file, fields};
    write_descriptors(file);
    write_start(file, "pmon run", export->filter->from_ns);
    fprintf(file, ", %" G_GINT64_FORMAT ", %d };;\n", SECONDS_OF(export->epoch_ns));
    g_autoptr(Playback) playback = playback_of_all(export);
    for (const PlaybackEvent *event; (event = playback_next(playback));) {
        if (event->kind == PLAY_LOAD)
            write_load(&writer, event);
        if (!names[event->kind])
            continue;
        write_start(file, names[event->kind], event->time_ns);
        fprintf(file, ", %d", event->task);
        write_fields(&writer, event);
        fputs(" };;\n", file);
    }
    write_start(file, "end of trace", export->filter->to_ns);
    fputs(" };;\n", file);
}
