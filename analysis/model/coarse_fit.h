/* Shares the coarse cells' time out among work, delays and the rest, and holds the rest against
 * what their traffic should take. Do this once the model has its delays and its rests. */
#pragma once

#include "analysis/model/model.h"

/* What the traffic of all the cells should take, for the job as a whole. */
typedef struct {
    double wire_ns;                /* on the link that has most to carry */
    double latency_ns, copying_ns; /* of the average task's exchanges, and of their bytes */
} CoarseTraffic;

CoarseTraffic coarse_traffic(const Model *model, Routes *routes, const int *host_of,
                             const GArray *collective_routes);

/* One cell's part of it, if each has the mix of them all. */
static inline double coarse_traffic_ns(const Coarse *coarse, CoarseTraffic traffic,
                                       const CoarseCell *cell)
{
    return (traffic.wire_ns + traffic.copying_ns) * cell->bytes / fmax(coarse->bytes, 1) +
           traffic.latency_ns * cell->exchanges / fmax(coarse->exchanges, 1);
}

Route coarse_flow_route(const CoarseFlow *flow, Routes *routes, const int *host_of,
                        const GArray *collective_routes);

/* What one cell's messages took, and should have taken. */
typedef struct {
    double taken_ns, mapped_ns, usual_ns;
    bool is_large; /* their time is mostly on the wire */
} CoarseTiming;

/* Returns one for each cell. */
CoarseTiming *coarse_fit(Model *model);

/* Whether they took longer than `most_ns`, by enough to matter. */
static inline bool coarse_is_late(const CoarseCell *cell, const CoarseTiming *timing,
                                  double most_ns)
{
    return timing->taken_ns > most_ns + coarse_cell_ns(cell) / 20;
}

/* After the link faults are known: ties cells to them, and says what those would have taken. With
 * `blames_unknown`, a late cell that no link accounts for goes to the fault that stands for all. */
void coarse_fit_faults(Model *model, const CoarseTiming *timings, bool blames_unknown);
