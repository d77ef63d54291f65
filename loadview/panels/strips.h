/* Each host's CPU, memory, paging and network load, on scales that all hosts share. */
#pragma once

#include "draw/columns.h"
#include "draw/scale.h"
#include "loadview/panels/row_layout.h"

typedef struct {
    const char *name, *title;
    double least_scale; /* so that a trickle does not fill a strip */
    Unit unit;
    Colour colour;
} GaugeKind;

extern const GaugeKind gauge_kinds[STRIP_COUNT];

typedef struct {
    const Selection *selection;
    Window window;
    float *values; /* by host, gauge and column; NaN is unknown */
    double scale[STRIP_COUNT];
} Strips;

/* With many hosts, there may be fewer columns than the window has. */
Strips *strips_new(const Selection *selection, Window window);
void strips_free(Strips *strips);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Strips, strips_free)

static inline float *strips_values(const Strips *strips, int host, Gauge gauge)
{
    return strips->values + ((size_t)host * GAUGE_COUNT + gauge) * (size_t)strips->window.columns;
}

/* Without the findings, a culprit's CPU time is load like any other. */
static inline Colour strips_culprit_colour(const Strips *strips)
{
    return selection_shows(strips->selection, PART_FINDINGS) ? COLOUR_TROUBLE : COLOUR_OTHER_LOAD;
}

/* The mean over a short while before this time, so that a figure can be read as it changes. NaN if
 * all of that is unknown. */
double recent_mean(Window window, const float *values, int64_t time_ns, int64_t while_ns);

/* `columns` has as many as `window`. */
void strips_draw(Canvas *canvas, Columns *columns, const Strips *strips, int host, Gauge gauge,
                 Box box);
void strips_draw_legend(Canvas *canvas, const Strips *strips, int strip_count, Spot at);
