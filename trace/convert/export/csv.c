/* Tables for pandas and spreadsheets. An unknown value is an empty cell. */
#include "common/search.h"
#include "common/text.h"
#include "trace/convert/export/playback.h"

#include <math.h>

static char *cell(const char *text)
{
    return text_for_csv(text ? text : "");
}

static void write_load_heading(FILE *file, const char *prefix)
{
    for (int i = 0; i < LOAD_COUNT; i++)
        fprintf(file, ",%s%s", prefix, load_names[i].name);
}

/* Each host's cells are kept for as long as its sample holds. */
typedef struct {
    const HostSample *sample;
    char text[LOAD_COUNT * 20];
} LoadCells;

static const char *load_cells(LoadCells *cells, const HostSample *sample)
{
    if (cells->sample == sample && *cells->text)
        return cells->text;
    cells->sample = sample;
    char *end = cells->text;
    for (int i = 0; i < LOAD_COUNT; i++)
        end += sample && !isnan(sample->load.value[i])
                   ? g_snprintf(end, 20, ",%.7g", (double)sample->load.value[i])
                   : g_snprintf(end, 2, ",");
    return cells->text;
}

static const char *load_at(const Trace *trace, LoadCells *all, int host, int64_t time_ns)
{
    const GArray *samples = trace_host(trace, host)->samples;
    guint after = first_after(samples, time_ns - 1);
    const HostSample *sample = after < samples->len ? ARRAY_AT(HostSample, samples, after) : NULL;
    return load_cells(&all[host],
                      sample && sample_start_ns(sample) - sample->load.span_ns <= time_ns ? sample
                                                                                          : NULL);
}

static void write_bytes(const Export *export, FILE *file, uint64_t bytes)
{
    fprintf(file, bytes || !export->lacks_sizes ? ",%" G_GUINT64_FORMAT : ",", bytes);
}

static void write_tag_and_bytes(const Export *export, FILE *file, const PlaybackEvent *event)
{
    if (event->tag != UNKNOWN_TAG)
        fprintf(file, "%d", event->tag);
    write_bytes(export, file, event->bytes);
}

static void write_details(const Export *export, FILE *file, const PlaybackEvent *event,
                          GArray *entries)
{
    if (event->kind == PLAY_ENTER)
        g_array_append_val(entries, event->time_ns);
    if (event->kind == PLAY_LEAVE) {
        int64_t length_ns = event->time_ns - *ARRAY_AT(int64_t, entries, entries->len - 1);
        g_array_set_size(entries, entries->len - 1);
        fprintf(file, "," SECONDS ",%" G_GUINT64_FORMAT ",,", SECONDS_OF(length_ns), event->calls);
        write_bytes(export, file, event->bytes);
        fputc(',', file);
    } else if (event->kind == PLAY_SEND || event->kind == PLAY_RECEIVE) {
        fprintf(file, event->peer == NOBODY ? ",,,," : ",,,%d,", event->peer);
        write_tag_and_bytes(export, file, event);
        fputc(',', file);
    } else {
        fprintf(file,
                event->kind == PLAY_COUNTER && isfinite(event->value) ? ",,,,,,%.17g" : ",,,,,,",
                event->value);
    }
}

void export_csv_events(Export *export, FILE *file)
{
    static const char *const kinds[PLAY_LOAD + 1] = {
        [PLAY_BEGIN] = "begin", [PLAY_END] = "end",        [PLAY_ENTER] = "enter",
        [PLAY_LEAVE] = "leave", [PLAY_SEND] = "send",      [PLAY_RECEIVE] = "receive",
        [PLAY_MARK] = "mark",   [PLAY_COUNTER] = "counter"};
    const Trace *trace = export->trace;
    g_auto(ExportNames) names = export_names(trace, cell);
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    while (entries->len < trace->tasks->len)
        g_ptr_array_add(entries, ARRAY_OF(int64_t));
    g_autofree LoadCells *loads = g_new0(LoadCells, trace->hosts->len);
    fputs("time_s,task,host,event,name,source,duration_s,calls,peer,tag,bytes,value", file);
    write_load_heading(file, "");
    fputc('\n', file);
    g_autoptr(Playback) playback = playback_of_all(export);
    for (const PlaybackEvent *event; (event = playback_next(playback));) {
        if (!kinds[event->kind])
            continue;
        bool is_state = event->kind == PLAY_ENTER || event->kind == PLAY_LEAVE;
        const char *name = is_state ? names.regions[trace_site(trace, event->site)->region]
                           : event->kind >= PLAY_MARK ? names.regions[event->site]
                           : event->is_internal       ? "of a collective"
                                                      : "";
        fprintf(file, SECONDS ",%d,%s,%s,%s,%s", SECONDS_OF(event->time_ns), event->task,
                names.hosts[event->host], kinds[event->kind], name,
                is_state ? names.sources[event->site] : "");
        write_details(export, file, event, entries->pdata[event->task]);
        fprintf(file, "%s\n", load_at(trace, loads, event->host, event->time_ns));
    }
}

