#include "loadview/panels/timeline.h"

#include "draw/axis.h"
#include "loadview/panels/callouts.h"
#include "loadview/panels/details.h"

#include <math.h>

enum { HOST_LABEL_WIDTH = 66, ROW_LABEL_WIDTH = 62, WIDEST_ROW_LABEL = 160, LABEL_GAP = 8 };
enum { CURSOR_HEADROOM = 26, LEGEND_PITCH = 18 };

Timeline *timeline_new(RowLayout *layout)
{
    States *states = states_new(layout);
    return g_memdup2(&(Timeline){layout, states, strips_new(layout->selection, layout->window),
                                 messages_new(states)},
                     sizeof(Timeline));
}

void timeline_free(Timeline *timeline)
{
    messages_free(timeline->messages);
    strips_free(timeline->strips);
    states_free(timeline->states);
    row_layout_free(timeline->layout);
    g_free(timeline);
}

double timeline_labels_width(const Selection *selection)
{
    g_autoptr(Canvas) ruler = canvas_new_image(1, 1);
    double widest = ROW_LABEL_WIDTH;
    for (guint i = 0; i < selection->tasks->len && tasks_have_names(selection->index); i++)
        widest =
            fmax(widest,
                 LABEL_GAP +
                     label_width(ruler, STYLE(11, .max_width = WIDEST_ROW_LABEL),
                                 index_task(selection->index, selection_task(selection, i))->name));
    return MARGIN + HOST_LABEL_WIDTH + ceil(widest) + LABEL_GAP;
}

double timeline_headroom(const Selection *selection)
{
    return CURSOR_HEADROOM + CALLOUT_HEIGHT * callouts_count(selection);
}

static char *name_of(const RowLayout *layout, const Row *row)
{
    RowKind kind = layout->selection->rows;
    int first = *ARRAY_AT(int, row->tasks, 0);
    guint count = row->tasks->len;
    if (kind == ROWS_CPU)
        return row->cpu == NOBODY ? g_strdup("any CPU") : g_strdup_printf("CPU %d", row->cpu);
    const IndexTask *leader = index_task(layout->index, index_task(layout->index, first)->leader);
    const char *noun = index_noun(layout->index);
    return first != leader->leader ? g_strdup_printf("thread %d", first - leader->first_worker + 1)
           : count == 1            ? task_label(layout->index, first)
           : kind == ROWS_HOST     ? g_strdup_printf("%u %ss", count, noun)
                                   : g_strdup_printf("task %d +%u", first, count - 1);
}

/* A cross where a task died. Returns whether it drew one. */
static bool mark_deaths(Canvas *canvas, const RowLayout *layout, const Row *row)
{
    bool has_any = false;
    ARRAY_EACH (const int, task, row->tasks) {
        Window window = row_layout_window_of(layout, *task);
        int64_t end_ns = index_task(layout->index, *task)->to_ns;
        if (index_task(layout->index, *task)->has_ended || end_ns < window.from_ns ||
            end_ns > window.to_ns)
            continue;
        double reach = fmin(fmax(layout->row_height / 3, 2), 4),
               x = layout->plot.x + window_position(window, end_ns) + reach + 2,
               y = box_centre(row_layout_row_box(layout, row)).y;
        for (int side = -1; side <= 1; side += 2)
            draw_line(canvas, (Spot){x - reach, y - side * reach},
                      (Spot){x + reach, y + side * reach}, COLOUR_TROUBLE, reach / 2);
        has_any = true;
    }
    return has_any;
}

typedef struct {
    bool has_deaths, has_marks;
} Signs;

