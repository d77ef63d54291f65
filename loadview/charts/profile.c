/* Where each task's time went, by call and region. */
#include "draw/scale.h"
#include "loadview/charts/charts.h"
#include "loadview/charts/regions.h"

#include <math.h>

enum { LEFT = 150, TOP = HEADING_HEIGHT + 34, FOOT = 64, LIST_WIDTH = 430, LIST_PITCH = 44 };

/* Those without a colour of their own come last, as one. */
static void sum_by_rank(const TaskTotal *total, const int *rank_of, double *seconds)
{
    ARRAY_EACH (const SiteTotal, part, total->sites.rows)
        if (rank_of[part->key] != NOBODY)
            seconds[MIN(rank_of[part->key], COLOURED_REGIONS)] += fmax(part->own_ns, 0) / 1e9;
}

static void draw_tasks(Canvas *canvas, const Totals *totals, const GArray *regions,
                       const int *rank_of, Box plot)
{
    enum { PARTS = COLOURED_REGIONS + 1 };
    const Selection *selection = totals->selection;
    size_t count = selection->tasks->len, each = (count - 1) / (size_t)plot.height + 1,
           rows = (count - 1) / each + 1;
    g_autofree double *seconds = g_new0(double, rows *PARTS);
    for (size_t i = 0; i < count; i++)
        sum_by_rank(&totals->tasks[selection_task(selection, (guint)i)], rank_of,
                    seconds + i / each * PARTS);
    double most = 0, sum = 0, pitch = fmin(plot.height / (double)rows, 90);
    for (size_t i = 0; i < rows * PARTS; i++) {
        seconds[i] /= (double)MIN(each, count - i / PARTS * each);
        sum = (i % PARTS ? sum : 0) + seconds[i];
        most = fmax(most, sum);
    }
    pitch = pitch < 4 ? floor(pitch * 2) / 2 : pitch;
    plot.height = pitch * (double)rows;
    Scale scale = scale_linear(0, most, UNIT_SECONDS);
    scale_draw_below(canvas, plot, scale,
                     each > 1 ? "Time of its own, the mean of neighbouring tasks"
                              : "Time of its own");
    for (size_t row = 0; row < rows; row++) {
        double gap = pitch < 4 ? 0 : fmax(floor(pitch / 5), 1), x = plot.x,
               y = plot.y + (double)row * pitch;
        for (guint part = 0; part < MIN(PARTS, regions->len); part++) {
            double width = plot.width * scale_share(scale, seconds[row * PARTS + part]);
            fill_box(canvas, (Box){x, y, width, pitch - gap}, 0,
                     ARRAY_AT(Region, regions, part)->colour);
            x += width;
        }
        int task = selection_task(selection, (guint)(row * each));
        if (row % (size_t)chart_label_stride(pitch) == 0)
            chart_name_task(canvas, selection->index, task, (Spot){plot.x, y + (pitch - gap) / 2});
    }
}

static char *words_for_region(const Region *region)
{
    const SiteTotal *total = &region->total;
    GString *out = g_string_new(NULL);
    if (total->count > 0)
        g_string_append_printf(out, "%s × %s", format_count(total->count).text,
                               format_seconds(total->whole_ns / total->count / 1e9).text);
    if (total->whole_ns > 1.02 * total->own_ns)
        g_string_append_printf(out, ", %s with the calls inside",
                               format_seconds(total->whole_ns / 1e9).text);
    if (total->off_cpu_ns > total->own_ns / 100)
        g_string_append_printf(out, "%s%s off the CPU", out->len ? ", " : "",
                               format_seconds(total->off_cpu_ns / 1e9).text);
    return g_string_free(out, FALSE);
}

