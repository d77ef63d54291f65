#include "common/cli.h"
#include "common/units.h"
#include "configview/dot.h"
#include "configview/page.h"
#include "configview/slurm.h"
#include "draw/canvas.h"
#include "netprobe/parts.h"
#include "netprobe/remote/meter.h"

#include <sodium.h>
#include <stdlib.h>

typedef struct {
    char *output, *load, *seconds, *old, *path, *network;
    gboolean is_live;
    NetworkKind kind;
} Options;

static void options_clear(Options *options)
{
    g_free(options->output);
    g_free(options->load);
    g_free(options->seconds);
    g_free(options->old);
    g_free(options->path);
    g_free(options->network);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static bool add_path(Marks *marks, const char *ends, GError **error)
{
    g_auto(GStrv) names = g_strsplit(ends, ",", 2);
    int nodes[2];
    for (int i = 0; i < 2; i++) {
        nodes[i] = topology_find(marks->topology, g_strstrip(names[i]));
        nodes[i] =
            nodes[i] < 0 ? topology_find_host(marks->topology, names[i], names[i]) : nodes[i];
        if (nodes[i] < 0)
            return FAIL(error, "the map has no \"%s\"", names[i]);
    }
    return marks_add_path(marks, nodes[0], nodes[1], error);
}

/* Packets are counted only on Ethernet. Otherwise the fabric is what jobs use. */
static Topology *read_network(const char *path, Options *options, GError **error)
{
    g_autoptr(Topology) whole = topology_read(path, error);
    if (!whole)
        return NULL;
    if (options->network && !topology_has_network(whole, options->kind))
        return FAIL_NULL(error, "%s has no %s link", path, network_names[options->kind]);
    bool wants_ethernet =
        (options->load || options->is_live) && topology_has_network(whole, NETWORK_ETHERNET);
    if (!options->network && !wants_ethernet && topology_has_network(whole, NETWORK_INFINIBAND))
        options->kind = NETWORK_INFINIBAND;
    return topology_network(whole, options->kind);
}

static bool add_overlay(Marks *marks, const Options *options, double seconds, GError **error)
{
    if (options->old) {
        g_autoptr(Topology) whole = topology_read(options->old, error),
                            old = whole ? topology_network(whole, options->kind) : NULL;
        if (old && !old->nodes->len && marks->topology->nodes->len)
            return FAIL(error, "%s has no %s link. Choose the other network with --network.",
                        options->old, network_names[options->kind]);
        g_autoptr(GArray) changes = old ? changes_between(old, marks->topology) : NULL;
        if (changes)
            marks_add_changes(marks, changes);
        return changes != NULL;
    }
    if (!options->load && !options->is_live)
        return true;
    g_autoptr(LinkLoad) load = options->load ? link_load_read(options->load, marks->topology, error)
                                             : meter_measure(marks->topology, seconds, true, error);
    if (load)
        marks_add_load(marks, load);
    return load != NULL;
}

static bool is_dot(const char *path)
{
    return file_has_extension(path, ".dot") || file_has_extension(path, ".gv");
}

static bool is_yaml(const char *path)
{
    return file_has_extension(path, ".yaml") || file_has_extension(path, ".yml");
}

static bool write_map(const Marks *marks, const char *path, GError **error)
{
    if (canvas_can_write(path))
        return page_write(marks, path, error);
    g_autoptr(GString) text =
        is_dot(path) ? dot_text(marks) : slurm_text(marks->topology, is_yaml(path), error);
    return text && file_write(path, text->str, text->len, error);
}

static int draw(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "configview",
        .usage =
            "TOPOLOGY [--live | --load FILE | --diff OLD] [--path A,B] [--network NET] -o FILE",
        .about = "Draw the map that netprobe made, or write it for Graphviz or Slurm.",
        .examples = "configview topology.json -o map.png\n"
                    "configview topology.json --live --path n1,n8 -o now.svg\n"
                    "configview topology.json --diff monday.json -o changes.pdf\n"
                    "configview cg.run/topology.json --load cg.run/" LINK_LOAD_FILE " -o cg.png\n"
                    "configview topology.json -o topology.conf"};
    g_auto(Options) chosen = {0};
    const GOptionEntry options[] = {
        CLI_TEXT("output", 'o', &chosen.output, "FILE",
                 "a .png, .pdf, .svg, .dot, .conf or .yaml file"),
        CLI_FLAG("live", &chosen.is_live, "show the links' load, delay and loss now"),
        CLI_TEXT("seconds", 0, &chosen.seconds, "TIME", "how long --live measures (default: 2s)"),
        CLI_TEXT("load", 0, &chosen.load, "FILE",
                 "show the load from 'netprobe load --json', or a run's"),
        CLI_TEXT("diff", 0, &chosen.old, "OLD", "show what changed since an earlier map"),
        CLI_TEXT("path", 0, &chosen.path, "A,B", "highlight the path between two nodes"),
        CLI_TEXT("network", 0, &chosen.network, "NET",
                 "ethernet or infiniband, of a map that has both (default: infiniband)"),
        CLI_END};
    g_auto(GStrv) words = cli_parse(&help, options, argc, argv, 1, 1);
    const char *path = chosen.output;
    g_autoptr(GError) error = NULL;
    double seconds;
    if (!path || !(canvas_can_write(path) || is_dot(path) || is_yaml(path) ||
                   file_has_extension(path, ".conf")))
        return cli_usage("name a .png, .pdf, .svg, .dot, .conf or .yaml file with -o");
    if (!!chosen.is_live + !!chosen.load + !!chosen.old > 1)
        return cli_usage("choose one of --live, --load and --diff");
    if (chosen.path && !strchr(chosen.path, ','))
        return cli_usage("--path takes two names, such as n1,n8");
    if (!meter_parse_seconds(chosen.seconds, &seconds, &error))
        return cli_usage("%s", error->message);
    if (chosen.network && !network_parse(chosen.network, &chosen.kind, &error))
        return cli_usage("--network: %s", error->message);
    g_autoptr(Topology) topology = read_network(words[0], &chosen, &error);
    g_autoptr(Marks) marks = topology ? marks_new(topology) : NULL;
    return marks && add_overlay(marks, &chosen, seconds, &error) &&
                   (!chosen.path || add_path(marks, chosen.path, &error)) &&
                   write_map(marks, path, &error)
               ? EXIT_SUCCESS
               : cli_fail(error);
}

int main(int argc, char **argv)
{
    return sodium_init() < 0 ? EXIT_FAILURE : cli_finish(draw(argc, argv));
}
