#include "loadview/captions.h"

#include "analysis/explain/wording.h"
#include "common/units.h"

enum { PADDING = 12, GAP = 6 };

static double draw_lines(Canvas *canvas, const Explanation *explanation, const Finding *finding,
                         Box room, bool is_now, bool only_measures)
{
    g_autofree char *subject = as_opening(words_for_culprit(explanation, finding));
    g_autofree char *heading =
        is_now ? g_strdup_printf("%s is holding up the job", subject)
               : g_strdup_printf("%s cost the job %s", subject, format_ns(finding->lost_ns).text);
    g_autofree char *what = words_for_finding(explanation, finding),
                    *who = words_for_waiters(explanation, finding);
    Style style = {15, is_now ? COLOUR_TROUBLE : COLOUR_INK, ALIGN_LEFT, true,
                   room.width - 2 * PADDING};
    const char *lines[] = {heading, what, who};
    double height = PADDING - GAP;
    for (size_t i = 0; i < G_N_ELEMENTS(lines) && lines[i]; i++) {
        height += GAP + label_paragraph(canvas, (Spot){room.x + PADDING, room.y + height + GAP},
                                        style, lines[i], only_measures);
        style = STYLE(13, COLOUR_INK, .max_width = style.max_width);
    }
    return height + PADDING;
}

void captions_draw(Canvas *canvas, const Scene *scene, Box room, int64_t time_ns)
{
    ARRAY_EACH (const Finding, finding, scene->explanation->findings) {
        bool is_now = time_ns <= finding->to_ns &&
                      finding_culprit(scene->explanation, finding)->host != NOBODY;
        double height = draw_lines(canvas, scene->explanation, finding, room, is_now, true);
        if (time_ns < finding->from_ns || height > room.height)
            continue;
        fill_box(canvas, (Box){room.x, room.y, room.width, height}, 6,
                 is_now ? COLOUR_TROUBLE_TINT : COLOUR_WELL);
        draw_lines(canvas, scene->explanation, finding, room, is_now, false);
        room.y += height + PADDING;
        room.height -= height + PADDING;
    }
}
