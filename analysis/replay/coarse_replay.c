#include "analysis/replay/coarse_replay.h"

#include "analysis/model/coarse_fit.h"

static double new_rest_ns(const Engine *engine, const CoarseCell *cell, double traffic_change_ns)
{
    const Conditions *conditions = engine->conditions;
    const Model *model = engine->model;
    double rest_ns = cell->rest_ns,
           share = isnan(model->coarse.network_share) ? 0 : model->coarse.network_share;
    if (cell->fault != NOBODY && conditions->is_removed &&
        conditions->is_removed[ARRAY_AT(LinkFault, model->link_faults, cell->fault)->source])
        rest_ns = cell->healthy_ns + conditions->doubt * cell->doubt_ns;
    return conditions->ignores_order       ? 0
           : conditions->has_ideal_network ? (1 - share) * rest_ns
                                           : fmax(rest_ns + traffic_change_ns, fmin(rest_ns, 0));
}

void coarse_replay_begin(Engine *engine)
{
    const Model *model = engine->model;
    const Coarse *coarse = &model->coarse;
    int count = trace_task_count(engine->trace);
    if (!coarse->cells->len)
        return;
    g_autofree double *work = g_new(double, count);
    g_autofree CoarseShare *totals = g_new0(CoarseShare, count);
    for (int task = 0; task < count; task++)
        work[task] = engine->states[task].scale[ACTIVITY_COMPUTE];
    g_autofree CoarseNeed *needs =
        coarse_needs(coarse, &model->delays, engine->conditions->is_removed, work, totals);
    CoarseTraffic before = coarse_traffic(model, &engine->old_routes, model->job.host_of,
                                          model->collective_routes),
                  after = coarse_traffic(model, &engine->flows.routes, engine->host_of,
                                         engine->collective_routes);
    engine->coarse_scales = g_new(double, coarse->cells->len);
    for (guint i = 0; i < coarse->cells->len; i++) {
        const CoarseCell *cell = coarse_cell(coarse, i);
        double held_ns = cell->held_ns * needs[i].delayed_ns / fmax(cell->delayed_ns, 1),
               change_ns =
                   coarse_traffic_ns(coarse, after, cell) - coarse_traffic_ns(coarse, before, cell);
        engine->coarse_scales[i] = fmax(fmax(needs[i].work_ns + held_ns, needs[i].slowest_ns) +
                                            new_rest_ns(engine, cell, change_ns),
                                        0) /
                                   coarse_cell_ns(cell);
    }
    for (int task = 0; task < count; task++) {
        engine->tasks[task].busy_ns += totals[task].busy_ns;
        engine->tasks[task].own_ns += totals[task].active_ns;
        engine->states[task].coarse_from_ns = coarse_cell(coarse, 0)->from_ns;
    }
}

bool coarse_replay_interval(const Engine *engine, TaskState *state, int64_t from_ns, int64_t to_ns,
                            double *length_ns)
{
    const Coarse *coarse = &engine->model->coarse;
    guint first = coarse_first_after(coarse, from_ns), i = first;
    *length_ns = (double)(to_ns - from_ns);
    for (; i < coarse->cells->len && coarse_cell(coarse, i)->from_ns < to_ns; i++)
        *length_ns += (engine->coarse_scales[i] - 1) *
                      (double)(MIN(to_ns, coarse_cell(coarse, i)->to_ns) -
                               MAX(from_ns, coarse_cell(coarse, i)->from_ns));
    state->coarse_from_ns =
        first < coarse->cells->len ? coarse_cell(coarse, first)->from_ns : INT64_MAX;
    return i > first;
}
