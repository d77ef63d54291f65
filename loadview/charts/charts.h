/* The views that sum a window up. Each fills a canvas, under a title that says what it found. */
#pragma once

#include "draw/label.h"
#include "loadview/choice.h"

typedef void Chart(Canvas *canvas, const Choice *choice);

Chart overview_draw, matrix_draw, histogram_draw, profile_draw, scatter_draw, surface_draw,
    source_draw, counters_draw, addresses_draw;

/* Each fails if the chart does not know the chosen measures. */
typedef bool ChartCheck(const Choice *choice, GError **error);

ChartCheck matrix_check, histogram_check, scatter_check, surface_check, counters_check;

void chart_heading(Canvas *canvas, const Choice *choice, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* For a chart with nothing to show. */
void chart_draw_empty(Canvas *canvas, const Choice *choice, const char *title, const char *advice);

/* How many of so many rows to skip between two that are named. */
int chart_label_stride(double row_height);

/* "cg.c:212", or NULL. */
char *chart_source_of(const AtlasSite *site);
