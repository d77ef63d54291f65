/* Pajé. What it has no place for is in fields of our own, which other readers pass over. */
#include "common/text.h"
#include "trace/convert/export/playback.h"

#include <math.h>

enum {
    CONTAINER_TYPE,
    STATE_TYPE,
    EVENT_TYPE,
    VARIABLE_TYPE,
    LINK_TYPE,
    VALUE,
    CREATE_RUN,
    CREATE,
    CREATE_TASK,
    DESTROY,
    PUSH,
    PUSH_AT,
    POP,
    POP_MANY,
    START,
    END,
    MARK,
    LONE_END,
    COLLECTIVE,
    SET
};

static const char *const definitions[][2] = {
    [CONTAINER_TYPE] = {"DefineContainerType", "Alias string,Type string,Name string"},
    [STATE_TYPE] = {"DefineStateType", "Alias string,Type string,Name string"},
    [EVENT_TYPE] = {"DefineEventType", "Alias string,Type string,Name string"},
    [VARIABLE_TYPE] = {"DefineVariableType", "Alias string,Type string,Name string,Color color"},
    [LINK_TYPE] =
        {"DefineLinkType",
         "Alias string,Type string,StartContainerType string,EndContainerType string,Name string"},
    [VALUE] = {"DefineEntityValue", "Alias string,Type string,Name string,Color color"},
    [CREATE_RUN] = {"CreateContainer",
                    "Time date,Alias string,Type string,Container string,Name string,Epoch string"},
    [CREATE] = {"CreateContainer",
                "Time date,Alias string,Type string,Container string,Name string"},
    [CREATE_TASK] =
        {"CreateContainer",
         "Time date,Alias string,Type string,Container string,Name string,Rank int,Program string"},
    [DESTROY] = {"DestroyContainer", "Time date,Type string,Name string"},
    [PUSH] = {"PushState", "Time date,Container string,Type string,Value string"},
    [PUSH_AT] = {"PushState", "Time date,Container string,Type string,Value string,Source string"},
    [POP] = {"PopState", "Time date,Container string,Type string"},
    [POP_MANY] = {"PopState", "Time date,Container string,Type string,Calls double,Size double"},
    [START] = {"StartLink", "Time date,Container string,Type string,StartContainer string,Value "
                            "string,Key string,Size double,Tag int"},
    [END] = {"EndLink", "Time date,Container string,Type string,EndContainer string,Value "
                        "string,Key string,Posted date"},
    [MARK] = {"NewEvent", "Time date,Container string,Type string,Value string"},
    [LONE_END] = {"NewEvent", "Time date,Container string,Type string,Value string,Rank int,Tag "
                              "int,Size double,Context int"},
    [COLLECTIVE] = {"NewEvent", "Time date,Container string,Type string,Value string,Team "
                                "int,Sequence int,Rank int,Waiting int,Size double"},
    [SET] = {"SetVariable", "Time date,Container string,Type string,Value double"},
};

static const char *const colours[ACTIVITY_COUNT] = {
    "0.16 0.43 0.71", "0.0 0.58 0.42",  "0.98 0.74 0.29", "0.69 0.64 0.85",
    "0.6 0.63 0.68",  "0.35 0.75 0.62", "0.48 0.36 0.66", "0.85 0.85 0.85"};

/* The format has no way to write a quote within quotes. */
static char *quoted(Export *export, const char *text)
{
    g_autofree char *printable = text_printable(text);
    losses_add(export->losses, "names with double quotes, which became single ones",
               strchr(printable, '"') != NULL);
    return g_strdup_printf("\"%s\"", *printable ? g_strdelimit(printable, "\"", '\'') : " ");
}

typedef struct {
    Export *export;
    FILE *file;
    GPtrArray *regions, *sources; /* quoted; the second for each site, or NULL */
    bool *has_counter;
    int *value_of; /* for each region, the first of its name */
} Writer;

