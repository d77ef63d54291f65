/* How many calls or messages had each duration or size, and how much of the whole they were. */
#include "draw/axis.h"
#include "loadview/charts/charts.h"
#include "loadview/charts/measures.h"
#include "loadview/panels/states.h"

#include <math.h>

enum { OCTAVES = 65, LEAST_BARS = 9, LEFT = 96, GAP = 62, FOOT = 92 };

typedef struct {
    double of[OCTAVES][STATE_COUNT], sums[OCTAVES], whole;
    int peak;
} Bars;

typedef struct {
    Measure measure;
    Subject subject;
    Bars counts, amounts;
    int first, last; /* above 0 */
    bool has_zeros;
} Histogram;

bool histogram_check(const Selection *selection, GError **error)
{
    return !*selection->measures ||
           choose_among("--measure", *selection->measures,
                        (const char *[]){"duration", "size", NULL}, error) != NOBODY;
}

static double unit_of(const Histogram *histogram)
{
    return histogram->measure == MEASURE_SIZE ? 1 : 1e-9;
}

static void bars_add(Bars *bars, int octave, State state, double value)
{
    bars->of[octave][state] += value;
    bars->sums[octave] += value;
    bars->whole += value;
    bars->peak = bars->sums[octave] > bars->sums[bars->peak] ? octave : bars->peak;
}

static ShortText edge_of(const Histogram *histogram, int octave)
{
    return unit_format(measure_unit(histogram->measure),
                       octave ? ldexp(unit_of(histogram), octave - 1) : 0);
}

/* Sizes are round at the bars' edges, and times between them. */
static void draw_ticks(Canvas *canvas, const Histogram *histogram, Box plot, double pitch)
{
    double y = plot.y + plot.height, free_from = 0;
    if (histogram->has_zeros)
        axis_draw_tick(canvas, (Spot){plot.x - 1.5 * pitch, y}, "0");
    for (int step = 0; step < 60; step++) {
        double value = histogram->measure == MEASURE_SIZE
                           ? exp2(step)
                           : (double[]){1, 2, 5}[step % 3] * pow(10, floor(step / 3.0)),
               x = plot.x + (log2(value) + 1 - histogram->first) * pitch;
        if (x < fmax(plot.x, free_from) - 0.01 || x > plot.x + plot.width + 0.01 ||
            (histogram->measure != MEASURE_SIZE && step % 3 && pitch < 58))
            continue;
        axis_draw_tick(
            canvas, (Spot){x, y},
            unit_format(measure_unit(histogram->measure), value * unit_of(histogram)).text);
        free_from = x + 57;
    }
}

/* The bar for 0 stands apart, on the left. */
static void draw_bars(Canvas *canvas, const Histogram *histogram, const Bars *bars, Box plot,
                      Unit unit, const char *title)
{
    Scale scale = scale_linear(0, 1.08 * bars->sums[bars->peak], unit);
    scale_draw_left(canvas, plot, scale, title);
    double pitch = plot.width / (histogram->last - histogram->first + 1 + 2 * histogram->has_zeros);
    plot.x += 2 * histogram->has_zeros * pitch;
    plot.width -= 2 * histogram->has_zeros * pitch;
    draw_ticks(canvas, histogram, plot, pitch);
    for (int octave = 0; octave <= histogram->last; octave++) {
        double x = plot.x + (octave ? octave - histogram->first : -2) * pitch,
               y = plot.y + plot.height;
        if (bars->sums[octave] <= 0)
            continue;
        double height = fmax(plot.height * scale_share(scale, bars->sums[octave]), 1.5);
        for (State state = 0; state < STATE_COUNT; state++) {
            double part = height * bars->of[octave][state] / bars->sums[octave];
            y -= part;
            fill_box(canvas, (Box){x + 1, y, pitch - 2, part}, 0, state_solid_colour(state));
        }
        Style style = {10, COLOUR_QUIET_INK, .alignment = ALIGN_CENTRE};
        ShortText text = unit_format(unit, bars->sums[octave]);
        if (label_width(canvas, style, text.text) < pitch)
            label_draw(canvas, (Spot){x + pitch / 2, y - 8}, style, "%s", text.text);
    }
}

