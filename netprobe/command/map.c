#include "common/files.h"
#include "common/hostlist.h"
#include "common/text.h"
#include "common/units.h"
#include "netprobe/command/commands.h"
#include "netprobe/command/publish.h"
#include "netprobe/infer/survey.h"
#include "netprobe/remote/daemon_network.h"

#include <stdlib.h>

enum { MAX_ATTEMPTS = 3 };

typedef struct {
    char *const *hosts;
    const char *network, *path;
    SessionOptions session;
} Plan;

typedef struct {
    Topology *topology;
    ProbeCounts counts;
    bool is_worth_repeating;
    bool is_partial; /* the mapping failed, and this is what it had learned */
} Attempt;

/* A host that has died can be left out, and a link that was down may be up again. */
static bool may_open_now(Client *client, const Plan *plan, const Participants *before)
{
    g_autoptr(Participants) left = participants_find(client, plan->hosts, plan->network, NULL);
    if (!left || left->hosts->len < before->hosts->len)
        return left != NULL;
    g_autoptr(DaemonNetwork) network = daemon_network_open(client, left, plan->session, NULL);
    return network != NULL;
}

static Attempt attempt(Client *client, const Plan *plan, GError **error)
{
    g_autoptr(Participants) participants =
        participants_find(client, plan->hosts, plan->network, error);
    g_autoptr(DaemonNetwork) network =
        participants ? daemon_network_open(client, participants, plan->session, error) : NULL;
    if (!network)
        return (Attempt){.is_worth_repeating =
                             participants && may_open_now(client, plan, participants)};
    if (participants->unreachable->len)
        cli_say("mapping the other %u host%s.", participants->hosts->len,
                plural(participants->hosts->len));
    g_autoptr(Topology) learned = NULL,
                        topology = survey_network(
                            &network->network,
                            &(Survey){plan->session.use_learning, cli_progress, &learned}, error);
    const char *unplugged = daemon_network_end(network);
    if (topology && unplugged)
        error_set(error, "the link of %s went down during the mapping.", unplugged);
    bool is_partial = !topology && learned && network->has_lost_host;
    if (unplugged || (!topology && !is_partial))
        return (Attempt){.is_worth_repeating = unplugged || network->has_lost_host};
    topology = is_partial ? g_steal_pointer(&learned) : topology;
    POINTERS_EACH (const char, name, topology->unreachable)
        cli_say("no probe reached %s, though its pmond answers.", name);
    POINTERS_EACH (const char, name, participants->unreachable)
        g_ptr_array_add(topology->unreachable, g_strdup(name));
    return (Attempt){g_steal_pointer(&topology), network->network.counts, is_partial, is_partial};
}

static void keep_better(Attempt *best, Attempt next)
{
    bool is_better = next.topology && (!next.is_partial || !best->topology ||
                                       next.topology->nodes->len >= best->topology->nodes->len);
    G_GNUC_UNUSED g_autoptr(Topology) worse = is_better ? best->topology : next.topology;
    *best = is_better ? next : *best;
    best->is_worth_repeating = next.is_worth_repeating;
}

static void summarise(const Attempt *made, const Plan *plan, double seconds)
{
    g_autofree char *census = topology_census(made->topology);
    cli_say("mapped %s in %s, with %" G_GUINT64_FORMAT " probe packets (%s; %s of a budget of %s).",
            census, format_seconds(seconds).text, probe_packets(&made->counts),
            format_bytes((double)made->counts.bytes).text,
            format_bit_rate((double)made->counts.bytes * 8 / seconds).text,
            format_bit_rate(plan->session.budget_bps).text);
    publish_slow_links(made->topology);
    POINTERS_EACH (const char, note, made->topology->notes)
        cli_say("%s", note);
}

