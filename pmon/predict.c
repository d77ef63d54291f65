#include "analysis/predict/placement.h"
#include "draw/canvas.h"
#include "pmon/commands.h"
#include "pmon/resume.h"
#include "pmon/what_if/answer.h"
#include "pmon/what_if/live_load.h"
#include "pmon/what_if/question.h"
#include "trace/run/used_network.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Change change;
    Sweep *sweep; /* or NULL */
    const char *output;
    bool suggests, as_json;
} Request;

static void print(const Request *request, const Answer *answer)
{
    g_autoptr(json_t) document = request->as_json ? answer_to_json(answer) : NULL;
    if (document)
        document_print(document);
    else
        answer_print(answer);
}

/* The job's own first, so that they are kept where others are no better. */
static GStrv known_hosts(const Trace *trace, const Topology *map)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);
    ARRAY_EACH (const Host, host, trace->hosts) {
        g_strv_builder_add(names, host->id);
        g_hash_table_add(
            nodes, GINT_TO_POINTER(map ? topology_find_host(map, host->id, host->id) : NOBODY));
    }
    for (int i = 0; map && i < (int)map->nodes->len; i++)
        if (node_is_named_host(topology_node(map, i)) &&
            !g_hash_table_contains(nodes, GINT_TO_POINTER(i)))
            g_strv_builder_add(names, topology_node(map, i)->id);
    return g_strv_builder_end(names);
}

static bool suggest(const Request *request, const Baseline *baseline, GError **error)
{
    const Trace *trace = baseline->trace;
    if (trace->steps->len > 1)
        return FAIL(error, "%s has %u steps, and --suggest places one. Trace that step by itself.",
                    trace->run->path, trace->steps->len);
    Change change = request->change;
    g_auto(GStrv) known =
        known_hosts(trace, change.topology ? change.topology : trace->run->topology);
    g_autoptr(GArray) states = live_load_read(change.hosts[0] ? change.hosts : known, error);
    change.hosts = NULL;
    change.states = states;
    g_auto(Prediction) best = {0};
    Outcome as_placed;
    if (!states || !placement_find(baseline, &change, &best, &as_placed, error))
        return false;
    g_autofree char *host_file = placement_to_host_file(baseline->model, &best);
    Answer answer = {trace, &best, NULL, &as_placed};
    if (request->output && !file_write(request->output, host_file, strlen(host_file), error))
        return false;
    if (request->output || request->as_json) {
        print(request, &answer);
    } else {
        g_autoptr(GString) brief = answer_in_brief(&answer);
        fputs(brief->str, stderr);
        fputs(host_file, stdout);
    }
    return true;
}

static bool foretell(const Request *request, const Baseline *baseline, GError **error)
{
    g_auto(Prediction) prediction = {0};
    if (!predict(baseline, &request->change, &prediction, error) ||
        (request->sweep &&
         !sweep_run(request->sweep, baseline, &request->change, prediction.warnings, error)) ||
        (request->output && !sweep_plot(request->sweep, baseline->trace, request->output, error)))
        return false;
    print(request, &(Answer){baseline->trace, &prediction, request->sweep, NULL});
    return true;
}

static const char *conflict_in(const Request *request)
{
    const Change *change = &request->change;
    bool counts_hosts =
        change->host_count ||
        (request->sweep && g_str_equal(request->sweep->parameter->name, "host-count"));
    if (request->suggests && (request->sweep || change->moves->len || counts_hosts))
        return "--suggest does not go with --sweep, --place or --host-count";
    if (counts_hosts && change->hosts[0])
        return "give either hosts or their count";
    if (request->output && !request->suggests && !request->sweep)
        return "-o is for the plot of --sweep, or the host file of --suggest";
    return request->output && request->sweep && !canvas_can_write(request->output)
               ? "the plot must be a .png, .pdf or .svg"
               : NULL;
}

