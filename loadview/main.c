#include "common/cli.h"
#include "common/units.h"
#include "draw/movie.h"
#include "loadview/picture.h"
#include "loadview/report.h"
#include "loadview/totals.h"
#include "loadview/viewer/page.h"
#include "loadview/viewer/server.h"

#include <stdlib.h>

enum { LEAST_SIDE = 160, MOST_SIDE = 8192, LONGEST_PLAYING_S = 3600 };

typedef enum { WANT_PICTURE, WANT_ANIMATION, WANT_REPORT, WANT_PAGE, WANT_SERVER } Want;

typedef struct {
    char *path, *view, *at, *size, *duration, *speed, *frame_rate, *max_size, *port;
    gboolean animates, serves, omits_source;
    ChoiceOptions choice;
} Words;

static void words_clear(Words *words)
{
    char *all[] = {words->path,  words->view,       words->at,       words->size, words->duration,
                   words->speed, words->frame_rate, words->max_size, words->port};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        g_free(all[i]);
    choice_options_clear(&words->choice);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Words, words_clear)

typedef struct {
    Want want;
    PictureOptions picture;
    double speed, max_bytes;
    int port;
} Plan;

static bool read_want(const Words *words, Plan *plan, GError **error)
{
    const char *path = words->path;
    if (words->serves) {
        plan->want = WANT_SERVER;
        return !path || FAIL(error, "--serve writes no file; leave out -o");
    }
    if (!path ||
        !(canvas_can_write(path) || movie_can_write(path) || file_has_extension(path, ".html")))
        return FAIL(error, "name a .png, .svg, .pdf, .gif, .mp4 or .html file, or frames such as "
                           "frames/%%04d.png, with -o; or use --serve");
    bool is_pdf = file_has_extension(path, ".pdf");
    plan->want = file_has_extension(path, ".html")                      ? WANT_PAGE
                 : movie_can_write(path) || (is_pdf && words->animates) ? WANT_ANIMATION
                 : is_pdf && !words->view                               ? WANT_REPORT
                                                                        : WANT_PICTURE;
    if (words->animates && plan->want != WANT_ANIMATION)
        return FAIL(error, "--animate needs a .pdf, .gif or .mp4 file, or frames");
    return plan->want != WANT_ANIMATION || !plan->picture.view->chart ||
           FAIL(error,
                "the %s does not move; animate the combined view, the timeline or the cluster",
                plan->picture.view->name);
}

static bool read_size(const char *text, PictureOptions *picture, GError **error)
{
    g_auto(GStrv) sides = g_regex_split_simple("[xX]|×", text, G_REGEX_RAW, 0);
    return (g_strv_length(sides) == 2 &&
            parse_integer(sides[0], LEAST_SIDE, MOST_SIDE, &picture->width, NULL) &&
            parse_integer(sides[1], LEAST_SIDE, MOST_SIDE, &picture->height, NULL) &&
            picture->width <= 8 * picture->height && picture->height <= 4 * picture->width) ||
           FAIL(error,
                "--size is like 1920x1080: each side from %d to %d, and at most 8 times as wide or "
                "4 times as high",
                LEAST_SIDE, MOST_SIDE);
}

static bool read_playing(const Words *words, Plan *plan, GError **error)
{
    PictureOptions *picture = &plan->picture;
    char *rest = "";
    plan->speed = words->speed ? g_ascii_strtod(words->speed, &rest) : 0;
    if (words->speed &&
        (!(plan->speed > 0) || (*rest && !g_str_equal(rest, "x")) || words->duration))
        return FAIL(error,
                    "--speed is a factor above 0, such as 0.1 or 60, in place of --duration");
    if ((words->duration &&
         !cli_option_is("duration", parse_seconds(words->duration, &picture->playing_s, error),
                        error)) ||
        (words->frame_rate &&
         !cli_option_is(
             "fps", parse_integer(words->frame_rate, 1, 50, &picture->frames_per_s, error), error)))
        return false;
    return !words->duration ||
           (picture->playing_s > 0 && picture->playing_s <= LONGEST_PLAYING_S) ||
           FAIL(error, "--duration is from above 0 to an hour");
}

