#include "pmon/what_if/sweep.h"

#include "analysis/prose.h"
#include "draw/axis.h"

#include <math.h>

enum { WIDTH = 900, HEIGHT = 520, LABEL_WIDTH = 64, INSET = 36, LEAST_LABEL_GAP = 68 };

typedef struct {
    const Sweep *sweep;
    Box box;
    double top_s;
} Plot;

static const SweepPoint *point_at(const Sweep *sweep, guint index)
{
    return ARRAY_AT(SweepPoint, sweep->points, index);
}

static double y_of(const Plot *plot, double seconds)
{
    return plot->box.y + plot->box.height * (1 - seconds / plot->top_s);
}

static double x_of(const Plot *plot, double value)
{
    double from = point_at(plot->sweep, 0)->value,
           to = point_at(plot->sweep, plot->sweep->points->len - 1)->value;
    double share = plot->sweep->is_logarithmic ? log(value / from) / log(to / from)
                                               : (value - from) / (to - from);
    return plot->box.x + INSET + (plot->box.width - 2 * INSET) * share;
}

static void draw_rule(Canvas *canvas, const Plot *plot, double y, Colour colour)
{
    draw_line(canvas, (Spot){plot->box.x, y}, (Spot){plot->box.x + plot->box.width, y}, colour, 1);
}

static void draw_axes(Canvas *canvas, const Plot *plot, double step_s)
{
    for (int i = 0; i * step_s <= plot->top_s * 1.001; i++) {
        double y = y_of(plot, i * step_s);
        draw_rule(canvas, plot, y, i ? COLOUR_WELL : COLOUR_WIRE);
        label_draw(canvas, (Spot){plot->box.x - 8, y},
                   STYLE(12, COLOUR_QUIET_INK, .alignment = ALIGN_RIGHT), "%g s", i * step_s);
    }
    double bottom = plot->box.y + plot->box.height, labelled_x = -INFINITY;
    ARRAY_EACH (const SweepPoint, point, plot->sweep->points) {
        double x = x_of(plot, point->value);
        if (x - labelled_x < LEAST_LABEL_GAP)
            continue;
        labelled_x = x;
        draw_line(canvas, (Spot){x, bottom}, (Spot){x, bottom + 5}, COLOUR_WIRE, 1);
        label_draw(canvas, (Spot){x, bottom + 16},
                   STYLE(12, COLOUR_QUIET_INK, .alignment = ALIGN_CENTRE), "%s",
                   plot->sweep->parameter->format(point->value).text);
    }
    label_draw(canvas, (Spot){box_centre(plot->box).x, bottom + 38},
               STYLE(12, COLOUR_INK, .alignment = ALIGN_CENTRE), "%s%s",
               plot->sweep->parameter->title,
               plot->sweep->is_logarithmic ? ", on a logarithmic scale" : "");
}

/* Returns whether every point is safe. */
static bool draw_curve(Canvas *canvas, const Plot *plot, bool is_waiting)
{
    Colour colour = is_waiting ? COLOUR_MANAGE : COLOUR_COMPUTE;
    Spot before = {0};
    bool is_safe = true;
    for (int has_dots = 0; has_dots < 2; has_dots++) {
        for (guint i = 0; i < plot->sweep->points->len; i++) {
            const SweepPoint *point = point_at(plot->sweep, i);
            Spot spot = {x_of(plot, point->value),
                         y_of(plot, is_waiting ? point->outcome.waiting_ns / 1e9
                                               : seconds_of(point->outcome.wall_ns))};
            if (i && !has_dots)
                draw_line(canvas, before, spot, colour, 2);
            if (has_dots)
                fill_dot(canvas, spot, 4.5, colour);
            if (has_dots && !point->is_safe)
                fill_dot(canvas, spot, 2.8, COLOUR_PAPER);
            is_safe &= point->is_safe;
            before = spot;
        }
    }
    return is_safe;
}

bool sweep_plot(const Sweep *sweep, const Trace *trace, const char *path, GError **error)
{
    g_autoptr(Canvas) canvas = canvas_open(path, WIDTH, HEIGHT, error);
    if (!canvas)
        return false;
    const SweepPoint *first = point_at(sweep, 0), *last = point_at(sweep, sweep->points->len - 1);
    g_autofree char *subtitle = prose_for_run(trace),
                    *title = g_strdup_printf("With %s from %s to %s, %s would take from %s to %s",
                                             sweep->parameter->title,
                                             sweep->parameter->format(first->value).text,
                                             sweep->parameter->format(last->value).text,
                                             trace->name, format_ns(first->outcome.wall_ns).text,
                                             format_ns(last->outcome.wall_ns).text);
    label_heading(canvas, title, subtitle);
    double most_s = fmax(seconds_of(trace->wall_ns), 1e-6);
    ARRAY_EACH (const SweepPoint, point, sweep->points)
        most_s = fmax(most_s, seconds_of(point->outcome.wall_ns));
    double step_s = axis_round_up(most_s / 6);
    Plot plot = {sweep,
                 {MARGIN + LABEL_WIDTH, HEADING_HEIGHT + 12, WIDTH - 2 * MARGIN - LABEL_WIDTH,
                  HEIGHT - HEADING_HEIGHT - 104},
                 step_s * ceil(1.02 * most_s / step_s)};
    draw_axes(canvas, &plot, step_s);
    use_dashes(canvas, true);
    draw_rule(canvas, &plot, y_of(&plot, seconds_of(trace->wall_ns)), COLOUR_INK);
    use_dashes(canvas, false);
    draw_curve(canvas, &plot, true);
    bool is_safe = draw_curve(canvas, &plot, false);
    Spot key = {plot.box.x, HEIGHT - MARGIN};
    key.x += label_key(canvas, key, COLOUR_COMPUTE, "predicted run time");
    key.x += label_key(canvas, key, COLOUR_MANAGE, "of which the average task waits");
    label_draw(canvas, key, STYLE(11, COLOUR_QUIET_INK, .is_bold = false), "Dashed: as measured.%s",
               is_safe ? "" : " Hollow: the replay is unsafe there.");
    return canvas_finish(canvas, error);
}
