#include "netprobe/train_probe.h"

#include <math.h>
#include <stdlib.h>

enum {
    SKIPPED_PACKETS = 4, /* a shaper lets the first few through at once */
    MAX_LOST_PACKETS = 3,
    SOLO_TRIALS = 3,
    MAX_TRIALS = 8,
    VOTES_FOR_SHARED = 3,
};

/* Two equal trains on one link each take twice as long. */
static const double shared_from = 1.6, apart_up_to = 1.25;

typedef struct {
    double gap_ns; /* between arrivals; NaN if too many were lost */
    int64_t first_ns, last_ns;
} Spread;

typedef struct {
    double gap_ns; /* NaN if no train queued on the path */
    int frame_bytes;
} Path;

TrainProbe *train_probe_new(Network *network)
{
    TrainProbe *probe = g_new(TrainProbe, 1);
    *probe =
        (TrainProbe){network, g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free)};
    return probe;
}

void train_probe_free(TrainProbe *probe)
{
    g_hash_table_unref(probe->paths);
    g_free(probe);
}

static Spread spread_of(const Train *train)
{
    int first = -1, last = -1, lost = 0;
    for (int i = SKIPPED_PACKETS; i < TRAIN_PACKETS; i++) {
        lost += !train->arrived_ns[i];
        first = first < 0 && train->arrived_ns[i] ? i : first;
        last = train->arrived_ns[i] ? i : last;
    }
    if (lost > MAX_LOST_PACKETS || last <= first ||
        train->arrived_ns[last] <= train->arrived_ns[first])
        return (Spread){NAN, 0, 0};
    int64_t first_ns = train->arrived_ns[first], last_ns = train->arrived_ns[last];
    return (Spread){(double)(last_ns - first_ns) / (last - first), first_ns, last_ns};
}

/* Unless the sender far outran the link, the spread measures the sender. */
static bool outran(const Train *train, double gap_ns)
{
    return 3 * (double)train->sending_ns <= gap_ns * TRAIN_PACKETS;
}

static int compare_gaps(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

/* Noise mostly stretches a train, and seldom by the same amount twice. So the answer is the
 * shortest gap that a second train confirms. */
static double confirmed_gap(double *gaps, int count)
{
    qsort(gaps, (size_t)count, sizeof *gaps, compare_gaps);
    for (int i = 0; i + 1 < count; i++)
        if (gaps[i + 1] <= 1.05 * gaps[i])
            return (gaps[i] + gaps[i + 1]) / 2;
    return NAN;
}

static const Path *measure_alone(TrainProbe *probe, int from, int to, GError **error)
{
    gint64 key = (gint64)from * probe->network->host_count + to;
    const Path *known = g_hash_table_lookup(probe->paths, &key);
    if (known)
        return known;
    Path path = {NAN, 0};
    double gaps[MAX_TRIALS];
    int count = 0, queued = 0;
    for (int trial = 0; trial < MAX_TRIALS && (trial < SOLO_TRIALS || isnan(path.gap_ns));
         trial++) {
        Train train = {.from = from, .to = to};
        if (!probe->network->send_trains(probe->network, &train, 1, error))
            return NULL;
        double gap_ns = spread_of(&train).gap_ns;
        if (outran(&train, gap_ns))
            gaps[count++] = gap_ns;
        queued += outran(&train, gap_ns);
        path = (Path){2 * queued > trial + 1 ? confirmed_gap(gaps, count) : NAN, train.frame_bytes};
    }
    Path *kept = g_memdup2(&path, sizeof path);
    g_hash_table_insert(probe->paths, g_memdup2(&key, sizeof key), kept);
    return kept;
}

bool train_probe_rate(TrainProbe *probe, int from, int to, double *rate_bps, GError **error)
{
    const Path *path = measure_alone(probe, from, to, error);
    *rate_bps = path ? path->frame_bytes * 8e9 / path->gap_ns : NAN;
    return path != NULL;
}

static Answer judge(const Train trains[2], const double alone_ns[2])
{
    Spread spread[2] = {spread_of(&trains[0]), spread_of(&trains[1])};
    double stretch[2] = {spread[0].gap_ns / alone_ns[0], spread[1].gap_ns / alone_ns[1]};
    if (!outran(&trains[0], alone_ns[0]) || !outran(&trains[1], alone_ns[1]))
        return ANSWER_UNKNOWN;
    if (stretch[0] >= shared_from && stretch[1] >= shared_from)
        return ANSWER_YES;
    /* Trains that passed one after the other prove nothing. */
    int64_t overlap_ns = MIN(spread[0].last_ns, spread[1].last_ns) -
                         MAX(spread[0].first_ns, spread[1].first_ns) - trains[0].clock_error_ns -
                         trains[1].clock_error_ns;
    double duration_ns = fmin(alone_ns[0], alone_ns[1]) * (TRAIN_PACKETS - SKIPPED_PACKETS);
    bool is_unhindered = stretch[0] <= apart_up_to && stretch[1] <= apart_up_to;
    return is_unhindered && (double)overlap_ns >= 0.6 * duration_ns ? ANSWER_NO : ANSWER_UNKNOWN;
}

Answer train_probe_ask(TrainProbe *probe, Quartet q, GError **error)
{
    const Path *first = measure_alone(probe, q.a, q.c, error);
    const Path *second = first ? measure_alone(probe, q.b, q.d, error) : NULL;
    if (!second)
        return ANSWER_FAILED;
    /* A much slower train hardly delays a fast one, even on the same link. */
    const double alone_ns[2] = {first->gap_ns, second->gap_ns};
    if (!(alone_ns[0] < 1.3 * alone_ns[1] && alone_ns[1] < 1.3 * alone_ns[0]))
        return ANSWER_UNKNOWN;

    /* Noise can slow trains but cannot push two through one link: one clean pass settles it. */
    int votes = 0;
    for (int trial = 0; trial < MAX_TRIALS; trial++) {
        Train trains[2] = {{.from = q.a, .to = q.c}, {.from = q.b, .to = q.d}};
        if (!probe->network->send_trains(probe->network, trains, 2, error))
            return ANSWER_FAILED;
        Answer answer = judge(trains, alone_ns);
        if (answer == ANSWER_NO || (answer == ANSWER_YES && ++votes == VOTES_FOR_SHARED))
            return answer;
    }
    return ANSWER_UNKNOWN;
}