typedef struct {
    int task;        /* or NOBODY */
    int64_t time_ns; /* or -1 */
} End;

static void write_end(FILE *file, const Trace *trace, char *const *hosts, End end)
{
    fprintf(file, end.time_ns < 0 ? "," : SECONDS ",", SECONDS_OF(end.time_ns));
    fprintf(file, end.task == NOBODY ? ",," : "%d,%s,", end.task,
            end.task == NOBODY ? "" : hosts[trace_task(trace, end.task)->host]);
}

/* The other end's time is given even if that end is not chosen. */
static End other_end(const Trace *trace, const PlaybackEvent *event)
{
    const Task *task = trace_task(trace, event->task);
    Ref other = event->kind == PLAY_SEND ? task_send(task, event->index)->receipt
                                         : task_receipt(task, event->index)->send;
    if (other.task < 0)
        return (End){event->peer, -1};
    return (End){other.task,
                 trace_time(trace, (EventRef){other.task, event->kind == PLAY_SEND
                                                              ? trace_receipt(trace, other)->event
                                                              : trace_send(trace, other)->event})};
}

void export_csv_messages(Export *export, FILE *file)
{
    const Trace *trace = export->trace;
    g_auto(ExportNames) names = export_names(trace, cell);
    g_autofree LoadCells *loads = g_new0(LoadCells, trace->hosts->len);
    fputs("sent_s,from_task,from_host,received_s,to_task,to_host,tag,bytes", file);
    write_load_heading(file, "from_");
    write_load_heading(file, "to_");
    fputc('\n', file);
    g_autoptr(Playback) playback = playback_of_all(export);
    for (const PlaybackEvent *event; (event = playback_next(playback));) {
        bool is_send = event->kind == PLAY_SEND;
        if ((!is_send && (event->kind != PLAY_RECEIVE || event->id)) || event->is_internal)
            continue;
        End own = {event->task, event->time_ns}, other = other_end(trace, event),
            ends[] = {is_send ? own : other, is_send ? other : own};
        write_end(file, trace, names.hosts, ends[0]);
        write_end(file, trace, names.hosts, ends[1]);
        write_tag_and_bytes(export, file, event);
        for (const End *end = ends; end < ends + 2; end++)
            fputs(end->time_ns < 0
                      ? load_cells(&(LoadCells){0}, NULL)
                      : load_at(trace, loads, trace_task(trace, end->task)->host, end->time_ns),
                  file);
        fputc('\n', file);
    }
}

void export_csv_load(Export *export, FILE *file)
{
    const Trace *trace = export->trace;
    g_auto(ExportNames) names = export_names(trace, cell);
    fputs("host,from_s,to_s", file);
    write_load_heading(file, "");
    fputc('\n', file);
    for (int host = 0; host < (int)trace->hosts->len; host++) {
        ARRAY_EACH (const HostSample, sample, trace_host(trace, host)->samples) {
            int64_t from_ns = filter_clip(export->filter, sample_start_ns(sample)),
                    to_ns = filter_clip(export->filter, sample->time_ns);
            if (export->has_host[host] && from_ns < to_ns)
                fprintf(file, "%s," SECONDS "," SECONDS "%s\n", names.hosts[host],
                        SECONDS_OF(from_ns), SECONDS_OF(to_ns),
                        load_cells(&(LoadCells){0}, sample));
        }
    }
}
