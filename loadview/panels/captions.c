#include "loadview/panels/captions.h"

#include "analysis/prose.h"
#include "common/units.h"
#include "loadview/panels/shifts.h"

enum { PADDING = 12, GAP = 6, MOST_LINES = 3 };

typedef struct {
    const IndexFinding *finding;
    bool is_now;
    int lines;
} Caption;

static double draw_lines(Canvas *canvas, Caption caption, Box room, bool only_measures)
{
    const IndexFinding *finding = caption.finding;
    g_autofree char *heading =
        as_opening(caption.is_now ? g_strdup_printf("%s is holding up the job", finding->culprit)
                                  : g_strdup_printf("%s cost the job %s", finding->culprit,
                                                    format_ns(finding->lost_ns).text));
    Style style = {15, caption.is_now ? COLOUR_TROUBLE : COLOUR_INK, ALIGN_LEFT, true,
                   room.width - 2 * PADDING};
    const char *lines[MOST_LINES] = {heading, finding->evidence, finding->waiters};
    double height = PADDING - GAP;
    for (int i = 0; i < caption.lines && lines[i]; i++) {
        height += GAP + label_paragraph(canvas, (Spot){room.x + PADDING, room.y + height + GAP},
                                        style, lines[i], only_measures);
        style = STYLE(13, COLOUR_INK, .max_width = style.max_width);
    }
    return height + PADDING;
}

/* With as many of its lines as fit. */
static void draw_caption(Canvas *canvas, Caption caption, Box *room)
{
    for (; caption.lines; caption.lines--) {
        double height = draw_lines(canvas, caption, *room, true);
        if (height > room->height)
            continue;
        fill_box(canvas, (Box){room->x, room->y, room->width, height}, 6,
                 caption.is_now ? COLOUR_TROUBLE_TINT : COLOUR_WELL);
        draw_lines(canvas, caption, *room, false);
        room->y += height + PADDING;
        room->height -= height + PADDING;
        return;
    }
}

void captions_draw(Canvas *canvas, const Selection *selection, Box room, int64_t time_ns)
{
    for (int is_now = 1; is_now >= 0 && selection_shows(selection, PART_FINDINGS); is_now--) {
        ARRAY_EACH (const IndexFinding, finding, selection->index->findings) {
            int64_t own_ns = time_ns - finding_shift_ns(selection, finding);
            if (own_ns >= finding->from_ns &&
                is_now == (own_ns <= finding->to_ns && !finding->is_own))
                draw_caption(canvas, (Caption){finding, is_now, MOST_LINES}, &room);
        }
    }
}