static void write_definitions(FILE *file)
{
    for (int id = 0; id < (int)G_N_ELEMENTS(definitions); id++) {
        g_auto(GStrv) fields = g_strsplit(definitions[id][1], ",", -1);
        fprintf(file, "%%EventDef Paje%s %d\n", definitions[id][0], id);
        for (char **field = fields; *field; field++)
            fprintf(file, "%% %s\n", *field);
        fputs("%EndEventDef\n", file);
    }
    fprintf(file, "%d R 0 Run\n%d H R Host\n%d T H Task\n%d S T State\n", CONTAINER_TYPE,
            CONTAINER_TYPE, CONTAINER_TYPE, STATE_TYPE);
    fprintf(file,
            "%d M T Mark\n%d U T \"One end of a message\"\n%d C T Collective\n%d L R T T Message\n",
            EVENT_TYPE, EVENT_TYPE, EVENT_TYPE, LINK_TYPE);
    fprintf(file, "%d m L message \"0.3 0.3 0.3\"\n%d c L collective \"0.69 0.64 0.85\"\n", VALUE,
            VALUE);
    fprintf(file, "%d K H \"Unknown from here on\"\n", EVENT_TYPE);
    for (int i = 0; i < LOAD_COUNT; i++)
        fprintf(file, "%d h%d H %s \"0.42 0.62 0.82\"\n", VARIABLE_TYPE, i, load_names[i].name);
}

static void write_names(Writer *writer)
{
    const Trace *trace = writer->export->trace;
    g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < (int)trace->regions->len; i++) {
        const TraceRegion *region = ARRAY_AT(TraceRegion, trace->regions, i);
        char *name = quoted(writer->export, region->name);
        g_ptr_array_add(writer->regions, name);
        if (!g_hash_table_contains(known, name)) {
            g_hash_table_insert(known, name, GINT_TO_POINTER(i));
            fprintf(writer->file, "%d s%d S %s \"%s\"\n", VALUE, i, name,
                    colours[region->activity]);
        }
        writer->value_of[i] = GPOINTER_TO_INT(g_hash_table_lookup(known, name));
    }
    ARRAY_EACH (const TraceSite, site, trace->sites)
        g_ptr_array_add(writer->sources,
                        site->source ? quoted(writer->export, site->source) : NULL);
}

static void write_task_start(const Writer *writer, const PlaybackEvent *event)
{
    g_autofree char *plain = export_task_name(writer->export, event->task),
                    *name = quoted(writer->export, plain),
                    *program = quoted(writer->export,
                                      trace_task(writer->export->trace, event->task)->name);
    fprintf(writer->file, "%d " SECONDS " t%d T n%d %s %d %s\n", CREATE_TASK,
            SECONDS_OF(event->time_ns), event->task, event->host, name,
            writer->export->ranks[event->task], program);
}

static void write_state(const Writer *writer, const PlaybackEvent *event)
{
    const char *source = writer->sources->pdata[event->site];
    int value = writer->value_of[trace_site(writer->export->trace, event->site)->region];
    if (event->kind == PLAY_ENTER)
        fprintf(writer->file, "%d " SECONDS " t%d S s%d%s%s\n", source ? PUSH_AT : PUSH,
                SECONDS_OF(event->time_ns), event->task, value, source ? " " : "",
                source ? source : "");
    else if (event->calls == 1 && !event->bytes)
        fprintf(writer->file, "%d " SECONDS " t%d S\n", POP, SECONDS_OF(event->time_ns),
                event->task);
    else
        fprintf(writer->file, "%d " SECONDS " t%d S %" G_GUINT64_FORMAT " %" G_GUINT64_FORMAT "\n",
                POP_MANY, SECONDS_OF(event->time_ns), event->task, event->calls, event->bytes);
}

static int rank_of(const Writer *writer, int task)
{
    return task == NOBODY ? -1 : writer->export->ranks[task];
}

/* A link with one end is an error to other readers. */
static void write_message(const Writer *writer, const PlaybackEvent *event)
{
    bool is_send = event->kind == PLAY_SEND;
    char value = event->is_internal ? 'c' : 'm';
    if (!event->id)
        fprintf(writer->file, "%d " SECONDS " t%d U %s%s %d %d %" G_GINT64_FORMAT " %u\n", LONE_END,
                SECONDS_OF(event->time_ns), event->task, is_send ? "send" : "receive",
                event->is_internal ? "-of-collective" : "", rank_of(writer, event->peer),
                event->tag, export_size(writer->export, event->bytes), event->context);
    else if (is_send)
        fprintf(writer->file,
                "%d " SECONDS " r L t%d %c %" G_GINT64_MODIFIER "x %" G_GINT64_FORMAT " %d\n",
                START, SECONDS_OF(event->time_ns), event->task, value, event->id,
                export_size(writer->export, event->bytes), event->tag);
    else
        fprintf(writer->file, "%d " SECONDS " r L t%d %c %" G_GINT64_MODIFIER "x " SECONDS "\n",
                END, SECONDS_OF(event->time_ns), event->task, value, event->id,
                SECONDS_OF(event->posted_ns));
}

