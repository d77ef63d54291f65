/* What the job's transfers, its sockets and the daemons' probes showed, by path and period. */
#pragma once

#include "analysis/causes/evidence.h"
#include "analysis/model/calibrate.h"
#include "analysis/model/coarse_fit.h"
#include "analysis/model/link_use.h"

typedef struct {
    uint64_t key;
    uint64_t route; /* a Route's key */
    int period;
    LinkSigns signs;
    double queue_ns; /* summed over `timed_probes`; it is judged against other paths' */
} PathCell;

/* These take an OrderedMap of PathCell. */

PathCell *path_cell_at(OrderedMap *cells, uint64_t route, int period);

/* Against the map if probes can say whether a link was to blame, and else against the run. */
void path_signs_add_timing(OrderedMap *cells, const Model *model, const Timing *timing,
                           bool has_probes);
void path_signs_merge(OrderedMap *cells, const OrderedMap *more);

/* Call it once, after the timings. It orders the cells, and none can be added afterwards. */
void path_signs_add_samples(OrderedMap *cells, const Model *model, const LinkUse *use);

Route path_cell_route(const PathCell *cell, const Model *model, Routes *routes);

void link_signs_add(LinkSigns *sum, const LinkSigns *signs);

/* The same for the cells that have only totals. */
void path_signs_add_coarse(OrderedMap *cells, const Model *model, const CoarseTiming *timings);
