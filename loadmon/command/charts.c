#include "loadmon/command/charts.h"

#include "common/text.h"
#include "common/times.h"
#include "draw/axis.h"

#include <math.h>

enum {
    WIDTH = 1000,
    PANEL_LEFT = 104,
    PANEL_HEIGHT = 72,
    PANEL_TITLE = 34,
    TALLEST_MAP = 2400,
    SHADES = 24,
    LEAST_LABELLED_HEIGHT = 11,
};

typedef struct {
    double peak, mean; /* NaN if nothing is known */
} Summary;

static const Series *series_at(const Query *query, guint index)
{
    return ARRAY_AT(Series, query->series, index);
}

static Summary summarise(const Query *query, guint host, guint series)
{
    Summary summary = {NAN, 0};
    int known = 0;
    for (size_t point = 0; point < query->span.points; point++) {
        double value = query_value(query, host, series, point);
        if (isnan(value))
            continue;
        known++;
        summary.peak = fmax(summary.peak, value);
        summary.mean += value;
    }
    summary.mean = known ? summary.mean / known : NAN;
    return summary;
}

static double scale_for(const Field *field, double peak)
{
    if (field->unit == UNIT_SECONDS)
        return axis_round_up(field->is_counter ? fmax(peak, 100) : fmax(1.05 * peak, 1e-4));
    return field->unit == UNIT_BYTES ? axis_round_up_bytes(fmax(1.05 * peak, 1024))
                                     : axis_round_up(fmax(1.05 * peak, 2));
}

static Colour colour_of(const Series *series)
{
    switch (series->subject) {
    case SUBJECT_MEMORY:
    case SUBJECT_DISK:
        return COLOUR_OTHER_LOAD;
    case SUBJECT_PAGING:
        return COLOUR_PAGING;
    case SUBJECT_NETWORK:
    case SUBJECT_INTERFACE:
    case SUBJECT_RDMA:
    case SUBJECT_RDMA_HEALTH:
    case SUBJECT_LINK:
    case SUBJECT_TCP:
        return COLOUR_SEND;
    default:
        return COLOUR_COMPUTE;
    }
}

static char *describe_span(const Span *span)
{
    int64_t unit_s = span->step_s % 3600 == 0 ? 3600 : span->step_s % 60 == 0 ? 60 : 1;
    return g_strdup_printf("From %s to %s, in steps of %d %s.", format_date(span->from_s).text,
                           format_date(span->to_s).text, (int)(span->step_s / unit_s),
                           unit_s == 1    ? "s"
                           : unit_s == 60 ? "min"
                                          : "h");
}

static float *heights_of(const Query *query, guint host, guint series, double scale)
{
    float *heights = g_new(float, query->span.points);
    for (size_t point = 0; point < query->span.points; point++)
        heights[point] = (float)(query_value(query, host, series, point) / scale);
    return heights;
}

static void draw_panel(Canvas *canvas, const Query *means, const Query *maxima, guint index,
                       Box box)
{
    const Series *series = series_at(means, index);
    double peak = summarise(maxima, 0, index).peak, scale = scale_for(series->field, peak);
    int count = (int)means->span.points;
    g_autofree float *mean = heights_of(means, 0, index, scale),
                     *most = heights_of(maxima, 0, index, scale);
    g_autofree char *name = series_name(series);
    Spot title = {box.x, box.y - 11};
    title.x +=
        12 + label_draw(canvas, title, STYLE(12, COLOUR_INK, ALIGN_LEFT, true, 260), "%s", name);
    label_draw(canvas, title, STYLE(11, COLOUR_QUIET_INK, .max_width = 360), "%s",
               series->field->help);
    label_draw(canvas, (Spot){box.x + box.width, title.y},
               STYLE(11, COLOUR_QUIET_INK, .alignment = ALIGN_RIGHT), "mean %s, peak %s",
               field_format_rate(series->field, summarise(means, 0, index).mean).text,
               field_format_rate(series->field, peak).text);
    fill_box(canvas, box, 0, COLOUR_WELL);
    for (int half = 0; half <= 2; half++) {
        double y = box.y + box.height * (1 - half / 2.0);
        draw_line(canvas, (Spot){box.x - 4, y}, (Spot){box.x + box.width, y}, COLOUR_RULE, 0.8);
        label_draw(canvas, (Spot){box.x - 8, y},
                   STYLE(10, COLOUR_QUIET_INK, .alignment = ALIGN_RIGHT), "%s",
                   field_format_rate(series->field, scale * half / 2).text);
    }
    hatch_unknown_columns(canvas, box, mean, count);
    fill_columns(canvas, box, NULL, most, count, colour_mix(colour_of(series), COLOUR_PAPER, 0.62));
    fill_columns(canvas, box, NULL, mean, count, colour_of(series));
}

