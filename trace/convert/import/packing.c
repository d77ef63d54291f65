/* Turns what a builder holds into the streams of a run. */
#include "trace/convert/import/notes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MODULE "source"

enum { LOCAL_IDS = 1 << 16 };

typedef struct {
    uint64_t key;
    int number; /* plus one */
} Numbered;

typedef struct {
    uint64_t collective_bytes;
    uint32_t send_flags;
    bool is_gap;
} Frame;

typedef struct {
    Builder *builder;
    Run *run;
    int64_t shift_ns, end_ns; /* the second after shifting */
    OrderedMap ranks;
    GArray *kinds; /* for each region, its activity and above that its sends' flags */
    /* Of the stream in hand: */
    StreamWriter *writer;
    OrderedMap regions, sites;
    GArray *frames;
    LoadRecord load;
    int64_t load_from_ns;
} Packer;

static int64_t shifted(const Packer *packer, int64_t time_ns)
{
    return (int64_t)CLAMP((__int128)time_ns + packer->shift_ns, 0, TIME_LIMIT_NS - 1);
}

static int32_t rank_of(const Packer *packer, int32_t process)
{
    if (!packer->builder->renumbers)
        return process;
    const Numbered *rank = ordered_map_find(&packer->ranks, (uint32_t)process);
    return rank ? rank->number - 1 : -1;
}

/* A stream has few ids, so they start again when all are used. Returns whether it is new. */
static bool find_local_id(OrderedMap *ids, int32_t id, uint16_t *local)
{
    Numbered *known = ordered_map_find(ids, (uint32_t)id);
    bool is_new = !known;
    if (is_new && ids->rows->len == LOCAL_IDS) {
        ordered_map_clear(ids);
        *ids = ORDERED_MAP_OF(Numbered);
    }
    if (is_new) {
        known = ordered_map_add(ids, (uint32_t)id);
        known->number = (int)ids->rows->len;
    }
    *local = (uint16_t)(known->number - 1);
    return is_new;
}

static uint16_t local_region(Packer *packer, int64_t time_ns, int32_t region)
{
    uint16_t local;
    if (!find_local_id(&packer->regions, region, &local))
        return local;
    union {
        RegionRecord region;
        char bytes[RECORD_MAX_BYTES];
    } record = {.bytes = ""};
    size_t at = offsetof(RegionRecord, name),
           length = g_strlcpy(record.bytes + at, builder_region_name(packer->builder, region),
                              sizeof record - at);
    record.region.head =
        (RecordHead){RECORD_REGION, (uint8_t)((at + length) / RECORD_WORD + 1), local, 0};
    record.region.activity = (uint8_t)*ARRAY_AT(uint32_t, packer->kinds, region);
    stream_writer_add(packer->writer, time_ns, &record);
    return local;
}

static void pack_entry(Packer *packer, int64_t time_ns, int32_t site)
{
    int32_t region = ARRAY_AT(BuiltSite, packer->builder->sites, site)->region;
    uint32_t kind = *ARRAY_AT(uint32_t, packer->kinds, region);
    bool is_in_gap =
        packer->frames->len && ARRAY_AT(Frame, packer->frames, packer->frames->len - 1)->is_gap;
    Frame frame = {0, kind >> 8, (uint8_t)kind == ACTIVITY_UNKNOWN && !is_in_gap};
    g_array_append_val(packer->frames, frame);
    uint16_t local =
        frame.is_gap && g_str_equal(builder_region_name(packer->builder, region), PAUSED_GAP_NAME)
            ? GAP_PAUSED
            : GAP_COUNTED;
    if (!frame.is_gap && find_local_id(&packer->sites, site, &local))
        stream_writer_add(packer->writer, time_ns,
                          &(SiteRecord){RECORD_HEAD(RECORD_SITE, SiteRecord, local),
                                        local_region(packer, time_ns, region),
                                        .address = (uint64_t)site + 1, .module = MODULE});
    stream_writer_add(
        packer->writer, time_ns,
        &(RecordHead)RECORD_HEAD(frame.is_gap ? RECORD_GAP : RECORD_CALL, RecordHead, local));
}

