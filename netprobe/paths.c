#include "netprobe/paths.h"

#include "common/ordered_map.h"
#include "netprobe/parts.h"

#include <stdlib.h>
#include <string.h>

/* InfiniBand allows no longer path. */
enum { MOST_HOPS = 64, UNREACHED = UINT8_MAX };

typedef struct {
    int uplink, parent, root;
    int depth; /* from 1 */
} SpanningNode;

struct Paths {
    const Topology *topology;
    SpanningNode *nodes;
    bool has_loops, hosts_forward;
    uint8_t **distances; /* to each switch, from each node; found when they are first needed */
};

Paths *paths_new(const Topology *topology)
{
    SpanningNode *nodes = g_new0(SpanningNode, topology->nodes->len);
    g_autoptr(GArray) queue = ARRAY_OF(int);
    for (int root = 0; root < (int)topology->nodes->len; root++) {
        if (nodes[root].depth)
            continue;
        nodes[root] = (SpanningNode){-1, -1, root, 1};
        guint next = queue->len;
        for (g_array_append_val(queue, root); next < queue->len; next++) {
            int node = *ARRAY_AT(int, queue, next);
            ARRAY_EACH (const int, link, topology_node(topology, node)->links) {
                int other = link_other_end(topology_link(topology, *link), node);
                if (!nodes[other].depth) {
                    nodes[other] = (SpanningNode){*link, node, root, nodes[node].depth + 1};
                    g_array_append_val(queue, other);
                }
            }
        }
    }
    Paths paths = {topology, nodes, topology_has_loops(topology), topology_hosts_forward(topology),
                   g_new0(uint8_t *, topology->nodes->len + 1)};
    return g_memdup2(&paths, sizeof paths);
}

void paths_free(Paths *paths)
{
    for (guint i = 0; i < paths->topology->nodes->len; i++)
        g_free(paths->distances[i]);
    g_free(paths->distances);
    g_free(paths->nodes);
    g_free(paths);
}

static GArray *follow_tree(const Paths *paths, int from, int to)
{
    GArray *crossings = ARRAY_OF(Crossing);
    g_autoptr(GArray) falling = ARRAY_OF(Crossing);
    while (from != to && paths->nodes[from].root == paths->nodes[to].root) {
        const SpanningNode *start = &paths->nodes[from], *end = &paths->nodes[to];
        if (start->depth > end->depth) {
            g_array_append_vals(crossings, &(Crossing){start->uplink, from, start->parent, 1}, 1);
            from = start->parent;
        } else {
            g_array_append_vals(falling, &(Crossing){end->uplink, end->parent, to, 1}, 1);
            to = end->parent;
        }
    }
    for (guint i = falling->len; i > 0; i--)
        g_array_append_vals(crossings, ARRAY_AT(Crossing, falling, i - 1), 1);
    return crossings;
}

static bool is_host(const Topology *topology, int node)
{
    return topology_node(topology, node)->kind == NODE_HOST;
}

static const uint8_t *distances_to(const Paths *paths, int target)
{
    const Topology *topology = paths->topology;
    uint8_t *distances = g_atomic_pointer_get(&paths->distances[target]);
    if (distances)
        return distances;
    distances = memset(g_malloc(topology->nodes->len), UNREACHED, topology->nodes->len);
    distances[target] = 0;
    g_autoptr(GArray) order = ARRAY_OF(int);
    g_autofree int *routes = topology_routes_around_hosts(topology, target, order);
    ARRAY_EACH (const int, node, order)
        if (*node != target && !is_host(topology, *node))
            distances[*node] = (uint8_t)MIN(
                distances[link_other_end(topology_link(topology, routes[*node]), *node)] + 1,
                UNREACHED);
    if (!g_atomic_pointer_compare_and_exchange(&paths->distances[target], NULL, distances))
        g_free(distances);
    return g_atomic_pointer_get(&paths->distances[target]);
}

/* Where a node's traffic enters or leaves the switches. A switch needs no link for that. */
typedef struct {
    int link, node;
} Access;

static GArray *accesses_of(const Topology *topology, int node)
{
    GArray *accesses = ARRAY_OF(Access);
    if (!is_host(topology, node))
        return g_array_append_vals(accesses, &(Access){-1, node}, 1);
    ARRAY_EACH (const int, link, topology_node(topology, node)->links) {
        Access access = {*link, link_other_end(topology_link(topology, *link), node)};
        g_array_append_vals(accesses, &access, !is_host(topology, access.node));
    }
    return accesses;
}

typedef struct {
    uint64_t key;
    Crossing crossing;
} Taken;

/* The traffic that has come as far as a node. */
typedef struct {
    uint64_t node;
    double share;
} Arrived;

typedef struct {
    const Paths *paths;
    bool uses_tables;
    OrderedMap taken;
} Spread;

static void take(Spread *spread, int link, int from, double share)
{
    if (link < 0)
        return;
    Crossing *sum = &((Taken *)ordered_map_at(&spread->taken, key_of_pair(link, from)))->crossing;
    *sum =
        (Crossing){link, from, link_other_end(topology_link(spread->paths->topology, link), from),
                   sum->share + share};
}

