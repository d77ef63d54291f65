/* The state of one replay, shared by the files that do it. */
#pragma once

#include "analysis/replay/conditions.h"
#include "trace/run/walk.h"

/* A task's place in the replay. Times are kept with their fractions, so that rounding adds up to
 * nothing. */
typedef struct {
    double now_ns;
    double scale[ACTIVITY_COUNT]; /* of time on a CPU */
    double work;
    bool is_shared, is_slowed;
    uint32_t next_send;
    int64_t coarse_from_ns; /* no cell that lies ahead begins sooner */

    enum { BURST_NONE, BURST_RUNNING, BURST_DONE } burst;
    double burst_ns; /* its work, and then its end */

    uint32_t next_edge; /* of the wait that it is in, or 0 */
    double ready_ns, tail_ns, copy_ns, cleared_ns;
    bool has_waited;
} TaskState;

typedef struct {
    const Trace *trace;
    const Model *model;
    const Conditions *conditions;
    const int *host_of;
    double grain;
    Walk walk;
    Flows flows;
    Routes old_routes;
    GArray *collective_routes;
    TaskState *states;
    TaskReplay *tasks;
    double *coarse_scales; /* of each cell's length; or NULL */
} Engine;

/* The share of an interval's delays that the replay keeps. */
static inline double engine_kept_share(const Engine *engine, EventRef point)
{
    if (engine->states[point.task].is_shared)
        return 0;
    if (!engine->conditions->is_removed || !engine->model)
        return 1;
    const Delays *delays = &engine->model->delays;
    return 1 - (double)delays_sum(delays, point, engine->conditions->is_removed) /
                   (double)MAX(delays_sum(delays, point, NULL), 1);
}
