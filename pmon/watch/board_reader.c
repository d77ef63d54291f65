#include "pmon/watch/board_reader.h"

#include <math.h>
#include <string.h>

/* Readings that are closer give no rate. */
static const int64_t least_span_ns = 200 * NS_PER_MS;

BoardReader *board_reader_new(int host)
{
    BoardReader *reader = g_new(BoardReader, 1);
    *reader = (BoardReader){.thread = thread_snapshot_new(host),
                            .fd = -1,
                            .definitions = g_byte_array_new(),
                            .regions = g_hash_table_new(NULL, NULL)};
    return reader;
}

void board_reader_free(BoardReader *reader)
{
    thread_snapshot_free(reader->thread);
    fd_close(&reader->fd);
    g_byte_array_unref(reader->definitions);
    g_hash_table_unref(reader->regions);
    g_free(reader);
}

static Rates rates_between(const Reading *from, const Reading *to)
{
    double span_ns = (double)to->now_ns - (double)from->now_ns;
    double known = from->thread_stat.state && to->thread_stat.state ? 1 : NAN;
    Rates rates = {
        known * (double)(to->thread_stat.cpu_ns - from->thread_stat.cpu_ns) / span_ns,
        from->thread_stat.run_delay_ns < 0 || to->thread_stat.run_delay_ns < 0
            ? NAN
            : fmin((double)(to->thread_stat.run_delay_ns - from->thread_stat.run_delay_ns) /
                       span_ns,
                   1),
        fmin(fmax(((double)to->inside_ns - (double)from->inside_ns) / span_ns, 0), 1),
        known * 1e9 * (double)(to->thread_stat.major_faults - from->thread_stat.major_faults) /
            span_ns,
        {0},
        {0}};
    for (int kind = CHANNEL_SENT; kind <= CHANNEL_RECEIVED; kind++) {
        rates.messages_per_s[kind] =
            1e9 * (double)(to->volumes[kind].messages - from->volumes[kind].messages) / span_ns;
        rates.bytes_per_s[kind] =
            1e9 * (double)(to->volumes[kind].bytes - from->volumes[kind].bytes) / span_ns;
    }
    return rates;
}

static void update_rates(BoardReader *reader, ThreadStat thread_stat)
{
    ThreadSnapshot *thread = reader->thread;
    const BoardState *state = &thread->head.state;
    uint64_t open_ns = state->call_state == IN_CALL && thread->is_live
                           ? (uint64_t)thread->now_ns - (uint64_t)state->changed_ns
                           : 0;
    Reading reading = {thread->now_ns,
                       (int64_t)((uint64_t)state->inside_ns + open_ns),
                       thread_stat,
                       {state->volumes[0], state->volumes[1]}};
    if (reader->reading_count &&
        reading.now_ns - reader->readings[reader->reading_count - 1].now_ns < least_span_ns)
        return;
    if (reader->reading_count == KEPT_READINGS)
        memmove(reader->readings, reader->readings + 1, --reader->reading_count * sizeof reading);
    if (reader->reading_count)
        thread->rates = rates_between(&reader->readings[0], &reading);
    reader->readings[reader->reading_count++] = reading;
}

void board_reader_update(BoardReader *reader, const BoardHead *head, int64_t now_ns, bool is_live,
                         ThreadStat thread_stat)
{
    ThreadSnapshot *thread = reader->thread;
    StreamHeader *header = memcpy(&thread->head, head, sizeof *head);
    header->host[sizeof header->host - 1] = header->program[sizeof header->program - 1] = '\0';
    Orders *orders = &thread->head.state.orders;
    orders->names_off[ORDER_NAMES_BYTES - 1] = orders->breaks[ORDER_NAMES_BYTES - 1] = '\0';
    thread->now_ns = now_ns;
    thread->is_live = is_live && !(header->flags & STREAM_CLOSED) && thread_stat.state != 'Z';
    thread->process_state = thread_stat.state;
    reader->is_fresh = true;
    update_rates(reader, thread_stat);
}

bool board_reader_is_current(const BoardReader *reader)
{
    const BoardState *then = &reader->listed.state, *now = &reader->thread->head.state;
    return reader->has_lists && then->changed_ns == now->changed_ns &&
           then->call_state == now->call_state && then->collective_count == now->collective_count &&
           then->channel_count == now->channel_count &&
           memcmp(then->volumes, now->volumes, sizeof now->volumes) == 0;
}

static void name_site(BoardReader *reader, const SiteRecord *site, Sources *sources, const Run *run)
{
    guint after =
        GPOINTER_TO_UINT(g_hash_table_lookup(reader->regions, GINT_TO_POINTER(site->region)));
    const RegionRecord *region =
        after ? (const RegionRecord *)(void *)(reader->definitions->data + after - 1) : NULL;
    if (!region || site->kind == SITE_CODE || site->kind == SITE_SCRIPT_CODE)
        return;
    sources_resolve(sources, site);
    size_t at = offsetof(RegionRecord, name);
    g_autofree char *key = run_site_key(site),
                    *call = g_strndup((const char *)region + at,
                                      (size_t)region->head.words * RECORD_WORD - at),
                    *source = run_site_source(json_object_get(run->sites, key));
    thread_name_site(reader->thread, site->head.subject, call, source,
                     MIN(region->activity, ACTIVITY_UNKNOWN));
}

void board_reader_name_sites(BoardReader *reader, Sources *sources, const Run *run)
{
    while (reader->named_bytes + sizeof(RecordHead) <= reader->definitions->len) {
        const Record *record =
            (const Record *)(void *)(reader->definitions->data + reader->named_bytes);
        guint size = record->head.words * RECORD_WORD;
        if (size < 2 * RECORD_WORD || size > reader->definitions->len - reader->named_bytes)
            return;
        if (record->head.type == RECORD_REGION)
            g_hash_table_insert(reader->regions, GINT_TO_POINTER(record->head.subject),
                                GUINT_TO_POINTER(reader->named_bytes + 1));
        else if (record->head.type == RECORD_SITE && size >= sizeof(SiteRecord))
            name_site(reader, &record->site, sources, run);
        reader->named_bytes += size;
    }
}
