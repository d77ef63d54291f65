#include "loadview/charts/measures.h"

#include "common/parallel.h"
#include "loadview/totals.h"
#include "loadview/window.h"
#include "trace/run/index/digest.h"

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

int measures_choose(const Choice *choice, guint nth, Measure otherwise, GError **error)
{
    static const char *const names[] = {"duration", "size", "wait", "rate",
                                        "time",     "task", "cpu",  NULL};
    return nth < g_strv_length(choice->measures)
               ? choose_among("--measure", choice->measures[nth], names, error)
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
    const Choice *choice;
    bool has_any;
} Search;

static void note_chosen_sender(void *data, const Piece *piece)
{
    Search *search = data;
    search->has_any |= search->choice->has_task[piece->key];
}

Subject measures_subject(const Choice *choice)
{
    Search search = {choice, false};
    Query query = window_query((Window){choice->from_ns, choice->to_ns, 1}, FORM_GROUP);
    for (guint i = 0; i < choice->tasks->len && !search.has_any && !choice->subject; i++)
        atlas_read(choice->atlas, TRACK_FLIGHTS, choice_task(choice, i), &query, note_chosen_sender,
                   &search);
    return choice->subject ? choice->subject : search.has_any ? OF_MESSAGES : OF_CALLS;
}

typedef struct {
    const Choice *choice;
    Subject subject;
    int columns;
    GArray *specimens;
    GMutex lock;
} Collection;

typedef struct {
    const Collection *collection;
    GArray *pieces;
    Digest digest;
} Haul;

/* Past a task's share of exact ones, the rest are merged, which keeps their counts and outliers. */
static void keep_piece(void *data, const Piece *piece)
{
    Haul *haul = data;
    const Choice *choice = haul->collection->choice;
    if (!piece->count || !(haul->collection->subject == OF_CALLS
                               ? choice->has_place[atlas_nest(choice->atlas, piece->key)->site + 1]
                               : choice->has_task[piece->key]))
        return;
    if (haul->collection->columns > 1 && haul->pieces->len < MOST_EXACT / choice->tasks->len)
        g_array_append_vals(haul->pieces, piece, 1);
    else
        digest_add(&haul->digest, piece);
}

static Specimen specimen_of(const Collection *collection, int task, const Piece *piece,
                            Window window, const float *cpu)
{
    const Atlas *atlas = collection->choice->atlas;
    double count = (double)piece->count;
    int64_t time_ns = piece->from_ns + piece_length_ns(piece) / 2;
    return (Specimen){
        {[MEASURE_DURATION] = seconds_of(piece->amount) / count,
         [MEASURE_SIZE] = (double)piece->bytes / count,
         [MEASURE_LOST] = seconds_of(piece->lost_ns) / count,
         [MEASURE_RATE] =
             piece->amount ? 8 * (double)piece->bytes / seconds_of(piece->amount) : NAN,
         [MEASURE_TIME] = seconds_of(CLAMP(time_ns, window.from_ns, window.to_ns)),
         [MEASURE_TASK] = task,
         [MEASURE_CPU] = cpu[window_column(window, time_ns)]},
        count,
        collection->subject == OF_CALLS ? atlas_state(atlas, atlas_nest(atlas, piece->key)->site)
                                        : STATE_SENDING};
}

static void collect(void *data, int index)
{
    Collection *collection = data;
    const Choice *choice = collection->choice;
    int task = choice_task(choice, (guint)index);
    Query query = totals_query(choice, FORM_GROUP);
    query.bin_ns = (choice->to_ns - choice->from_ns) / collection->columns;
    g_autoptr(GArray) pieces = ARRAY_OF(Piece);
    Haul haul = {collection, pieces, digest_new(FORM_GROUP, MIN(octave_of(query.bin_ns), 58))};
    atlas_read(choice->atlas, collection->subject == OF_CALLS ? TRACK_CALLS : TRACK_FLIGHTS, task,
               &query, keep_piece, &haul);
    digest_list(&haul.digest, pieces);
    digest_clear(&haul.digest);
    Window window = {choice->from_ns, choice->to_ns, MIN(collection->columns, LOAD_COLUMNS)};
    g_autofree float *gauges = g_new(float, GAUGE_COUNT *(size_t)window.columns);
    window_read_load(choice->atlas, atlas_task(choice->atlas, task)->host, window, gauges);
    g_mutex_lock(&collection->lock);
    ARRAY_EACH (const Piece, piece, pieces) {
        Specimen specimen = specimen_of(collection, task, piece, window, gauges);
        g_array_append_val(collection->specimens, specimen);
    }
    g_mutex_unlock(&collection->lock);
}

GArray *measures_read(const Choice *choice, Subject subject, int columns)
{
    Collection collection = {choice, subject, columns, .specimens = ARRAY_OF(Specimen)};
    parallel_each((int)choice->tasks->len, collect, &collection);
    return collection.specimens;
}
