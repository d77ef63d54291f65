/* Where the chosen hosts and tasks go in a timeline. */
#pragma once

#include "draw/label.h"
#include "loadview/panels/known.h"
#include "loadview/panels/shifts.h"
#include "loadview/query/window.h"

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
    const Selection *selection;
    RunIndex *index;
    Window window;
    Box plot; /* the timeline, without its labels */
    GArray *rows, *bands;
    double row_height, strip_height[STRIP_COUNT]; /* a strip with no room has 0 */
} RowLayout;

/* Makes the plot at least as high as it is given, and at most `most_height`. */
RowLayout *row_layout_new(const Selection *selection, Box plot, double most_height);
void row_layout_free(RowLayout *layout);

static inline Row *row_layout_row(const RowLayout *layout, guint index)
{
    return ARRAY_AT(Row, layout->rows, index);
}

static inline double row_layout_x(const RowLayout *layout, int64_t time_ns)
{
    return layout->plot.x + window_position(layout->window, time_ns);
}

static inline Window row_layout_window_of(const RowLayout *layout, int task)
{
    return window_shifted(layout->window, layout->selection->task_shift_ns[task]);
}

/* Where its states go. The critical path runs in the gap below. */
Box row_layout_row_box(const RowLayout *layout, const Row *row);