static bool read_words(const Words *words, Plan *plan, GError **error)
{
    *plan = (Plan){.picture = {words->view ? view_named(words->view, error) : views, .at_ns = -1},
                   .max_bytes = PAGE_USUAL_BYTES};
    double at_s = 0;
    if (!plan->picture.view || !read_want(words, plan, error) ||
        !choice_check(&words->choice, error) || !read_playing(words, plan, error) ||
        (words->size && !read_size(words->size, &plan->picture, error)) ||
        (words->at && !cli_option_is("at", parse_seconds(words->at, &at_s, error), error)) ||
        (words->port &&
         !cli_option_is("port", parse_integer(words->port, 0, 65535, &plan->port, error), error)) ||
        (words->max_size &&
         !cli_option_is("max-size", parse_bytes(words->max_size, &plan->max_bytes, error), error)))
        return false;
    plan->picture.at_ns = words->at ? ns_of(at_s) : -1;
    if (words->choice.measure && (!words->view || !plan->picture.view->check))
        return FAIL(error,
                    "--measure is for the views surface, matrix, histogram, scatter and counters");
    if (words->choice.measure && strchr(words->choice.measure, ',') &&
        !g_str_equal(plan->picture.view->name, "scatter"))
        return FAIL(error, "--measure takes one word, except for a scatter");
    return (at_s >= 0 || FAIL(error, "--at counts from the start of the run")) &&
           (plan->max_bytes <= PAGE_MOST_BYTES ||
            FAIL(error, "--max-size is at most 100M, which a browser can still open"));
}

/* Not an error: a script may give the same options for each of several files. */
static void mention_idle_options(const Words *words, Want want)
{
    const struct {
        const char *value, *name, *purpose;
        bool applies;
    } options[] = {{words->size, "size", "one view or an animation",
                    want == WANT_PICTURE || want == WANT_ANIMATION},
                   {words->duration, "duration", "an animation", want == WANT_ANIMATION},
                   {words->speed, "speed", "an animation", want == WANT_ANIMATION},
                   {words->frame_rate, "fps", "an animation", want == WANT_ANIMATION},
                   {words->max_size, "max-size", "an .html file", want == WANT_PAGE},
                   {words->port, "port", "--serve", want == WANT_SERVER}};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        if (options[i].value && !options[i].applies)
            cli_say("--%s has no effect here; it is for %s", options[i].name, options[i].purpose);
}

static bool deliver(const Words *words, Plan *plan, const Choice *choice, GError **error)
{
    PictureOptions *picture = &plan->picture;
    if (plan->speed > 0 && (picture->playing_s = seconds_of(choice->to_ns - choice->from_ns) /
                                                 plan->speed) > LONGEST_PLAYING_S)
        return FAIL(error, "at that --speed it would play for over an hour");
    if (words->at && (picture->at_ns < choice->from_ns || picture->at_ns > choice->to_ns))
        return FAIL(error, "--at is outside the window, which is from %s to %s",
                    format_ns(choice->from_ns).text, format_ns(choice->to_ns).text);
    cli_catch_interruptions(); /* so that no draft is left behind */
    switch (plan->want) {
    case WANT_PICTURE:
        return picture_write(choice, picture, words->path, error);
    case WANT_ANIMATION:
        return animation_write(choice, picture, words->path, error);
    case WANT_REPORT:
        return report_write(choice, words->path, error);
    case WANT_PAGE:
        return page_write_file(choice, !words->omits_source, (size_t)MAX(plan->max_bytes, 0),
                               words->path, error);
    default:
        return server_run(choice, NULL, !words->omits_source, plan->port, error);
    }
}

