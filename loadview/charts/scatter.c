/* One measure of calls or messages against another. */
#include "loadview/charts/charts.h"
#include "loadview/charts/measures.h"

#include <math.h>

enum { LEFT = 104, FOOT = 92, GRID = 5, MOMENTS = 200000 };

/* All that fall on one square of the grid. */
typedef struct {
    uint64_t key;
    double count, x, y;
} Dot;

bool scatter_check(const Selection *selection, GError **error)
{
    return measures_choose(selection, 0, 0, error) != NOBODY &&
           measures_choose(selection, 1, 0, error) != NOBODY &&
           (!*selection->measures || g_strv_length(selection->measures) == 2 ||
            FAIL(error, "--measure: a scatter needs two, such as size,duration"));
}

static Scale scale_for(const GArray *points, Measure measure)
{
    double least = INFINITY, least_above_0 = INFINITY, most = 0;
    ARRAY_EACH (const DataPoint, point, points) {
        double value = point->values[measure];
        least = fmin(least, value);
        least_above_0 = value > 0 ? fmin(least_above_0, value) : least_above_0;
        most = fmax(most, value);
    }
    if (measure < MEASURE_TIME && most > 30 * least_above_0)
        return scale_logarithmic(least_above_0, most, measure_unit(measure));
    return scale_linear(measure == MEASURE_TIME ? least : 0,
                        measure == MEASURE_CPU    ? 1
                        : measure == MEASURE_TIME ? most
                                                  : 1.03 * most,
                        measure_unit(measure));
}

static int compare_dots(const void *a, const void *b)
{
    return COMPARE(((const Dot *)a)->count, ((const Dot *)b)->count);
}

/* Of the positions as drawn. NaN if either does not vary. */
static double correlation_of(const GArray *dots, double count)
{
    Spot mean = {0};
    double xx = 0, yy = 0, xy = 0;
    ARRAY_EACH (const Dot, dot, dots) {
        mean.x += dot->x / count;
        mean.y += dot->y / count;
    }
    ARRAY_EACH (const Dot, dot, dots) {
        Spot off = {dot->x / dot->count - mean.x, dot->y / dot->count - mean.y};
        xx += dot->count * off.x * off.x;
        yy += dot->count * off.y * off.y;
        xy += dot->count * off.x * off.y;
    }
    return xx > 1e-9 * count && yy > 1e-9 * count ? xy / sqrt(xx * yy) : NAN;
}

static void draw_title(Canvas *canvas, const Selection *selection, const Measure *measures,
                       Subject subject, const GArray *dots)
{
    double count = 0;
    ARRAY_EACH (const Dot, dot, dots)
        count += dot->count;
    double r = correlation_of(dots, count);
    g_autofree char *across = g_strdup(measure_title(measures[0], subject)),
                    *strength = isnan(r) ? g_strdup("") : g_strdup_printf(" (r = %.2f)", r);
    if (g_ascii_islower(across[1]))
        across[0] = g_ascii_tolower(across[0]);
    chart_heading(canvas, selection, "%s %s %s, in %s %s%s", measure_title(measures[1], subject),
                  isnan(r)   ? "against"
                  : r > 0.5  ? "rises with"
                  : r < -0.5 ? "falls with"
                             : "hardly follows",
                  across, format_count(count).text, subject_name(subject), strength);
}

static void draw_dots(Canvas *canvas, GArray *dots, Box plot)
{
    g_array_sort(dots, compare_dots);
    double most = ARRAY_AT(Dot, dots, dots->len - 1)->count;
    Scale density = {1, fmax(most, 2), UNIT_COUNT, most > 20};
    ARRAY_EACH (const Dot, dot, dots)
        fill_dot(canvas,
                 (Spot){plot.x + plot.width * dot->x / dot->count,
                        plot.y + plot.height * (1 - dot->y / dot->count)},
                 dots->len < 300 ? 4.5 : 2.8,
                 colour_for_load(0.45 + 0.55 * scale_share(density, dot->count)));
    Spot at = {plot.x, canvas->height - 24};
    at.x += label_key(canvas, at, colour_for_load(0.45), "one at this spot");
    g_autofree char *many = g_strdup_printf("%s at this spot", format_count(most).text);
    if (most > 1)
        label_key(canvas, at, colour_for_load(1), many);
}

void scatter_draw(Canvas *canvas, const Selection *selection)
{
    Subject subject = measures_subject(selection);
    bool has_sizes = subject == OF_MESSAGES && !index_lacks(selection->index, "sizes");
    const Measure measures[] = {
        MAX(measures_choose(selection, 0, has_sizes ? MEASURE_SIZE : MEASURE_TIME, NULL), 0),
        MAX(measures_choose(selection, 1, MEASURE_DURATION, NULL), 0)};
    g_autoptr(GArray) points =
        measures_read(selection, subject, (int)CLAMP(MOMENTS / selection->tasks->len, 64, 4096));
    Box plot = {LEFT, HEADING_HEIGHT + 36, canvas->width - LEFT - 50,
                canvas->height - HEADING_HEIGHT - 36 - FOOT};
    const Scale scales[] = {scale_for(points, measures[0]), scale_for(points, measures[1])};
    g_auto(OrderedMap) dots = ORDERED_MAP_OF(Dot);
    ARRAY_EACH (const DataPoint, point, points) {
        if (isnan(point->values[measures[0]] + point->values[measures[1]]))
            continue;
        Spot at = {scale_share(scales[0], point->values[measures[0]]),
                   scale_share(scales[1], point->values[measures[1]])};
        Dot *dot = ordered_map_at(&dots, key_of_pair((int32_t)(at.x * plot.width / GRID),
                                                     (int32_t)(at.y * plot.height / GRID)));
        *dot = (Dot){dot->key, dot->count + point->count, dot->x + at.x * point->count,
                     dot->y + at.y * point->count};
    }
    if (!dots.rows->len) {
        chart_draw_empty(canvas, selection,
                         subject == OF_CALLS ? "No calls to plot" : "No messages to plot",
                         points->len ? "One of these measures is unknown for all of them."
                                     : "These tasks have none in this window.");
        return;
    }
    draw_title(canvas, selection, measures, subject, dots.rows);
    scale_draw_left(canvas, plot, scales[1], measure_title(measures[1], subject));
    scale_draw_below(canvas, plot, scales[0], measure_title(measures[0], subject));
    draw_dots(canvas, dots.rows, plot);
}