static Signs draw_rows(Canvas *canvas, const Timeline *timeline)
{
    const RowLayout *layout = timeline->layout;
    for (guint row = 0; row < layout->rows->len; row++)
        states_hatch_row(canvas, timeline->states, row);
    Columns *columns =
        columns_begin(canvas, layout->plot, layout->window.columns, 2 * (int)layout->rows->len);
    for (guint row = 0; row < layout->rows->len; row++)
        states_draw_row(columns, timeline->states, row);
    columns_end(columns);
    Signs signs = {0};
    ARRAY_EACH (const Row, row, layout->rows) {
        signs.has_marks |= details_draw(canvas, layout, row);
        signs.has_deaths |= mark_deaths(canvas, layout, row);
        g_autofree char *name = name_of(layout, row);
        bool is_shifted = layout->selection->task_shift_ns[*ARRAY_AT(int, row->tasks, 0)] != 0;
        if (layout->row_height >= LEAST_LABELLED_HEIGHT)
            label_draw(
                canvas,
                (Spot){layout->plot.x - LABEL_GAP, box_centre(row_layout_row_box(layout, row)).y},
                STYLE(11, COLOUR_INK, ALIGN_RIGHT, false,
                      layout->plot.x - LABEL_GAP - MARGIN - HOST_LABEL_WIDTH),
                "%s%s", name, is_shifted ? "*" : "");
    }
    return signs;
}

static int count_strips(const RowLayout *layout)
{
    int count = 0;
    while (count < STRIP_COUNT && layout->strip_height[count] > 0)
        count++;
    return count;
}

static void draw_strips(Canvas *canvas, const Timeline *timeline)
{
    const RowLayout *layout = timeline->layout;
    Columns *columns = columns_begin(canvas, layout->plot, timeline->strips->window.columns,
                                     (int)layout->bands->len);
    ARRAY_EACH (const Band, band, layout->bands) {
        double y = band->strips_top;
        for (int strip = 0; strip < count_strips(layout); strip++) {
            double height = layout->strip_height[strip];
            strips_draw(
                canvas, columns, timeline->strips, band->host, strip,
                (Box){layout->plot.x, y, layout->plot.width, height - floor(fmin(height / 5, 2))});
            if (height >= 10 && layout->row_height >= LEAST_LABELLED_HEIGHT)
                label_draw(canvas, (Spot){layout->plot.x - LABEL_GAP, y + height / 2 - 1},
                           STYLE(fmin(height - 1, 9.5), COLOUR_QUIET_INK, .alignment = ALIGN_RIGHT),
                           "%s", gauge_kinds[strip].name);
            y += height;
        }
    }
    columns_end(columns);
}

static bool is_free(const GArray *taken, double y, double size)
{
    ARRAY_EACH (const double, other, taken)
        if (fabs(*other - y) < size * 1.25)
            return false;
    return true;
}

/* Where hosts are too thin for all to be named, those in trouble come first. */
static void name_hosts(Canvas *canvas, const RowLayout *layout)
{
    g_autoptr(GArray) taken = ARRAY_OF(double);
    bool has_row_labels = layout->row_height >= LEAST_LABELLED_HEIGHT;
    for (int pass = 0; pass < 2; pass++) {
        ARRAY_EACH (const Band, band, layout->bands) {
            const char *id = index_host(layout->index, band->host)->id;
            double height = band->bottom - band->top, y = band->top + fmin(height, 16) / 2;
            Style style = {10.5, pass ? COLOUR_INK : COLOUR_TROUBLE, ALIGN_LEFT, true,
                           HOST_LABEL_WIDTH + (has_row_labels ? 0 : ROW_LABEL_WIDTH)};
            if (selection_blames(layout->selection, band->host) == pass ||
                !is_free(taken, y, style.size))
                continue;
            g_array_append_val(taken, y);
            if (height >= 20)
                draw_line(canvas, (Spot){MARGIN, floor(band->top) - 3.5},
                          (Spot){layout->plot.x + layout->plot.width, floor(band->top) - 3.5},
                          COLOUR_RULE, 1);
            if (height >= 40 &&
                label_width(canvas, STYLE(14, .is_bold = true), id) <= style.max_width)
                style.size = 14;
            label_draw(canvas, (Spot){MARGIN, y}, style, "%s", id);
        }
    }
}

static Spot begin_legend_line(Canvas *canvas, double y, const char *title)
{
    label_draw(canvas, (Spot){MARGIN, y}, STYLE(11, COLOUR_INK, .is_bold = true), "%s", title);
    return (Spot){MARGIN + 46, y};
}

