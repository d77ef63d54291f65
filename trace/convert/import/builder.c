#include "trace/convert/import/builder.h"

#include "common/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { LONGEST_NAME = 1024 };

static void track_free(void *data)
{
    Track *track = data;
    g_free(track->name);
    spool_list_clear(&track->events);
    g_free(track);
}

static void region_clear(void *data)
{
    BuiltRegion *region = data;
    g_free(region->name);
    g_clear_pointer(&region->sites, g_hash_table_unref);
}

static void site_clear(void *data)
{
    BuiltSite *site = data;
    g_free(site->source);
    g_free(site->function);
}

static GHashTable *names_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

Builder *builder_new(const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, "spool.XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        return FAIL_ERRNO_NULL(error, "cannot write in %s", directory);
    unlink(path);
    Builder builder = {{fd, 0, 0},
                       g_ptr_array_new_with_free_func(track_free),
                       g_ptr_array_new_with_free_func(track_free),
                       ARRAY_OWNING(BuiltRegion, region_clear),
                       ARRAY_OWNING(BuiltSite, site_clear),
                       names_new(),
                       names_new(),
                       json_object(),
                       .runtime = RUNTIME_MPI};
    return g_memdup2(&builder, sizeof builder);
}

void builder_free(Builder *builder)
{
    fd_close(&builder->spool.fd);
    g_ptr_array_unref(builder->tasks);
    g_ptr_array_unref(builder->hosts);
    g_array_unref(builder->regions);
    g_array_unref(builder->sites);
    g_hash_table_unref(builder->host_ids);
    g_hash_table_unref(builder->region_ids);
    json_decref(builder->losses);
    g_free(builder->source);
    g_free(builder);
}

static char *copy_text(const char *text)
{
    char *whole = !text || !*text ? NULL : text_to_utf8(text);
    if (whole && strlen(whole) > LONGEST_NAME)
        *g_utf8_find_prev_char(whole, whole + LONGEST_NAME) = '\0';
    return whole;
}

static char *copy_name(const char *text)
{
    char *copy = copy_text(text);
    return copy ? copy : g_strdup("unknown");
}

void track_rename(Track *track, const char *name)
{
    g_free(track->name);
    track->name = copy_name(name);
}

static Track *add_track(Builder *builder, GPtrArray *tracks, int32_t process, const char *name)
{
    Track track = {copy_name(name), .process = process, .start_ns = INT64_MAX, .end_ns = INT64_MIN,
                   .last_ns = INT64_MIN};
    if (tracks->len == MOST_TRACKS)
        builder->limit = "1,048,576 tasks or hosts";
    g_ptr_array_add(tracks, g_memdup2(&track, sizeof track));
    return tracks->pdata[tracks->len - 1];
}

Track *builder_task(Builder *builder, int32_t process, const char *name)
{
    return add_track(builder, builder->tasks, process, name);
}

Track *builder_host(Builder *builder, const char *id)
{
    Track *host = g_hash_table_lookup(builder->host_ids, id);
    if (!host)
        g_hash_table_insert(builder->host_ids, g_strdup(id),
                            host = add_track(builder, builder->hosts, 0, id));
    return host;
}

static void check_names(Builder *builder, const GArray *names)
{
    if (names->len > MOST_NAMES)
        builder->limit = "524,288 names or call sites";
}

int32_t builder_region(Builder *builder, const char *name)
{
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(builder->region_ids, name));
    if (!known) {
        known =
            g_array_append_vals(builder->regions, &(BuiltRegion){copy_name(name), NOBODY, NULL}, 1)
                ->len;
        g_hash_table_insert(builder->region_ids, g_strdup(name), GUINT_TO_POINTER(known));
        check_names(builder, builder->regions);
    }
    return (int32_t)known - 1;
}

int32_t builder_site(Builder *builder, int32_t region, const char *source, const char *function)
{
    BuiltRegion *named = ARRAY_AT(BuiltRegion, builder->regions, region);
    bool has_source = source && *source;
    int32_t site = !has_source    ? named->plain_site
                   : named->sites ? GPOINTER_TO_INT(g_hash_table_lookup(named->sites, source)) - 1
                                  : NOBODY;
    if (site != NOBODY)
        return site;
    site = (int32_t)g_array_append_vals(
               builder->sites, &(BuiltSite){region, copy_text(source), copy_text(function)}, 1)
               ->len -
           1;
    check_names(builder, builder->sites);
    if (has_source)
        g_hash_table_insert(named->sites = named->sites ? named->sites : names_new(),
                            g_strdup(source), GINT_TO_POINTER(site + 1));
    else
        named->plain_site = site;
    return site;
}

