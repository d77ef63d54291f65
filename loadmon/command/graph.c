#include "draw/canvas.h"
#include "loadmon/command/charts.h"
#include "loadmon/command/commands.h"

#include <stdlib.h>

#define DEFAULT_FROM "-1h"

enum { MOST_POINTS = 450 };

static int draw_host(const Fleet *fleet, const GArray *series, const Span *span, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Query) means = query_start(fleet, series, span, false);
    if (!query_finish(means))
        return EXIT_FAILURE;
    g_autoptr(Query) maxima = query_start(fleet, series, span, true);
    if (!query_finish(maxima))
        return EXIT_FAILURE;
    g_auto(Call) who =
        fleet_call(fleet, 0,
                   json_pack("{ss sI sI}", "op", "load.who", "from_s", (json_int_t)span->from_s,
                             "to_s", (json_int_t)span->to_s));
    const json_t *culprit = client_call(fleet->client, &who, NULL)
                                ? json_array_get(json_object_get(who.reply.head, "processes"), 0)
                                : NULL;
    return chart_panels(means, maxima, member_number(culprit, "cpu_s") >= 1 ? culprit : NULL, path,
                        &error)
               ? EXIT_SUCCESS
               : cli_fail(error);
}

static int draw_hosts(const Fleet *fleet, const GArray *series, const Span *span, const char *path)
{
    if (series->len > 1)
        return cli_usage("a heat map of several hosts shows one series, such as cpu.busy");
    g_autoptr(GError) error = NULL;
    g_autoptr(Query) query = query_start(fleet, series, span, false);
    if (!query_finish(query))
        return EXIT_FAILURE;
    return chart_heat_map(query, path, &error) ? EXIT_SUCCESS : cli_fail(error);
}

int graph_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "loadmon graph",
        .usage = "[HOSTS] [SERIES]... [--from TIME] [--to TIME] -o FILE",
        .about =
            "Draw one host's resources, or a heat map of several hosts.\n"
            "Series are named as for 'loadmon fetch'. A heat map shows one, by default cpu.busy.",
        .examples = "loadmon graph --hosts n3 --from -2h -o n3.png\n"
                    "loadmon graph --hosts 'n[1-200]' memory.used --from -1w -o week.pdf"};
    HostOptions chosen = {0};
    SpanOptions when = {0};
    g_autofree char *path = NULL;
    const GOptionEntry options[] = {
        HOST_OPTIONS(&chosen), SPAN_OPTIONS(&when, DEFAULT_FROM),
        CLI_TEXT("output", 'o', &path, "FILE", "a .png, .pdf or .svg file"), CLI_END};
    g_auto(GStrv) words = cli_parse(&help, options, argc, argv, 0, INT_MAX);
    g_autoptr(GError) error = NULL;
    Span span;
    g_autoptr(GArray) series = span_take(&when, DEFAULT_FROM, MOST_POINTS, &span, &error)
                                   ? series_parse(words, &error)
                                   : NULL;
    if (!series || !path || !canvas_can_write(path))
        return cli_usage("%s", error ? error->message : "name a .png, .pdf or .svg file with -o");
    g_autoptr(Fleet) fleet = fleet_open(&chosen, false, &error);
    if (!fleet)
        return cli_fail(error);
    series_go_to_watcher(series, fleet);
    if (fleet->count > 1 && !words[0])
        g_array_set_size(series, 1);
    return (fleet->count == 1 ? draw_host : draw_hosts)(fleet, series, &span, path);
}
