#include "loadview/picture.h"

#include "common/parallel.h"
#include "draw/movie.h"
#include "loadview/stage.h"

#include <math.h>

enum { USUAL_FRAMES_PER_S = 12, PDF_FRAMES = 24, MOST_PDF_FRAMES = 1000 };

/* Most messages are over within one frame, so each is shown for this much playing time. */
static const double least_flight_s = 0.5;

typedef struct {
    const Stage *stage;
    const Canvas *backdrop;
    double scale;
    int width, height, frames;
    Movie *movie;
    atomic_int next;
    _Atomic(GError *) error;
} Reel;

static int64_t time_of(const Reel *reel, int frame)
{
    const Choice *choice = reel->stage->choice;
    return choice->from_ns +
           llround((double)(choice->to_ns - choice->from_ns) * frame / (reel->frames - 1));
}

static bool write_pages(const Reel *reel, const char *path, GError **error)
{
    const Stage *stage = reel->stage;
    if (reel->frames > MOST_PDF_FRAMES)
        return FAIL(error,
                    "that would be %d pages, and the limit is %d. Lower --fps or --duration.",
                    reel->frames, MOST_PDF_FRAMES);
    g_autoptr(Canvas) canvas =
        canvas_open_scaled(path, stage->width, stage->height, reel->scale, error);
    if (!canvas)
        return false;
    g_autoptr(Canvas) backdrop = canvas_new_layer(canvas);
    stage_draw_backdrop(backdrop, stage);
    for (int frame = 0; frame < reel->frames; frame++) {
        canvas_clear(canvas);
        canvas_paint_layer(canvas, backdrop);
        stage_draw_frame(canvas, stage, time_of(reel, frame));
        canvas_end_page(canvas, choice_format_time(stage->choice, time_of(reel, frame)).text);
    }
    return atlas_check(stage->choice->atlas, error) && canvas_finish(canvas, error);
}

/* A frame that is taken is always added, for those after it wait their turn. */
static void draw_frames(void *data, int lane)
{
    Reel *reel = data;
    g_autoptr(Canvas) image = canvas_new_scaled_image(reel->width, reel->height, reel->scale);
    for (int frame; !reel->error && !cli_interruption() && (frame = reel->next++) < reel->frames;) {
        canvas_copy_image(image, reel->backdrop);
        stage_draw_frame(image, reel->stage, time_of(reel, frame));
        GError *fault = NULL;
        if (!movie_add_frame(reel->movie, frame, image, &fault) &&
            !atomic_compare_exchange_strong(&reel->error, &(GError *){NULL}, fault))
            g_error_free(fault);
        progress_add(1);
    }
}

static bool write_movie(Reel *reel, int frames_per_s, const char *path, GError **error)
{
    g_autoptr(Canvas) backdrop = canvas_new_scaled_image(reel->width, reel->height, reel->scale);
    canvas_clear(backdrop);
    stage_draw_backdrop(backdrop, reel->stage);
    cairo_surface_flush(cairo_get_target(backdrop->cr));
    g_autoptr(Movie) movie =
        atlas_check(reel->stage->choice->atlas, error)
            ? movie_open(path, reel->width, reel->height, frames_per_s, reel->frames, error)
            : NULL;
    if (!movie)
        return false;
    reel->backdrop = backdrop;
    reel->movie = movie;
    G_GNUC_UNUSED g_autoptr(Progress) progress =
        progress_begin("drawing frames", (uint64_t)reel->frames);
    parallel_each(MIN((int)g_get_num_processors(), reel->frames), draw_frames, reel);
    if (reel->error) {
        g_propagate_error(error, reel->error);
        return false;
    }
    return cli_interruption() ? FAIL(error, "interrupted; %s was not finished", path)
                              : movie_finish(movie, error);
}

bool animation_write(const Choice *choice, const PictureOptions *options, const char *path,
                     GError **error)
{
    bool is_paged = file_has_extension(path, ".pdf");
    int64_t window_ns = choice->to_ns - choice->from_ns;
    /* As long as it took, within reason. */
    double playing_s =
        options->playing_s > 0 ? options->playing_s : fmin(fmax(seconds_of(window_ns), 8), 20);
    int frames_per_s = options->frames_per_s ? options->frames_per_s : USUAL_FRAMES_PER_S;
    Reel reel = {.width = options->width ? options->width : PAGE_WIDTH,
                 .height = options->height ? options->height : PAGE_HEIGHT,
                 .frames = is_paged && !options->frames_per_s
                               ? PDF_FRAMES
                               : MAX((int)lround(playing_s * frames_per_s), 2)};
    reel.scale = picture_scale(reel.width, reel.height);
    g_autoptr(Stage) stage = stage_new(options->view, choice, reel.width / reel.scale,
                                       reel.height / reel.scale, reel.height / reel.scale);
    stage->least_flight_ns =
        1 + (int64_t)((double)window_ns *
                      fmax(fmin(least_flight_s / playing_s, 0.1), 1.0 / (reel.frames - 1)));
    reel.stage = stage;
    return is_paged ? write_pages(&reel, path, error)
                    : write_movie(&reel, frames_per_s, path, error);
}
