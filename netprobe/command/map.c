#include "common/files.h"
#include "common/hostlist.h"
#include "common/text.h"
#include "common/units.h"
#include "netprobe/command/commands.h"
#include "netprobe/infer/survey.h"
#include "netprobe/remote/daemon_network.h"
#include "netprobe/slow_links.h"
#include "netprobe/watch_plan.h"

#include <stdlib.h>

enum { MAX_ATTEMPTS = 3, NAMED_SLOW_LINKS = 10 };

typedef struct {
    char *const *hosts;
    const char *network, *path;
    SessionOptions session;
} Plan;

typedef struct {
    Topology *topology;
    ProbeCounts counts;
    bool is_worth_repeating;
} Attempt;

static Attempt attempt(Client *client, const Plan *plan, GError **error)
{
    g_autoptr(Participants) participants =
        participants_find(client, plan->hosts, plan->network, error);
    g_autoptr(DaemonNetwork) network =
        participants ? daemon_network_open(client, participants, plan->session, error) : NULL;
    if (!network) {
        /* A host that refused would refuse again. One that has died can be left out. */
        g_autoptr(Participants) left =
            participants ? participants_find(client, plan->hosts, plan->network, NULL) : NULL;
        return (Attempt){.is_worth_repeating = left && left->hosts->len < participants->hosts->len};
    }
    if (participants->unreachable->len)
        cli_say("mapping the other %u host%s.", participants->hosts->len,
                plural(participants->hosts->len));
    g_autoptr(Topology) topology = survey_network(
        &network->network, &(Survey){plan->session.use_learning, cli_progress}, error);
    const char *unplugged = daemon_network_end(network);
    if (topology && unplugged)
        error_set(error, "the link of %s went down during the mapping.", unplugged);
    if (!topology || unplugged)
        return (Attempt){.is_worth_repeating = unplugged || network->has_lost_host};
    POINTERS_EACH (const char, name, topology->unreachable)
        cli_say("no probe reached %s, though its pmond answers.", name);
    POINTERS_EACH (const char, name, participants->unreachable)
        g_ptr_array_add(topology->unreachable, g_strdup(name));
    return (Attempt){g_steal_pointer(&topology), network->network.counts, false};
}

/* So that `pmon run` finds the map by itself. */
static void leave_with_pmond(Client *client, json_t *document)
{
    g_autoptr(GError) error = NULL;
    g_auto(Call) call = {.request =
                             json_pack("{ss sO}", "op", "topology.put", "topology", document)};
    if (json_dumpb(document, NULL, 0, JSON_COMPACT) > WIRE_MAX_REPLY - 1024)
        cli_say("the map is too large for pmond to keep. Give it to 'pmon run' with --topology.");
    else if (!client_call(client, &call, &error))
        cli_say("%s Give the map to 'pmon run' with --topology.", error->message);
}

static void name_watchers(json_t *document, json_t *watches)
{
    g_autoptr(GHashTable) links = g_hash_table_new(g_str_hash, g_str_equal);
    MEMBERS_EACH (link, document, "links")
        g_hash_table_insert(links, (char *)member_text(link, "id"), (json_t *)link);
    const char *watcher;
    json_t *duties;
    json_object_foreach (watches, watcher, duties)
        MEMBERS_EACH (duty, watches, watcher)
            json_object_set_new(g_hash_table_lookup(links, member_text(duty, "id")), "watcher",
                                json_string(watcher));
}

/* Each host keeps its own share, so no daemon needs the whole map. */
static void start_watch(Client *client, const Topology *topology, const json_t *watches)
{
    g_autoptr(GArray) calls = calls_new();
    ARRAY_EACH (const Node, node, topology->nodes) {
        json_t *duties = json_object_get(watches, node->id);
        if (node->kind == NODE_HOST && node->addresses && node->addresses[0])
            calls_add(calls, node->id, node->addresses[0],
                      json_pack("{ss so}", "op", "links.watch", "links",
                                duties ? json_incref(duties) : json_array()));
    }
    client_call_all(client, calls);
    ARRAY_EACH (const Call, call, calls) {
        if (call->failure) {
            cli_say("%s Not every link will be watched.", call->failure);
            return;
        }
    }
}

static void name_slow_links(const Topology *topology)
{
    g_autofree double *peers_bps = slow_links_find(topology);
    int count = 0;
    for (int i = 0; i < (int)topology->links->len; i++) {
        if (peers_bps[i] <= 0 || ++count > NAMED_SLOW_LINKS)
            continue;
        g_autofree char *sentence = slow_link_sentence(topology, i, peers_bps[i]);
        cli_say("%s.", sentence);
    }
    if (count > NAMED_SLOW_LINKS)
        cli_say("%d more links are slow.", count - NAMED_SLOW_LINKS);
}

static void summarise(const Attempt *made, const Plan *plan, double seconds)
{
    g_autofree char *census = topology_census(made->topology);
    cli_say("mapped %s in %s, with %" G_GUINT64_FORMAT " probe packets (%s; %s of a budget of %s).",
            census, format_seconds(seconds).text, probe_packets(&made->counts),
            format_bytes((double)made->counts.bytes).text,
            format_bit_rate((double)made->counts.bytes * 8 / seconds).text,
            format_bit_rate(plan->session.budget_bps).text);
    name_slow_links(made->topology);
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
        made = attempt(client, plan, error);
    }
    g_autoptr(Topology) topology = made.topology;
    if (!topology && cli_interruption()) {
        g_clear_error(error);
        return FAIL(error, "interrupted; no map was written");
    }
    if (!topology)
        return false;

    double seconds = seconds_of(clock_now_ns() - started_ns);
    g_autoptr(json_t) document = topology_to_json(topology);
    json_object_set_new(document, "probes", cost_to_json(&made.counts, plan, seconds));
    g_autoptr(json_t) watches = watch_plan(topology);
    name_watchers(document, watches);
    if (!plan->path)
        document_print(document);
    else if (!document_write(document, plan->path, error))
        return false;
    summarise(&made, plan, seconds);
    leave_with_pmond(client, document);
    start_watch(client, topology, watches);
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
