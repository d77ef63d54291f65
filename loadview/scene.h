/* A window on a run, and where its hosts and tasks go in a picture. */
#pragma once

#include "analysis/explain/explain.h"
#include "draw/label.h"

typedef enum { STRIP_CPU, STRIP_MEMORY, STRIP_PAGING, STRIP_NETWORK, STRIP_COUNT } StripId;

/* A host's tasks, with its load beneath them. */
typedef struct {
    int host;
    GArray *tasks; /* int */
    double top, strips_top, bottom;
} Band;

typedef struct {
    const Trace *trace;
    const Explanation *explanation;
    int64_t from_ns, to_ns;
    Box plot; /* the timeline, without its labels */
    GArray *bands;
    double *task_top;
    double task_height, strip_height[STRIP_COUNT]; /* a strip with no room has 0 */
    bool *is_trouble;                              /* for each culprit */
} Scene;

/* Sets the plot's height, from `least_height` up, by how much there is to show. */
Scene *scene_new(const Explanation *explanation, int64_t from_ns, int64_t to_ns, Box plot,
                 double least_height);
void scene_free(Scene *scene);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_free)

double scene_x(const Scene *scene, int64_t time_ns);

static inline int scene_columns(const Scene *scene)
{
    return (int)scene->plot.width;
}

/* Adds `amount` to each column of the plot, in proportion as the span covers it. */
void scene_accumulate(const Scene *scene, float *columns, int64_t from_ns, int64_t to_ns,
                      double amount);

/* The costliest finding on a host that is under way at this time, or NULL. */
const Finding *scene_trouble_at(const Scene *scene, int host, int64_t time_ns);