static char *title_of_host(const Query *maxima, const json_t *culprit)
{
    const Series *first = series_at(maxima, 0);
    Summary summary = summarise(maxima, 0, 0);
    const char *host = maxima->fleet->names[0];
    g_autofree char *name = series_name(first);
    if (isnan(summary.peak))
        return g_strdup_printf("%s has no history of %s for this time", host, name);
    bool is_cpu =
        first->subject == SUBJECT_CPU && first->field == &subjects[SUBJECT_CPU].fields[CPU_BUSY];
    g_autofree char *blame = culprit && is_cpu
                                 ? g_strdup_printf(json_is_null(json_object_get(culprit, "pid"))
                                                       ? "; %s used the most"
                                                       : "; “%s” used the most",
                                                   member_text(culprit, "name"))
                                 : g_strdup("");
    return g_strdup_printf("%s: %s peaked at %s%s", host, is_cpu ? "CPU use" : name,
                           field_format_rate(first->field, summary.peak).text, blame);
}

bool chart_panels(const Query *means, const Query *maxima, const json_t *culprit, const char *path,
                  GError **error)
{
    double bottom = HEADING_HEIGHT + (double)means->series->len * (PANEL_TITLE + PANEL_HEIGHT);
    g_autoptr(Canvas) canvas = canvas_open(path, WIDTH, bottom + AXIS_HEIGHT + 36, error);
    if (!canvas)
        return false;
    g_autofree char *title = title_of_host(maxima, culprit),
                    *subtitle = describe_span(&means->span);
    label_heading(canvas, title, subtitle);
    Box box = {PANEL_LEFT, HEADING_HEIGHT - PANEL_HEIGHT, WIDTH - PANEL_LEFT - MARGIN - 8,
               PANEL_HEIGHT};
    for (guint series = 0; series < means->series->len; series++) {
        box.y += PANEL_TITLE + PANEL_HEIGHT;
        draw_panel(canvas, means, maxima, series, box);
    }
    axis_draw_clock(canvas, box, (double)means->span.from_s, (double)means->span.to_s);
    Spot key = {box.x, bottom + AXIS_HEIGHT + 16};
    key.x += label_key(canvas, key, COLOUR_COMPUTE, "mean");
    key.x += label_key(canvas, key, colour_mix(COLOUR_COMPUTE, COLOUR_PAPER, 0.62),
                       "greatest in the step");
    label_unknown_key(canvas, key);
    return canvas_finish(canvas, error);
}

static int shade_of(float height)
{
    return isnan(height) ? -1 : (int)lroundf(fminf(height, 1) * SHADES);
}

static void draw_heat_row(Canvas *canvas, const Query *query, guint host, double scale, Box row)
{
    int count = (int)query->span.points;
    g_autofree float *heights = heights_of(query, host, 0, scale);
    for (int first = 0, end; first < count; first = end) {
        int shade = shade_of(heights[first]);
        for (end = first + 1; end < count && shade_of(heights[end]) == shade;)
            end++;
        /* Whole units, or seams would show between the cells. */
        double left = round(row.width * first / count), right = round(row.width * end / count);
        if (shade >= 0)
            fill_box(canvas, (Box){row.x + left, row.y, right - left, row.height}, 0,
                     colour_for_load((double)shade / SHADES));
    }
    hatch_unknown_columns(canvas, row, heights, count);
    if (query->failures[host] && row.height >= LEAST_LABELLED_HEIGHT - 1) {
        Style style = {9.5, COLOUR_TROUBLE, .is_bold = true};
        fill_box(canvas,
                 (Box){row.x, row.y, label_width(canvas, style, "did not answer") + 10, row.height},
                 0, COLOUR_PAPER);
        label_draw(canvas, (Spot){row.x + 4, box_centre(row).y}, style, "did not answer");
    }
}

