#include "draw/scale.h"

#include "draw/axis.h"

#include <math.h>
#include <string.h>

enum { PITCH_BELOW = 80, PITCH_LEFT = 30, RAMP_WIDTH = 120 };

static double round_step(double least, Unit unit)
{
    least = fmax(least, unit == UNIT_COUNT || unit == UNIT_BYTES ? 1 : 1e-9);
    return unit == UNIT_BYTES ? axis_round_up_bytes(least) : axis_round_up(least);
}

Scale scale_linear(double least, double most, Unit unit)
{
    double range = most > least ? most - least : most > 0 ? most : 1;
    double step = round_step(range / 8, unit), from = floor(least / step) * step;
    return (Scale){from, fmax(ceil(most / step - 1e-9) * step, from + step), unit, false};
}

static double base_of(Unit unit)
{
    return unit == UNIT_BYTES ? 2 : 10;
}

Scale scale_logarithmic(double least, double most, Unit unit)
{
    double base = base_of(unit), from = floor(log(least) / log(base) - 0.01),
           to = ceil(log(most) / log(base) + 0.01);
    return (Scale){pow(base, unit == UNIT_BYTES || unit == UNIT_COUNT ? fmax(from, 0) : from),
                   pow(base, to), unit, true};
}

double scale_share(Scale scale, double value)
{
    double share = scale.is_log
                       ? log(fmax(value, scale.from) / scale.from) / log(scale.to / scale.from)
                       : (value - scale.from) / (scale.to - scale.from);
    return fmin(fmax(share, 0), 1);
}

ShortText unit_format(Unit unit, double value)
{
    static ShortText (*const formats[])(double) = {format_count, format_seconds, format_bytes,
                                                   format_percent, format_bit_rate};
    ShortText out = value == 0 ? (ShortText){"0"} : formats[unit](value);
    if (unit == UNIT_SECONDS && value >= 600) /* ticks are round in seconds, and not in minutes */
        g_snprintf(out.text, sizeof out.text, "%.0f s", value);
    char *point = strchr(out.text, '.');
    if (!point)
        return out;
    char *rest = point + 1 + strspn(point + 1, "0123456789"), *end = rest;
    while (end[-1] == '0')
        end--;
    memmove(end - (end == point + 1), rest, strlen(rest) + 1);
    return out;
}

static GArray *ticks_of(Scale scale, double most)
{
    GArray *ticks = ARRAY_OF(double);
    double base = base_of(scale.unit), from = scale.from, to = scale.to,
           step = round_step((to - from) / most, scale.unit);
    if (scale.is_log) {
        from = log(from) / log(base);
        to = log(to) / log(base);
        step = ceil((to - from) / most);
    }
    for (int64_t tick = (int64_t)ceil(from / step - 1e-6); (double)tick <= to / step + 1e-6;
         tick++) {
        double value = scale.is_log ? pow(base, (double)tick * step) : (double)tick * step;
        g_array_append_val(ticks, value);
    }
    return ticks;
}

static Style tick_style(Alignment alignment)
{
    return STYLE(11, COLOUR_QUIET_INK, .alignment = alignment);
}

void scale_draw_below(Canvas *canvas, Box plot, Scale scale, const char *title)
{
    g_autoptr(GArray) ticks = ticks_of(scale, fmax(plot.width / PITCH_BELOW, 1));
    double y = plot.y + plot.height;
    ARRAY_EACH (const double, tick, ticks) {
        double x = round(plot.x + plot.width * scale_share(scale, *tick)) + 0.5;
        draw_line(canvas, (Spot){x, plot.y}, (Spot){x, y}, COLOUR_WELL, 1);
        axis_draw_tick(canvas, (Spot){x, y}, unit_format(scale.unit, *tick).text);
    }
    draw_line(canvas, (Spot){plot.x, y + 0.5}, (Spot){plot.x + plot.width, y + 0.5}, COLOUR_WIRE,
              1);
    label_draw(canvas, (Spot){plot.x + plot.width / 2, y + 36},
               STYLE(12, COLOUR_INK, ALIGN_CENTRE, true, plot.width), "%s", title);
}

void scale_draw_left(Canvas *canvas, Box plot, Scale scale, const char *title)
{
    g_autoptr(GArray) ticks = ticks_of(scale, fmin(fmax(plot.height / PITCH_LEFT, 1), 10));
    ARRAY_EACH (const double, tick, ticks) {
        double y = round(plot.y + plot.height * (1 - scale_share(scale, *tick))) + 0.5;
        draw_line(canvas, (Spot){plot.x, y}, (Spot){plot.x + plot.width, y},
                  colour_mix(COLOUR_WELL, COLOUR_RULE, 0.4), 1);
        label_draw(canvas, (Spot){plot.x - 8, y}, tick_style(ALIGN_RIGHT), "%s",
                   unit_format(scale.unit, *tick).text);
    }
    if (title)
        label_draw(canvas, (Spot){MARGIN, plot.y - 19},
                   STYLE(12, COLOUR_INK, ALIGN_LEFT, true, plot.width), "%s", title);
}

void scale_draw_ramp(Canvas *canvas, Spot at, Scale scale, const char *title)
{
    at.x += 12 + label_draw(canvas, at, STYLE(11, COLOUR_INK, .is_bold = true), "%s", title);
    at.x += 5 + label_draw(canvas, at, tick_style(ALIGN_LEFT), "%s",
                           unit_format(scale.unit, scale.from).text);
    at.x += 5 + label_load_ramp(canvas, at, RAMP_WIDTH);
    label_draw(canvas, at, tick_style(ALIGN_LEFT), "%s%s", unit_format(scale.unit, scale.to).text,
               scale.is_log ? ", logarithmic" : "");
}