static json_t *cost_to_json(const ProbeCounts *counts, const Plan *plan, double seconds)
{
    return json_pack(
        "{sf sf sI sI sI sI sI sI sI}", "wall_s", seconds, "budget_bps", plan->session.budget_bps,
        "bytes", (json_int_t)counts->bytes, "flow_packets", (json_int_t)counts->flow_packets,
        "ping_packets", (json_int_t)counts->ping_packets, "ttl_packets",
        (json_int_t)counts->route_packets, "learning_frames", (json_int_t)counts->frames, "trials",
        (json_int_t)counts->trials, "batches", (json_int_t)counts->batches);
}

static bool map(const Plan *plan, GError **error)
{
    /* Fail before the probing, not after it. */
    g_autoptr(Output) trial = plan->path ? output_open(plan->path, error) : NULL;
    if (plan->path && !trial)
        return false;
    g_clear_pointer(&trial, output_free);
    g_autoptr(Client) client = client_connect(error);
    if (!client)
        return false;
    cli_catch_interruptions();
    int64_t started_ns = clock_now_ns();
    Attempt made = attempt(client, plan, error);
    for (int i = 1; i < MAX_ATTEMPTS && made.is_worth_repeating && !cli_interruption(); i++) {
        cli_say("%s Starting again.", (*error)->message);
        g_clear_error(error);
        keep_better(&made, attempt(client, plan, error));
    }
    g_autoptr(Topology) topology = made.topology;
    if ((!topology || made.is_partial) && cli_interruption()) {
        g_clear_error(error);
        return FAIL(error, "interrupted; no map was written");
    }
    if (!topology)
        return false;
    g_clear_error(error);

    double seconds = seconds_of(clock_now_ns() - started_ns);
    g_autoptr(json_t) watches = publish_plan_watch(topology), document = topology_to_json(topology);
    json_object_set_new(document, "probes", cost_to_json(&made.counts, plan, seconds));
    if (!publish_write(document, plan->path, error))
        return false;
    summarise(&made, plan, seconds);
    publish_to_pmond(client, topology, document, watches);
    return true;
}

int map_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "netprobe map",
        .usage = "HOSTS [--learning] [--network NET] [--budget RATE] [-o FILE]",
        .about =
            "Find the switches and routers between hosts, and each link's capacity and latency.\n"
            "The hosts' daemons send the probes. Only root and pmond's probe_group may start "
            "them. The local pmond keeps the map for later runs.",
        .examples = "netprobe map --hosts 'n[1-8]' -o topology.json\n"
                    "netprobe map --hostfile hosts --learning -o topology.json\n"
                    "netprobe map --hosts 'n[1-8]' --network eth1 --budget 500M -o storage.json"};
    HostOptions chosen = {0};
    g_autofree char *path = NULL, *network = NULL, *budget = NULL;
    gboolean use_learning = FALSE;
    const GOptionEntry options[] = {
        HOST_OPTIONS(&chosen),
        CLI_FLAG("learning", &use_learning,
                 "use the address-learning probe, which works at any speed but can trip port "
                 "security; each pmond must allow it"),
        CLI_TEXT("network", 0, &network, "NET",
                 "a subnet, an interface's name, ipv4 or ipv6 (default: the one that the hosts' "
                 "names lead to)"),
        CLI_TEXT("budget", 0, &budget, "RATE",
                 "the most that all probes together may take (default: 10G)"),
        CLI_TEXT("output", 'o', &path, "FILE", "where the map goes (default: standard output)"),
        CLI_END};
    g_strfreev(cli_parse(&help, options, argc, argv, 0, 0));
    g_auto(GStrv) hosts = host_options_take(&chosen);
    g_autoptr(GError) error = NULL;
    Plan plan = {hosts, network, path, {.use_learning = use_learning, .budget_bps = 1e10}};
    if (!hosts[0])
        return cli_usage("name the hosts with --hosts or --hostfile");
    if (budget && !parse_bit_rate(budget, &plan.session.budget_bps, &error))
        return cli_usage("--budget: %s", error->message);
    if (plan.session.budget_bps < 1e5)
        return cli_usage("--budget must be at least 100k");
    return map(&plan, &error) ? EXIT_SUCCESS : cli_fail(error);
}
