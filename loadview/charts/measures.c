#include "loadview/charts/measures.h"

#include "common/parallel.h"
#include "loadview/panels/known.h"
#include "loadview/query/totals.h"
#include "loadview/query/window.h"
#include "trace/run/index/aggregator.h"

#include <math.h>

enum { MOST_EXACT = 60000, LOAD_COLUMNS = 512 };

static const struct {
    const char *of_message, *of_call;
    Unit unit;
} kinds[MEASURE_COUNT] = {
    [MEASURE_DURATION] = {"Time from send to receipt", "Duration", UNIT_SECONDS},
    [MEASURE_SIZE] = {"Size", "Bytes moved", UNIT_BYTES},
    [MEASURE_LOST] = {"Time that the receiver waited", "Time off the CPU", UNIT_SECONDS},
    [MEASURE_RATE] = {"Size over time", "Bytes over duration", UNIT_BIT_RATE},
    [MEASURE_TIME] = {"Time in the run", "Time in the run", UNIT_SECONDS},
    [MEASURE_TASK] = {"Receiving task", "Task", UNIT_COUNT},
    [MEASURE_CPU] = {"CPU load of the receiver's host", "CPU load of the host", UNIT_SHARE},
};

int measures_choose(const Selection *selection, guint nth, Measure otherwise, GError **error)
{
    static const char *const names[] = {"duration", "size", "wait", "rate",
                                        "time",     "task", "cpu",  NULL};
    return nth < g_strv_length(selection->measures)
               ? choose_among("--measure", selection->measures[nth], names, error)
               : (int)otherwise;
}

Unit measure_unit(Measure measure)
{
    return kinds[measure].unit;
}

const char *measure_title(Measure measure, Subject subject)
{
    return subject == OF_CALLS ? kinds[measure].of_call : kinds[measure].of_message;
}

const char *subject_name(Subject subject)
{
    return subject == OF_CALLS ? "calls" : "messages";
}

typedef struct {
    const Selection *selection;
    bool has_any;
} Search;

static void note_chosen_sender(void *data, const Interval *interval)
{
    Search *search = data;
    search->has_any |= search->selection->has_task[interval->key];
}

Subject measures_subject(const Selection *selection)
{
    Search search = {selection, false};
    Query query = window_query((Window){selection->from_ns, selection->to_ns, 1}, INTERVAL_GROUPED);
    for (guint i = 0; i < selection->tasks->len && !search.has_any && !selection->subject; i++)
        index_read(selection->index, TRACK_MESSAGES, selection_task(selection, i), &query,
                   note_chosen_sender, &search);
    return selection->subject ? selection->subject : search.has_any ? OF_MESSAGES : OF_CALLS;
}

typedef struct {
    const Selection *selection;
    Subject subject;
    int columns;
    bool lacks_sizes, lacks_stalls;
    GArray *points;
    GMutex lock;
} Collection;

typedef struct {
    const Collection *collection;
    GArray *intervals;
    Aggregator aggregator;
} TaskPoints;

static bool is_chosen_call(const Selection *selection, int32_t site)
{
    return selection->has_place[site + 1] && !site_is_gap(selection->index, site);
}

/* Past a task's share of exact ones, the rest are merged, which keeps their counts and outliers. */
static void keep_interval(void *data, const Interval *interval)
{
    TaskPoints *task_points = data;
    const Selection *selection = task_points->collection->selection;
    if (!interval->count ||
        !(task_points->collection->subject == OF_CALLS
              ? is_chosen_call(selection, index_call_path(selection->index, interval->key)->site)
              : selection->has_task[interval->key]))
        return;
    if (task_points->collection->columns > 1 &&
        task_points->intervals->len < MOST_EXACT / selection->tasks->len)
        g_array_append_vals(task_points->intervals, interval, 1);
    else
        aggregator_add(&task_points->aggregator, interval);
}

static DataPoint point_of(const Collection *collection, int task, const Interval *interval,
                          Window window, const float *cpu)
{
    const RunIndex *index = collection->selection->index;
    double count = (double)interval->count,
           bytes = collection->lacks_sizes ? NAN : (double)interval->bytes;
    bool knows_lost = collection->subject == OF_MESSAGES || !collection->lacks_stalls;
    int64_t time_ns = interval->from_ns + interval_length_ns(interval) / 2;
    return (DataPoint){
        {[MEASURE_DURATION] = seconds_of(interval->amount) / count,
         [MEASURE_SIZE] = bytes / count,
         [MEASURE_LOST] = knows_lost ? seconds_of(interval->lost_ns) / count : NAN,
         [MEASURE_RATE] = interval->amount ? 8 * bytes / seconds_of(interval->amount) : NAN,
         [MEASURE_TIME] = seconds_of(CLAMP(time_ns, window.from_ns, window.to_ns)),
         [MEASURE_TASK] = task,
         [MEASURE_CPU] = cpu[window_column(window, time_ns)]},
        count,
        collection->subject == OF_CALLS
            ? index_state(index, index_call_path(index, interval->key)->site)
            : STATE_SENDING};
}

static void collect(void *data, int index)
{
    Collection *collection = data;
    const Selection *selection = collection->selection;
    int task = selection_task(selection, (guint)index);
    Query query = totals_query(selection, INTERVAL_GROUPED);
    query.bin_ns = (selection->to_ns - selection->from_ns) / collection->columns;
    g_autoptr(GArray) intervals = ARRAY_OF(Interval);
    TaskPoints task_points = {collection, intervals,
                              aggregator_new(INTERVAL_GROUPED, MIN(octave_of(query.bin_ns), 58))};
    index_read(selection->index, collection->subject == OF_CALLS ? TRACK_CALLS : TRACK_MESSAGES,
               task, &query, keep_interval, &task_points);
    aggregator_list(&task_points.aggregator, intervals);
    aggregator_clear(&task_points.aggregator);
    Window window = {selection->from_ns, selection->to_ns, MIN(collection->columns, LOAD_COLUMNS)};
    g_autofree float *gauges = g_new(float, GAUGE_COUNT *(size_t)window.columns);
    window_read_load(selection->index, index_task(selection->index, task)->host, window, gauges);
    g_mutex_lock(&collection->lock);
    ARRAY_EACH (const Interval, interval, intervals) {
        DataPoint point = point_of(collection, task, interval, window, gauges);
        g_array_append_val(collection->points, point);
    }
    g_mutex_unlock(&collection->lock);
}

GArray *measures_read(const Selection *selection, Subject subject, int columns)
{
    Collection collection = {selection,
                             subject,
                             columns,
                             index_lacks(selection->index, "sizes"),
                             index_lacks(selection->index, "stalls"),
                             .points = ARRAY_OF(DataPoint)};
    parallel_each((int)selection->tasks->len, collect, &collection);
    return collection.points;
}