static int answer(Request *request, const char *path, const char *topology_path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Topology) topology = topology_path ? topology_read(topology_path, &error) : NULL;
    if (error)
        return cli_fail(error);
    g_autoptr(Trace) trace = resume_and_open(path);
    if (!trace)
        return EXIT_FAILURE;
    g_autoptr(Topology) used = topology ? used_network_of(trace, topology) : NULL;
    request->change.topology = used;
    g_autoptr(Baseline) baseline = baseline_new(trace);
    return (request->suggests ? suggest : foretell)(request, baseline, &error)
               ? exit_status_for(trace)
               : cli_fail(error);
}

int predict_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "pmon predict",
        .usage = "RUN [CHANGE]... [--sweep NAME=FROM:TO | --suggest] [-o FILE] [--json]",
        .about = "Replay a run under other conditions, and say how long it would take.\n"
                 "Changes can be combined. The tasks are spread in blocks over any hosts that are "
                 "given; with --suggest, those are the hosts to choose from. "
                 "It says so where a replay is unsafe.",
        .examples = "pmon predict cg.run --quiet-hosts\npmon predict cg.run --link sw1-sw2=1G "
                    "--place 3=n9\n"
                    "pmon predict cg.run --sweep bandwidth=10M:10G -o bandwidth.png\npmon predict "
                    "cg.run --suggest -o hosts"};
    g_auto(QuestionOptions) typed = {0};
    HostOptions chosen = {0};
    g_autofree char *range = NULL, *output = NULL;
    gboolean suggests = FALSE, as_json = FALSE;
    const GOptionEntry options[] = {
        CLI_FLAG("quiet-hosts", &typed.quiet_hosts,
                 "no other process, quota, paging or disk holds a task up"),
        CLI_FLAG("quiet-links", &typed.quiet_links, "no link is slow, late or filled by others"),
        CLI_TEXTS("cpu-speed", &typed.speeds, "[HOST=]FACTOR", "processors so many times as fast"),
        CLI_TEXTS("link", &typed.links, "ID=RATE",
                  "a link's speed; its ends or its host may stand for the ID"),
        CLI_TEXT("bandwidth", 0, &typed.bandwidth, "RATE", "every link's speed"),
        CLI_TEXT("latency", 0, &typed.latency, "TIME",
                 "the network's delay between any two hosts, one way"),
        CLI_TEXT("topology", 0, &typed.topology, "FILE", "another network"),
        CLI_TEXTS("place", &typed.places, "TASK=HOST", "a task on another host"),
        HOST_OPTIONS(&chosen),
        CLI_TEXT("host-count", 0, &typed.host_count, "N", "the same tasks on so many hosts"),
        CLI_FLAG("balance", &typed.balance, "the same work, shared evenly"),
        CLI_TEXT("grain", 0, &typed.grain, "FACTOR",
                 "so many times fewer messages, each that much larger"),
        CLI_TEXT("sweep", 0, &range, "NAME=FROM:TO[:STEPS]",
                 "vary bandwidth, latency, cpu-speed, host-count or grain"),
        CLI_FLAG("suggest", &suggests,
                 "find the best placement on the hosts as they are loaded now"),
        CLI_TEXT("output", 'o', &output, "FILE",
                 "the sweep's plot (.png, .pdf or .svg), or the suggested host file"),
        CLI_FLAG("json", &as_json, "print a pmon-predict document"),
        CLI_END};
    g_auto(GStrv) words = cli_parse(&help, options, argc, argv, 1, 1);
    g_auto(GStrv) hosts = host_options_take(&chosen);
    g_autoptr(GError) error = NULL;
    g_auto(Question) question = {0};
    g_auto(Sweep) sweep = {0};
    if (!question_read(&question, &typed, &error))
        return cli_usage("%s", error->message);
    if (range && !sweep_read(&sweep, range, &error))
        return cli_usage("--sweep: %s", error->message);
    Request request = {question.change, range ? &sweep : NULL, output, suggests, as_json};
    request.change.hosts = hosts;
    return conflict_in(&request) ? cli_usage("%s", conflict_in(&request))
                                 : answer(&request, words[0], typed.topology);
}
