#include "draw/shapes.h"

#include <math.h>

void use_colour(Canvas *canvas, Colour colour, double opacity)
{
    cairo_set_source_rgba(canvas->cr, (colour >> 16) / 255.0, (colour >> 8 & 0xff) / 255.0,
                          (colour & 0xff) / 255.0, opacity);
}

static void trace_box(cairo_t *cr, Box box, double radius)
{
    radius = fmin(radius, fmin(box.width, box.height) / 2);
    if (radius <= 0) {
        cairo_rectangle(cr, box.x, box.y, box.width, box.height);
        return;
    }
    cairo_new_sub_path(cr);
    for (int corner = 0; corner < 4; corner++) /* clockwise from the bottom right */
        cairo_arc(cr, corner == 0 || corner == 3 ? box.x + box.width - radius : box.x + radius,
                  corner < 2 ? box.y + box.height - radius : box.y + radius, radius,
                  corner * G_PI_2, (corner + 1) * G_PI_2);
    cairo_close_path(cr);
}

void fill_box(Canvas *canvas, Box box, double radius, Colour colour)
{
    use_colour(canvas, colour, 1);
    trace_box(canvas->cr, box, radius);
    cairo_fill(canvas->cr);
}

static void stroke(Canvas *canvas, Colour colour, double line_width)
{
    use_colour(canvas, colour, 1);
    cairo_set_line_width(canvas->cr, line_width);
    cairo_stroke(canvas->cr);
}

void outline_box(Canvas *canvas, Box box, double radius, Colour colour, double line_width)
{
    trace_box(canvas->cr, box, radius);
    stroke(canvas, colour, line_width);
}

void hatch_box(Canvas *canvas, Box box)
{
    enum { PITCH = 6 };
    cairo_t *cr = canvas->cr;
    cairo_save(cr);
    trace_box(cr, box, 0);
    cairo_clip(cr);
    for (int x = (int)floor((box.x - box.height) / PITCH) * PITCH; x < box.x + box.width;
         x += PITCH) {
        cairo_move_to(cr, x, box.y + box.height);
        cairo_rel_line_to(cr, box.height, -box.height);
    }
    stroke(canvas, colour_mix(COLOUR_RULE, COLOUR_WIRE, 0.3), 0.8);
    cairo_restore(cr);
}

void fill_dot(Canvas *canvas, Spot centre, double radius, Colour colour)
{
    fill_box(canvas, (Box){centre.x - radius, centre.y - radius, 2 * radius, 2 * radius}, radius,
             colour);
}

void draw_line(Canvas *canvas, Spot from, Spot to, Colour colour, double line_width)
{
    cairo_move_to(canvas->cr, from.x, from.y);
    cairo_line_to(canvas->cr, to.x, to.y);
    stroke(canvas, colour, line_width);
}

void draw_bent_line(Canvas *canvas, BentLine line, Colour colour, double line_width)
{
    cairo_save(canvas->cr);
    cairo_set_line_join(canvas->cr, CAIRO_LINE_JOIN_ROUND);
    cairo_move_to(canvas->cr, line.start.x, line.start.y);
    cairo_line_to(canvas->cr, line.bend.x, line.bend.y);
    cairo_line_to(canvas->cr, line.end.x, line.end.y);
    use_colour(canvas, colour, 1);
    cairo_set_line_width(canvas->cr, line_width);
    cairo_stroke(canvas->cr);
    cairo_restore(canvas->cr);
}

void draw_arrow(Canvas *canvas, Spot from, Spot to, Colour colour, double opacity,
                double line_width)
{
    cairo_t *cr = canvas->cr;
    double head = 3 + 2.5 * line_width, length = hypot(to.x - from.x, to.y - from.y);
    cairo_save(cr);
    cairo_translate(cr, to.x, to.y);
    cairo_rotate(cr, atan2(to.y - from.y, to.x - from.x));
    cairo_move_to(cr, 0, 0);
    const Spot half[] = {
        {-head, head / 2.4}, {-head, line_width / 2}, {-fmax(length, head), line_width / 2}};
    for (int i = 0; i < 6; i++)
        cairo_line_to(cr, half[i < 3 ? i : 5 - i].x, i < 3 ? half[i].y : -half[5 - i].y);
    use_colour(canvas, colour, opacity);
    cairo_fill(cr);
    cairo_restore(cr);
}

void use_dashes(Canvas *canvas, bool is_dashed)
{
    cairo_set_dash(canvas->cr, (double[]){5, 3}, is_dashed ? 2 : 0, 0);
}

/* In quarters of a unit, which nobody can tell from exact. */
static double level(const float *values, int index, double height)
{
    return values ? round(fmin(fmax(values[index], 0), 1) * height * 4) / 4 : 0;
}

void fill_columns(Canvas *canvas, Box box, const float *low, const float *high, int count,
                  Colour colour)
{
    for (int first = 0, end; first < count; first = end) {
        double bottom = level(low, first, box.height), top = level(high, first, box.height);
        for (end = first + 1; end < count && level(low, end, box.height) == bottom &&
                              level(high, end, box.height) == top;)
            end++;
        if (top > bottom)
            cairo_rectangle(canvas->cr, box.x + box.width * first / count, box.y + box.height - top,
                            box.width * (end - first) / count, top - bottom);
    }
    use_colour(canvas, colour, 1);
    cairo_fill(canvas->cr);
}

void hatch_unknown_columns(Canvas *canvas, Box box, const float *values, int count)
{
    for (int first = 0, end; first < count; first = end + 1) {
        for (end = first; end < count && isnan(values[end]);)
            end++;
        if (end > first)
            hatch_box(canvas, (Box){box.x + box.width * first / count, box.y,
                                    box.width * (end - first) / count, box.height});
    }
}
