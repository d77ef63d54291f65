/* Something to draw on: a PNG, PDF or SVG file, or an image in memory. */
#pragma once

#include "common/files.h"
#include "draw/palette.h"

#include <pango/pangocairo.h>

#define CANVAS_FONT "Open Sans, Noto Sans, Liberation Sans, sans-serif"

#define CANVAS_CODE_FONT "DejaVu Sans Mono, Liberation Mono, monospace"

typedef struct {
    cairo_t *cr;
    double width, height, scale;
    int pages; /* that have been ended */
    PangoLayout *layout;
    bool writes_code;
    Output *output;
    GString *svg,
        *svg_text; /* cairo would turn an SVG's text into outlines, so it is added after */
} Canvas;

/* Whether the extension is one that canvas_open knows. */
bool canvas_can_write(const char *path);

/* A PNG gets two pixels to the unit, as far as its size allows. */
Canvas *canvas_open(const char *path, double width, double height, GError **error);
Canvas *canvas_new_image(int width, int height);

/* The same with so many pixels, or points in a PDF, to the unit. */
Canvas *canvas_open_scaled(const char *path, double width, double height, double scale,
                           GError **error);
Canvas *canvas_new_scaled_image(int pixels_wide, int pixels_high, double scale);

/* A transparent sheet, to be drawn once and painted onto `canvas` often. Not for an SVG. */
Canvas *canvas_new_layer(const Canvas *canvas);
void canvas_paint_layer(Canvas *canvas, const Canvas *layer);

/* Between images of one size. Any number of threads may copy from one. */
void canvas_copy_image(Canvas *image, const Canvas *from);

/* Fills it with paper. */
void canvas_clear(Canvas *canvas);

/* Ends a page of a PDF, and lists it under a bookmark. */
void canvas_end_page(Canvas *canvas, const char *bookmark);

/* For the page that is about to be drawn. */
void canvas_set_page_height(Canvas *canvas, double height);

void canvas_set_title(Canvas *canvas, const char *title);

MUST_CHECK bool canvas_finish(Canvas *canvas, GError **error);
MUST_CHECK bool canvas_save_png(const Canvas *image, const char *path, GError **error);

void canvas_free(Canvas *canvas);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Canvas, canvas_free)