static void draw_legend(Canvas *canvas, const Timeline *timeline, Signs signs)
{
    const RowLayout *layout = timeline->layout;
    const Selection *selection = layout->selection;
    Style style = {11, COLOUR_QUIET_INK, .alignment = ALIGN_LEFT};
    Spot at =
        begin_legend_line(canvas, layout->plot.y + layout->plot.height + AXIS_HEIGHT + 15, "Tasks");
    states_draw_legend(canvas, selection, timeline->states->is_used, at);
    at.y += LEGEND_PITCH;
    if (timeline->states->is_used[LAYER_PATH] && layout->row_height >= 4) {
        fill_box(canvas, (Box){at.x, at.y - 1, 14, 2}, 0, states_colour(selection, LAYER_PATH));
        at.x += 33 + label_draw(canvas, (Spot){at.x + 19, at.y}, style, "critical path");
    }
    at.x += messages_draw_legend(canvas, timeline->messages, selection, at);
    if (signs.has_marks) {
        draw_arrow(canvas, (Spot){at.x + 7, at.y - 4}, (Spot){at.x + 7, at.y + 3}, COLOUR_INK, 1,
                   1.6);
        at.x += 33 + label_draw(canvas, (Spot){at.x + 19, at.y}, style, "mark");
    }
    if (signs.has_deaths) {
        label_draw(canvas, (Spot){at.x + 2, at.y - 1}, STYLE(16, COLOUR_TROUBLE, .is_bold = true),
                   "×");
        at.x += 33 + label_draw(canvas, (Spot){at.x + 19, at.y}, style, "did not finish");
    }
    bool has_shifts = false;
    ARRAY_EACH (const int, task, selection->tasks)
        has_shifts |= selection->task_shift_ns[*task] != 0;
    if (has_shifts)
        label_draw(canvas, at, style, "* shifted in time");
    if (count_strips(layout))
        strips_draw_legend(canvas, timeline->strips, count_strips(layout),
                           begin_legend_line(canvas, at.y + LEGEND_PITCH, "Hosts"));
}

void timeline_draw(Canvas *canvas, const Timeline *timeline)
{
    const RowLayout *layout = timeline->layout;
    draw_strips(canvas, timeline);
    Signs signs = draw_rows(canvas, timeline);
    name_hosts(canvas, layout);
    messages_draw_arrows(canvas, timeline->messages, timeline->states);
    callouts_draw(canvas, layout->selection, layout->plot);
    callouts_outline_hosts(canvas, layout);
    axis_draw_seconds(canvas, layout->plot, seconds_of(layout->window.from_ns),
                      seconds_of(layout->window.to_ns));
    draw_legend(canvas, timeline, signs);
}

void timeline_draw_cursor(Canvas *canvas, const Timeline *timeline, int64_t time_ns,
                          bool hides_future)
{
    const RowLayout *layout = timeline->layout;
    Box plot = layout->plot;
    double x = round(row_layout_x(layout, time_ns)), bottom = plot.y + plot.height,
           top = plot.y - timeline_headroom(layout->selection) + CURSOR_HEADROOM;
    if (hides_future) {
        use_colour(canvas, COLOUR_PAPER, 0.86);
        cairo_rectangle(canvas->cr, x, top - 4, plot.x + plot.width + 12 - x, bottom - top + 4);
        cairo_fill(canvas->cr);
    }
    draw_line(canvas, (Spot){x, top - 8}, (Spot){x, top - 3}, COLOUR_INK, 2);
    draw_line(canvas, (Spot){x, plot.y - 6}, (Spot){x, bottom}, COLOUR_INK,
              2); /* not through the callouts */
    Style style = {11, COLOUR_PAPER, ALIGN_CENTRE, .is_bold = true};
    ShortText text = selection_format_time(layout->selection, time_ns);
    double width = label_width(canvas, style, text.text) + 14,
           centre = fmin(x, plot.x + plot.width + 20 - width / 2);
    fill_box(canvas, (Box){centre - width / 2, top - 24, width, 17}, 8, COLOUR_INK);
    label_draw(canvas, (Spot){centre, top - 16}, style, "%s", text.text);
}
