#include "netprobe/parts.h"

const char *const network_names[NETWORK_KINDS] = {"ethernet", "infiniband"};

bool network_parse(const char *name, NetworkKind *kind, GError **error)
{
    for (*kind = 0; *kind < NETWORK_KINDS; (*kind)++)
        if (g_ascii_strcasecmp(name, network_names[*kind]) == 0)
            return true;
    return FAIL(error, "the network is ethernet or infiniband, not \"%s\"", name);
}

bool topology_has_network(const Topology *topology, NetworkKind kind)
{
    ARRAY_EACH (const Link, link, topology->links)
        if (link->network == kind)
            return true;
    return false;
}

bool topology_hosts_forward(const Topology *topology)
{
    ARRAY_EACH (const Link, link, topology->links)
        if (link->network == NETWORK_INFINIBAND ||
            (link->evidence && g_strv_contains((const char **)link->evidence, "topology.conf")))
            return false;
    return true;
}

static int copy_node(Topology *into, const Node *node)
{
    g_autofree char *id = g_strdup(node->id);
    for (int number = 2; topology_find(into, id) >= 0; number++) {
        g_free(id);
        id = g_strdup_printf("%s-%d", node->id, number);
    }
    int index = topology_add_node(into, id, node->kind);
    Node *copy = topology_node(into, index);
    copy->addresses = g_strdupv(node->addresses);
    copy->name = g_strdup(node->name);
    copy->chassis = g_strdup(node->chassis);
    copy->adapter = node->adapter;
    copy->may_be_several = node->may_be_several;
    copy->forwarding = node->forwarding ? g_bytes_ref(node->forwarding) : NULL;
    return index;
}

static void copy_link(Topology *into, const Link *link, const int *place)
{
    int index = topology_add_link(into, link->id, place[link->a], place[link->b]);
    Link *copy = topology_link(into, index), added = *copy;
    *copy = *link;
    copy->id = added.id;
    copy->a = added.a;
    copy->b = added.b;
    copy->evidence = g_strdupv(link->evidence);
    copy->a_port = g_strdup(link->a_port);
    copy->b_port = g_strdup(link->b_port);
    copy->mode = g_strdup(link->mode);
    copy->watcher = g_strdup(link->watcher);
}

static void copy_texts(GPtrArray *into, const GPtrArray *texts)
{
    POINTERS_EACH (const char, text, texts)
        g_ptr_array_add(into, g_strdup(text));
}

static void add_part(Topology *into, const Topology *from, const bool *has_node,
                     const bool *has_link)
{
    g_autofree int *place = g_new(int, from->nodes->len + 1);
    bool has_hosts = into->nodes->len > 0;
    for (int i = 0; i < (int)from->nodes->len; i++) {
        const Node *node = topology_node(from, i);
        place[i] =
            has_hosts && node_is_named_host(node) ? topology_find_host(into, node->id, NULL) : -1;
    }
    for (int i = 0; i < (int)from->nodes->len; i++) {
        const Node *node = topology_node(from, i);
        if (place[i] < 0 && (!has_node || has_node[i])) {
            place[i] = copy_node(into, node);
        } else if (place[i] >= 0 && node->addresses && *node->addresses) {
            g_strfreev(topology_node(into, place[i])->addresses);
            topology_node(into, place[i])->addresses = g_strdupv(node->addresses);
        }
    }
    for (int i = 0; i < (int)from->links->len; i++) {
        const Link *link = topology_link(from, i);
        if ((!has_link || has_link[i]) && MIN(place[link->a], place[link->b]) >= 0 &&
            place[link->a] != place[link->b])
            copy_link(into, link, place);
    }
    copy_texts(into->unreachable, from->unreachable);
    copy_texts(into->notes, from->notes);
}

Topology *topology_part(const Topology *topology, const bool *has_node, const bool *has_link)
{
    Topology *part = topology_new();
    add_part(part, topology, has_node, has_link);
    return part;
}

Topology *topology_network(const Topology *topology, NetworkKind kind)
{
    g_autofree bool *has_node = g_new0(bool, topology->nodes->len + 1),
                    *has_link = g_new0(bool, topology->links->len + 1);
    for (int i = 0; i < (int)topology->nodes->len; i++)
        has_node[i] = kind == NETWORK_ETHERNET && !topology_node(topology, i)->links->len;
    for (int i = 0; i < (int)topology->links->len; i++) {
        const Link *link = topology_link(topology, i);
        if ((has_link[i] = link->network == kind))
            has_node[link->a] = has_node[link->b] = true;
    }
    Topology *part = topology_part(topology, has_node, has_link);
    if (kind != NETWORK_ETHERNET) {
        g_ptr_array_set_size(part->unreachable, 0);
        g_ptr_array_set_size(part->notes, 0);
    }
    return part;
}

void topology_join(Topology *topology, const Topology *other)
{
    add_part(topology, other, NULL, NULL);
}