static void draw_legend(Canvas *canvas, const Histogram *histogram, Spot at)
{
    static const char *const meanings[STATE_COUNT] = {[STATE_COMPUTING] = "the program's regions",
                                                      [STATE_SENDING] = "sending",
                                                      [STATE_MANAGING] = "other calls",
                                                      [STATE_COLLECTIVE] = "collective",
                                                      [STATE_FILE] = "files",
                                                      [STATE_WAITING] = "receiving"};
    for (State state = 0; state < STATE_COUNT && histogram->subject == OF_CALLS; state++) {
        double count = 0;
        for (int octave = 0; octave < OCTAVES; octave++)
            count += histogram->counts.of[octave][state];
        if (count > 0 && meanings[state])
            at.x += label_key(canvas, at, state_solid_colour(state), meanings[state]);
    }
}

static void draw_title(Canvas *canvas, const Selection *selection, const Histogram *histogram)
{
    const Bars *counts = &histogram->counts;
    g_autofree char *range =
        counts->peak ? g_strdup_printf("from %s to %s", edge_of(histogram, counts->peak).text,
                                       edge_of(histogram, counts->peak + 1).text)
                     : g_strdup(histogram->measure == MEASURE_SIZE ? "no bytes" : "no time");
    chart_heading(canvas, selection, "%s of the %s %s %s %s",
                  format_percent(counts->sums[counts->peak] / counts->whole).text,
                  format_count(counts->whole).text, subject_name(histogram->subject),
                  histogram->measure == MEASURE_SIZE ? "had" : "took", range);
}

void histogram_draw(Canvas *canvas, const Selection *selection)
{
    g_autofree Histogram *histogram = g_new0(Histogram, 1);
    histogram->measure = MAX(measures_choose(selection, 0, MEASURE_DURATION, NULL), 0);
    histogram->subject = selection->subject                   ? selection->subject
                         : histogram->measure == MEASURE_SIZE ? OF_MESSAGES
                                                              : OF_CALLS;
    if (histogram->measure == MEASURE_SIZE && index_lacks(selection->index, "sizes")) {
        chart_draw_no_sizes(canvas, selection);
        return;
    }
    histogram->first = OCTAVES;
    g_autoptr(GArray) points = measures_read(selection, histogram->subject, 1);
    ARRAY_EACH (const DataPoint, point, points) {
        double value = point->values[histogram->measure];
        int octave = octave_of((int64_t)fmin(value / unit_of(histogram) + 1e-3, 0x1p62));
        bars_add(&histogram->counts, octave, point->state, point->count);
        bars_add(&histogram->amounts, octave, point->state, point->count * value);
        histogram->has_zeros |= !octave;
        histogram->first = octave ? MIN(histogram->first, octave) : histogram->first;
        histogram->last = MAX(histogram->last, octave);
    }
    if (!points->len) {
        chart_draw_empty(canvas, selection,
                         histogram->subject == OF_CALLS ? "No calls to count"
                                                        : "No messages to count",
                         "These tasks have none in this window.");
        return;
    }
    int spare = MAX(LEAST_BARS - (histogram->last - histogram->first + 1), 0);
    histogram->first = MAX(MIN(histogram->first, histogram->last) - spare / 2, 1);
    histogram->last = MIN(MAX(histogram->last, histogram->first + LEAST_BARS - 1), OCTAVES - 1);
    draw_title(canvas, selection, histogram);
    Box plot = {LEFT, HEADING_HEIGHT + 36, canvas->width - LEFT - 50, 0};
    plot.height = (canvas->height - plot.y - GAP - FOOT) / 2;
    draw_bars(canvas, histogram, &histogram->counts, plot, UNIT_COUNT,
              histogram->subject == OF_CALLS ? "Calls" : "Messages");
    plot.y += plot.height + GAP;
    draw_bars(canvas, histogram, &histogram->amounts, plot, measure_unit(histogram->measure),
              histogram->measure == MEASURE_SIZE ? "Their bytes in all" : "Their time in all");
    label_draw(canvas, (Spot){box_centre(plot).x, plot.y + plot.height + 38},
               STYLE(12, COLOUR_INK, ALIGN_CENTRE, .is_bold = true), "%s, doubling from bar to bar",
               measure_title(histogram->measure, histogram->subject));
    draw_legend(canvas, histogram, (Spot){LEFT, canvas->height - 24});
}
