#include "netprobe/topology.h"

#include <math.h>
#include <string.h>

static void node_clear(void *data)
{
    Node *node = data;
    g_free(node->id);
    g_strfreev(node->addresses);
    g_array_unref(node->links);
}

static void link_clear(void *data)
{
    Link *link = data;
    g_free(link->id);
    g_strfreev(link->evidence);
}

Topology *topology_new(void)
{
    Topology *topology = g_new(Topology, 1);
    *topology = (Topology){ARRAY_OF(Node), ARRAY_OF(Link), g_ptr_array_new_with_free_func(g_free),
                           g_ptr_array_new_with_free_func(g_free),
                           g_hash_table_new(g_str_hash, g_str_equal)};
    g_array_set_clear_func(topology->nodes, node_clear);
    g_array_set_clear_func(topology->links, link_clear);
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
    Node node = {g_strdup(id), kind, NULL, ARRAY_OF(int)};
    g_array_append_val(topology->nodes, node);
    g_hash_table_insert(topology->index, node.id, GUINT_TO_POINTER(topology->nodes->len));
    return (int)topology->nodes->len - 1;
}

int topology_add_link(Topology *topology, const char *id, int a, int b)
{
    Node *first = topology_node(topology, a), *second = topology_node(topology, b);
    int index = (int)topology->links->len;
    Link link = {id ? g_strdup(id) : g_strconcat(first->id, "--", second->id, NULL),
                 a,
                 b,
                 NAN,
                 NAN,
                 NULL,
                 false};
    g_array_append_val(topology->links, link);
    g_array_append_val(first->links, index);
    g_array_append_val(second->links, index);
    return index;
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

int topology_count(const Topology *topology, NodeKind kind)
{
    int count = 0;
    ARRAY_EACH (const Node, node, topology->nodes)
        count += node->kind == kind;
    return count;
}

int *topology_routes_to(const Topology *topology, int root, GArray *order)
{
    int *routes = g_new(int, topology->nodes->len);
    memset(routes, -1, topology->nodes->len * sizeof *routes);
    g_autoptr(GArray) queue = order ? g_array_ref(order) : ARRAY_OF(int);
    guint next = queue->len;
    g_array_append_val(queue, root);
    for (; next < queue->len; next++) {
        int node = *ARRAY_AT(int, queue, next);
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