typedef struct {
    double peak, top_mean;
    guint top_host, silent;
} Ranking;

static Ranking rank_hosts(const Query *query)
{
    Ranking ranking = {NAN, -1, 0, 0};
    for (guint host = 0; host < query->fleet->count; host++) {
        Summary summary = summarise(query, host, 0);
        ranking.peak = fmax(ranking.peak, summary.peak);
        ranking.top_host = summary.mean > ranking.top_mean ? host : ranking.top_host;
        ranking.top_mean = fmax(ranking.top_mean, summary.mean);
        ranking.silent += query->failures[host] != NULL;
    }
    return ranking;
}

static void draw_heat_heading(Canvas *canvas, const Query *query, const Ranking *ranking)
{
    const Series *series = series_at(query, 0);
    g_autofree char *name = series_name(series), *span = describe_span(&query->span);
    g_autofree char *title =
        isnan(ranking->peak)
            ? g_strdup_printf("No host has history of %s for this time", name)
            : g_strdup_printf("Of %u hosts, %s had the highest %s: %s on average",
                              query->fleet->count, query->fleet->names[ranking->top_host], name,
                              field_format_rate(series->field, ranking->top_mean).text);
    g_autofree char *silent =
        g_strdup_printf(" %u host%s did not answer.", ranking->silent, plural(ranking->silent));
    g_autofree char *subtitle = g_strconcat(span, ranking->silent ? silent : "", NULL);
    label_heading(canvas, title, subtitle);
}

static void draw_heat_key(Canvas *canvas, Spot at, const Field *field, double scale)
{
    Style style = {11, COLOUR_QUIET_INK, .alignment = ALIGN_LEFT};
    at.x = round(at.x + 6 + label_draw(canvas, at, style, "%s", field_format_rate(field, 0).text));
    at.x += label_load_ramp(canvas, at, 150);
    at.x += 30 + label_draw(canvas, (Spot){at.x + 6, at.y}, style, "%s",
                            field_format_rate(field, scale).text);
    label_unknown_key(canvas, at);
}

bool chart_heat_map(const Query *query, const char *path, GError **error)
{
    const Fleet *fleet = query->fleet;
    double pitch = fmax(fmin(fmax(floor(480.0 / fleet->count), LEAST_LABELLED_HEIGHT),
                             fmin(28, floor((double)TALLEST_MAP / fleet->count))),
                        1);
    Box plot = {0, HEADING_HEIGHT + 26, 0, pitch * fleet->count};
    g_autoptr(Canvas) canvas =
        canvas_open(path, WIDTH, plot.y + plot.height + AXIS_HEIGHT + 12, error);
    if (!canvas)
        return false;
    Style names = {pitch > 14 ? 12 : 9.5, COLOUR_INK, ALIGN_RIGHT, false, 200};
    for (guint host = 0; host < fleet->count; host++)
        plot.x = fmax(plot.x, ceil(MARGIN + 8 + label_width(canvas, names, fleet->names[host])));
    plot.width = WIDTH - plot.x - MARGIN - 8;

    Ranking ranking = rank_hosts(query);
    const Field *field = series_at(query, 0)->field;
    double scale = scale_for(field, ranking.peak);
    draw_heat_heading(canvas, query, &ranking);
    draw_heat_key(canvas, (Spot){plot.x, HEADING_HEIGHT + 8}, field, scale);
    for (guint host = 0; host < fleet->count; host++) {
        Box row = {plot.x, plot.y + pitch * host, plot.width, pitch - (pitch >= 6)};
        draw_heat_row(canvas, query, host, scale, row);
        if (host % (guint)ceil(LEAST_LABELLED_HEIGHT / pitch) == 0)
            label_draw(canvas, (Spot){plot.x - 8, box_centre(row).y}, names, "%s",
                       fleet->names[host]);
    }
    axis_draw_clock(canvas, plot, (double)query->span.from_s, (double)query->span.to_s);
    return canvas_finish(canvas, error);
}
