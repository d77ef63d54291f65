#include "common/files.h"
#include "common/hostlist.h"
#include "common/text.h"
#include "common/units.h"
#include "netprobe/daemon_network.h"
#include "netprobe/survey.h"

#include <sodium.h>
#include <stdlib.h>

static void add_what_the_daemons_know(Topology *topology, const DaemonNetwork *network)
{
    for (guint i = 0; i < network->addresses->len; i++)
        topology_node(topology, (int)i)->addresses =
            g_strdupv((char *[]){network->addresses->pdata[i], NULL});
    POINTERS_EACH (const char, name, network->unreachable)
        g_ptr_array_add(topology->unreachable, g_strdup(name));
}

/* So that `pmon run` finds the map by itself. */
static void leave_with_pmond(Client *client, json_t *document)
{
    g_autoptr(GError) error = NULL;
    g_auto(Call) call = {.request =
                             json_pack("{ss sO}", "op", "topology.put", "topology", document)};
    if (!client_call(client, &call, &error))
        cli_say("%s Give the map to 'pmon run' with --topology.", error->message);
}

static void summarise(const Topology *topology, const DaemonNetwork *network, double seconds)
{
    unsigned hosts = network->names->len,
             switches = (unsigned)topology_count(topology, NODE_SWITCH);
    cli_say("mapped %u host%s and %u switch%s in %s, with %" G_GUINT64_FORMAT
            " probe packets (%s).",
            hosts, plural(hosts), switches, switches == 1 ? "" : "es", format_seconds(seconds).text,
            network->packets, format_bytes((double)network->bytes).text);
    POINTERS_EACH (const char, note, topology->notes)
        cli_say("%s", note);
}

static bool map(char *const *hosts, bool use_learning, const char *path, GError **error)
{
    /* Fail before the probing, not after it. */
    g_autoptr(Output) trial = path ? output_open(path, error) : NULL;
    if (path && !trial)
        return false;
    g_clear_pointer(&trial, output_free);
    g_autoptr(Client) client = client_connect(error);
    if (!client)
        return false;
    cli_catch_interruptions();
    int64_t started_ns = clock_now_ns();
    g_autoptr(DaemonNetwork) network = daemon_network_open(client, hosts, use_learning, error);
    if (!network)
        return false;
    if (network->unreachable->len)
        cli_say("mapping the other %u host%s.", network->names->len, plural(network->names->len));
    Survey survey = {(char **)network->names->pdata, use_learning, cli_progress};
    g_autoptr(Topology) topology = survey_network(&network->network, &survey, error);
    if (!topology)
        return false;

    add_what_the_daemons_know(topology, network);
    g_autoptr(json_t) document = topology_to_json(topology);
    if (!path)
        document_print(document);
    else if (!document_write(document, path, error))
        return false;
    summarise(topology, network, seconds_of(clock_now_ns() - started_ns));
    leave_with_pmond(client, document);
    return true;
}

static int map_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "netprobe map",
        .usage = "HOSTS [--learning] [-o FILE]",
        .about =
            "Find the switches between the hosts of one subnet, and each link's capacity.\n"
            "The hosts' daemons send the probes. Only root and pmond's probe_group may start them. "
            "The local pmond keeps the map for later runs.",
        .examples = "netprobe map --hosts 'n[1-8]' -o topology.json\n"
                    "netprobe map --hostfile hosts --learning -o topology.json"};
    HostOptions chosen = {0};
    g_autofree char *path = NULL;
    gboolean use_learning = FALSE;
    const GOptionEntry options[] = {
        HOST_OPTIONS(&chosen),
        CLI_FLAG("learning", &use_learning,
                 "use the address-learning probe, which works at any speed but can trip port "
                 "security; each pmond must allow it"),
        CLI_TEXT("output", 'o', &path, "FILE", "where the map goes (default: standard output)"),
        CLI_END};
    g_strfreev(cli_parse(&help, options, argc, argv, 0, 0));
    g_auto(GStrv) hosts = host_options_take(&chosen);
    if (!hosts[0])
        return cli_usage("name the hosts with --hosts or --hostfile");
    g_autoptr(GError) error = NULL;
    return map(hosts, use_learning, path, &error) ? EXIT_SUCCESS : cli_fail(error);
}

int main(int argc, char **argv)
{
    static const CliHelp help = {.name = "netprobe",
                                 .usage = "COMMAND ...",
                                 .about = "Map the physical network from its hosts alone.",
                                 .examples = "netprobe map --hosts 'n[1-8]' -o topology.json"};
    static const CliCommand commands[] = {
        {"map", "find the switches and links between hosts", map_command}, {NULL, NULL, NULL}};
    return sodium_init() < 0 ? EXIT_FAILURE : cli_finish(cli_dispatch(&help, commands, argc, argv));
}