uint64_t builder_add(Builder *builder, Track *track, const SpoolEvent *spooled)
{
    track->is_unfinished |=
        builder->is_pmons && spooled->kind == SPOOL_MARK &&
        g_str_equal(builder_region_name(builder, spooled->id), UNFINISHED_MARK_NAME);
    /* After that mark, an export only closes the calls that never returned. */
    if (track->is_unfinished) {
        track_reach(track, spooled->time_ns);
        return 0;
    }
    if (spooled->kind == SPOOL_LEAVE && !track->depth) {
        losses_add(builder->losses, "exits from states that were never entered", 1);
        return 0;
    }
    track->depth += (spooled->kind == SPOOL_ENTER) - (spooled->kind == SPOOL_LEAVE);
    if (track->depth > MOST_DEPTH)
        builder->limit = "65,536 states within each other";
    if (spooled->kind == SPOOL_SEND || spooled->kind == SPOOL_RECEIVE) {
        builder->messages++;
        builder->sized_messages += spooled->bytes > 0;
        builder->tagged_messages += spooled->tag != UNKNOWN_TAG;
    }
    track->kinds |= 1U << spooled->kind;
    track->is_unordered |= spooled->time_ns < track->last_ns;
    track_reach(track, track->last_ns = spooled->time_ns);
    return spool_list_add(&builder->spool, &track->events, spooled);
}

static int compare_events(const void *a, const void *b)
{
    return COMPARE(((const SpoolEvent *)a)->time_ns, ((const SpoolEvent *)b)->time_ns);
}

/* What ends at an instant comes before what begins then, and of that the longest first. */
static int64_t place_in_instant(const SpoolEvent *spooled)
{
    return spooled->kind == SPOOL_RECEIVE || spooled->kind == SPOOL_COLLECTIVE_END ? INT64_MIN
           : spooled->kind == SPOOL_LEAVE && spooled->flags                        ? INT64_MIN + 1
           : spooled->kind == SPOOL_ENTER ? -spooled->length_ns
                                          : 0;
}

/* States that came whole may be listed in any order. */
static int compare_with_lengths(const void *a, const void *b)
{
    return compare_events(a, b) ? compare_events(a, b)
                                : COMPARE(place_in_instant(a), place_in_instant(b));
}

/* Only a track that is out of order is held whole. GLib's sort is stable. */
void builder_read(Builder *builder, const Track *track, EventReader *read, void *data)
{
    g_autoptr(GArray) whole = ARRAY_OF(SpoolEvent);
    SpoolEvent chunk[SPOOL_CHUNK];
    for (size_t done = 0, count;
         (count = spool_list_read(&builder->spool, &track->events, done, chunk)); done += count) {
        if (track->is_unordered)
            g_array_append_vals(whole, chunk, (guint)count);
        for (size_t i = 0; !track->is_unordered && i < count; i++)
            read(data, &chunk[i]);
    }
    g_array_sort(whole, track->has_whole_states ? compare_with_lengths : compare_events);
    ARRAY_EACH (const SpoolEvent, spooled, whole)
        read(data, spooled);
}

static int compare_processes(const void *a, const void *b)
{
    return COMPARE((*(Track *const *)a)->process, (*(Track *const *)b)->process);
}

void builder_sort_tasks(Builder *builder)
{
    g_ptr_array_sort(builder->tasks, compare_processes);
}

void builder_span(const Builder *builder, int64_t *from_ns, int64_t *to_ns)
{
    *from_ns = INT64_MAX;
    *to_ns = INT64_MIN;
    POINTERS_EACH (const Track, task, builder->tasks) {
        *from_ns = track_is_kept(task) ? MIN(*from_ns, task->start_ns) : *from_ns;
        *to_ns = track_is_kept(task) ? MAX(*to_ns, task->end_ns) : *to_ns;
    }
}

bool builder_check(const Builder *builder, GError **error)
{
    if (builder->limit)
        return FAIL(error, "it has more than the limit of %s", builder->limit);
    return !builder->spool.cause ||
           FAIL(error, "its events cannot be stored: %s", g_strerror(builder->spool.cause));
}
