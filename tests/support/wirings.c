#include "tests/support/wirings.h"

#include <math.h>

static Topology *with_hosts(int hosts)
{
    Topology *wiring = topology_new();
    for (int node = 0; node < hosts; node++) {
        g_autofree char *name = g_strdup_printf("h%d", node);
        topology_add_node(wiring, name, NODE_HOST);
    }
    return wiring;
}

static int add_switch(Topology *wiring)
{
    g_autofree char *name = g_strdup_printf("s%u", wiring->nodes->len);
    return topology_add_node(wiring, name, NODE_SWITCH);
}

static void join(Topology *wiring, int a, int b, double rate_bps)
{
    int link = topology_add_link(wiring, NULL, a, b);
    topology_link(wiring, link)->capacity_bps = rate_bps;
}

Topology *wiring_random(GRand *random, int hosts, double rate_bps)
{
    Topology *wiring = with_hosts(hosts);
    int switches = g_rand_int_range(random, 1, hosts / 2 + 2);
    for (int i = 0; i < switches; i++)
        add_switch(wiring);
    for (int node = 0; node < hosts + switches; node++)
        if (node != hosts)
            join(wiring, node,
                 g_rand_int_range(random, hosts, node < hosts ? hosts + switches : node), rate_bps);
    return wiring;
}

Topology *wiring_racks(GRand *random, int hosts, int rack, int ports, double host_bps,
                       double uplink_bps)
{
    Topology *wiring = with_hosts(hosts);
    g_autoptr(GArray) level = ARRAY_OF(int);
    for (int host = 0; host < hosts; host++)
        g_array_insert_val(level, (guint)g_rand_int_range(random, 0, host + 1), host);
    for (guint width = (guint)rack; level->len > 1; width = (guint)ports) {
        guint count = level->len;
        for (guint i = 0; i < count; i++) {
            if (i % width == 0)
                g_array_append_vals(level, &(int){add_switch(wiring)}, 1);
            int node = *ARRAY_AT(int, level, i);
            join(wiring, node, (int)wiring->nodes->len - 1, node < hosts ? host_bps : uplink_bps);
        }
        g_array_remove_range(level, 0, count);
    }
    return wiring;
}

Topology *wiring_machine_room(GRand *random)
{
    static const double rates[] = {1e10, 2.5e10, 4e10, 1e11};
    int speed = g_rand_int_range(random, 0, G_N_ELEMENTS(rates)),
        shape = g_rand_int_range(random, 0, 5);
    int rack = g_rand_int_range(random, 4, 25),
        hosts = g_rand_int_range(random, rack + 2, 6 * rack);
    Topology *wiring =
        shape ? wiring_racks(random, hosts, rack, shape == 1 ? 2 : 16, rates[speed],
                             rates[g_rand_int_range(random, speed, G_N_ELEMENTS(rates))])
              : wiring_random(random, hosts / 4 + 4, rates[speed]);
    if (g_rand_double(random) < 0.2)
        topology_link(wiring, g_rand_int_range(random, 0, (int)wiring->links->len))->capacity_bps =
            1e9;
    return wiring;
}

void wiring_add_routers(Topology *wiring, GRand *random, double share)
{
    ARRAY_EACH (Node, node, wiring->nodes)
        if (node->kind == NODE_SWITCH && g_rand_double(random) < share)
            node->kind = NODE_ROUTER;
}

/* A set of hosts is the sum of a hash of each one's name. */
static guint64 hash_of(const char *text)
{
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_MD5, text, -1);
    digest[16] = '\0';
    return g_ascii_strtoull(digest, NULL, 16);
}

typedef struct {
    GHashTable *links; /* the hosts beyond to the least capacity of the links that part them off */
    GHashTable *nodes; /* the way in which a node parts the hosts, to the Node */
    guint routers;     /* that are on a path between hosts */
    guint64 *beyond;   /* for each link */
} Shape;