static void pack_exit(Packer *packer, int64_t time_ns, uint64_t calls, uint64_t bytes)
{
    if (!packer->frames->len)
        return;
    Frame frame = *ARRAY_AT(Frame, packer->frames, packer->frames->len - 1);
    g_array_set_size(packer->frames, packer->frames->len - 1);
    if (calls != 1)
        stream_writer_add(packer->writer, time_ns,
                          &(AmountRecord){RECORD_HEAD(RECORD_REPEATS, AmountRecord, 0), calls});
    if (bytes > frame.collective_bytes)
        stream_writer_add(packer->writer, time_ns,
                          &(AmountRecord){RECORD_HEAD(RECORD_AMOUNT, AmountRecord, 0),
                                          bytes - frame.collective_bytes});
    stream_writer_add(
        packer->writer, time_ns,
        &(RecordHead)RECORD_HEAD(frame.is_gap ? RECORD_GAP : RECORD_LEAVE, RecordHead, GAP_NONE));
}

static void pack_message(Packer *packer, int64_t time_ns, const SpoolEvent *spooled,
                         const Frame *frame)
{
    RecordType type = spooled->kind == SPOOL_SEND   ? RECORD_SEND
                      : spooled->kind == SPOOL_SENT ? RECORD_SENT
                                                    : RECORD_RECEIVE;
    PostedRecord record = {{RECORD_HEAD(type, MessageRecord, spooled->is_internal),
                            rank_of(packer, spooled->id), spooled->tag, spooled->context,
                            type == RECORD_SEND ? spooled->flags | frame->send_flags : 0,
                            spooled->bytes},
                           shifted(packer, spooled->posted_ns)};
    if (spooled->context == CONTEXT_LONE_SEND || spooled->context == CONTEXT_LONE_RECEIVE)
        record.message.flags |= MESSAGE_ALONE;
    if (spooled->is_posted)
        record.message.head.words = sizeof record / RECORD_WORD;
    stream_writer_add(packer->writer, time_ns, &record);
}

/* A host's values hold from when they are set, but a sample tells of the span before it. */
static void pack_load_until(Packer *packer, int64_t time_ns)
{
    bool has_any = false;
    for (int i = 0; i < LOAD_COUNT; i++)
        has_any |= !isnan(packer->load.load.value[i]);
    if (has_any && (packer->load.load.span_ns = time_ns - packer->load_from_ns) > 0)
        stream_writer_add(packer->writer, time_ns, &packer->load);
    packer->load_from_ns = time_ns;
}

