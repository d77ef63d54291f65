/* Where the chosen hosts and tasks go in a timeline. */
#pragma once

#include "draw/label.h"
#include "loadview/choice.h"
#include "loadview/window.h"

enum { STRIP_COUNT = GAUGE_JOB_CPU, LEAST_LABELLED_HEIGHT = 11, LANE_HEIGHT = 14 };

/* A thread, a process, a host or a CPU: its states, under a lane for each depth of its regions. */
typedef struct {
    GArray *tasks; /* int */
    int cpu;       /* or NOBODY */
    int lanes;
    double top; /* of the states */
} Row;

/* A host's rows, with its load beneath them. */
typedef struct {
    int host;
    guint first_row, end_row;
    double top, strips_top, bottom;
} Band;

typedef struct {
    const Choice *choice;
    Atlas *atlas;
    Window window;
    Box plot; /* the timeline, without its labels */
    GArray *rows, *bands;
    double row_height, strip_height[STRIP_COUNT]; /* a strip with no room has 0 */
} Scene;

/* Makes the plot at least as high as it is given, and at most `most_height`. */
Scene *scene_new(const Choice *choice, Box plot, double most_height);
void scene_free(Scene *scene);

static inline Row *scene_row(const Scene *scene, guint index)
{
    return ARRAY_AT(Row, scene->rows, index);
}

static inline double scene_x(const Scene *scene, int64_t time_ns)
{
    return scene->plot.x + window_position(scene->window, time_ns);
}

static inline Window scene_window_of(const Scene *scene, int task)
{
    return window_shifted(scene->window, scene->choice->task_shift_ns[task]);
}

/* Where its states go. The critical path runs in the gap below. */
Box scene_row_box(const Scene *scene, const Row *row);

/* The costliest finding on this host, or else this link, that is under way at a time; or NULL. */
const AtlasFinding *trouble_at(const Choice *choice, int host, int link, int64_t time_ns);
