#include "loadview/panels/callouts.h"

#include <math.h>

enum { MOST_CALLOUTS = 3 };

typedef struct {
    double left, right;
} Bracket;

/* Returns false if it has no place in the window. */
static bool find_bracket(const Selection *selection, const IndexFinding *finding, Box plot,
                         Bracket *bracket)
{
    Window window = window_shifted((Window){selection->from_ns, selection->to_ns, (int)plot.width},
                                   finding_shift_ns(selection, finding));
    *bracket = (Bracket){plot.x + window_position(window, MAX(finding->from_ns, window.from_ns)),
                         plot.x + window_position(window, MIN(finding->to_ns, window.to_ns))};
    return !finding->is_own && selection_shows(selection, PART_FINDINGS) &&
           finding->to_ns >= window.from_ns && finding->from_ns <= window.to_ns;
}

int callouts_count(const Selection *selection)
{
    int count = 0;
    ARRAY_EACH (const IndexFinding, finding, selection->index->findings)
        count += find_bracket(selection, finding, (Box){.width = 1}, &(Bracket){0});
    return MIN(count, MOST_CALLOUTS);
}

static void draw_bracket(Canvas *canvas, const IndexFinding *finding, Bracket bracket, Box line)
{
    g_autofree char *text =
        g_strdup_printf("%s cost %s", finding->culprit, format_ns(finding->lost_ns).text);
    Style style = {11.5, COLOUR_TROUBLE, ALIGN_LEFT, true, line.width / 2 - 16};
    double width = label_width(canvas, style, text) + 12,
           length = fmax(bracket.right - bracket.left, 2);
    fill_box(canvas, (Box){bracket.left, line.y, length, line.height}, 0, COLOUR_TROUBLE_TINT);
    fill_box(canvas, (Box){bracket.left, line.y + line.height - 2, length, 2}, 0, COLOUR_TROUBLE);
    double x = width <= length || bracket.left + width <= line.x + line.width
                   ? bracket.left
                   : bracket.left - width;
    label_draw(canvas, (Spot){x + 6, line.y + line.height / 2 - 1}, style, "%s", text);
}

void callouts_draw(Canvas *canvas, const Selection *selection, Box plot)
{
    int left = callouts_count(selection);
    ARRAY_EACH (const IndexFinding, finding, selection->index->findings) {
        Bracket bracket;
        if (left && find_bracket(selection, finding, plot, &bracket))
            draw_bracket(canvas, finding, bracket,
                         (Box){plot.x, plot.y - 3 - left-- * CALLOUT_HEIGHT, plot.width,
                               CALLOUT_HEIGHT - 2});
    }
}

void callouts_outline_hosts(Canvas *canvas, const RowLayout *layout)
{
    ARRAY_EACH (const IndexFinding, finding, layout->index->findings) {
        Bracket bracket;
        if (!find_bracket(layout->selection, finding, layout->plot, &bracket))
            continue;
        ARRAY_EACH (const Band, band, layout->bands)
            if (index_finding_blames(finding, band->host))
                outline_box(canvas,
                            (Box){bracket.left - 1, band->top - 2, bracket.right - bracket.left + 2,
                                  band->bottom - band->top + 3},
                            3, COLOUR_TROUBLE, 1.6);
    }
}
