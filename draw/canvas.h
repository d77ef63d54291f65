/* Something to draw on: a PNG, PDF or SVG file, or an image in memory. */
#pragma once

#include "common/files.h"
#include "draw/palette.h"

#include <pango/pangocairo.h>

#define CANVAS_FONT "Open Sans, Noto Sans, Liberation Sans, sans-serif"

typedef struct {
    cairo_t *cr;
    double width, height;
    PangoLayout *layout;
    Output *output;
    GString *svg,
        *svg_text; /* cairo would turn an SVG's text into outlines, so it is added after */
} Canvas;

/* Whether the extension is one that canvas_open knows. */
bool canvas_can_write(const char *path);

/* A PNG gets two pixels to the unit, as far as its size allows. */
Canvas *canvas_open(const char *path, double width, double height, GError **error);
Canvas *canvas_new_image(int width, int height);

/* A transparent sheet, to be drawn once and painted onto `canvas` often. Not for an SVG. */
Canvas *canvas_new_layer(const Canvas *canvas);
void canvas_paint_layer(Canvas *canvas, const Canvas *layer);

/* Fills it with paper. */
void canvas_clear(Canvas *canvas);

/* Ends a page of a PDF, and lists it under a bookmark. */
void canvas_end_page(Canvas *canvas, int number, const char *bookmark);

MUST_CHECK bool canvas_finish(Canvas *canvas, GError **error);
MUST_CHECK bool canvas_save_png(const Canvas *image, const char *path, GError **error);

void canvas_free(Canvas *canvas);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Canvas, canvas_free)
