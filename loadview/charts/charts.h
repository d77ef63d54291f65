/* The views that sum a window up. Each fills a canvas, under a title that says what it found. */
#pragma once

#include "draw/scale.h"
#include "loadview/panels/known.h"
#include "loadview/query/selection.h"

typedef void Chart(Canvas *canvas, const Selection *selection);

Chart overview_draw, matrix_draw, histogram_draw, profile_draw, scatter_draw, surface_draw,
    source_draw, counters_draw, addresses_draw, cores_draw;

/* Each fails if the chart does not know the chosen measures. */
typedef bool ChartCheck(const Selection *selection, GError **error);

ChartCheck matrix_check, histogram_check, scatter_check, surface_check, counters_check;

void chart_heading(Canvas *canvas, const Selection *selection, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* For one that would share out the tasks' time. Returns false, and draws nothing, if so little of
 * that time is in gaps that the shares hold. */
bool chart_head_with_gaps(Canvas *canvas, const Selection *selection, double gap_share);

/* For a chart with nothing to show. */
void chart_draw_empty(Canvas *canvas, const Selection *selection, const char *title,
                      const char *advice);
void chart_draw_no_sizes(Canvas *canvas, const Selection *selection);

/* Every how many rows one is named, so that the names do not overlap. */
int chart_label_stride(double row_height);

/* Writes a task and its host to the left of a row that begins at `at`. */
void chart_name_task(Canvas *canvas, const RunIndex *index, int task, Spot at);

/* Values by row and column in the colours of load. NaN is hatched. */
void chart_paint_heat(Canvas *canvas, Box plot, Scale scale, const float *values, int columns,
                      int rows);