static void pack_event(void *data, const SpoolEvent *spooled)
{
    Packer *packer = data;
    int64_t time_ns = shifted(packer, spooled->time_ns);
    Frame outside = {0}, *frame = packer->frames->len
                                      ? ARRAY_AT(Frame, packer->frames, packer->frames->len - 1)
                                      : &outside;
    switch (spooled->kind) {
    case SPOOL_ENTER:
        pack_entry(packer, time_ns, spooled->id);
        break;
    case SPOOL_LEAVE:
        pack_exit(packer, time_ns, spooled->calls, spooled->bytes);
        break;
    case SPOOL_COLLECTIVE_BEGIN:
    case SPOOL_COLLECTIVE_END:
        frame->collective_bytes += spooled->kind == SPOOL_COLLECTIVE_BEGIN ? spooled->bytes : 0;
        stream_writer_add(packer->writer, time_ns,
                          &(CollectiveRecord){RECORD_HEAD(spooled->kind == SPOOL_COLLECTIVE_BEGIN
                                                              ? RECORD_COLLECTIVE
                                                              : RECORD_COLLECTED,
                                                          CollectiveRecord, spooled->flags),
                                              spooled->context, (uint32_t)spooled->tag,
                                              rank_of(packer, spooled->id), 0, spooled->bytes});
        break;
    case SPOOL_BARRIER:
        stream_writer_add(packer->writer, time_ns,
                          &(BarrierRecord){RECORD_HEAD(RECORD_BARRIER, BarrierRecord, 0),
                                           spooled->context, spooled->tag});
        break;
    case SPOOL_MARK:
        stream_writer_add(packer->writer, time_ns,
                          &(RecordHead)RECORD_HEAD(RECORD_MARK, RecordHead,
                                                   local_region(packer, time_ns, spooled->id)));
        break;
    case SPOOL_VALUE:
        stream_writer_add(packer->writer, time_ns,
                          &(ValueRecord){RECORD_HEAD(RECORD_VALUE, ValueRecord,
                                                     local_region(packer, time_ns, spooled->id)),
                                         spooled->value});
        break;
    case SPOOL_LOAD:
        pack_load_until(packer, time_ns);
        packer->load.load.value[spooled->id] =
            fabs(spooled->value) < 1e30 ? (float)spooled->value : NAN;
        break;
    default:
        pack_message(packer, time_ns, spooled, frame);
    }
}

static bool pack_track(Packer *packer, Track *track, int host, StreamHeader *header, GError **error)
{
    header->wall_offset_ns =
        packer->builder->knows_epoch
            ? (int64_t)((uint64_t)packer->builder->epoch_ns - (uint64_t)packer->shift_ns)
            : 0;
    if (!(packer->writer = run_add_stream(packer->run, host, header, error)))
        return false;
    packer->regions = ORDERED_MAP_OF(Numbered);
    packer->sites = ORDERED_MAP_OF(Numbered);
    for (int i = 0; i < LOAD_COUNT; i++)
        packer->load.load.value[i] = NAN;
    if (header->kind == STREAM_THREAD && builder_lacks_states(packer->builder, track))
        stream_writer_add(packer->writer, header->start_ns,
                          &(RecordHead)RECORD_HEAD(RECORD_GAP, RecordHead, GAP_PAUSED));
    builder_read(packer->builder, track, pack_event, packer);
    spool_list_clear(&track->events);
    if (track->is_unfinished)
        g_array_set_size(packer->frames, 0);
    while (packer->frames->len)
        pack_exit(packer, shifted(packer, track->end_ns), 1, 0);
    if (header->kind == STREAM_HOST)
        pack_load_until(packer, MAX(packer->end_ns, packer->load_from_ns));
    else
        stream_writer_add(packer->writer, shifted(packer, track->end_ns),
                          &(RecordHead)RECORD_HEAD(RECORD_END, RecordHead, 0));
    ordered_map_clear(&packer->regions);
    ordered_map_clear(&packer->sites);
    return stream_writer_finish(packer->writer, error) && builder_check(packer->builder, error);
}

static bool pack_tasks(Packer *packer, GError **error)
{
    Builder *builder = packer->builder;
    builder_sort_tasks(builder);
    POINTERS_EACH (const Track, task, builder->tasks)
        if (track_is_kept(task) && !ordered_map_find(&packer->ranks, (uint32_t)task->process)) {
            Numbered *rank = ordered_map_add(&packer->ranks, (uint32_t)task->process);
            rank->number = (int)packer->ranks.rows->len;
        }
    int threads = 0, last_pid = 0;
    POINTERS_EACH (Track, task, builder->tasks) {
        if (!track_is_kept(task)) {
            losses_add(builder->losses, "events of tasks that the mapping skips",
                       task->events.count);
            continue;
        }
        int pid =
            ((const Numbered *)ordered_map_find(&packer->ranks, (uint32_t)task->process))->number;
        StreamHeader header = {.kind = STREAM_THREAD,
                               .start_ns = shifted(packer, task->start_ns),
                               .flags = task->is_unfinished ? STREAM_CLOSED
                                                            : STREAM_ENDED | STREAM_CLOSED,
                               .runtime = builder->runtime,
                               .task = rank_of(packer, task->process),
                               .parent_task = task->parent,
                               .pid = pid,
                               .thread = pid == last_pid ? MOST_TRACKS + ++threads : pid};
        last_pid = pid;
        g_strlcpy(header.program, task->name, sizeof header.program);
        if (!pack_track(packer, task, task->host->index, &header, error))
            return false;
    }
    return true;
}

