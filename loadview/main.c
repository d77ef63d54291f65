#include "analysis/index/cache.h"
#include "common/cli.h"
#include "common/units.h"
#include "draw/movie.h"
#include "loadview/picture.h"
#include "loadview/query/totals.h"
#include "loadview/report.h"
#include "loadview/viewer/page.h"
#include "loadview/viewer/server.h"

#include <stdlib.h>

enum { LEAST_SIDE = 160, MOST_SIDE = 8192, LONGEST_PLAYING_S = 3600 };

typedef enum {
    OUTPUT_PICTURE,
    OUTPUT_ANIMATION,
    OUTPUT_REPORT,
    OUTPUT_PAGE,
    OUTPUT_SERVER
} OutputKind;

typedef struct {
    char *path, *view, *at, *size, *duration, *speed, *frame_rate, *max_size, *port;
    gboolean animates, serves;
    SelectionOptions selection;
} Arguments;

static void arguments_clear(Arguments *arguments)
{
    char *all[] = {arguments->path,       arguments->view,     arguments->at,
                   arguments->size,       arguments->duration, arguments->speed,
                   arguments->frame_rate, arguments->max_size, arguments->port};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        g_free(all[i]);
    selection_options_clear(&arguments->selection);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

typedef struct {
    OutputKind output;
    PictureOptions picture;
    double speed, max_bytes;
    int port;
} Request;

static bool read_output_kind(const Arguments *arguments, Request *request, GError **error)
{
    const char *path = arguments->path;
    if (arguments->serves) {
        request->output = OUTPUT_SERVER;
        return !path || FAIL(error, "--serve writes no file; leave out -o");
    }
    if (!path ||
        !(canvas_can_write(path) || movie_can_write(path) || file_has_extension(path, ".html")))
        return FAIL(error, "name a .png, .svg, .pdf, .gif, .mp4 or .html file, or frames such as "
                           "frames/%%04d.png, with -o; or use --serve");
    bool is_pdf = file_has_extension(path, ".pdf");
    request->output = file_has_extension(path, ".html")                          ? OUTPUT_PAGE
                      : movie_can_write(path) || (is_pdf && arguments->animates) ? OUTPUT_ANIMATION
                      : is_pdf && !arguments->view                               ? OUTPUT_REPORT
                                                                                 : OUTPUT_PICTURE;
    if (arguments->animates && request->output != OUTPUT_ANIMATION)
        return FAIL(error, "--animate needs a .pdf, .gif or .mp4 file, or frames");
    return request->output != OUTPUT_ANIMATION || !request->picture.view->chart ||
           FAIL(error,
                "the %s does not move; animate the combined view, the timeline or the cluster",
                request->picture.view->name);
}

static bool read_size(const char *text, PictureOptions *picture, GError **error)
{
    g_auto(GStrv) sides = g_regex_split_simple("[xX]|×", text, G_REGEX_RAW, 0);
    return (g_strv_length(sides) == 2 &&
            parse_integer(sides[0], LEAST_SIDE, MOST_SIDE, &picture->width, NULL) &&
            parse_integer(sides[1], LEAST_SIDE, MOST_SIDE, &picture->height, NULL) &&
            picture->width <= 8 * picture->height && picture->height <= 4 * picture->width) ||
           FAIL(error,
                "--size: \"%s\" is not like 1920x1080: each side from %d to %d, and at most 8 "
                "times as wide or "
                "4 times as high",
                text, LEAST_SIDE, MOST_SIDE);
}

static bool read_playing(const Arguments *arguments, Request *request, GError **error)
{
    PictureOptions *picture = &request->picture;
    char *rest = "";
    request->speed = arguments->speed ? g_ascii_strtod(arguments->speed, &rest) : 0;
    if (arguments->speed &&
        (!(request->speed > 0) || (*rest && !g_str_equal(rest, "x")) || arguments->duration))
        return FAIL(
            error,
            "--speed takes a factor above 0, such as 0.1 or 60, in place of --duration; not \"%s\"",
            arguments->speed);
    if ((arguments->duration &&
         !cli_option_is("duration", parse_seconds(arguments->duration, &picture->playing_s, error),
                        error)) ||
        (arguments->frame_rate &&
         !cli_option_is("fps",
                        parse_integer(arguments->frame_rate, 1, 50, &picture->frames_per_s, error),
                        error)))
        return false;
    return !arguments->duration ||
           (picture->playing_s > 0 && picture->playing_s <= LONGEST_PLAYING_S) ||
           FAIL(error, "--duration is from above 0 to an hour");
}

static bool read_arguments(const Arguments *arguments, Request *request, GError **error)
{
    *request = (Request){
        .picture = {arguments->view ? view_named(arguments->view, error) : views, .at_ns = -1},
        .max_bytes = PAGE_USUAL_BYTES};
    double at_s = 0;
    if (!request->picture.view || !read_output_kind(arguments, request, error) ||
        !selection_check(&arguments->selection, error) ||
        !read_playing(arguments, request, error) ||
        (arguments->size && !read_size(arguments->size, &request->picture, error)) ||
        (arguments->at &&
         !cli_option_is("at", parse_seconds(arguments->at, &at_s, error), error)) ||
        (arguments->port &&
         !cli_option_is("port", parse_integer(arguments->port, 0, 65535, &request->port, error),
                        error)) ||
        (arguments->max_size &&
         !cli_option_is("max-size", parse_bytes(arguments->max_size, &request->max_bytes, error),
                        error)))
        return false;
    request->picture.at_ns = arguments->at ? ns_of(at_s) : -1;
    if (arguments->selection.measure && (!arguments->view || !request->picture.view->check))
        return FAIL(error,
                    "--measure is for the views surface, matrix, histogram, scatter and counters");
    if (arguments->selection.measure && strchr(arguments->selection.measure, ',') &&
        !g_str_equal(request->picture.view->name, "scatter"))
        return FAIL(error, "--measure takes one word, except for a scatter");
    return (at_s >= 0 || FAIL(error, "--at counts from the start of the run")) &&
           (request->max_bytes <= PAGE_MOST_BYTES ||
            FAIL(error, "--max-size is at most 100M, which a browser can still open"));
}

/* Not an error: a script may give the same options for each of several files. */
static void mention_idle_options(const Arguments *arguments, OutputKind output)
{
    const struct {
        const char *value, *name, *purpose;
        bool applies;
    } options[] = {{arguments->size, "size", "one view or an animation",
                    output == OUTPUT_PICTURE || output == OUTPUT_ANIMATION},
                   {arguments->duration, "duration", "an animation", output == OUTPUT_ANIMATION},
                   {arguments->speed, "speed", "an animation", output == OUTPUT_ANIMATION},
                   {arguments->frame_rate, "fps", "an animation", output == OUTPUT_ANIMATION},
                   {arguments->max_size, "max-size", "an .html file", output == OUTPUT_PAGE},
                   {arguments->port, "port", "--serve", output == OUTPUT_SERVER}};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        if (options[i].value && !options[i].applies)
            cli_say("--%s has no effect here; it is for %s", options[i].name, options[i].purpose);
}

static bool deliver(const Arguments *arguments, Request *request, const Selection *selection,
                    GError **error)
{
    PictureOptions *picture = &request->picture;
    if (request->speed > 0 &&
        (picture->playing_s = seconds_of(selection->to_ns - selection->from_ns) / request->speed) >
            LONGEST_PLAYING_S)
        return FAIL(error, "at that --speed it would play for over an hour");
    if (arguments->at && (picture->at_ns < selection->from_ns || picture->at_ns > selection->to_ns))
        return FAIL(error, "--at is outside the window, which is from %s to %s",
                    format_ns(selection->from_ns).text, format_ns(selection->to_ns).text);
    cli_catch_interruptions(); /* so that no draft is left behind */
    switch (request->output) {
    case OUTPUT_PICTURE:
        return picture_write(selection, picture, arguments->path, error);
    case OUTPUT_ANIMATION:
        return animation_write(selection, picture, arguments->path, error);
    case OUTPUT_REPORT:
        return report_write(selection, arguments->path, error);
    case OUTPUT_PAGE:
        return page_write_file(selection, (size_t)MAX(request->max_bytes, 0), arguments->path,
                               error);
    default:
        return server_run(selection, NULL, request->port, error);
    }
}

static int follow(const char *path, const Arguments *arguments, const Request *request)
{
    g_autoptr(GError) error = NULL;
    cli_catch_interruptions();
    g_autoptr(Feed) feed = feed_open(path, &arguments->selection, &error);
    return feed && server_run(NULL, feed, request->port, &error) ? EXIT_SUCCESS : cli_fail(error);
}

static int show(const char *path, const Arguments *arguments, Request *request)
{
    if (request->output == OUTPUT_SERVER && feed_is_needed(path))
        return follow(path, arguments, request);
    g_autoptr(GError) error = NULL;
    g_autoptr(RunIndex) index = index_open(path, &error);
    if (!index)
        return cli_fail(error);
    POINTERS_EACH (const char, problem, index->problems)
        cli_say("%s", problem);
    g_autoptr(Selection) selection = selection_new(index, &arguments->selection, &error);
    if (!selection)
        return cli_fail(error);
    if (request->picture.view->check && !request->picture.view->check(selection, &error))
        return cli_usage("%s", error->message);
    totals_sort_tasks(selection);
    if (!deliver(arguments, request, selection, &error))
        return cli_fail(error);
    return index->is_damaged ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "loadview",
        .usage = "RUN -o FILE [--view NAME] [--from TIME] [--to TIME] | RUN --serve",
        .about =
            "Draw, animate or browse a run: its tasks, its hosts' load and the map, on one clock.\n"
            "A .png or .svg is one view. A .pdf is a report, or with --view that view. A .gif, an "
            ".mp4 (which needs ffmpeg) or a name such as frames/%04d.png is an animation. An .html "
            "file is the interactive viewer, which works offline.\n"
            "The states are computing, off-cpu, taken, sending, other, collective, file, starting, "
            "asleep, held-up and "
            "waiting. A surface measures cpu, memory, paging or network; a matrix size, count or "
            "wait; a histogram duration or size; a scatter two of duration, size, wait, rate, "
            "time, task and cpu; counters ipc, misses, cpu, faults or paging.",
        .examples = "loadview cg.run -o cg.html\n"
                    "loadview cg.run -o report.pdf\n"
                    "loadview cg.run -o cg.mp4 --speed 0.5\n"
                    "loadview cg.run -o start.png --view timeline --to 500ms --rows cpu\n"
                    "loadview cg.run -o sizes.svg --view scatter --measure size,duration\n"
                    "loadview big.run --serve"};
    g_auto(Arguments) arguments = {0};
    g_autofree char *names = view_names();
    const GOptionEntry entries[] = {
        CLI_TEXT("output", 'o', &arguments.path, "FILE", "what to write"),
        CLI_TEXT("view", 0, &arguments.view, "NAME", names),
        SELECTION_OPTIONS(&arguments.selection),
        CLI_TEXT("at", 0, &arguments.at, "TIME",
                 "the cluster's instant (default: the thick of the main finding)"),
        CLI_TEXT("size", 0, &arguments.size, "WxH",
                 "in pixels (default for an animation: 1280x720)"),
        CLI_FLAG("animate", &arguments.animates,
                 "write a PDF with a page for each frame: 24, or by --fps"),
        CLI_TEXT("duration", 0, &arguments.duration, "TIME",
                 "how long an animation plays (default: the window's length, from 8 to 20 s)"),
        CLI_TEXT("speed", 0, &arguments.speed, "FACTOR",
                 "or how many times as fast as the run it does"),
        CLI_TEXT("fps", 0, &arguments.frame_rate, "N", "its frames per second (default: 12)"),
        CLI_TEXT("max-size", 0, &arguments.max_size, "BYTES",
                 "what an .html file is reduced to (default: 5M)"),
        CLI_FLAG("no-source", &arguments.selection.omits_source, "leave the program's source out"),
        CLI_FLAG("serve", &arguments.serves,
                 "serve the viewer in full detail on loopback, following a running job"),
        CLI_TEXT("port", 0, &arguments.port, "N", "its port (default: a free one)"),
        CLI_END};
    g_auto(GStrv) operands = cli_parse(&help, entries, argc, argv, 1, 1);
    g_autoptr(GError) error = NULL;
    Request request;
    if (!read_arguments(&arguments, &request, &error))
        return cli_usage("%s", error->message);
    mention_idle_options(&arguments, request.output);
    return show(operands[0], &arguments, &request);
}

int main(int argc, char **argv)
{
    return cli_finish(run(argc, argv));
}
