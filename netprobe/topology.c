#include "netprobe/topology.h"

#include "common/text.h"

#include <math.h>
#include <string.h>

static void node_clear(void *data)
{
    Node *node = data;
    g_free(node->id);
    g_free(node->name);
    g_free(node->chassis);
    g_bytes_unref(node->forwarding);
    g_strfreev(node->addresses);
    g_array_unref(node->links);
}

static void link_clear(void *data)
{
    Link *link = data;
    g_free(link->id);
    g_free(link->a_port);
    g_free(link->b_port);
    g_free(link->mode);
    g_free(link->watcher);
    g_strfreev(link->evidence);
}

Topology *topology_new(void)
{
    Topology *topology = g_new(Topology, 1);
    *topology =
        (Topology){ARRAY_OWNING(Node, node_clear), ARRAY_OWNING(Link, link_clear),
                   g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free),
                   g_hash_table_new(g_str_hash, g_str_equal)};
    return topology;
}

void topology_free(Topology *topology)
{
    g_hash_table_unref(topology->index);
    g_array_unref(topology->nodes);
    g_array_unref(topology->links);
    g_ptr_array_unref(topology->unreachable);
    g_ptr_array_unref(topology->notes);
    g_free(topology);
}

int topology_add_node(Topology *topology, const char *id, NodeKind kind)
{
    Node node = {.id = g_strdup(id), .kind = kind, .links = ARRAY_OF(int)};
    g_array_append_val(topology->nodes, node);
    g_hash_table_insert(topology->index, node.id, GUINT_TO_POINTER(topology->nodes->len));
    return (int)topology->nodes->len - 1;
}

int topology_add_link(Topology *topology, const char *id, int a, int b)
{
    Node *first = topology_node(topology, a), *second = topology_node(topology, b);
    int index = (int)topology->links->len;
    Link link = {.id = id ? g_strdup(id) : g_strconcat(first->id, "--", second->id, NULL),
                 .a = a,
                 .b = b,
                 .capacity_bps = NAN,
                 .latency_s = NAN};
    g_array_append_val(topology->links, link);
    g_array_append_val(first->links, index);
    g_array_append_val(second->links, index);
    return index;
}

bool link_is_declared(const Link *link)
{
    return link->mode ||
           (link->evidence && g_strv_contains((const char **)link->evidence, "driver"));
}

int topology_find(const Topology *topology, const char *id)
{
    return (int)GPOINTER_TO_UINT(g_hash_table_lookup(topology->index, id)) - 1;
}

static bool is_short_form(const char *name, const char *full_name)
{
    size_t length = strlen(name);
    return g_ascii_strncasecmp(name, full_name, length) == 0 &&
           (!full_name[length] || full_name[length] == '.');
}

int topology_find_host(const Topology *topology, const char *name, const char *address)
{
    int exact = topology_find(topology, name);
    if (exact >= 0 && topology_node(topology, exact)->kind == NODE_HOST)
        return exact;
    for (int i = 0; i < (int)topology->nodes->len; i++) {
        const Node *node = topology_node(topology, i);
        if (node->kind == NODE_HOST &&
            (is_short_form(name, node->id) || is_short_form(node->id, name) ||
             (address && node->addresses &&
              g_strv_contains((const char **)node->addresses, address))))
            return i;
    }
    return -1;
}

int topology_find_link(const Topology *topology, int a, int b)
{
    if (topology_node(topology, a)->links->len > topology_node(topology, b)->links->len)
        return topology_find_link(topology, b, a);
    ARRAY_EACH (const int, link, topology_node(topology, a)->links)
        if (link_other_end(topology_link(topology, *link), a) == b)
            return *link;
    return -1;
}

char *topology_census(const Topology *topology)
{
    static const struct {
        NodeKind kind;
        const char *one, *many;
    } parts[] = {{NODE_SWITCH, "switch", "switches"},
                 {NODE_ROUTER, "router", "routers"},
                 {NODE_UNRESOLVED, "unresolved part", "unresolved parts"}};
    unsigned adapters[ADAPTER_IN_SWITCH + 1] = {0};
    ARRAY_EACH (const Node, node, topology->nodes)
        adapters[node->adapter] += node->kind == NODE_HOST;
    unsigned hosts = adapters[ADAPTER_OF_HOST], unnamed = adapters[ADAPTER_UNNAMED];
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u host%s", hosts, plural(hosts));
    if (unnamed)
        g_string_append_printf(text, " and %u unnamed adapter%s", unnamed, plural(unnamed));
    for (size_t i = 0, said = 0; i < G_N_ELEMENTS(parts); i++) {
        int count = topology_count(topology, parts[i].kind);
        if (count)
            g_string_append_printf(text, " %s %d %s", said++ ? "and" : "on", count,
                                   count == 1 ? parts[i].one : parts[i].many);
    }
    return g_string_free(text, FALSE);
}

int topology_count(const Topology *topology, NodeKind kind)
{
    int count = 0;
    ARRAY_EACH (const Node, node, topology->nodes)
        count += node->kind == kind;
    return count;
}

static int root_of(int *parents, int node)
{
    while (parents[node] != node)
        node = parents[node] = parents[parents[node]];
    return node;
}

bool topology_has_loops(const Topology *topology)
{
    g_autofree int *parents = g_new(int, topology->nodes->len + 1);
    for (int node = 0; node < (int)topology->nodes->len; node++)
        parents[node] = node;
    ARRAY_EACH (const Link, link, topology->links) {
        int a = root_of(parents, link->a), b = root_of(parents, link->b);
        if (a == b)
            return true;
        parents[a] = b;
    }
    return false;
}

static int *find_routes(const Topology *topology, int root, bool hosts_forward, GArray *order)
{
    int *routes = g_new(int, topology->nodes->len);
    memset(routes, -1, topology->nodes->len * sizeof *routes);
    g_autoptr(GArray) queue = order ? g_array_ref(order) : ARRAY_OF(int);
    guint next = queue->len;
    g_array_append_val(queue, root);
    for (; next < queue->len; next++) {
        int node = *ARRAY_AT(int, queue, next);
        if (!hosts_forward && node != root && topology_node(topology, node)->kind == NODE_HOST)
            continue;
        ARRAY_EACH (const int, link, topology_node(topology, node)->links) {
            int other = link_other_end(topology_link(topology, *link), node);
            if (other != root && routes[other] < 0) {
                routes[other] = *link;
                g_array_append_val(queue, other);
            }
        }
    }
    return routes;
}

int *topology_routes_to(const Topology *topology, int root, GArray *order)
{
    return find_routes(topology, root, true, order);
}

int *topology_routes_around_hosts(const Topology *topology, int root, GArray *order)
{
    return find_routes(topology, root, false, order);
}
