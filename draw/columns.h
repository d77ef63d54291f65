/* Stacked charts of one column to the pixel. Many of them are painted as one image, which keeps a
 * vector file small and shows rows of less than a pixel in their true mix. */
#pragma once

#include "draw/shapes.h"

typedef struct {
    const float *shares; /* of the box's height, for each column; NaN is none */
    Colour colour;
} Layer;

typedef struct Columns Columns;

/* Every box lies within `area`, is as wide, and has `count` columns. */
Columns *columns_begin(Canvas *canvas, Box area, int count, int boxes);

/* From the bottom up. */
void columns_stack(Columns *columns, Box box, const Layer *layers, int layer_count);

/* Paints what is not painted yet, and frees it. */
void columns_end(Columns *columns);

/* Stretches an image over a box, with sharp edges. Its pixels are premultiplied 0xAARRGGBB. */
void paint_pixels(Canvas *canvas, Box box, const uint32_t *pixels, int width, int height);

static inline uint32_t pixel_of(Colour colour)
{
    return 0xff000000U | colour;
}
