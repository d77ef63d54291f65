#include "loadview/stage.h"

#include "loadview/panels/captions.h"

enum { SIDE_WIDTH = 372, SIDE_GAP = 36, CAPTION_ROOM = 170, FLIGHTS_IN_A_WINDOW = 20 };

static Box side_of(const Stage *stage)
{
    return (Box){stage->width - MARGIN - SIDE_WIDTH, HEADING_HEIGHT + 2, SIDE_WIDTH,
                 stage->height - HEADING_HEIGHT -
                     (stage->view->has_timeline ? TIMELINE_FOOT - 30 : MARGIN)};
}

static Box map_room_of(const Stage *stage)
{
    Box side = side_of(stage);
    bool has_captions =
        stage->choice->atlas->findings->len && choice_shows(stage->choice, PART_FINDINGS);
    if (stage->view->has_timeline)
        return (Box){side.x, side.y, side.width, side.height - (has_captions ? CAPTION_ROOM : 0)};
    return (Box){MARGIN, side.y, (has_captions ? side.x - SIDE_GAP : side.x + side.width) - MARGIN,
                 stage->height - side.y - 8};
}

Stage *stage_new(const View *view, const Choice *choice, double width, double least_height,
                 double most_height)
{
    Box plot = {TIMELINE_LABELS_WIDTH,
                HEADING_HEIGHT + timeline_headroom(choice) - (view->has_cluster ? 4 : 8), 0, 0};
    plot.width = width - plot.x - MARGIN - (view->has_cluster ? SIDE_WIDTH + SIDE_GAP : 12);
    plot.height = least_height - plot.y - TIMELINE_FOOT;
    Scene *scene = scene_new(choice, plot, most_height - plot.y - TIMELINE_FOOT);
    Stage stage = {view,
                   choice,
                   width,
                   least_height,
                   timeline_new(scene),
                   NULL,
                   1 + (choice->to_ns - choice->from_ns) / FLIGHTS_IN_A_WINDOW};
    if (view->has_timeline)
        stage.height =
            CLAMP(plot.y + scene->plot.height + TIMELINE_FOOT, least_height, most_height);
    if (view->has_cluster)
        stage.cluster = cluster_new(stage.timeline, map_room_of(&stage));
    return g_memdup2(&stage, sizeof stage);
}

void stage_free(Stage *stage)
{
    g_clear_pointer(&stage->cluster, cluster_free);
    timeline_free(stage->timeline);
    g_free(stage);
}

void stage_draw_backdrop(Canvas *canvas, const Stage *stage)
{
    const Atlas *atlas = stage->choice->atlas;
    g_autofree char *subtitle = g_strjoin(
        " ", atlas->duration, atlas->problems->len ? atlas->problems->pdata[0] : NULL, NULL);
    label_heading(canvas, atlas->verdict, subtitle);
    if (stage->view->has_timeline)
        timeline_draw(canvas, stage->timeline);
}

static void draw_cluster(Canvas *canvas, const Stage *stage, int64_t time_ns)
{
    Box side = side_of(stage);
    double used =
        cluster_draw(canvas, stage->cluster, map_room_of(stage), time_ns, stage->least_flight_ns);
    if (stage->view->has_timeline)
        side = (Box){side.x, side.y + used + 4, side.width, side.height - used - 4};
    captions_draw(canvas, stage->choice, side, time_ns);
}

void stage_draw_frame(Canvas *canvas, const Stage *stage, int64_t time_ns)
{
    if (stage->view->has_timeline)
        timeline_draw_cursor(canvas, stage->timeline, time_ns, true);
    if (stage->cluster)
        draw_cluster(canvas, stage, time_ns);
}

static int64_t telling_instant(const Choice *choice)
{
    ARRAY_EACH (const AtlasFinding, finding, choice->atlas->findings) {
        int64_t from_ns = MAX(finding->from_ns, choice->from_ns),
                to_ns = MIN(finding->to_ns, choice->to_ns);
        ARRAY_EACH (const int64_t, peak_ns, finding->peaks)
            if (from_ns <= *peak_ns && *peak_ns <= to_ns)
                return *peak_ns;
        if (from_ns < to_ns && !finding->is_own)
            return (from_ns + to_ns) / 2;
    }
    return (choice->from_ns + choice->to_ns) / 2;
}

void stage_draw_still(Canvas *canvas, const Stage *stage, int64_t time_ns)
{
    time_ns = time_ns < 0 ? telling_instant(stage->choice) : time_ns;
    stage_draw_backdrop(canvas, stage);
    if (stage->view->has_timeline && stage->cluster)
        timeline_draw_cursor(canvas, stage->timeline, time_ns, false);
    if (stage->cluster)
        draw_cluster(canvas, stage, time_ns);
}
