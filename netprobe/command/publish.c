#include "netprobe/command/publish.h"

#include "common/cli.h"
#include "netprobe/parts.h"
#include "netprobe/remote/meter.h"
#include "netprobe/slow_links.h"
#include "netprobe/watch_plan.h"

enum { NAMED_SLOW_LINKS = 10 };

json_t *publish_plan_watch(Topology *topology)
{
    g_autoptr(Topology) ethernet = topology_network(topology, NETWORK_ETHERNET);
    g_autoptr(GHashTable) watchers = g_hash_table_new(g_str_hash, g_str_equal);
    json_t *watches = watch_plan(ethernet), *duties;
    const char *watcher;
    json_object_foreach (watches, watcher, duties)
        MEMBERS_EACH (duty, watches, watcher)
            g_hash_table_insert(watchers, (char *)member_text(duty, "id"), (char *)watcher);
    ARRAY_EACH (Link, link, topology->links) {
        g_free(link->watcher);
        link->watcher = g_strdup(g_hash_table_lookup(watchers, link->id));
    }
    return watches;
}

bool publish_write(const json_t *document, const char *path, GError **error)
{
    if (!path)
        document_print(document);
    return !path || document_write(document, path, error);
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

void publish_slow_links(const Topology *topology)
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

/* The map with what pmond has of another network; NULL if it has nothing. */
static json_t *with_other_network(Client *client, const Topology *topology)
{
    g_autoptr(Topology) last = topology_from_pmond(client, NULL);
    NetworkKind other =
        topology_has_network(topology, NETWORK_INFINIBAND) ? NETWORK_ETHERNET : NETWORK_INFINIBAND;
    if (!last || topology_has_network(topology, other) || !topology_has_network(last, other))
        return NULL;
    g_autoptr(Topology) kept = topology_network(last, other),
                        both =
                            topology_part(other == NETWORK_ETHERNET ? kept : topology, NULL, NULL);
    topology_join(both, other == NETWORK_ETHERNET ? topology : kept);
    return topology_to_json(both);
}

void publish_to_pmond(Client *client, const Topology *topology, json_t *document,
                      const json_t *watches)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) both = with_other_network(client, topology);
    g_auto(Call) call = {
        .request = json_pack("{ss sO}", "op", "topology.put", "topology", both ? both : document)};
    if (json_dumpb(call.request, NULL, 0, JSON_COMPACT) > WIRE_MAX_REPLY - 1024)
        cli_say("the map is too large for pmond to keep. Give it to 'pmon run' with --topology.");
    else if (!client_call(client, &call, &error))
        cli_say("%s Give the map to 'pmon run' with --topology.", error->message);
    if (!error && (topology_has_network(topology, NETWORK_ETHERNET) || !topology->links->len))
        start_watch(client, topology, watches);
}
