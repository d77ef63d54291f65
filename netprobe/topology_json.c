/* The pmon-topology document. */
#include "netprobe/parts.h"
#include "netprobe/slow_links.h"

#include <math.h>

#define FORMAT "pmon-topology"

static const char *const kind_names[] = {"host", "switch", "router", "unresolved"};

static const char *const adapter_names[] = {NULL, "unnamed", "aggregation"};

static json_t *node_to_json(const Node *node)
{
    g_autofree char *forwarding = node->forwarding
                                      ? g_base64_encode(g_bytes_get_data(node->forwarding, NULL),
                                                        g_bytes_get_size(node->forwarding))
                                      : NULL;
    return json_pack("{ss ss so ss* ss* ss* so* ss*}", "id", node->id, "kind",
                     kind_names[node->kind], "addresses", json_from_strv(node->addresses), "name",
                     node->name, "chassis", node->chassis, "adapter", adapter_names[node->adapter],
                     "may_be_several", node->may_be_several ? json_true() : NULL, "forwarding",
                     forwarding);
}

static json_t *link_to_json(const Topology *topology, const Link *link, bool is_slow)
{
    return json_pack(
        "{ss ss ss so sb sb so so ss* ss* ss* ss* so* ss*}", "id", link->id, "a",
        topology_node(topology, link->a)->id, "b", topology_node(topology, link->b)->id,
        "capacity_bps", json_measure(round(link->capacity_bps)), "capacity_is_lower_bound",
        link->may_be_faster, "slow", is_slow, "latency_s", json_measure(link->latency_s),
        "evidence", json_from_strv(link->evidence), "a_port", link->a_port, "b_port", link->b_port,
        "network", link->network ? network_names[link->network] : NULL, "mode", link->mode, "lid",
        link->lid ? json_integer(link->lid) : NULL, "watcher", link->watcher);
}

json_t *topology_to_json(const Topology *topology)
{
    json_t *nodes = json_array(), *links = json_array();
    g_autofree double *peers_bps = slow_links_find(topology);
    ARRAY_EACH (const Node, node, topology->nodes)
        json_array_append_new(nodes, node_to_json(node));
    for (int i = 0; i < (int)topology->links->len; i++)
        json_array_append_new(links,
                              link_to_json(topology, topology_link(topology, i), peers_bps[i] > 0));
    json_t *document = document_new(FORMAT, TOPOLOGY_VERSION);
    json_object_update_new(document,
                           json_pack("{so so so so}", "nodes", nodes, "links", links, "unreachable",
                                     json_from_strings(topology->unreachable), "notes",
                                     json_from_strings(topology->notes)));
    return document;
}

static void read_details(Node *node, const json_t *object)
{
    node->name = g_strdup(member_text(object, "name"));
    node->chassis = g_strdup(member_text(object, "chassis"));
    node->may_be_several = member_flag(object, "may_be_several");
    for (AdapterKind i = 1; i < G_N_ELEMENTS(adapter_names); i++)
        if (g_strcmp0(member_text(object, "adapter"), adapter_names[i]) == 0)
            node->adapter = i;
    gsize size;
    const char *table = member_text(object, "forwarding");
    guchar *ports = table ? g_base64_decode(table, &size) : NULL;
    node->forwarding = ports ? g_bytes_new_take(ports, size) : NULL;
}

static bool read_node(Topology *topology, const json_t *object, GError **error)
{
    const char *id = member_text(object, "id"), *kind = member_text(object, "kind");
    if (!id || !*id)
        return FAIL(error, "it needs an \"id\" that is a string");
    if (topology_find(topology, id) >= 0)
        return FAIL(error, "the id \"%s\" is used twice", id);
    for (NodeKind i = 0; kind && i < G_N_ELEMENTS(kind_names); i++) {
        if (g_ascii_strcasecmp(kind, kind_names[i]) == 0) {
            int index = topology_add_node(topology, id, i);
            Node *node = topology_node(topology, index);
            read_details(node, object);
            return member_strv(object, "addresses", &node->addresses, error);
        }
    }
    return FAIL(error, "the \"kind\" of \"%s\" must be host, switch, router or unresolved", id);
}

static bool read_measure(const json_t *object, const char *key, double *value, GError **error)
{
    const json_t *member = json_object_get(object, key);
    *value = measure_of(member);
    return !member || json_is_null(member) || *value >= 0 ||
           FAIL(error, "\"%s\" must be null or a number that is not negative", key);
}

static bool read_link(Topology *topology, const json_t *object, GError **error)
{
    const char *const keys[] = {"a", "b"};
    int ends[2];
    for (int i = 0; i < 2; i++) {
        const char *id = member_text(object, keys[i]);
        if (!id)
            return FAIL(error, "it needs \"%s\", the id of a node", keys[i]);
        if ((ends[i] = topology_find(topology, id)) < 0)
            return FAIL(error, "there is no node \"%s\"", id);
    }
    if (ends[0] == ends[1])
        return FAIL(error, "it joins \"%s\" to itself", member_text(object, "a"));
    int index = topology_add_link(topology, member_text(object, "id"), ends[0], ends[1]);
    Link *link = topology_link(topology, index);
    link->a_port = g_strdup(member_text(object, "a_port"));
    link->b_port = g_strdup(member_text(object, "b_port"));
    link->may_be_faster = member_flag(object, "capacity_is_lower_bound");
    link->mode = g_strdup(member_text(object, "mode"));
    link->watcher = g_strdup(member_text(object, "watcher"));
    link->lid = (int)CLAMP(member_integer(object, "lid"), 0, UINT16_MAX);
    const char *network = member_text(object, "network");
    return (!network || network_parse(network, &link->network, error)) &&
           read_measure(object, "capacity_bps", &link->capacity_bps, error) &&
           read_measure(object, "latency_s", &link->latency_s, error) &&
           member_strv(object, "evidence", &link->evidence, error);
}

static bool read_list(Topology *topology, const json_t *document, const char *key,
                      bool (*read_item)(Topology *, const json_t *, GError **), GError **error)
{
    const json_t *list = json_object_get(document, key), *item;
    size_t i;
    if (!json_is_array(list))
        return FAIL(error, "\"%s\" must be a list", key);
    if (json_array_size(list) > TOPOLOGY_MAX_NODES)
        return FAIL(error, "more than the limit of %d %s", TOPOLOGY_MAX_NODES, key);
    json_array_foreach (list, i, item) {
        if (!read_item(topology, item, error)) {
            g_prefix_error(error, "%s[%zu]: ", key, i);
            return false;
        }
    }
    return true;
}

Topology *topology_from_json(const json_t *document, const char *source, GError **error)
{
    if (!document_check(document, source, FORMAT, TOPOLOGY_VERSION, error))
        return NULL;
    g_autoptr(Topology) topology = topology_new();
    if (read_list(topology, document, "nodes", read_node, error) &&
        read_list(topology, document, "links", read_link, error) &&
        member_strings(document, "unreachable", topology->unreachable, error) &&
        member_strings(document, "notes", topology->notes, error))
        return g_steal_pointer(&topology);
    g_prefix_error(error, "%s: ", source);
    return NULL;
}

Topology *topology_read(const char *path, GError **error)
{
    g_autoptr(json_t) document = document_read(path, FORMAT, TOPOLOGY_VERSION, error);
    return document ? topology_from_json(document, path, error) : NULL;
}
