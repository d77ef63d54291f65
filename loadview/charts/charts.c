#include "loadview/charts/charts.h"

#include "draw/axis.h"

#include <math.h>
#include <string.h>

void chart_heading(Canvas *canvas, const Choice *choice, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *title = g_strdup_vprintf(format, arguments), *subtitle = choice_words(choice);
    va_end(arguments);
    label_heading(canvas, title, subtitle);
}

void chart_draw_empty(Canvas *canvas, const Choice *choice, const char *title, const char *advice)
{
    Box room = {MARGIN, HEADING_HEIGHT + 8, canvas->width - 2 * MARGIN,
                canvas->height - HEADING_HEIGHT - 8 - MARGIN};
    chart_heading(canvas, choice, "%s", title);
    fill_box(canvas, room, 6, COLOUR_WELL);
    label_draw(canvas, box_centre(room),
               STYLE(15, COLOUR_QUIET_INK, ALIGN_CENTRE, false, room.width), "%s", advice);
}

int chart_label_stride(double row_height)
{
    return (int)axis_round_up(fmax(13 / row_height, 1));
}

char *chart_source_of(const AtlasSite *site)
{
    const char *slash = site->file ? strrchr(site->file, '/') : NULL;
    return site->file ? g_strdup_printf("%s:%d", slash ? slash + 1 : site->file, site->line) : NULL;
}
