/* Text in pictures. It is never markup, and stays text in PDF and SVG. */
#pragma once

#include "draw/shapes.h"

typedef enum { ALIGN_LEFT, ALIGN_CENTRE, ALIGN_RIGHT } Alignment;

typedef struct {
    double size;
    Colour colour;
    Alignment alignment;
    bool is_bold;
    double max_width; /* longer text loses its middle; 0 for no limit */
} Style;

#define STYLE(...) ((Style){__VA_ARGS__})

/* `at.y` is the middle of the line. Returns the width. */
double label_draw(Canvas *canvas, Spot at, Style style, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
double label_width(Canvas *canvas, Style style, const char *text);

/* The same in a font of fixed width. */
void label_draw_code(Canvas *canvas, Spot at, Style style, const char *text);

/* Breaks text into lines of `style.max_width` from `top` down, and returns their height. With
 * `only_measures`, draws nothing. */
double label_paragraph(Canvas *canvas, Spot top, Style style, const char *text, bool only_measures);

/* A picture's title and the line under it. They take HEADING_HEIGHT. */
void label_heading(Canvas *canvas, const char *title, const char *subtitle);

/* The first sentences that fit, and at least one. Takes their width from `room`. */
char *label_subtitle_within(Canvas *canvas, const char *text, double *room);

/* A swatch and its meaning. Returns the width, with a gap for the next. */
double label_key(Canvas *canvas, Spot at, Colour colour, const char *meaning);

/* Likewise for what is not known. */
void label_unknown_key(Canvas *canvas, Spot at);

/* The colours of load, from none to full. Returns the width. */
double label_load_ramp(Canvas *canvas, Spot at, int width);

enum { MARGIN = 24, HEADING_HEIGHT = 76 };
