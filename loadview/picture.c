#include "loadview/picture.h"

#include "analysis/explain/wording.h"
#include "common/cli.h"
#include "draw/movie.h"
#include "loadview/captions.h"
#include "loadview/cluster.h"

#include <math.h>

enum {
    WIDTH = 1280,
    LEAST_HEIGHT = 720,
    SIDE_WIDTH = 372,
    SIDE_GAP = 36,
    CAPTION_ROOM = 170,
    PDF_FRAMES = 24
};

/* Most messages are over within one frame, so each is shown for this much playing time. */
static const double least_flight_s = 0.5;

const View views[] = {{"combined", true, true},
                      {"timeline", true, false},
                      {"cluster", false, true},
                      {NULL, false, false}};

typedef struct {
    const PictureOptions *options;
    Timeline *timeline;
    Cluster *cluster;
    int height;
    int64_t least_flight_ns;
} Picture;

static Picture picture_new(const Explanation *explanation, const PictureOptions *options)
{
    const View *view = options->view;
    Box plot = {TIMELINE_LABELS_WIDTH, HEADING_HEIGHT + TIMELINE_HEADROOM, 0, 0};
    plot.width = WIDTH - plot.x - MARGIN - (view->has_cluster ? SIDE_WIDTH + SIDE_GAP : 12);
    Scene *scene = scene_new(explanation, options->from_ns, options->to_ns, plot,
                             LEAST_HEIGHT - plot.y - TIMELINE_FOOT);
    Picture picture = {options, timeline_new(scene), NULL, LEAST_HEIGHT, 0};
    picture.cluster = cluster_new(picture.timeline);
    if (view->has_timeline)
        picture.height =
            (int)fmax(LEAST_HEIGHT, 2 * ceil((plot.y + scene->plot.height + TIMELINE_FOOT) / 2));
    picture.least_flight_ns = 1 + (int64_t)((double)(options->to_ns - options->from_ns) *
                                            fmin(least_flight_s / options->playing_s, 0.1));
    return picture;
}

static void picture_clear(Picture *picture)
{
    cluster_free(picture->cluster);
    timeline_free(picture->timeline);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Picture, picture_clear)

static void draw_backdrop(Canvas *canvas, const Picture *picture)
{
    const Explanation *explanation = picture->timeline->scene->explanation;
    g_autofree char *title = words_for_verdict(explanation),
                    *subtitle = words_for_duration(explanation);
    label_heading(canvas, title, subtitle);
    if (picture->options->view->has_timeline)
        timeline_draw(canvas, picture->timeline);
}

static void draw_instant(Canvas *canvas, const Picture *picture, int64_t time_ns, bool is_frame)
{
    const View *view = picture->options->view;
    if (view->has_timeline && (is_frame || view->has_cluster))
        timeline_draw_cursor(canvas, picture->timeline, time_ns, is_frame);
    if (!view->has_cluster)
        return;
    Box side = {WIDTH - MARGIN - SIDE_WIDTH, HEADING_HEIGHT + 2, SIDE_WIDTH,
                picture->height - HEADING_HEIGHT - TIMELINE_FOOT + 20};
    Box map = view->has_timeline
                  ? (Box){side.x, side.y, side.width, side.height - CAPTION_ROOM}
                  : (Box){MARGIN, side.y, side.x - MARGIN - SIDE_GAP, picture->height - side.y - 8};
    double used = cluster_draw(canvas, picture->cluster, map, time_ns, picture->least_flight_ns);
    if (view->has_timeline)
        side = (Box){side.x, side.y + used + 4, side.width, side.height - used - 4};
    captions_draw(canvas, picture->timeline->scene, side, time_ns);
}

/* A still shows the cluster in the thick of the main finding: during its longest wait, if any. */
static int64_t telling_instant(const Scene *scene)
{
    ARRAY_EACH (const Finding, finding, scene->explanation->findings) {
        int64_t from_ns = MAX(finding->from_ns, scene->from_ns),
                to_ns = MIN(finding->to_ns, scene->to_ns);
        int64_t best_ns = (from_ns + to_ns) / 2, longest_ns = 0;
        ARRAY_EACH (const Holdup, holdup, finding->holdups) {
            int64_t length_ns = MIN(holdup->to_ns, to_ns) - MAX(holdup->from_ns, from_ns);
            best_ns =
                length_ns > longest_ns ? MAX(holdup->from_ns, from_ns) + length_ns / 2 : best_ns;
            longest_ns = MAX(longest_ns, length_ns);
        }
        if (from_ns < to_ns)
            return best_ns;
    }
    return (scene->from_ns + scene->to_ns) / 2;
}

static int64_t frame_time_ns(const Picture *picture, int frame, int frames)
{
    const PictureOptions *options = picture->options;
    return options->from_ns +
           llround((double)(options->to_ns - options->from_ns) * frame / (frames - 1));
}

static void add_pdf_frames(Canvas *canvas, const Picture *picture, const Canvas *backdrop)
{
    for (int frame = 1; frame <= PDF_FRAMES; frame++) {
        int64_t time_ns = frame_time_ns(picture, frame, PDF_FRAMES + 1);
        canvas_clear(canvas);
        canvas_paint_layer(canvas, backdrop);
        draw_instant(canvas, picture, time_ns, true);
        canvas_end_page(canvas, frame + 1,
                        timeline_format_time(picture->timeline->scene, time_ns).text);
    }
}

static bool write_document(const Picture *picture, const char *path, GError **error)
{
    g_autoptr(Canvas) canvas = canvas_open(path, WIDTH, picture->height, error);
    if (!canvas)
        return false;
    g_autoptr(Canvas) backdrop = file_has_extension(path, ".pdf") ? canvas_new_layer(canvas) : NULL;
    draw_backdrop(backdrop ? backdrop : canvas, picture);
    if (backdrop)
        canvas_paint_layer(canvas, backdrop);
    draw_instant(canvas, picture, telling_instant(picture->timeline->scene), false);
    if (backdrop) {
        canvas_end_page(canvas, 1, "The whole run");
        add_pdf_frames(canvas, picture, backdrop);
    }
    return canvas_finish(canvas, error);
}

static bool write_movie(const Picture *picture, const char *path, GError **error)
{
    const PictureOptions *options = picture->options;
    g_autoptr(Movie) movie = movie_open(path, WIDTH, picture->height, options->frames_per_s, error);
    if (!movie)
        return false;
    g_autoptr(Canvas) backdrop = canvas_new_image(WIDTH, picture->height),
                      image = canvas_new_image(WIDTH, picture->height);
    canvas_clear(backdrop);
    draw_backdrop(backdrop, picture);
    int frames = MAX((int)lround(options->playing_s * options->frames_per_s), 2);
    for (int frame = 0; frame < frames; frame++) {
        if (cli_interruption())
            return FAIL(error, "interrupted; %s was not finished", path);
        canvas_paint_layer(image, backdrop);
        draw_instant(image, picture, frame_time_ns(picture, frame, frames), true);
        if (!movie_add_frame(movie, image, frame == frames - 1, error))
            return false;
        cli_progress("drawing frames", (size_t)frame + 1, (size_t)frames);
    }
    return movie_finish(movie, error);
}

bool picture_can_write(const char *path)
{
    return movie_can_write(path) || canvas_can_write(path);
}

bool picture_write(const Explanation *explanation, const PictureOptions *options, const char *path,
                   GError **error)
{
    g_auto(Picture) picture = picture_new(explanation, options);
    cli_catch_interruptions(); /* so that no draft is left behind */
    return (movie_can_write(path) ? write_movie : write_document)(&picture, path, error);
}
