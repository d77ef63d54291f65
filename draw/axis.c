#include "draw/axis.h"

#include <math.h>

enum { TICK_SPACING = 70, DAY_S = 86400 };

double axis_round_up(double value)
{
    double power = pow(10, floor(log10(value))), digit = value / power;
    return power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
}

double axis_round_up_bytes(double value)
{
    return exp2(ceil(log2(value)));
}

void axis_draw_tick(Canvas *canvas, Spot at, const char *text)
{
    draw_line(canvas, at, (Spot){at.x, at.y + 5}, COLOUR_WIRE, 1);
    label_draw(canvas, (Spot){at.x, at.y + 15},
               STYLE(11, COLOUR_QUIET_INK, .alignment = ALIGN_CENTRE), "%s", text);
}

static void draw_tick(Canvas *canvas, Box plot, double share, const char *text)
{
    axis_draw_tick(canvas, (Spot){round(plot.x + plot.width * share) + 0.5, plot.y + plot.height},
                   text);
}

static void draw_baseline(Canvas *canvas, Box plot)
{
    double y = plot.y + plot.height + 0.5;
    draw_line(canvas, (Spot){plot.x, y}, (Spot){plot.x + plot.width, y}, COLOUR_WIRE, 1);
}

void axis_draw_seconds(Canvas *canvas, Box plot, double from_s, double to_s)
{
    double step = axis_round_up((to_s - from_s) * TICK_SPACING / plot.width),
           unit = to_s < 1 ? 1e-3 : 1;
    int decimals = (int)fmax(-floor(log10(step / unit) + 1e-9), 0);
    draw_baseline(canvas, plot);
    for (int64_t tick = (int64_t)ceil(from_s / step); (double)tick * step <= to_s; tick++) {
        g_autofree char *text =
            g_strdup_printf("%.*f %s", decimals, (double)tick * step / unit, unit < 1 ? "ms" : "s");
        draw_tick(canvas, plot, ((double)tick * step - from_s) / (to_s - from_s), text);
    }
}

void axis_draw_clock(Canvas *canvas, Box plot, double from_s, double to_s)
{
    static const int64_t steps[] = {1,   2,   5,    10,   15,   30,    60,    120,  300,
                                    600, 900, 1800, 3600, 7200, 10800, 21600, 43200};
    double least = (to_s - from_s) * TICK_SPACING / plot.width;
    int64_t step = (int64_t)axis_round_up(fmax(least / DAY_S, 1)) * DAY_S;
    for (size_t i = G_N_ELEMENTS(steps); i > 0 && (double)steps[i - 1] >= least; i--)
        step = steps[i - 1];
    draw_baseline(canvas, plot);
    g_autoptr(GDateTime) start = g_date_time_new_from_unix_local((int64_t)from_s);
    int64_t zone_s = g_date_time_get_utc_offset(start) / G_TIME_SPAN_SECOND;
    for (int64_t at = ((int64_t)from_s + zone_s + step - 1) / step * step - zone_s;
         (double)at <= to_s; at += step) {
        /* Noon is on the right day whatever summer time does. */
        g_autoptr(GDateTime) time =
            g_date_time_new_from_unix_local(step >= DAY_S ? at + DAY_S / 2 : at);
        bool is_date = step >= DAY_S || (step >= 60 && g_date_time_get_hour(time) == 0 &&
                                         g_date_time_get_minute(time) == 0);
        g_autofree char *text = g_date_time_format(time, is_date      ? "%-d %b"
                                                         : step >= 60 ? "%H:%M"
                                                                      : "%H:%M:%S");
        draw_tick(canvas, plot, ((double)at - from_s) / (to_s - from_s), text);
    }
}
