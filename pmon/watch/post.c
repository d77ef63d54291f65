#include "pmon/watch/post.h"

#include <math.h>
#include <string.h>

/* Readings that are closer give no rate. */
static const int64_t least_span_ns = 200 * NS_PER_MS;

Post *post_new(int host)
{
    Post *post = g_new(Post, 1);
    *post = (Post){.sighting = sighting_new(host),
                   .fd = -1,
                   .definitions = g_byte_array_new(),
                   .regions = g_hash_table_new(NULL, NULL)};
    return post;
}

void post_free(Post *post)
{
    sighting_free(post->sighting);
    fd_close(&post->fd);
    g_byte_array_unref(post->definitions);
    g_hash_table_unref(post->regions);
    g_free(post);
}

static Pace pace_between(const Reading *from, const Reading *to)
{
    double span_ns = (double)to->now_ns - (double)from->now_ns;
    double known = from->vitals.state && to->vitals.state ? 1 : NAN;
    Pace pace = {
        known * (double)(to->vitals.cpu_ns - from->vitals.cpu_ns) / span_ns,
        from->vitals.run_delay_ns < 0 || to->vitals.run_delay_ns < 0
            ? NAN
            : fmin((double)(to->vitals.run_delay_ns - from->vitals.run_delay_ns) / span_ns, 1),
        fmin(fmax(((double)to->inside_ns - (double)from->inside_ns) / span_ns, 0), 1),
        known * 1e9 * (double)(to->vitals.major_faults - from->vitals.major_faults) / span_ns,
        {0},
        {0}};
    for (int way = WAY_SENT; way <= WAY_RECEIVED; way++) {
        pace.messages_per_s[way] =
            1e9 * (double)(to->volumes[way].messages - from->volumes[way].messages) / span_ns;
        pace.bytes_per_s[way] =
            1e9 * (double)(to->volumes[way].bytes - from->volumes[way].bytes) / span_ns;
    }
    return pace;
}

static void update_pace(Post *post, Vitals vitals)
{
    Sighting *sighting = post->sighting;
    const Glance *glance = &sighting->head.glance;
    uint64_t open_ns = glance->posture == POSTURE_CALL && sighting->is_live
                           ? (uint64_t)sighting->now_ns - (uint64_t)glance->changed_ns
                           : 0;
    Reading reading = {sighting->now_ns,
                       (int64_t)((uint64_t)glance->inside_ns + open_ns),
                       vitals,
                       {glance->volumes[0], glance->volumes[1]}};
    if (post->reading_count &&
        reading.now_ns - post->readings[post->reading_count - 1].now_ns < least_span_ns)
        return;
    if (post->reading_count == POST_READINGS)
        memmove(post->readings, post->readings + 1, --post->reading_count * sizeof reading);
    if (post->reading_count)
        sighting->pace = pace_between(&post->readings[0], &reading);
    post->readings[post->reading_count++] = reading;
}

void post_update(Post *post, const BoardHead *head, int64_t now_ns, bool is_live, Vitals vitals)
{
    Sighting *sighting = post->sighting;
    StreamHeader *header = memcpy(&sighting->head, head, sizeof *head);
    header->host[sizeof header->host - 1] = header->program[sizeof header->program - 1] = '\0';
    Orders *orders = &sighting->head.glance.orders;
    orders->names_off[ORDER_NAMES_BYTES - 1] = orders->breaks[ORDER_NAMES_BYTES - 1] = '\0';
    sighting->now_ns = now_ns;
    sighting->is_live = is_live && !(header->flags & STREAM_CLOSED) && vitals.state != 'Z';
    sighting->state = vitals.state;
    post->is_fresh = true;
    update_pace(post, vitals);
}

bool post_lists_hold(const Post *post)
{
    const Glance *then = &post->listed.glance, *now = &post->sighting->head.glance;
    return post->has_lists && then->changed_ns == now->changed_ns &&
           then->posture == now->posture && then->round_count == now->round_count &&
           then->lane_count == now->lane_count &&
           memcmp(then->volumes, now->volumes, sizeof now->volumes) == 0;
}

static void name_site(Post *post, const SiteRecord *site, Sources *sources, const Run *run)
{
    guint after =
        GPOINTER_TO_UINT(g_hash_table_lookup(post->regions, GINT_TO_POINTER(site->region)));
    const RegionRecord *region =
        after ? (const RegionRecord *)(void *)(post->definitions->data + after - 1) : NULL;
    if (!region || site->is_code)
        return;
    sources_resolve(sources, site);
    size_t at = offsetof(RegionRecord, name);
    g_autofree char *key = run_site_key(site),
                    *call = g_strndup((const char *)region + at,
                                      (size_t)region->head.words * RECORD_WORD - at),
                    *source = run_site_source(json_object_get(run->sites, key));
    sighting_name_site(post->sighting, site->head.subject, call, source,
                       MIN(region->activity, ACTIVITY_UNKNOWN));
}

void post_name_sites(Post *post, Sources *sources, const Run *run)
{
    while (post->named_bytes + sizeof(RecordHead) <= post->definitions->len) {
        const Record *record =
            (const Record *)(void *)(post->definitions->data + post->named_bytes);
        guint size = record->head.words * RECORD_WORD;
        if (size < 2 * RECORD_WORD || size > post->definitions->len - post->named_bytes)
            return;
        if (record->head.type == RECORD_REGION)
            g_hash_table_insert(post->regions, GINT_TO_POINTER(record->head.subject),
                                GUINT_TO_POINTER(post->named_bytes + 1));
        else if (record->head.type == RECORD_SITE && size >= sizeof(SiteRecord))
            name_site(post, &record->site, sources, run);
        post->named_bytes += size;
    }
}
