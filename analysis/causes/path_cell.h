/* What was seen on one path in one period. A run's cells are an OrderedMap of these. */
#pragma once

#include "analysis/causes/evidence.h"
#include "analysis/model/model.h"

typedef struct {
    uint64_t key;
    uint64_t route; /* a Route's key */
    int period;
    LinkSigns signs;
    double queue_ns; /* summed over `timed_probes`; it is judged against other paths' */
} PathCell;

PathCell *path_cell_at(OrderedMap *cells, uint64_t route, int period);
Route path_cell_route(const PathCell *cell, const Model *model, Routes *routes);
void path_cells_merge(OrderedMap *cells, const OrderedMap *more);

/* Shares a sample out among the periods that its span touches. */
void path_cells_spread(OrderedMap *cells, const Model *model, const PathCell *sample, int64_t to_ns,
                       int64_t span_ns);

void link_signs_add(LinkSigns *sum, const LinkSigns *signs);
void link_signs_add_share(LinkSigns *sum, const LinkSigns *signs, double share);
