#include "loadview/timeline.h"

#include "analysis/explain/findings_text.h"
#include "draw/axis.h"

#include <math.h>

enum { LEAST_LABELLED_HEIGHT = 11, HOST_LABEL_WIDTH = 70, ROW_LABEL_WIDTH = 68 };

Timeline *timeline_new(Scene *scene)
{
    return g_memdup2(&(Timeline){scene, states_new(scene), strips_new(scene), messages_new(scene)},
                     sizeof(Timeline));
}

void timeline_free(Timeline *timeline)
{
    messages_free(timeline->messages);
    strips_free(timeline->strips);
    states_free(timeline->states);
    scene_free(timeline->scene);
    g_free(timeline);
}

Short timeline_format_time(const Scene *scene, int64_t time_ns)
{
    double unit = scene->to_ns < NS_PER_S ? 1e-3 : 1,
           window = seconds_of(scene->to_ns - scene->from_ns) / unit;
    Short out;
    g_snprintf(out.text, sizeof out.text, "%.*f %s", (int)fmax(ceil(-log10(window / 30)), 0),
               seconds_of(time_ns) / unit, unit < 1 ? "ms" : "s");
    return out;
}

static void draw_band(Canvas *canvas, const Timeline *timeline, const Band *band)
{
    const Scene *scene = timeline->scene;
    Style style = {11, COLOUR_INK, ALIGN_RIGHT, false, ROW_LABEL_WIDTH};
    double label_x = scene->plot.x - 8, y = band->strips_top;
    ARRAY_EACH (const int, task, band->tasks) {
        states_draw_task(canvas, timeline->states, scene, *task);
        if (scene->task_height >= LEAST_LABELLED_HEIGHT)
            label_draw(canvas, (Spot){label_x, scene->task_top[*task] + scene->task_height / 2 - 1},
                       style, "task %d", *task);
    }
    style = STYLE(9.5, COLOUR_QUIET_INK, .alignment = ALIGN_RIGHT);
    for (StripId strip = 0; strip < STRIP_COUNT && scene->strip_height[strip] > 0; strip++) {
        double height = scene->strip_height[strip];
        strips_draw(
            canvas, timeline->strips, scene, band->host, strip,
            (Box){scene->plot.x, y, scene->plot.width, height - floor(fmin(height / 5, 2))});
        if (height >= LEAST_LABELLED_HEIGHT)
            label_draw(canvas, (Spot){label_x, y + height / 2 - 1}, style, "%s", strip_name(strip));
        y += height;
    }
}

/* Where hosts are too thin for all to be named, names are left out at even steps. */
static void name_hosts(Canvas *canvas, const Scene *scene)
{
    double free_from = -INFINITY;
    ARRAY_EACH (const Band, band, scene->bands) {
        double height = band->bottom - band->top, size = height >= 40 ? 14 : 10.5,
               y = band->top + fmin(height, 18) / 2;
        if (y - size / 2 < free_from)
            continue;
        free_from = y + size * 0.7;
        if (height >= 20)
            draw_line(canvas, (Spot){MARGIN, floor(band->top) - 3.5},
                      (Spot){scene->plot.x + scene->plot.width, floor(band->top) - 3.5},
                      COLOUR_RULE, 1);
        bool has_row_labels = scene->task_height >= LEAST_LABELLED_HEIGHT;
        label_draw(
            canvas, (Spot){MARGIN, y},
            STYLE(size, COLOUR_INK, ALIGN_LEFT, true, HOST_LABEL_WIDTH + (has_row_labels ? 0 : 44)),
            "%s", trace_host(scene->trace, band->host)->id);
    }
}

static void call_out(Canvas *canvas, const Scene *scene, const Finding *finding, const Band *band)
{
    if (finding->to_ns < scene->from_ns || finding->from_ns > scene->to_ns)
        return;
    double left = scene_x(scene, MAX(finding->from_ns, scene->from_ns)),
           right = scene_x(scene, MIN(finding->to_ns, scene->to_ns));
    outline_box(canvas,
                (Box){left - 1, band->top - 2, right - left + 2, band->bottom - band->top + 3}, 3,
                COLOUR_TROUBLE, 1.6);
    /* With no strips to lie on, the label is left to the title. */
    double height = scene->strip_height[STRIP_PAGING];
    if (height <= 0 || right - left < 60 ||
        scene_trouble_at(scene, band->host, finding->from_ns) != finding)
        return;
    g_autofree char *text = words_for_label(scene->explanation, finding);
    Style style = {12, COLOUR_TROUBLE, ALIGN_LEFT, true, right - left - 18};
    double y =
        band->strips_top + scene->strip_height[STRIP_CPU] + scene->strip_height[STRIP_MEMORY] - 1;
    fill_box(canvas, (Box){left + 3, y, label_width(canvas, style, text) + 12, 15}, 4,
             COLOUR_PAPER);
    label_draw(canvas, (Spot){left + 9, y + 7}, style, "%s", text);
}

void timeline_draw(Canvas *canvas, const Timeline *timeline)
{
    const Scene *scene = timeline->scene;
    ARRAY_EACH (const Band, band, scene->bands)
        draw_band(canvas, timeline, band);
    name_hosts(canvas, scene);
    messages_draw_arrows(canvas, timeline->messages, scene);
    ARRAY_EACH (const Finding, finding, scene->explanation->findings)
        ARRAY_EACH (const Band, band, scene->bands)
            if (band->host == finding_culprit(scene->explanation, finding)->host)
                call_out(canvas, scene, finding, band);
    axis_draw_seconds(canvas, scene->plot, seconds_of(scene->from_ns), seconds_of(scene->to_ns));

    Spot tasks = {MARGIN + 46, scene->plot.y + scene->plot.height + AXIS_HEIGHT + 16},
         hosts = {tasks.x, tasks.y + 20};
    label_draw(canvas, (Spot){MARGIN, tasks.y}, STYLE(11, COLOUR_INK, .is_bold = true), "Tasks");
    tasks.x = states_draw_legend(canvas, timeline->states, scene, tasks);
    messages_draw_legend(canvas, timeline->messages, tasks);
    label_draw(canvas, (Spot){MARGIN, hosts.y}, STYLE(11, COLOUR_INK, .is_bold = true), "Hosts");
    strips_draw_legend(canvas, timeline->strips, scene, hosts);
}

void timeline_draw_cursor(Canvas *canvas, const Timeline *timeline, int64_t time_ns,
                          bool hides_future)
{
    const Scene *scene = timeline->scene;
    Box plot = scene->plot;
    double x = round(scene_x(scene, time_ns));
    if (hides_future) {
        use_colour(canvas, COLOUR_PAPER, 0.86);
        cairo_rectangle(canvas->cr, x, plot.y - 4, plot.x + plot.width + 3 - x, plot.height + 4);
        cairo_fill(canvas->cr);
    }
    draw_line(canvas, (Spot){x, plot.y - 8}, (Spot){x, plot.y + plot.height}, COLOUR_INK, 2);
    Style style = {11, COLOUR_PAPER, ALIGN_CENTRE, true, 0};
    Short text = timeline_format_time(scene, time_ns);
    double width = label_width(canvas, style, text.text) + 14;
    fill_box(canvas, (Box){x - width / 2, plot.y - 24, width, 17}, 8, COLOUR_INK);
    label_draw(canvas, (Spot){x, plot.y - 16}, style, "%s", text.text);
}
