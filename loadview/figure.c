#include "loadview/figure.h"

#include "loadview/panels/captions.h"

enum { SIDE_WIDTH = 372, SIDE_GAP = 36, CAPTION_ROOM = 170, FLIGHTS_IN_A_WINDOW = 20 };

static Box side_of(const Figure *figure)
{
    return (Box){figure->width - MARGIN - SIDE_WIDTH, HEADING_HEIGHT + 2, SIDE_WIDTH,
                 figure->height - HEADING_HEIGHT -
                     (figure->view->has_timeline ? TIMELINE_FOOT - 30 : MARGIN)};
}

static Box map_room_of(const Figure *figure)
{
    Box side = side_of(figure);
    bool has_captions = figure->selection->index->findings->len &&
                        selection_shows(figure->selection, PART_FINDINGS);
    if (figure->view->has_timeline)
        return (Box){side.x, side.y, side.width, side.height - (has_captions ? CAPTION_ROOM : 0)};
    return (Box){MARGIN, side.y, (has_captions ? side.x - SIDE_GAP : side.x + side.width) - MARGIN,
                 figure->height - side.y - 8};
}

Figure *figure_new(const View *view, const Selection *selection, double width, double least_height,
                   double most_height)
{
    Box plot = {timeline_labels_width(selection),
                HEADING_HEIGHT + timeline_headroom(selection) - (view->has_cluster ? 4 : 8), 0, 0};
    plot.width = width - plot.x - MARGIN - (view->has_cluster ? SIDE_WIDTH + SIDE_GAP : 12);
    plot.height = least_height - plot.y - TIMELINE_FOOT;
    RowLayout *layout = row_layout_new(selection, plot, most_height - plot.y - TIMELINE_FOOT);
    Figure figure = {view,
                     selection,
                     width,
                     least_height,
                     timeline_new(layout),
                     NULL,
                     1 + (selection->to_ns - selection->from_ns) / FLIGHTS_IN_A_WINDOW};
    if (view->has_timeline)
        figure.height =
            CLAMP(plot.y + layout->plot.height + TIMELINE_FOOT, least_height, most_height);
    if (view->has_cluster)
        figure.cluster = cluster_new(figure.timeline, map_room_of(&figure));
    return g_memdup2(&figure, sizeof figure);
}

void figure_free(Figure *figure)
{
    g_clear_pointer(&figure->cluster, cluster_free);
    timeline_free(figure->timeline);
    g_free(figure);
}

void figure_draw_backdrop(Canvas *canvas, const Figure *figure)
{
    const RunIndex *index = figure->selection->index;
    const char *problem = index->problems->len ? index->problems->pdata[0] : NULL;
    /* What the run lacks may take over half of the line; for an imported trace, all of it. */
    double line = canvas->width - 2 * MARGIN, room = 0.55 * line, rest = 0.44 * line;
    g_autofree char *caveat = problem ? label_subtitle_within(canvas, problem, &room) : NULL;
    rest += room;
    g_autofree char *lead = label_subtitle_within(canvas, index->duration, &rest),
                    *subtitle = g_strjoin(" ", lead, caveat, NULL);
    label_heading(canvas, index->verdict, problem && index_is_imported(index) ? problem : subtitle);
    if (figure->view->has_timeline)
        timeline_draw(canvas, figure->timeline);
}

static void draw_cluster(Canvas *canvas, const Figure *figure, int64_t time_ns)
{
    Box side = side_of(figure);
    double used = cluster_draw(canvas, figure->cluster, map_room_of(figure), time_ns,
                               figure->least_flight_ns);
    if (figure->view->has_timeline)
        side = (Box){side.x, side.y + used + 4, side.width, side.height - used - 4};
    captions_draw(canvas, figure->selection, side, time_ns);
}

void figure_draw_frame(Canvas *canvas, const Figure *figure, int64_t time_ns)
{
    if (figure->view->has_timeline)
        timeline_draw_cursor(canvas, figure->timeline, time_ns, true);
    if (figure->cluster)
        draw_cluster(canvas, figure, time_ns);
}

static int64_t telling_instant(const Selection *selection)
{
    ARRAY_EACH (const IndexFinding, finding, selection->index->findings) {
        int64_t shift_ns = finding_shift_ns(selection, finding),
                from_ns = MAX(finding->from_ns + shift_ns, selection->from_ns),
                to_ns = MIN(finding->to_ns + shift_ns, selection->to_ns);
        ARRAY_EACH (const int64_t, peak_ns, finding->peaks)
            if (from_ns <= *peak_ns + shift_ns && *peak_ns + shift_ns <= to_ns)
                return *peak_ns + shift_ns;
        if (from_ns < to_ns && !finding->is_own)
            return (from_ns + to_ns) / 2;
    }
    return (selection->from_ns + selection->to_ns) / 2;
}

void figure_draw_still(Canvas *canvas, const Figure *figure, int64_t time_ns)
{
    time_ns = time_ns < 0 ? telling_instant(figure->selection) : time_ns;
    figure_draw_backdrop(canvas, figure);
    if (figure->view->has_timeline && figure->cluster)
        timeline_draw_cursor(canvas, figure->timeline, time_ns, false);
    if (figure->cluster)
        draw_cluster(canvas, figure, time_ns);
}
