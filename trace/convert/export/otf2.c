#include "common/files.h"
#include "trace/convert/export/otf2_writer.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { CHUNK_BYTES = 1 << 20, DEFINITION_CHUNK_BYTES = 4 << 20 };

static int compare_ranks(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

static uint64_t communicator_key(const Otf2Writer *writer, int task, uint32_t context)
{
    return key_of_pair(trace_task(writer->export->trace, task)->job, (int32_t)context);
}

/* `known` has the pairs so far. */
static void enrol(Otf2Writer *writer, OrderedMap *known, int task, uint32_t context)
{
    Communicator *communicator =
        ordered_map_at(&writer->communicators, communicator_key(writer, task, context));
    int rank = writer->export->ranks[task];
    uint64_t pair = key_of_pair(
        (int32_t)(communicator - ARRAY_AT(Communicator, writer->communicators.rows, 0)), rank);
    communicator->ranks = communicator->ranks ? communicator->ranks : ARRAY_OF(int);
    if (!ordered_map_find(known, pair) && ordered_map_at(known, pair))
        g_array_append_val(communicator->ranks, rank);
}

/* A run keeps no list of a communicator's members, so they are those that use it. */
static void find_communicators(Otf2Writer *writer)
{
    Export *export = writer->export;
    g_auto(OrderedMap) known = ORDERED_MAP_OF(uint64_t);
    g_autoptr(json_t) losses = json_deep_copy(export->losses);
    for (int task = 0; task < trace_task_count(export->trace); task++)
        if (trace_task(export->trace, task)->job)
            enrol(writer, &known, task, 1);
    for (int task = 0; task < trace_task_count(export->trace); task++) {
        g_autoptr(Playback) playback =
            export->filter->has_task[task] ? playback_of_one(export, task, NOBODY) : NULL;
        for (const PlaybackEvent *event; playback && (event = playback_next(playback));) {
            if (event->kind != PLAY_SEND && event->kind != PLAY_RECEIVE &&
                event->kind != PLAY_COLLECTIVE_END)
                continue;
            enrol(writer, &known, task, event->context);
            if (event->peer != NOBODY)
                enrol(writer, &known, event->peer, event->context);
        }
    }
    json_object_clear(export->losses); /* they will be met again */
    json_object_update(export->losses, losses);
    ARRAY_EACH (const Communicator, communicator, writer->communicators.rows)
        g_array_sort(communicator->ranks, compare_ranks);
}

typedef struct {
    OTF2_CommRef communicator;
    uint32_t peer;
} Address;

static Address address_of(const Otf2Writer *writer, const PlaybackEvent *event)
{
    const Communicator *communicator = ordered_map_find(
        &writer->communicators, communicator_key(writer, event->task, event->context));
    const int *ranks = ARRAY_AT(int, communicator->ranks, 0),
              *peer = event->peer == NOBODY
                          ? NULL
                          : bsearch(&writer->export->ranks[event->peer], ranks,
                                    communicator->ranks->len, sizeof *ranks, compare_ranks);
    return (Address){
        (uint32_t)(communicator - ARRAY_AT(Communicator, writer->communicators.rows, 0)),
        peer ? (uint32_t)(peer - ranks) : OTF2_UNDEFINED_UINT32};
}

/* Sends, receives and collectives are numbered apart. */
static uint64_t request_of(const PlaybackEvent *event)
{
    return 4 * (uint64_t)event->index + (event->collective_call     ? 3
                                         : event->kind <= PLAY_SENT ? 1
                                                                    : 2);
}

static void write_message(Otf2Writer *writer, OTF2_EvtWriter *events,
                          OTF2_AttributeList *attributes, const PlaybackEvent *event)
{
    OTF2_TimeStamp time = (uint64_t)event->time_ns;
    if (event->peer == NOBODY) {
        losses_add(writer->export->losses, "ends of messages whose peer left no trace",
                   event->kind == PLAY_SEND || event->kind == PLAY_RECEIVE);
        return;
    }
    if (event->kind == PLAY_POST || event->kind == PLAY_SENT) {
        (event->kind == PLAY_POST
             ? OTF2_EvtWriter_MpiIrecvRequest
             : OTF2_EvtWriter_MpiIsendComplete)(events, NULL, time, request_of(event));
        return;
    }
    Address to = address_of(writer, event);
    losses_add(writer->export->losses, "unknown sizes of messages, which became 0",
               writer->export->lacks_sizes && event->kind == PLAY_SEND);
    if (event->is_internal)
        OTF2_AttributeList_AddUint64(attributes, ATTRIBUTE_OF_COLLECTIVE, 1);
    if (event->is_deferred)
        (event->kind == PLAY_SEND ? OTF2_EvtWriter_MpiIsend : OTF2_EvtWriter_MpiIrecv)(
            events, attributes, time, to.peer, to.communicator, (uint32_t)event->tag, event->bytes,
            request_of(event));
    else
        (event->kind == PLAY_SEND ? OTF2_EvtWriter_MpiSend : OTF2_EvtWriter_MpiRecv)(
            events, attributes, time, to.peer, to.communicator, (uint32_t)event->tag, event->bytes);
}

static void write_collective(const Otf2Writer *writer, OTF2_EvtWriter *events,
                             const PlaybackEvent *event)
{
    OTF2_TimeStamp time = (uint64_t)event->time_ns;
    if (event->kind == PLAY_COLLECTIVE_BEGIN) {
        if (event->is_deferred)
            OTF2_EvtWriter_NonBlockingCollectiveRequest(events, NULL, time, request_of(event));
        else
            OTF2_EvtWriter_MpiCollectiveBegin(events, NULL, time);
        return;
    }
    OTF2_CollectiveOp operation =
        event->site == NOBODY
            ? OTF2_COLLECTIVE_OP_BARRIER
            : otf2_operation_named(trace_site_region(writer->export->trace, event->site)->name);
    Address root = address_of(writer, event);
    uint64_t sent = otf2_waiting_in(operation) != WAITS_FOR_ROOT || event->collective_call->is_root
                        ? event->bytes
                        : 0,
             received =
                 otf2_waiting_in(operation) != ROOT_WAITS_FOR_ALL || event->collective_call->is_root
                     ? event->bytes
                     : 0;
    if (event->is_deferred)
        OTF2_EvtWriter_NonBlockingCollectiveComplete(events, NULL, time, operation,
                                                     root.communicator, root.peer, sent, received,
                                                     request_of(event));
    else
        OTF2_EvtWriter_MpiCollectiveEnd(events, NULL, time, operation, root.communicator, root.peer,
                                        sent, received);
}

static void write_metric(OTF2_EvtWriter *events, const PlaybackEvent *event, size_t metric,
                         double value)
{
    OTF2_EvtWriter_Metric(events, NULL, (uint64_t)event->time_ns, (uint32_t)metric, 1,
                          &(OTF2_Type){OTF2_TYPE_DOUBLE},
                          &(OTF2_MetricValue){.floating_point = value});
}

static void write_event(Otf2Writer *writer, OTF2_EvtWriter *events, OTF2_AttributeList *attributes,
                        const PlaybackEvent *event)
{
    const Trace *trace = writer->export->trace;
    OTF2_TimeStamp time = (uint64_t)event->time_ns;
    bool is_first_thread = event->task <= 0 || writer->export->ranks[event->task] !=
                                                   writer->export->ranks[event->task - 1];
    switch (event->kind) {
    case PLAY_BEGIN:
        if (is_first_thread)
            OTF2_EvtWriter_ProgramBegin(events, NULL, time,
                                        otf2_string(writer, trace_task(trace, event->task)->name),
                                        0, NULL);
        else
            OTF2_EvtWriter_ThreadBegin(events, NULL, time, OTF2_UNDEFINED_COMM,
                                       (uint64_t)event->task);
        break;
    case PLAY_END:
        if (is_first_thread)
            OTF2_EvtWriter_ProgramEnd(events, NULL, time, OTF2_UNDEFINED_INT64);
        else
            OTF2_EvtWriter_ThreadEnd(events, NULL, time, OTF2_UNDEFINED_COMM,
                                     (uint64_t)event->task);
        break;
    case PLAY_ENTER:
        OTF2_EvtWriter_Enter(events, NULL, time, (uint32_t)event->site);
        break;
    case PLAY_LEAVE:
        if (event->calls != 1)
            OTF2_AttributeList_AddUint64(attributes, ATTRIBUTE_CALLS, event->calls);
        if (event->bytes)
            OTF2_AttributeList_AddUint64(attributes, ATTRIBUTE_BYTES, event->bytes);
        OTF2_EvtWriter_Leave(events, attributes, time, (uint32_t)event->site);
        break;
    case PLAY_COLLECTIVE_BEGIN:
    case PLAY_COLLECTIVE_END:
        write_collective(writer, events, event);
        break;
    case PLAY_MARK:
        OTF2_EvtWriter_ParameterString(
            events, NULL, time, 0,
            otf2_string(writer, ARRAY_AT(TraceRegion, trace->regions, event->site)->name));
        break;
    case PLAY_COUNTER: {
        const uint64_t *row = ordered_map_at(&writer->counters, (uint64_t)event->site);
        write_metric(events, event,
                     LOAD_COUNT + (size_t)(row - ordered_map_row(&writer->counters, 0)),
                     event->value);
        break;
    }
    case PLAY_LOAD:
        for (int i = 0; i < LOAD_COUNT; i++)
            if (playback_sets_measure(event, i))
                write_metric(events, event, (size_t)i, event->load->value[i]);
        break;
    default:
        write_message(writer, events, attributes, event);
    }
}

/* Takes the playback, which may be NULL. Returns the number of events. */
static uint64_t write_location(Otf2Writer *writer, uint64_t location, Playback *playback)
{
    OTF2_EvtWriter *events = OTF2_Archive_GetEvtWriter(writer->archive, location);
    OTF2_AttributeList *attributes = OTF2_AttributeList_New();
    for (const PlaybackEvent *event;
         playback && events && !otf2_first_error() && (event = playback_next(playback));)
        write_event(writer, events, attributes, event);
    uint64_t count = 0;
    OTF2_EvtWriter_GetNumberOfEvents(events, &count);
    OTF2_AttributeList_Delete(attributes);
    OTF2_Archive_CloseEvtWriter(writer->archive, events);
    OTF2_Archive_CloseDefWriter(writer->archive,
                                OTF2_Archive_GetDefWriter(writer->archive, location));
    g_clear_pointer(&playback, playback_free);
    return count;
}

static bool has_load(Export *export, int host)
{
    g_autoptr(Playback) playback =
        export->has_host[host] ? playback_of_one(export, NOBODY, host) : NULL;
    for (const PlaybackEvent *event; playback && (event = playback_next(playback));)
        for (int i = 0; i < LOAD_COUNT; i++)
            if (!isnan(event->load->value[i]))
                return true;
    return false;
}

static void write_events(Otf2Writer *writer)
{
    Export *export = writer->export;
    uint64_t location = 0;
    OTF2_Archive_OpenEvtFiles(writer->archive);
    OTF2_Archive_OpenDefFiles(writer->archive);
    for (int task = 0; task < trace_task_count(export->trace); task++)
        writer->event_counts[task] = write_location(
            writer, location++,
            export->filter->has_task[task] ? playback_of_one(export, task, NOBODY) : NULL);
    for (int host = 0; host < (int)export->trace->hosts->len; host++)
        if (has_load(export, host))
            writer->event_counts[trace_task_count(export->trace) + host] =
                write_location(writer, location++, playback_of_one(export, NOBODY, host));
    OTF2_Archive_CloseDefFiles(writer->archive);
    OTF2_Archive_CloseEvtFiles(writer->archive);
}

static OTF2_FlushType always_flush(void *data, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool is_final)
{
    return OTF2_FLUSH;
}

/* One chunk for each buffer. Being refused a second makes libotf2 write the first out. */
static void *give_chunk(void *data, OTF2_FileType type, OTF2_LocationRef location, void **held,
                        uint64_t size)
{
    return *held ? NULL : (*held = g_malloc(size));
}

static void free_chunks(void *data, OTF2_FileType type, OTF2_LocationRef location, void **held,
                        bool is_final)
{
    g_clear_pointer(held, g_free);
}

static bool write_archive(Export *export, const char *directory, const char *name)
{
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    static const OTF2_MemoryCallbacks memory = {give_chunk, free_chunks};
    const Filter *filter = export->filter;
    otf2_catch_errors();
    OTF2_Archive *archive =
        OTF2_Archive_Open(directory, name, OTF2_FILEMODE_WRITE, CHUNK_BYTES, DEFINITION_CHUNK_BYTES,
                          OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (!archive)
        return false;
    OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL);
    OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_SetCreator(archive, OTF2_CREATOR);
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree uint64_t *event_counts =
        g_new0(uint64_t, export->trace->tasks->len + export->trace->hosts->len);
    Otf2Writer writer = {export,
                         archive,
                         OTF2_Archive_GetGlobalDefWriter(archive),
                         strings,
                         ORDERED_MAP_OF(Communicator),
                         ORDERED_MAP_OF(uint64_t),
                         event_counts};
    if (writer.definitions) {
        OTF2_GlobalDefWriter_WriteClockProperties(
            writer.definitions, NS_PER_S, (uint64_t)filter->from_ns,
            (uint64_t)(filter->to_ns - filter->from_ns) + 1,
            export->epoch_ns ? (uint64_t)(export->epoch_ns + filter->from_ns)
                             : OTF2_UNDEFINED_TIMESTAMP);
        find_communicators(&writer);
        write_events(&writer);
        otf2_write_definitions(&writer);
    }
    ARRAY_EACH (const Communicator, communicator, writer.communicators.rows)
        g_array_unref(communicator->ranks);
    ordered_map_clear(&writer.communicators);
    ordered_map_clear(&writer.counters);
    return OTF2_Archive_Close(archive) == OTF2_SUCCESS && !otf2_first_error() &&
           !cli_interruption();
}

/* The anchor file goes last. */
static bool move_into_place(const char *temporary, const char *stem, GError **error)
{
    g_autofree char *name = g_path_get_basename(stem);
    for (const char *const *ending = (const char *const[]){"", ".def", ".otf2", NULL}; *ending;
         ending++) {
        g_autofree char *from = g_strconcat(temporary, "/", name, *ending, NULL),
                        *to = g_strconcat(stem, *ending, NULL);
        if (rename(from, to) != 0)
            return FAIL_ERRNO(error, "cannot write %s", to);
    }
    return true;
}

bool export_otf2(Export *export, const char *path, GError **error)
{
    bool is_anchor = file_has_extension(path, ".otf2");
    g_autofree char *whole = g_canonicalize_filename(path, NULL),
                    *stem = is_anchor ? g_strndup(whole, strlen(whole) - strlen(".otf2"))
                                      : g_strdup(whole),
                    *definitions = g_strconcat(stem, ".def", NULL),
                    *name = is_anchor ? g_path_get_basename(stem) : g_strdup("traces"),
                    *temporary = g_strconcat(whole, ".XXXXXX", NULL);
    for (const char *const *part =
             (const char *const[]){whole, stem, is_anchor ? definitions : NULL, NULL};
         *part; part++)
        if (access(*part, F_OK) == 0)
            return FAIL(error, "%s exists, and an OTF2 archive is never overwritten", *part);
    if (!g_mkdtemp_full(temporary, 0777))
        return FAIL_ERRNO(error, "cannot write %s", path);
    bool is_written =
        (write_archive(export, temporary, name) ||
         FAIL(error, "cannot write %s: %s", path,
              otf2_first_error() ? otf2_first_error() : "it was interrupted")) &&
        (is_anchor ? move_into_place(temporary, stem, error)
                   : rename(temporary, whole) == 0 || FAIL_ERRNO(error, "cannot write %s", path));
    directory_remove(temporary);
    return is_written;
}