static void list_regions(Canvas *canvas, const GArray *regions, Box room, double whole_ns)
{
    label_draw(canvas, (Spot){room.x, room.y - 16}, STYLE(12, COLOUR_INK, .is_bold = true),
               "All tasks together");
    guint shown = MIN(regions->len, (guint)(room.height / LIST_PITCH));
    for (guint i = 0; i < shown; i++) {
        const Region *region = ARRAY_AT(Region, regions, i);
        double y = room.y + 8 + i * LIST_PITCH, own_ns = fmax(region->total.own_ns, 0);
        fill_box(canvas, (Box){room.x, y - 7, 14, 32}, 3, region->colour);
        label_draw(canvas, (Spot){room.x + 24, y},
                   STYLE(13, COLOUR_INK, ALIGN_LEFT, true, room.width - 150), "%s", region->name);
        label_draw(canvas, (Spot){room.x + room.width - 46, y},
                   STYLE(13, COLOUR_INK, .alignment = ALIGN_RIGHT), "%s",
                   format_seconds(own_ns / 1e9).text);
        label_draw(canvas, (Spot){room.x + room.width, y},
                   STYLE(13, COLOUR_QUIET_INK, .alignment = ALIGN_RIGHT), "%s",
                   format_percent(own_ns / whole_ns).text);
        g_autofree char *words = words_for_region(region);
        label_draw(canvas, (Spot){room.x + 24, y + 17},
                   STYLE(11, COLOUR_QUIET_INK, .max_width = room.width - 24), "%s", words);
    }
    if (shown < regions->len)
        label_draw(canvas, (Spot){room.x + 24, room.y + 8 + shown * LIST_PITCH},
                   STYLE(11, COLOUR_QUIET_INK, .alignment = ALIGN_LEFT),
                   "and %u more, which 'pmon tally --by call' lists", regions->len - shown);
}

static double time_in_gaps_ns(const Totals *totals)
{
    double sum_ns = 0;
    ARRAY_EACH (const SiteTotal, part, totals->all.sites.rows)
        sum_ns += site_is_gap(totals->selection->index, (int32_t)part->key - 1) ? part->own_ns : 0;
    return sum_ns;
}

static void draw_title(Canvas *canvas, const Totals *totals, const GArray *regions, double whole_ns)
{
    const Selection *selection = totals->selection;
    const Region *first = ARRAY_AT(Region, regions, 0);
    const Region *call = first->is_outside && regions->len > 1 ? first + 1 : first;
    double computing =
        selection_computing_share(selection, totals->all.in_ns[STATE_COMPUTING] / whole_ns);
    if (call == first)
        chart_heading(
            canvas, selection, "%s took %s of the tasks' time",
            first->is_outside ? "Computing" : first->name,
            format_percent(first->is_outside ? computing : first->total.own_ns / whole_ns).text);
    else
        chart_heading(canvas, selection, "Computing took %s of the tasks' time, and %s %s",
                      format_percent(computing).text, call->name,
                      format_percent(call->total.own_ns / whole_ns).text);
}

void profile_draw(Canvas *canvas, const Selection *selection)
{
    g_autoptr(Totals) totals = totals_new(selection);
    g_autofree int *rank_of = g_new(int, selection->index->sites->len + 1);
    g_autoptr(GArray) regions = regions_rank(totals, rank_of);
    double whole_ns = task_total_ns(&totals->all), height = canvas->height - TOP - FOOT;
    if (!regions->len || whole_ns <= 0) {
        chart_draw_empty(canvas, selection, "No time to share out",
                         "These tasks did none of this in this window.");
        return;
    }
    if (!chart_head_with_gaps(canvas, selection, time_in_gaps_ns(totals) / whole_ns))
        draw_title(canvas, totals, regions, whole_ns);
    draw_tasks(canvas, totals, regions, rank_of,
               (Box){LEFT, TOP, canvas->width - LEFT - LIST_WIDTH - 90, height});
    list_regions(canvas, regions,
                 (Box){canvas->width - MARGIN - LIST_WIDTH, TOP, LIST_WIDTH, height + 20},
                 whole_ns);
}
