#include "analysis/open.h"
#include "common/cli.h"
#include "common/units.h"
#include "loadview/picture.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    char *path, *view, *from, *to, *duration, *frame_rate;
} Words;

static void words_clear(Words *words)
{
    char *all[] = {words->path, words->view,     words->from,
                   words->to,   words->duration, words->frame_rate};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        g_free(all[i]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Words, words_clear)

static char *view_names(void)
{
    GString *names = g_string_new(NULL);
    for (const View *view = views; view->name; view++)
        g_string_append_printf(names, "%s%s",
                               view == views  ? ""
                               : view[1].name ? ", "
                                              : " or ",
                               view->name);
    return g_string_free(names, FALSE);
}

/* What is not given is left as -1, to be set from the run. */
static bool read_words(const Words *words, PictureOptions *options, GError **error)
{
    *options = (PictureOptions){views, 0, -1, -1, 12};
    while (words->view && options->view->name && !g_str_equal(options->view->name, words->view))
        options->view++;
    g_autofree char *names = view_names();
    if (!options->view->name)
        return FAIL(error, "there is no view \"%s\"; choose %s", words->view, names);
    if (!words->path || !picture_can_write(words->path))
        return FAIL(error, "name a .png, .svg, .pdf, .gif or .mp4 file, or frames such as "
                           "frames/%%04d.png, with -o");
    double from_s = 0, to_s = 0;
    if ((words->from && !parse_seconds(words->from, &from_s, error)) ||
        (words->to && !parse_seconds(words->to, &to_s, error)) ||
        (words->duration && !parse_seconds(words->duration, &options->playing_s, error)) ||
        (words->frame_rate &&
         !parse_integer(words->frame_rate, 1, 50, &options->frames_per_s, error)))
        return false;
    options->from_ns = ns_of(from_s);
    options->to_ns = words->to ? ns_of(to_s) : -1;
    if (from_s < 0 || (words->to && options->to_ns - options->from_ns < 100))
        return FAIL(error,
                    "times count from the start of the run, and --to must come after --from");
    return !words->duration || (options->playing_s > 0 && options->playing_s <= 3600) ||
           FAIL(error, "--duration is from above 0 to an hour");
}

static bool draw(const Trace *trace, PictureOptions *options, const char *path, GError **error)
{
    if (options->from_ns > 0 && options->from_ns >= trace->wall_ns)
        return FAIL(error, "--from is past the end of the run, which took %s",
                    format_ns(trace->wall_ns).text);
    if (options->to_ns < 0)
        options->to_ns = MAX(trace->wall_ns, options->from_ns + 100);
    if (options->playing_s < 0) /* as long as it took, within reason */
        options->playing_s = fmin(fmax(seconds_of(options->to_ns - options->from_ns), 8), 20);
    g_autoptr(Explanation) explanation = explain(trace);
    return picture_write(explanation, options, path, error);
}

static int run(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "loadview",
        .usage = "RUN -o FILE [--view NAME] [--from TIME] [--to TIME]",
        .about = "Draw or animate a run: its tasks, its hosts' load and the map, on one clock.\n"
                 "A .png or .svg is one picture. A .pdf is that picture and then 24 frames. A "
                 ".gif, an .mp4 "
                 "(which needs ffmpeg) or a name such as frames/%04d.png is an animation.",
        .examples =
            "loadview cg.run -o cg.gif\nloadview cg.run -o start.png --view timeline --to 500ms"};
    g_auto(Words) words = {0};
    g_autofree char *names = view_names();
    const GOptionEntry entries[] = {
        CLI_TEXT("output", 'o', &words.path, "FILE", "what to write"),
        CLI_TEXT("view", 0, &words.view, "NAME", names),
        CLI_TEXT("from", 0, &words.from, "TIME", "where the window begins, such as 2.5 or 300ms"),
        CLI_TEXT("to", 0, &words.to, "TIME", "where it ends"),
        CLI_TEXT("duration", 0, &words.duration, "TIME",
                 "how long an animation plays (default: the window's length, from 8 to 20 s)"),
        CLI_TEXT("fps", 0, &words.frame_rate, "N", "its frames per second (default: 12)"),
        CLI_END};
    g_auto(GStrv) arguments = cli_parse(&help, entries, argc, argv, 1, 1);
    g_autoptr(GError) error = NULL;
    PictureOptions options;
    if (!read_words(&words, &options, &error))
        return cli_usage("%s", error->message);
    g_autoptr(Trace) trace = open_and_report(arguments[0]);
    if (!trace)
        return EXIT_FAILURE;
    return draw(trace, &options, words.path, &error) ? exit_status_for(trace) : cli_fail(error);
}

int main(int argc, char **argv)
{
    return cli_finish(run(argc, argv));
}