static void write_counter(const Writer *writer, const PlaybackEvent *event)
{
    int value = writer->value_of[event->site];
    if (!writer->has_counter[value])
        fprintf(writer->file, "%d v%d T %s \"0.0 0.58 0.42\"\n", VARIABLE_TYPE, value,
                (char *)writer->regions->pdata[value]);
    writer->has_counter[value] = true;
    fprintf(writer->file, "%d " SECONDS " t%d v%d %.17g\n", SET, SECONDS_OF(event->time_ns),
            event->task, value, event->value);
}

/* A NaN would spoil ViTE's scale. */
static void write_load(const Writer *writer, const PlaybackEvent *event)
{
    playback_lose_lapses(writer->export, event);
    for (int i = 0; i < LOAD_COUNT; i++) {
        if (!isnan(event->load->value[i]))
            fprintf(writer->file, "%d " SECONDS " n%d h%d %.9g\n", SET, SECONDS_OF(event->time_ns),
                    event->host, i, (double)event->load->value[i]);
        else if (playback_sets_measure(event, i))
            fprintf(writer->file, "%d " SECONDS " n%d K %s\n", MARK, SECONDS_OF(event->time_ns),
                    event->host, load_names[i].name);
    }
}

static void write_event(const Writer *writer, const PlaybackEvent *event)
{
    FILE *file = writer->file;
    switch (event->kind) {
    case PLAY_BEGIN:
        write_task_start(writer, event);
        break;
    case PLAY_END:
        fprintf(file, "%d " SECONDS " T t%d\n", DESTROY, SECONDS_OF(event->time_ns), event->task);
        break;
    case PLAY_ENTER:
    case PLAY_LEAVE:
        write_state(writer, event);
        break;
    case PLAY_SEND:
    case PLAY_RECEIVE:
        write_message(writer, event);
        break;
    case PLAY_COLLECTIVE_BEGIN:
    case PLAY_COLLECTIVE_END:
        fprintf(file, "%d " SECONDS " t%d C %s %u %u %d %d %" G_GINT64_FORMAT "\n", COLLECTIVE,
                SECONDS_OF(event->time_ns), event->task,
                event->kind == PLAY_COLLECTIVE_BEGIN ? "begin" : "end",
                trace_collective(writer->export->trace, event->collective_call)->communicator,
                event->collective_call->collective, rank_of(writer, event->peer),
                event->collective_call->waiting, export_size(writer->export, event->bytes));
        break;
    case PLAY_MARK:
        fprintf(file, "%d " SECONDS " t%d M %s\n", MARK, SECONDS_OF(event->time_ns), event->task,
                (char *)writer->regions->pdata[event->site]);
        break;
    case PLAY_COUNTER:
        write_counter(writer, event);
        break;
    case PLAY_LOAD:
        write_load(writer, event);
        break;
    default:
        break;
    }
}

void export_paje(Export *export, FILE *file)
{
    const Trace *trace = export->trace;
    g_autoptr(GPtrArray) regions = g_ptr_array_new_with_free_func(g_free),
                         sources = g_ptr_array_new_with_free_func(g_free);
    g_autofree bool *has_counter = g_new0(bool, trace->regions->len + 1);
    g_autofree int *value_of = g_new(int, trace->regions->len + 1);
    Writer writer = {export, file, regions, sources, has_counter, value_of};
    write_definitions(file);
    write_names(&writer);
    fprintf(file, "%d " SECONDS " r R 0 run " SECONDS "\n", CREATE_RUN,
            SECONDS_OF(export->filter->from_ns), SECONDS_OF(export->epoch_ns));
    for (int host = 0; host < (int)trace->hosts->len; host++) {
        g_autofree char *name =
            export->has_host[host] ? quoted(export, trace_host(trace, host)->id) : NULL;
        if (name)
            fprintf(file, "%d " SECONDS " n%d H r %s\n", CREATE,
                    SECONDS_OF(export->filter->from_ns), host, name);
    }
    g_autoptr(Playback) playback = playback_of_all(export);
    for (const PlaybackEvent *event; (event = playback_next(playback));)
        write_event(&writer, event);
    fprintf(file, "%d " SECONDS " R r\n", DESTROY, SECONDS_OF(export->filter->to_ns));
}