/* The link to another switch that a table gives for a LID, or -1. */
static int look_up(const Topology *topology, int node, int lid)
{
    gsize size = 0;
    GBytes *table = topology_node(topology, node)->forwarding;
    const uint8_t *ports = table ? g_bytes_get_data(table, &size) : NULL;
    if (!ports || !lid || (gsize)lid >= size)
        return -1;
    ARRAY_EACH (const int, index, topology_node(topology, node)->links) {
        const Link *link = topology_link(topology, *index);
        const char *port = link_port_at(link, node);
        if (port && strtol(port, NULL, 10) == ports[lid] &&
            !link_ends_at(topology, link, NODE_HOST))
            return *index;
    }
    return -1;
}

static void pass_on(Spread *spread, const Arrived *at, Access target, OrderedMap *next)
{
    const Topology *topology = spread->paths->topology;
    const uint8_t *distances = distances_to(spread->paths, target.node);
    int node = (int)at->node,
        given = spread->uses_tables && target.link >= 0
                    ? look_up(topology, node, topology_link(topology, target.link)->lid)
                    : -1;
    g_autoptr(GArray) ways = ARRAY_OF(int);
    ARRAY_EACH (const int, link, topology_node(topology, node)->links)
        if (given >= 0
                ? *link == given
                : distances[link_other_end(topology_link(topology, *link), node)] < distances[node])
            g_array_append_val(ways, *link);
    ARRAY_EACH (const int, link, ways) {
        int onward = link_other_end(topology_link(topology, *link), node);
        take(spread, *link, node, at->share / ways->len);
        ((Arrived *)ordered_map_at(next, (uint64_t)onward))->share += at->share / ways->len;
    }
}

/* Returns false if the tables lead in a circle. */
static bool carry(Spread *spread, int from, Access source, Access target, double share)
{
    take(spread, source.link, from, share);
    g_auto(OrderedMap) front = ORDERED_MAP_OF(Arrived);
    ((Arrived *)ordered_map_at(&front, (uint64_t)source.node))->share = share;
    for (int hops = 0; front.rows->len && hops <= MOST_HOPS; hops++) {
        OrderedMap next = ORDERED_MAP_OF(Arrived);
        ARRAY_EACH (const Arrived, at, front.rows) {
            if ((int)at->node == target.node)
                take(spread, target.link, target.node, at->share);
            else
                pass_on(spread, at, target, &next);
        }
        ordered_map_clear(&front);
        front = next;
    }
    return !front.rows->len;
}

/* Of hosts with several adapters, those that are nearest to each other share the traffic. NULL if
 * the tables lead in a circle. */
static GArray *spread_over(const Paths *paths, int from, int to, bool uses_tables)
{
    g_autoptr(GArray) sources = accesses_of(paths->topology, from),
                      targets = accesses_of(paths->topology, to), nearest = ARRAY_OF(Access);
    int least = UNREACHED - 1;
    ARRAY_EACH (const Access, target, targets) {
        ARRAY_EACH (const Access, source, sources) {
            int distance = distances_to(paths, target->node)[source->node];
            g_array_set_size(nearest, distance < least ? 0 : nearest->len);
            least = MIN(least, distance);
            g_array_append_vals(nearest, (Access[]){*source, *target}, distance == least ? 2 : 0);
        }
    }
    Spread spread = {paths, uses_tables, ORDERED_MAP_OF(Taken)};
    bool arrives = true;
    for (guint i = 0; i < nearest->len && arrives; i += 2)
        arrives = carry(&spread, from, *ARRAY_AT(Access, nearest, i),
                        *ARRAY_AT(Access, nearest, i + 1), 2.0 / nearest->len);
    g_autoptr(GArray) crossings = ARRAY_OF(Crossing);
    ARRAY_EACH (const Taken, taken, spread.taken.rows)
        g_array_append_val(crossings, taken->crossing);
    ordered_map_clear(&spread.taken);
    return arrives ? g_steal_pointer(&crossings) : NULL;
}

GArray *paths_spread(const Paths *paths, int from, int to)
{
    const Topology *topology = paths->topology;
    if (from == to || (!paths->has_loops && paths->hosts_forward))
        return follow_tree(paths, from, to);
    int direct = is_host(topology, from) && is_host(topology, to)
                     ? topology_find_link(topology, from, to)
                     : -1;
    if (direct >= 0)
        return g_array_append_vals(ARRAY_OF(Crossing), &(Crossing){direct, from, to, 1}, 1);
    g_autoptr(GArray) crossings = spread_over(paths, from, to, true);
    crossings = crossings ? crossings : spread_over(paths, from, to, false);
    if (crossings && crossings->len)
        return g_steal_pointer(&crossings);
    return paths->hosts_forward ? follow_tree(paths, from, to) : ARRAY_OF(Crossing);
}

GArray *paths_between(const Paths *paths, int from, int to)
{
    g_autoptr(GArray) all = paths_spread(paths, from, to);
    if (!paths->has_loops)
        return g_steal_pointer(&all);
    GArray *path = ARRAY_OF(Crossing);
    for (int at = from; at != to && path->len < all->len;) {
        const Crossing *best = NULL;
        ARRAY_EACH (const Crossing, crossing, all)
            best =
                crossing->from == at && (!best || crossing->share > best->share) ? crossing : best;
        if (!best)
            break;
        g_array_append_vals(path, best, 1);
        at = best->to;
    }
    return path;
}

bool paths_are_sure_of(const Paths *paths, int link)
{
    const Link *wire = topology_link(paths->topology, link);
    return !paths->has_loops || node_is_end_host(topology_node(paths->topology, wire->a)) ||
           node_is_end_host(topology_node(paths->topology, wire->b));
}
