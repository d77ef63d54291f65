/* Regions and sites. They are the trace's, and so shared by the threads that decode. */
#include "trace/run/decoder.h"

#include <string.h>

static GMutex names_lock;

/* The index that the name has, or else `count`, which it is given. Takes the name. */
static int32_t intern(Trace *trace, char *name, guint count)
{
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(trace->names, name));
    g_hash_table_insert(trace->names, name, GUINT_TO_POINTER(known ? known : count + 1));
    return (int32_t)(known ? known - 1 : count);
}

static Place intern_region(Trace *trace, const char *name, Activity activity)
{
    g_mutex_lock(&names_lock);
    int32_t index =
        intern(trace, g_strdup_printf("region %d %s", activity, name), trace->regions->len);
    if ((guint)index == trace->regions->len)
        g_array_append_vals(trace->regions, &(TraceRegion){g_strdup(name), activity, false}, 1);
    g_mutex_unlock(&names_lock);
    bool may_poll = strstr(name, "MPI_Test") || strstr(name, "_get_status") ||
                    strcasestr(name, "probe") || strstr(name, "pvm_nrecv") ||
                    strstr(name, "pvm_trecv");
    bool is_to_each_peer = (g_str_has_suffix(name, "lltoall") && !strstr(name, "eighbor")) ||
                           g_str_has_suffix(name, "educe_scatter_block");
    return (Place){0,
                   index,
                   (uint8_t)activity,
                   true,
                   may_poll && activity == ACTIVITY_RECEIVE,
                   is_to_each_peer};
}

/* `about` is from the manifest, or NULL. Sites past the limit are all the last one. */
static uint32_t intern_site(Trace *trace, int32_t region, const json_t *about, int data_file)
{
    const char *file = member_text(about, "file"), *function = member_text(about, "function");
    g_autofree char *source = run_site_source(about);
    g_mutex_lock(&names_lock);
    int32_t index = intern(trace,
                           g_strdup_printf("site %d %d %s %s", region, data_file,
                                           source ? source : "", function ? function : ""),
                           MIN(trace->sites->len, MAX_SITES - 1));
    if ((guint)index == trace->sites->len)
        g_array_append_vals(trace->sites,
                            &(TraceSite){region, g_steal_pointer(&source), g_strdup(function),
                                         g_strdup(file), (int)member_integer(about, "line"),
                                         data_file},
                            1);
    g_mutex_unlock(&names_lock);
    return (uint32_t)index + 1;
}

static Place *slot_for(GArray *places, uint16_t id)
{
    return ARRAY_AT(Place, g_array_set_size(places, MAX(places->len, id + 1U)), id);
}

static Place *named_slot(Decoder *decoder, GArray *places, uint16_t id)
{
    Place *place = slot_for(places, id);
    if (!place->is_named)
        *place = intern_region(decoder->trace, "unknown", ACTIVITY_MANAGE);
    return place;
}

int32_t decoder_region(Decoder *decoder, uint16_t id)
{
    return named_slot(decoder, decoder->regions, id)->region;
}

const Place *decoder_place(Decoder *decoder, GArray *places, uint16_t id)
{
    Place *place = named_slot(decoder, places, id);
    place->place =
        place->place ? place->place : intern_site(decoder->trace, place->region, NULL, 0);
    return place;
}

void decode_region_name(Decoder *decoder, const RegionRecord *record)
{
    size_t room = (size_t)record->head.words * RECORD_WORD - offsetof(RegionRecord, name);
    g_autofree char *name = g_strndup((const char *)record + offsetof(RegionRecord, name), room);
    *slot_for(decoder->regions, record->head.subject) =
        intern_region(decoder->trace, name,
                      record->activity < ACTIVITY_UNKNOWN ? record->activity : ACTIVITY_MANAGE);
}

/* Its function's name, or else its file's. */
static Place intern_code(Trace *trace, const SiteRecord *record, const json_t *about)
{
    g_autofree char *module = run_site_module(record), *base = g_path_get_basename(module),
                    *nameless =
                        *module ? g_strconcat("code in ", base, NULL) : g_strdup("unknown code");
    const char *function = member_text(about, "function");
    return intern_region(trace, function ? function : nameless, ACTIVITY_COMPUTE);
}

void decode_site_name(Decoder *decoder, const SiteRecord *record)
{
    g_autofree char *key = run_site_key(record);
    const json_t *about = json_object_get(decoder->trace->run->sites, key);
    Place place = record->kind == SITE_CODE || record->kind == SITE_SCRIPT_CODE
                      ? intern_code(decoder->trace, record, about)
                      : *named_slot(decoder, decoder->regions, record->region);
    place.place =
        intern_site(decoder->trace, place.region, about, decoder->files[record->file % MOST_FILES]);
    *slot_for(decoder->sites, record->head.subject) = place;
}

/* Of two names with one pattern, keeps the numbers on which they agree. */
static char *merge_names(const char *one, const char *other)
{
    const char *const number = "0123456789*";
    GString *merged = g_string_new(NULL);
    while (*one && *other) {
        size_t length = MAX(strspn(one, number), 1), other_length = MAX(strspn(other, number), 1);
        bool agree = length == other_length && strncmp(one, other, length) == 0;
        g_string_append_len(merged, agree ? one : "*", agree ? (gssize)length : 1);
        one += length;
        other += other_length;
    }
    return g_string_free(merged, FALSE);
}

void decode_file_name(Decoder *decoder, const FileRecord *record)
{
    Trace *trace = decoder->trace;
    size_t at = offsetof(FileRecord, name);
    g_autofree char *name = g_strndup((const char *)record + at,
                                      (size_t)record->head.words * RECORD_WORD - at),
                    *pattern = g_strdup(name);
    file_pattern(name, pattern);
    g_mutex_lock(&names_lock);
    int32_t index = intern(trace, g_strconcat("file ", pattern, NULL), trace->files->len);
    TraceFile *file = ARRAY_AT(
        TraceFile, g_array_set_size(trace->files, MAX(trace->files->len, (guint)index + 1)), index);
    g_autofree char *before = file->name;
    *file = (TraceFile){merge_names(before ? before : name, name),
                        MAX(file->system, record->system), record->head.subject == FILE_OF_CODE};
    g_mutex_unlock(&names_lock);
    decoder->files[record->head.subject % MOST_FILES] = index + 1;
}

void decode_library_name(Decoder *decoder, const LaunchRecord *record)
{
    g_mutex_lock(&names_lock);
    if (record->library[0] && !decoder->trace->library)
        decoder->trace->library = g_strndup(record->library, sizeof record->library);
    g_mutex_unlock(&names_lock);
}

Place decoder_gap_place(Decoder *decoder, Gap gap)
{
    Place place = intern_region(
        decoder->trace, gap == GAP_COUNTED ? COUNTED_GAP_NAME : PAUSED_GAP_NAME, ACTIVITY_UNKNOWN);
    place.place = intern_site(decoder->trace, place.region, NULL, 0);
    return place;
}
