/* The parts of a run in which any task only counted its calls, as short cells of time.
 *
 * Who waited for whom is unknown there. So a cell is taken to last as long as the busiest task's
 * work, plus the time by which delays on the hosts held the job up, plus a rest: its messages, and
 * tasks' waits for each other. */
#pragma once

#include "analysis/model/collectives.h"
#include "analysis/model/delays.h"

typedef struct {
    int64_t from_ns, to_ns;
    double exchanges, bytes; /* of all tasks */
    double work_ns, held_ns, rest_ns;
    double delayed_ns; /* as in CoarseNeed; only `held_ns` of it held the job up */
    int fault;         /* of a link, that the rest beyond `healthy_ns` is due to; or NOBODY */
    double healthy_ns, doubt_ns;
} CoarseCell;

/* One task in one cell. Each includes its delays. */
typedef struct {
    float busy_ns;   /* computing */
    float active_ns; /* that, and in calls that neither send nor wait */
    float awake_ns;  /* in the other calls */
} CoarseShare;

/* The messages from one host to another, or the collectives of one pattern, in all the cells. */
typedef struct {
    uint64_t key;
    int from, to; /* tasks on those hosts; or NOBODY, and the pattern */
    double exchanges, bytes;
    bool has_daemons;
} CoarseFlow;

typedef struct {
    const Trace *trace;
    GArray *cells;       /* in the order of time; none in a run that has all its detail */
    CoarseShare *shares; /* for each task, for each cell */
    OrderedMap flows;
    double exchanges, bytes;
    /* Of the rest, what instant messages would save, as in the last of the detail; or NaN. */
    double network_share;
} Coarse;

/* The cells have their times and their traffic. See coarse_fit.h for the rest. */
Coarse coarse_of_trace(const Trace *trace, const Collectives *collectives);
void coarse_clear(Coarse *coarse);

static inline CoarseCell *coarse_cell(const Coarse *coarse, guint index)
{
    return ARRAY_AT(CoarseCell, coarse->cells, index);
}

static inline double coarse_cell_ns(const CoarseCell *cell)
{
    return (double)(cell->to_ns - cell->from_ns);
}

/* The first that ends after that time, or their count. */
guint coarse_first_after(const Coarse *coarse, int64_t time_ns);

/* What the tasks need in one cell, if some delays are left out and their work is changed. */
typedef struct {
    double work_ns;    /* of the busiest task, with no delay */
    double least_ns;   /* the same, if all delays fell outside the waits */
    double slowest_ns; /* with the delays outside its waits */
    double delayed_ns; /* in which any task was delayed */
} CoarseNeed;

/* For each cell. `is_removed` is for each source of delays, and `work` for each task; either may be
 * NULL. So may `totals`, which gets each task's sums, without the delays that are removed. */
CoarseNeed *coarse_needs(const Coarse *coarse, const Delays *delays, const bool *is_removed,
                         const double *work, CoarseShare *totals);
