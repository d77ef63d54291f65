#include "loadview/query/longest.h"

#include "loadview/query/totals.h"

enum { OCTAVES = 64 };

typedef struct {
    const Selection *selection;
    const bool *has_site;
    int64_t counts[OCTAVES];
    int64_t least_ns; /* no shorter call is among the longest */
    guint most;
    GArray *calls;
    int task;
    int64_t from_ns, to_ns; /* around that task's calls that are long enough */
} Ranking;

static int64_t mean_ns(const Interval *interval)
{
    return interval->amount / interval->count;
}

static bool is_candidate(const Ranking *ranking, const Interval *interval)
{
    return ranking->has_site[index_call_path(ranking->selection->index, interval->key)->site] &&
           interval->count > 0 && mean_ns(interval) >= ranking->least_ns;
}

static int compare_longest_first(const void *first, const void *second)
{
    const TaskCall *a = first, *b = second;
    return mean_ns(&a->interval) != mean_ns(&b->interval)
               ? COMPARE(mean_ns(&b->interval), mean_ns(&a->interval))
           : a->task != b->task ? COMPARE(a->task, b->task)
                                : COMPARE(a->interval.from_ns, b->interval.from_ns);
}

static void drop_shortest(Ranking *ranking)
{
    g_array_sort(ranking->calls, compare_longest_first);
    if (ranking->calls->len <= ranking->most)
        return;
    g_array_set_size(ranking->calls, ranking->most);
    ranking->least_ns = mean_ns(&ARRAY_AT(TaskCall, ranking->calls, ranking->most - 1)->interval);
}

static void count_calls(void *data, const Interval *interval)
{
    Ranking *ranking = data;
    if (is_candidate(ranking, interval))
        ranking->counts[octave_of(mean_ns(interval))] += interval->count;
}

static void surround_calls(void *data, const Interval *interval)
{
    Ranking *ranking = data;
    if (!is_candidate(ranking, interval))
        return;
    ranking->from_ns = MIN(ranking->from_ns, interval->from_ns);
    ranking->to_ns = MAX(ranking->to_ns, interval->to_ns);
}

static void keep_call(void *data, const Interval *interval)
{
    Ranking *ranking = data;
    if (is_candidate(ranking, interval))
        g_array_append_vals(ranking->calls, &(TaskCall){ranking->task, *interval}, 1);
    if (ranking->calls->len > 2 * ranking->most)
        drop_shortest(ranking);
}

static Query groups_query(const Selection *selection, int task)
{
    Query query = totals_query(selection, INTERVAL_GROUPED);
    query.from_ns -= selection->task_shift_ns[task];
    query.to_ns -= selection->task_shift_ns[task];
    return query;
}

/* A group's calls are all of one octave, so the groups tell where those of `octave_ns` and up lie.
 */
static void read_task(Ranking *ranking, int task, int64_t octave_ns)
{
    RunIndex *index = ranking->selection->index;
    Query groups = groups_query(ranking->selection, task);
    Ranking around = {ranking->selection, ranking->has_site, .least_ns = octave_ns,
                      .from_ns = INT64_MAX, .to_ns = INT64_MIN};
    index_read(index, TRACK_CALLS, task, &groups, surround_calls, &around);
    Query exact = {MAX(around.from_ns, groups.from_ns), MIN(around.to_ns, groups.to_ns),
                   ranking->least_ns, INTERVAL_EXACT, false};
    ranking->task = task;
    if (exact.from_ns <= exact.to_ns)
        index_read(index, TRACK_CALLS, task, &exact, keep_call, ranking);
}

GArray *longest_calls(const Selection *selection, const GArray *tasks, const GArray *sites,
                      guint most, int64_t *count)
{
    g_autofree bool *has_site = g_new0(bool, selection->index->sites->len + 1);
    ARRAY_EACH (const int, site, sites)
        has_site[*site] = true;
    Ranking ranking = {selection, has_site, .most = most, .calls = ARRAY_OF(TaskCall)};
    ARRAY_EACH (const int, task, tasks) {
        Query groups = groups_query(selection, *task);
        index_read(selection->index, TRACK_CALLS, *task, &groups, count_calls, &ranking);
    }
    int64_t octave_ns = 0;
    *count = 0;
    for (int octave = OCTAVES - 1; octave >= 0; octave--) {
        if (*count < most)
            octave_ns = octave ? INT64_C(1) << (octave - 1) : 0;
        *count += ranking.counts[octave];
    }
    ranking.least_ns = octave_ns;
    ARRAY_EACH (const int, task, tasks)
        read_task(&ranking, *task, octave_ns);
    drop_shortest(&ranking);
    return ranking.calls;
}
