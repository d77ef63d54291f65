/* A chart's axis for any quantity, linear or logarithmic, with round ticks. */
#pragma once

#include "common/units.h"
#include "draw/label.h"

typedef enum { UNIT_COUNT, UNIT_SECONDS, UNIT_BYTES, UNIT_SHARE, UNIT_BIT_RATE } Unit;

typedef struct {
    double from, to;
    Unit unit;
    bool is_log;
} Scale;

/* Each takes in the range, between round ends. A logarithmic one needs `least` above 0. */
Scale scale_linear(double least, double most, Unit unit);
Scale scale_logarithmic(double least, double most, Unit unit);

/* From 0 to 1. */
double scale_share(Scale scale, double value);

/* Without needless zeros. */
ShortText unit_format(Unit unit, double value);

/* Ticks, faint lines across the plot, and a title, which may be NULL at the left. */
void scale_draw_below(Canvas *canvas, Box plot, Scale scale, const char *title);
void scale_draw_left(Canvas *canvas, Box plot, Scale scale, const char *title);

/* The colours of load from one end to the other. */
void scale_draw_ramp(Canvas *canvas, Spot at, Scale scale, const char *title);
