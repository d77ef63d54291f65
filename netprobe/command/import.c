#include "netprobe/import/import.h"

#include "common/address.h"
#include "common/cli.h"
#include "common/text.h"
#include "netprobe/command/commands.h"
#include "netprobe/command/publish.h"
#include "netprobe/parts.h"

#include <stdlib.h>

/* The daemons' pings and counts of packets go by address, and topology.conf has none. */
static void find_addresses(Topology *topology)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new(), names = g_ptr_array_new();
    ARRAY_EACH (Node, node, topology->nodes) {
        if (node_is_named_host(node) && !(node->addresses && *node->addresses) &&
            node->links->len &&
            topology_link(topology, *ARRAY_AT(int, node->links, 0))->network == NETWORK_ETHERNET) {
            g_ptr_array_add(hosts, node);
            g_ptr_array_add(names, node->id);
        }
    }
    g_ptr_array_add(names, NULL);
    g_auto(GStrv) addresses = address_resolve_all((char **)names->pdata);
    for (guint i = 0; i < hosts->len; i++) {
        Node *host = hosts->pdata[i];
        g_strfreev(host->addresses);
        host->addresses = g_strsplit(addresses[i], " ", 1);
    }
}

static void summarise(const Topology *topology, const GPtrArray *remarks)
{
    g_autofree char *census = topology_census(topology);
    unsigned ports = 0, aggregators = 0;
    ARRAY_EACH (const Link, link, topology->links) {
        ports += link->mode && link_ends_at(topology, link, NODE_HOST);
        aggregators += topology_node(topology, link->a)->adapter == ADAPTER_IN_SWITCH;
    }
    g_autoptr(GString) more = g_string_new(NULL);
    if (ports)
        g_string_printf(more, " %u lead%s to an adapter", ports, ports == 1 ? "s" : "");
    if (aggregators)
        g_string_append_printf(more, ", of which %u to a switch's own aggregation node",
                               aggregators);
    cli_say("imported %s, with %u link%s.%s%s", census, topology->links->len,
            plural(topology->links->len), more->str, more->len ? "." : "");
    publish_slow_links(topology);
    POINTERS_EACH (const char, remark, remarks)
        cli_say("%s", remark);
}

int import_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "netprobe import",
        .usage = "[FILE]... [--network NET] [-o FILE]",
        .about = "Make a map from the output of ibnetdiscover, ibroute and dump_fts, or from "
                 "Slurm's topology.conf.\n"
                 "With no FILE, it runs ibnetdiscover and dump_fts itself. A FILE may be a "
                 "directory of them, or the map "
                 "of another network. The local pmond keeps the map for later runs.",
        .examples = "sudo netprobe import -o fabric.json\n"
                    "netprobe import fabric.ibnetdiscover routes/ -o fabric.json\n"
                    "netprobe import /etc/slurm/topology.conf --network infiniband -o fabric.json"};
    g_autofree char *path = NULL, *network = NULL;
    const GOptionEntry options[] = {
        CLI_TEXT("network", 0, &network, "NET",
                 "what topology.conf describes: ethernet (the default) or infiniband"),
        CLI_TEXT("output", 'o', &path, "FILE", "where the map goes (default: standard output)"),
        CLI_END};
    g_auto(GStrv) files = cli_parse(&help, options, argc, argv, 0, G_MAXINT);
    g_autoptr(GError) error = NULL;
    NetworkKind kind = NETWORK_ETHERNET;
    if (network && !cli_option_is("network", network_parse(network, &kind, &error), &error))
        return cli_usage("%s", error->message);
    g_autoptr(GPtrArray) remarks = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Topology) topology =
        *files ? import_map(files, kind, remarks, &error) : import_discovered(remarks, &error);
    if (!topology)
        return cli_fail(error);
    g_autoptr(Client) client = client_connect(NULL);
    if (client)
        find_addresses(topology);
    g_autoptr(json_t) watches = publish_plan_watch(topology), document = topology_to_json(topology);
    if (!publish_write(document, path, &error))
        return cli_fail(error);
    summarise(topology, remarks);
    if (client)
        publish_to_pmond(client, topology, document, watches);
    else
        cli_say("No pmond here keeps the map. Give it to 'pmon run' with --topology.");
    return EXIT_SUCCESS;
}
