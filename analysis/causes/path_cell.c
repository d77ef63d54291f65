#include "analysis/causes/path_cell.h"

PathCell *path_cell_at(OrderedMap *cells, uint64_t route, int period)
{
    PathCell *cell = ordered_map_at(cells, route << 8 | (uint64_t)period);
    cell->route = route;
    cell->period = period;
    return cell;
}

Route path_cell_route(const PathCell *cell, const Model *model, Routes *routes)
{
    int from = (int32_t)(cell->route >> 32), to = (int32_t)cell->route;
    return from == NOBODY ? *ARRAY_AT(Route, model->collective_routes, to)
                          : routes_between_nodes(routes, from, to);
}

/* It is all doubles. */
void link_signs_add_share(LinkSigns *sum, const LinkSigns *signs, double share)
{
    for (size_t i = 0; i < sizeof *sum / sizeof(double); i++)
        ((double *)sum)[i] += share * ((const double *)signs)[i];
}

void link_signs_add(LinkSigns *sum, const LinkSigns *signs)
{
    link_signs_add_share(sum, signs, 1);
}

void path_cells_merge(OrderedMap *cells, const OrderedMap *more)
{
    ARRAY_EACH (const PathCell, part, more->rows)
        link_signs_add(&path_cell_at(cells, part->route, part->period)->signs, &part->signs);
}

void path_cells_spread(OrderedMap *cells, const Model *model, const PathCell *sample, int64_t to_ns,
                       int64_t span_ns)
{
    int64_t from_ns = to_ns - span_ns;
    for (int period = model_period(model, from_ns); period <= model_period(model, to_ns);
         period++) {
        double share = model_overlap_ns(model, period, from_ns, to_ns) / (double)span_ns;
        if (!(share > 0))
            continue;
        PathCell *cell = path_cell_at(cells, sample->route, period);
        link_signs_add_share(&cell->signs, &sample->signs, share);
        cell->queue_ns += share * sample->queue_ns;
    }
}
