/* Boxes, lines and arrows. */
#pragma once

#include "draw/canvas.h"

typedef struct {
    double x, y;
} Spot;

typedef struct {
    double x, y, width, height;
} Box;

typedef struct {
    Spot start, bend, end;
} BentLine;

static inline Spot box_centre(Box box)
{
    return (Spot){box.x + box.width / 2, box.y + box.height / 2};
}

static inline Spot spot_between(Spot from, Spot to, double share)
{
    return (Spot){from.x + (to.x - from.x) * share, from.y + (to.y - from.y) * share};
}

void use_colour(Canvas *canvas, Colour colour, double opacity);

void fill_box(Canvas *canvas, Box box, double radius, Colour colour);
void outline_box(Canvas *canvas, Box box, double radius, Colour colour, double line_width);

/* What is not known is hatched, never drawn as zero. */
void hatch_box(Canvas *canvas, Box box);

void fill_dot(Canvas *canvas, Spot centre, double radius, Colour colour);
void draw_line(Canvas *canvas, Spot from, Spot to, Colour colour, double line_width);
void draw_bent_line(Canvas *canvas, BentLine line, Colour colour, double line_width);
void draw_arrow(Canvas *canvas, Spot from, Spot to, Colour colour, double opacity,
                double line_width);

/* For the lines and outlines that follow. */
void use_dashes(Canvas *canvas, bool is_dashed);

/* A chart of equal columns across `box`, each filled from `low` to `high` of its height. `low` may
 * be NULL. Equal neighbours become one rectangle, so a vector file stays small. */
void fill_columns(Canvas *canvas, Box box, const float *low, const float *high, int count,
                  Colour colour);

/* Hatches the columns whose value is NaN. */
void hatch_unknown_columns(Canvas *canvas, Box box, const float *values, int count);
