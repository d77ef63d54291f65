#include "loadview/charts/charts.h"

#include "draw/axis.h"
#include "draw/columns.h"

#include <math.h>

void chart_heading(Canvas *canvas, const Selection *selection, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *title = g_strdup_vprintf(format, arguments),
                    *subtitle = selection_words(selection);
    va_end(arguments);
    label_heading(canvas, title, subtitle);
}

bool chart_head_with_gaps(Canvas *canvas, const Selection *selection, double gap_share)
{
    if (gap_share > MOST_UNRECORDED_SHARE)
        chart_heading(canvas, selection, "%s of the tasks' time was not recorded in detail",
                      format_percent(gap_share).text);
    return gap_share > MOST_UNRECORDED_SHARE;
}

void chart_draw_empty(Canvas *canvas, const Selection *selection, const char *title,
                      const char *advice)
{
    if (selection->is_empty) {
        *selection->is_empty = true;
        return;
    }
    Box room = {MARGIN, HEADING_HEIGHT + 8, canvas->width - 2 * MARGIN,
                canvas->height - HEADING_HEIGHT - 8 - MARGIN};
    chart_heading(canvas, selection, "%s", title);
    fill_box(canvas, room, 6, COLOUR_WELL);
    label_draw(canvas, box_centre(room),
               STYLE(15, COLOUR_QUIET_INK, ALIGN_CENTRE, false, room.width), "%s", advice);
}

void chart_draw_no_sizes(Canvas *canvas, const Selection *selection)
{
    chart_draw_empty(canvas, selection, "The sizes of messages are unknown",
                     "The trace that this run was imported from has none.");
}

int chart_label_stride(double row_height)
{
    return (int)axis_round_up(fmax(13 / row_height, 1));
}

void chart_name_task(Canvas *canvas, const RunIndex *index, int task, Spot at)
{
    g_autofree char *name = task_label(index, task);
    double room = at.x - 8 - MARGIN;
    room -= 6 + label_draw(canvas, (Spot){at.x - 8, at.y},
                           STYLE(11, COLOUR_INK, ALIGN_RIGHT, false, room), "%s", name);
    if (room >= 48) /* a long name leaves the host none */
        label_draw(canvas, (Spot){MARGIN, at.y},
                   STYLE(11, COLOUR_QUIET_INK, .max_width = fmin(room, 64)), "%s",
                   index_host(index, index_task(index, task)->host)->id);
}

void chart_paint_heat(Canvas *canvas, Box plot, Scale scale, const float *values, int columns,
                      int rows)
{
    size_t count = (size_t)rows * (size_t)columns;
    g_autofree uint32_t *pixels = g_new(uint32_t, count);
    for (size_t i = 0; i < count; i++)
        pixels[i] = isnan(values[i]) ? 0 : pixel_of(colour_for_load(scale_share(scale, values[i])));
    hatch_box(canvas, plot);
    paint_pixels(canvas, plot, pixels, columns, rows);
}