static int follow(const char *path, const Words *words, const Plan *plan)
{
    g_autoptr(GError) error = NULL;
    cli_catch_interruptions();
    g_autoptr(Feed) feed = feed_open(path, &words->choice, &error);
    return feed && server_run(feed_choice(feed), feed, !words->omits_source, plan->port, &error)
               ? EXIT_SUCCESS
               : cli_fail(error);
}

static int show(const char *path, const Words *words, Plan *plan)
{
    if (plan->want == WANT_SERVER && feed_is_needed(path))
        return follow(path, words, plan);
    g_autoptr(GError) error = NULL;
    g_autoptr(Atlas) atlas = atlas_open(path, &error);
    if (!atlas)
        return cli_fail(error);
    POINTERS_EACH (const char, problem, atlas->problems)
        cli_say("%s", problem);
    g_autoptr(Choice) choice = choice_new(atlas, &words->choice, &error);
    if (!choice)
        return cli_fail(error);
    if (plan->picture.view->check && !plan->picture.view->check(choice, &error))
        return cli_usage("%s", error->message);
    totals_sort_tasks(choice);
    if (!deliver(words, plan, choice, &error))
        return cli_fail(error);
    return atlas->is_damaged ? EXIT_FAILURE : EXIT_SUCCESS;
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
            "The states are computing, off-cpu, taken, sending, other, collective, held-up and "
            "waiting. A surface measures cpu, memory, paging or network; a matrix size, count or "
            "wait; a histogram duration or size; a scatter two of duration, size, wait, rate, "
            "time, task and cpu; counters ipc, misses, cpu, faults or paging.",
        .examples = "loadview cg.run -o cg.html\n"
                    "loadview cg.run -o report.pdf\n"
                    "loadview cg.run -o cg.mp4 --speed 0.5\n"
                    "loadview cg.run -o start.png --view timeline --to 500ms --rows cpu\n"
                    "loadview cg.run -o sizes.svg --view scatter --measure size,duration\n"
                    "loadview big.run --serve"};
    g_auto(Words) words = {0};
    g_autofree char *names = view_names();
    const GOptionEntry entries[] = {
        CLI_TEXT("output", 'o', &words.path, "FILE", "what to write"),
        CLI_TEXT("view", 0, &words.view, "NAME", names),
        CHOICE_OPTIONS(&words.choice),
        CLI_TEXT("at", 0, &words.at, "TIME",
                 "the cluster's instant (default: the thick of the main finding)"),
        CLI_TEXT("size", 0, &words.size, "WxH", "in pixels (default for an animation: 1280x720)"),
        CLI_FLAG("animate", &words.animates,
                 "write a PDF with a page for each frame: 24, or by --fps"),
        CLI_TEXT("duration", 0, &words.duration, "TIME",
                 "how long an animation plays (default: the window's length, from 8 to 20 s)"),
        CLI_TEXT("speed", 0, &words.speed, "FACTOR",
                 "or how many times as fast as the run it does"),
        CLI_TEXT("fps", 0, &words.frame_rate, "N", "its frames per second (default: 12)"),
        CLI_TEXT("max-size", 0, &words.max_size, "BYTES",
                 "what an .html file is reduced to (default: 5M)"),
        CLI_FLAG("no-source", &words.omits_source, "leave the program's source out of the viewer"),
        CLI_FLAG("serve", &words.serves,
                 "serve the viewer in full detail on loopback, following a running job"),
        CLI_TEXT("port", 0, &words.port, "N", "its port (default: a free one)"),
        CLI_END};
    g_auto(GStrv) arguments = cli_parse(&help, entries, argc, argv, 1, 1);
    g_autoptr(GError) error = NULL;
    Plan plan;
    if (!read_words(&words, &plan, &error))
        return cli_usage("%s", error->message);
    mention_idle_options(&words, plan.want);
    return show(arguments[0], &words, &plan);
}

int main(int argc, char **argv)
{
    return cli_finish(run(argc, argv));
}
