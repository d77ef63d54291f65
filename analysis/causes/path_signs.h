/* What the job's transfers and its sockets showed, by path and period. */
#pragma once

#include "analysis/causes/path_cell.h"
#include "analysis/model/calibrate.h"
#include "analysis/model/coarse_fit.h"
#include "analysis/model/link_use.h"

/* Against the map if probes can say whether a link was to blame, and else against the run. */
void path_signs_add_timing(OrderedMap *cells, const Model *model, const Timing *timing,
                           bool has_probes);

/* The same for the cells that have only totals. */
void path_signs_add_coarse(OrderedMap *cells, const Model *model, const CoarseTiming *timings,
                           bool has_probes);

/* The sockets and the probes. Call it once, after the timings. It orders the cells, and none can be
 * added afterwards. */
void path_signs_add_samples(OrderedMap *cells, const Model *model, const LinkUse *use);
