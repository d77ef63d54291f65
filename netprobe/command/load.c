#include "common/cli.h"
#include "common/table.h"
#include "common/units.h"
#include "netprobe/command/commands.h"
#include "netprobe/parts.h"
#include "netprobe/remote/meter.h"
#include "netprobe/slow_links.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SHOWN_TALKERS = 3, MOST_IDLE_ROWS = 40 };

static const double idle_bps = 1e4;

static double busier_bps(const LinkUse *use)
{
    return fmax(use->bps[0], use->bps[1]);
}

static int compare_fullest_first(const void *a, const void *b, void *data)
{
    const LinkLoad *load = data;
    int first = *(const int *)a, second = *(const int *)b;
    int order = COMPARE(round(100 * fmax(link_load_share(load, second), 0)),
                        round(100 * fmax(link_load_share(load, first), 0)));
    return order ? order
                 : COMPARE(busier_bps(&load->links[second]) > idle_bps,
                           busier_bps(&load->links[first]) > idle_bps);
}

static char *talkers_of(const LinkUse *use)
{
    GString *text = g_string_new(NULL);
    double unattributed_bps = use->unattributed_bps[0] + use->unattributed_bps[1];
    if (unattributed_bps > 0)
        g_string_printf(text, "hosts with no pmond, about %s",
                        format_bit_rate(unattributed_bps).text);
    for (guint i = 0; i < MIN(use->talkers->len, SHOWN_TALKERS); i++) {
        const Talker *talker = ARRAY_AT(Talker, use->talkers, i);
        if (talker->bps >= fmax(0.05 * busier_bps(use), idle_bps))
            g_string_append_printf(text, "%s%s→%s %s", text->len ? "; " : "", talker->from,
                                   talker->to, format_bit_rate(talker->bps).text);
    }
    return g_string_free(text, FALSE);
}

static void add_row(Table *table, const LinkLoad *load, int index)
{
    const Link *link = topology_link(load->topology, index);
    const LinkUse *use = &load->links[index];
    bool is_reversed = use->bps[1] > use->bps[0] && use->bps[1] > idle_bps;
    g_autofree char *capacity = link_capacity_text(link), *talkers = talkers_of(use);
    table_cell(table, "%s → %s", topology_node(load->topology, is_reversed ? link->b : link->a)->id,
               topology_node(load->topology, is_reversed ? link->a : link->b)->id);
    table_cells(table, format_percent(link_load_share(load, index)).text,
                format_bit_rate(use->bps[is_reversed]).text,
                format_bit_rate(use->bps[!is_reversed]).text, capacity, talkers, NULL);
}

static void print_table(const LinkLoad *load)
{
    g_autoptr(GArray) order = ARRAY_OF(int);
    for (int i = 0; i < (int)load->topology->links->len; i++)
        g_array_append_val(order, i);
    g_array_sort_with_data(order, compare_fullest_first, (void *)load);
    g_autoptr(Table) table = table_new("lrrrrl");
    table_cells(table, "link", "full", "load", "back", "capacity", "top talkers", NULL);
    guint hidden = 0;
    ARRAY_EACH (const int, link, order) {
        if (order->len > MOST_IDLE_ROWS && busier_bps(&load->links[*link]) < idle_bps)
            hidden++;
        else
            add_row(table, load, *link);
    }
    table_print(table);
    if (hidden)
        printf("%u more links are idle.\n", hidden);
}

static Topology *find_map(const char *path, GError **error)
{
    if (path)
        return topology_read(path, error);
    g_autoptr(Client) client = client_connect(error);
    return client ? topology_from_pmond(client, error) : NULL;
}

int load_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "netprobe load",
        .usage = "[--seconds N] [--topology FILE] [--no-probes] [--json] | --run RUN [--json]",
        .about =
            "Show the load on each link of the map, and who causes it.\n"
            "Each pmond samples its own host's packets, and the traffic is routed over the map. "
            "For root and pmond's probe_group, short trains also reveal traffic between hosts "
            "that have no pmond.",
        .examples = "netprobe load\nnetprobe load --seconds 10 --json\nnetprobe load --run cg.run"};
    g_autofree char *duration = NULL, *path = NULL, *run = NULL;
    gboolean wants_json = FALSE, is_passive = FALSE;
    const GOptionEntry options[] = {
        CLI_TEXT("seconds", 0, &duration, "TIME", "how long to measure (default: 2s)"),
        CLI_TEXT("topology", 0, &path, "FILE", "the map (default: the local pmond's last)"),
        CLI_FLAG("no-probes", &is_passive, "send no probe packets"),
        CLI_TEXT("run", 0, &run, "RUN", "show the mean load during a recorded run instead"),
        CLI_FLAG("json", &wants_json, "print JSON"),
        CLI_END};
    g_strfreev(cli_parse(&help, options, argc, argv, 0, 0));
    g_autoptr(GError) error = NULL;
    double seconds;
    if (!meter_parse_seconds(duration, &seconds, &error))
        return cli_usage("%s", error->message);
    if (run && (duration || path))
        return cli_usage("--run has its own map and its own span");
    path = run ? g_build_filename(run, "topology.json", NULL) : path;
    g_autofree char *recorded = run ? g_build_filename(run, LINK_LOAD_FILE, NULL) : NULL;
    g_autoptr(Topology) whole = find_map(path, &error),
                        topology = whole ? topology_network(whole, NETWORK_ETHERNET) : NULL;
    g_autoptr(LinkLoad) load = !topology ? NULL
                               : run     ? link_load_read(recorded, topology, &error)
                                         : meter_measure(topology, seconds, !is_passive, &error);
    if (!load)
        return cli_fail(error);
    g_autoptr(json_t) document = wants_json ? link_load_to_json(load, NULL) : NULL;
    if (document)
        document_print(document);
    else
        print_table(load);
    return EXIT_SUCCESS;
}