static Shape shape_of(const Topology *wiring, const Topology *map, const char *root)
{
    Shape shape = {g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, g_free),
                   g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL), 0,
                   g_new0(guint64, wiring->links->len + 1)};
    g_autoptr(GArray) order = ARRAY_OF(int);
    g_autofree int *routes = topology_routes_to(wiring, topology_find(wiring, root), order);
    for (guint i = order->len - 1; i > 0; i--) {
        int index = *ARRAY_AT(int, order, i), used = 0;
        const Node *node = topology_node(wiring, index);
        bool is_mapped = node->kind == NODE_HOST && topology_find(map, node->id) >= 0;
        guint64 hosts = is_mapped ? hash_of(node->id) : 0, parting = 0;
        ARRAY_EACH (const int, link, node->links) {
            guint64 below = shape.beyond[*link];
            hosts += below;
            parting += below * below * below;
            used += below != 0;
        }
        if (!(shape.beyond[routes[index]] = hosts))
            continue;
        const double *known = g_hash_table_lookup(shape.links, &hosts);
        double least_bps =
            fmin(known ? *known : NAN, topology_link(wiring, routes[index])->capacity_bps);
        g_hash_table_insert(shape.links, g_memdup2(&hosts, sizeof hosts),
                            g_memdup2(&least_bps, sizeof least_bps));
        shape.routers += node->kind == NODE_ROUTER;
        if (used > 1)
            g_hash_table_insert(shape.nodes, g_memdup2(&parting, sizeof parting), (void *)node);
    }
    return shape;
}

static void shape_clear(Shape *shape)
{
    g_hash_table_unref(shape->links);
    g_hash_table_unref(shape->nodes);
    g_free(shape->beyond);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Shape, shape_clear)

static guint64 rack_mates(const Topology *wiring, const char *host)
{
    int index = topology_find(wiring, host);
    const GArray *cables = topology_node(wiring, index)->links;
    int rack = cables->len ? link_other_end(topology_link(wiring, *ARRAY_AT(int, cables, 0)), index)
                           : index;
    guint64 hosts = topology_node(wiring, rack)->kind == NODE_UNRESOLVED;
    ARRAY_EACH (const int, link, topology_node(wiring, rack)->links) {
        const Node *mate =
            topology_node(wiring, link_other_end(topology_link(wiring, *link), rack));
        hosts += mate->kind == NODE_HOST ? hash_of(mate->id) : 0;
    }
    return hosts;
}

Comparison wiring_compare(const Topology *truth, const Topology *map)
{
    const char *root = topology_node(map, 0)->id;
    g_auto(Shape) real = shape_of(truth, map, root), found = shape_of(map, map, root);
    Comparison result = {.unresolved = (guint)topology_count(map, NODE_UNRESOLVED),
                         .wrong_nodes = found.routers > real.routers,
                         .missing_routers = real.routers - MIN(found.routers, real.routers)};
    for (guint i = 0; i < map->links->len; i++) {
        const Link *link = topology_link(map, (int)i);
        const double *true_bps = g_hash_table_lookup(real.links, &found.beyond[i]);
        double error = true_bps ? link->capacity_bps / *true_bps - 1 : NAN;
        result.wrong_links += !true_bps;
        result.lower_bounds += link->may_be_faster;
        result.capacity_error =
            fmax(result.capacity_error, link->may_be_faster ? error : fabs(error));
    }
    GHashTableIter each;
    void *key;
    const Node *node;
    for (g_hash_table_iter_init(&each, real.links); g_hash_table_iter_next(&each, &key, NULL);)
        result.missing_links += !g_hash_table_contains(found.links, key);
    for (g_hash_table_iter_init(&each, found.nodes);
         g_hash_table_iter_next(&each, &key, (void **)&node);) {
        const Node *true_node = g_hash_table_lookup(real.nodes, key);
        bool is_wrong =
            node->kind != NODE_UNRESOLVED && (!true_node || true_node->kind != node->kind);
        result.wrong_nodes += is_wrong;
        result.marked_nodes += is_wrong && node->may_be_several;
    }
    ARRAY_EACH (const Node, host, map->nodes)
        result.misplaced_hosts +=
            host->kind == NODE_HOST && rack_mates(map, host->id) != rack_mates(truth, host->id);
    return result;
}
