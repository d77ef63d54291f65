#include "loadview/viewer/slice.h"

#include "common/parallel.h"
#include "loadview/panels/shifts.h"
#include "trace/run/index/aggregator.h"

typedef struct {
    Track track;
    int owner;
    int64_t shift_ns;
    bool is_partial;  /* it has only what the slice's tasks sent */
    GString *numbers; /* NULL if it is empty */
} TrackPart;

typedef struct {
    RunIndex *index;
    const Slice *slice;
    bool *has_task;
    GArray *parts;
    int bin_shift;
    atomic_bool has_merged;
} Slicing;

static void keep_interval(void *intervals, const Interval *interval)
{
    g_array_append_vals(intervals, interval, 1);
}

static void keep_sent_by(GArray *messages, const bool *has_task)
{
    guint kept = 0;
    ARRAY_EACH (const Interval, message, messages)
        if (has_task[message->key])
            *ARRAY_AT(Interval, messages, kept++) = *message;
    g_array_set_size(messages, kept);
}

static GArray *merge_short_ones(const GArray *intervals, const Query *query, int bin_shift)
{
    GArray *kept = ARRAY_OF(Interval);
    g_auto(Aggregator) bins = aggregator_new(INTERVAL_BINNED, bin_shift),
                       groups = aggregator_new(INTERVAL_GROUPED, bin_shift);
    ARRAY_EACH (const Interval, interval, intervals) {
        bool is_cut = interval->from_ns < query->from_ns || interval->to_ns > query->to_ns;
        if (interval->kind == INTERVAL_EXACT &&
            (is_cut || interval_length_ns(interval) >> bin_shift > 0)) {
            g_array_append_vals(kept, interval, 1);
            continue;
        }
        if (query->kinds & INTERVAL_BINNED && interval->kind != INTERVAL_GROUPED)
            aggregator_add(&bins, interval);
        if (query->kinds & INTERVAL_GROUPED && interval->kind != INTERVAL_BINNED)
            aggregator_add(&groups, interval);
    }
    aggregator_list(&bins, kept);
    aggregator_list(&groups, kept);
    return kept;
}

static void append_number(GString *out, int64_t value)
{
    char digits[24], *at = digits + sizeof digits;
    *--at = ',';
    uint64_t left = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--at = (char)('0' + left % 10);
    while (left /= 10);
    if (value < 0)
        *--at = '-';
    g_string_append_len(out, at, digits + sizeof digits - at);
}

/* Column by column, which packs better. */
static GString *write_intervals(const GArray *intervals)
{
    GString *out = g_string_new(NULL);
    const IntervalRow *rows = (const IntervalRow *)(void *)intervals->data;
    g_assert(rows);
    for (int column = 0; column < INTERVAL_COLUMNS; column++)
        for (guint i = 0; i < intervals->len; i++)
            append_number(out, (int64_t)interval_packed_value(rows, i, column));
    return g_string_truncate(out, out->len - 1);
}

static void cut_part(void *data, int index)
{
    Slicing *slicing = data;
    const Slice *slice = slicing->slice;
    TrackPart *part = ARRAY_AT(TrackPart, slicing->parts, index);
    unsigned kinds = track_types[part->track].kinds;
    Query query = {slice->from_ns - part->shift_ns, slice->to_ns - part->shift_ns,
                   INT64_C(1) << slicing->bin_shift, INTERVAL_EXACT | kinds,
                   slice->has_exact_edges};
    g_autoptr(GArray) intervals = ARRAY_OF(Interval);
    index_read(slicing->index, part->track, part->owner, &query, keep_interval, intervals);
    if (part->is_partial)
        keep_sent_by(intervals, slicing->has_task);
    g_autoptr(GArray) kept = intervals->len > slice->most_exact
                                 ? merge_short_ones(intervals, &query, slicing->bin_shift)
                                 : g_array_ref(intervals);
    ARRAY_EACH (const Interval, interval, kept)
        if (interval->kind != INTERVAL_EXACT && part->track <= TRACK_MESSAGES)
            slicing->has_merged = true;
    part->numbers = kept->len ? write_intervals(kept) : NULL;
}

static void add_part(Slicing *slicing, TrackPart part)
{
    g_array_append_val(slicing->parts, part);
}

static void add_task(Slicing *slicing, int task, int64_t shift_ns)
{
    for (Track track = 0; track < TASK_TRACKS; track++)
        add_part(slicing, (TrackPart){track, task, .shift_ns = shift_ns});
}

static void list_parts(Slicing *slicing, const Selection *selection)
{
    const RunIndex *index = selection->index;
    const Slice *slice = slicing->slice;
    g_autofree bool *has_host = g_new0(bool, index->hosts->len);
    ARRAY_EACH (const int, task, slice->tasks) {
        const IndexTask *about = index_task(index, *task);
        slicing->has_task[*task] = has_host[about->host] = true;
        add_task(slicing, *task, selection->task_shift_ns[*task]);
        for (int i = 0; i < about->workers; i++)
            add_task(slicing, about->first_worker + i, selection->task_shift_ns[*task]);
    }
    ARRAY_EACH (const int, task, selection->tasks)
        if (slice->has_surroundings && !slicing->has_task[*task])
            add_part(slicing, (TrackPart){TRACK_MESSAGES, *task, selection->task_shift_ns[*task],
                                          .is_partial = true});
    for (int host = 0; host < (int)index->hosts->len; host++)
        if (has_host[host] || slice->has_surroundings)
            add_part(slicing,
                     (TrackPart){TRACK_LOAD, host, .shift_ns = selection->host_shift_ns[host]});
    for (int link = 0; link < (int)index->topology->links->len && slice->has_surroundings; link++)
        add_part(
            slicing,
            (TrackPart){TRACK_TRAFFIC, link,
                        .shift_ns = selection->has_shift ? link_shift_ns(selection, link) : 0});
}

static int bin_shift_of(const Slice *slice)
{
    return CLAMP(octave_of((slice->to_ns - slice->from_ns) / slice->columns) - 1, 0, 56);
}

int64_t slice_bin_ns(const Slice *slice)
{
    return INT64_C(1) << bin_shift_of(slice);
}

bool slice_append(GString *out, const Selection *selection, const Slice *slice)
{
    g_autoptr(GArray) parts = ARRAY_OF(TrackPart);
    g_autofree bool *has_task = g_new0(bool, selection->index->task_count);
    Slicing slicing = {selection->index, slice, has_task, parts, bin_shift_of(slice), false};
    list_parts(&slicing, selection);
    parallel_each((int)parts->len, cut_part, &slicing);
    g_string_append_printf(out,
                           "{\"from_ns\":%" G_GINT64_FORMAT ",\"to_ns\":%" G_GINT64_FORMAT
                           ",\"bin_ns\":%" G_GINT64_FORMAT ",\"tracks\":{",
                           slice->from_ns, slice->to_ns,
                           slicing.has_merged ? slice_bin_ns(slice) : 0);
    const char *comma = "";
    ARRAY_EACH (const TrackPart, part, parts) {
        if (!part->numbers)
            continue;
        g_string_append_printf(out, "%s\"%s %d\":[", comma, track_types[part->track].name,
                               part->owner);
        g_string_append_c(g_string_append_len(out, part->numbers->str, (gssize)part->numbers->len),
                          ']');
        g_string_free(part->numbers, TRUE);
        comma = ",";
    }
    g_string_append(out, "}}");
    return slicing.has_merged;
}