static bool pack_hosts(Packer *packer, GError **error)
{
    POINTERS_EACH (Track, task, packer->builder->tasks) {
        task->host = task->host || !track_is_kept(task)
                         ? task->host
                         : builder_host(packer->builder, UNKNOWN_HOST);
        if (track_is_kept(task))
            task->host->has_tasks = true;
    }
    POINTERS_EACH (Track, host, packer->builder->hosts) {
        if (!host->has_tasks && !host->events.count)
            continue;
        host->index = run_add_host(packer->run, host->name);
        if (host->events.count &&
            !pack_track(packer, host, host->index, &(StreamHeader){.kind = STREAM_HOST}, error))
            return false;
    }
    return true;
}

static void describe_names(Packer *packer)
{
    ARRAY_EACH (const BuiltRegion, region, packer->builder->regions) {
        bool is_gap = g_str_equal(region->name, PAUSED_GAP_NAME) ||
                      g_str_equal(region->name, COUNTED_GAP_NAME);
        g_array_append_vals(packer->kinds,
                            &(uint32_t){is_gap ? ACTIVITY_UNKNOWN
                                               : activity_named(region->name) |
                                                     send_flags_named(region->name) << 8},
                            1);
    }
    for (guint i = 0; i < packer->builder->sites->len; i++) {
        const BuiltSite *site = ARRAY_AT(BuiltSite, packer->builder->sites, i);
        const char *colon = site->source ? strrchr(site->source, ':') : NULL;
        g_autofree char *key = run_code_key(MODULE, i + 1, 0),
                        *file = colon ? g_strndup(site->source, (size_t)(colon - site->source))
                                      : g_strdup(site->source);
        if (file || site->function)
            json_object_set_new(packer->run->sites, key,
                                json_pack("{so so sI}", "function", json_text(site->function),
                                          "file", json_text(file), "line",
                                          colon ? strtoll(colon + 1, NULL, 10) : 0LL));
    }
}

bool builder_finish(Builder *builder, Run *run, GError **error)
{
    int64_t from_ns, to_ns;
    builder_span(builder, &from_ns, &to_ns);
    if (from_ns > to_ns)
        return FAIL(error, "it has no events of any task");
    if ((__int128)to_ns - from_ns > TIME_LIMIT_NS / 2)
        return FAIL(error,
                    "its events are more than 18 years apart. Is the unit of its times right?");
    g_autoptr(GArray) kinds = ARRAY_OF(uint32_t), frames = ARRAY_OF(Frame);
    /* With room before it, for a sample that began earlier. */
    const int64_t start_ns = 100000 * NS_PER_S;
    Packer packer = {builder,
                     run,
                     start_ns - from_ns,
                     start_ns + to_ns - from_ns,
                     ORDERED_MAP_OF(Numbered),
                     kinds,
                     .frames = frames,
                     .load.head = RECORD_HEAD(RECORD_LOAD, LoadRecord, 0)};
    describe_names(&packer);
    bool is_packed = pack_hosts(&packer, error) && pack_tasks(&packer, error);
    ordered_map_clear(&packer.ranks);
    run->source = g_strdup(builder->source);
    run->started_s =
        builder->knows_epoch ? seconds_of(builder->epoch_ns) + seconds_of(from_ns) : NAN;
    notes_add(builder, run);
    return is_packed && run_finish(run, error);
}
