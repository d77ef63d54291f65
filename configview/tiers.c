#include "configview/tiers.h"

#include "common/ordered_map.h"
#include "common/text.h"
#include "netprobe/parts.h"

bool tiers_suit(const Topology *topology)
{
    return !topology_hosts_forward(topology) || topology_has_loops(topology);
}

static int far_end(const Topology *topology, const int *link, int node)
{
    return link_other_end(topology_link(topology, *link), node);
}

typedef struct {
    uint64_t key; /* an earlier switch */
    int count;
} Shared;

static int compare_most_first(const void *a, const void *b, void *counts)
{
    return COMPARE(((int *)counts)[*(const int *)b], ((int *)counts)[*(const int *)a]);
}

static int compare_nodes(const void *a, const void *b, void *data)
{
    const Tiers *tiers = data;
    int first = *(const int *)a, second = *(const int *)b,
        by_tier = COMPARE(tiers->tier[first], tiers->tier[second]);
    return by_tier ? by_tier
                   : text_compare_natural(topology_node(tiers->topology, first)->id,
                                          topology_node(tiers->topology, second)->id);
}

/* Whether the switches next to it serve leaves, but different ones, as those next to a core do. */
static bool spans_pods(const Tiers *tiers, int node)
{
    const Topology *topology = tiers->topology;
    g_autoptr(GHashTable) near = g_hash_table_new(NULL, NULL),
                          pairs = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_auto(OrderedMap) shared = ORDERED_MAP_OF(Shared);
    int most = 0;
    ARRAY_EACH (const int, link, topology_node(topology, node)->links) {
        int other = far_end(topology, link, node);
        if (topology_node(topology, other)->kind == NODE_HOST ||
            !g_hash_table_add(near, GINT_TO_POINTER(other)))
            continue;
        ARRAY_EACH (const int, onward, topology_node(topology, other)->links) {
            int leaf = far_end(topology, onward, other);
            uint64_t pair = key_of_pair(other, leaf);
            if (tiers->tier[leaf] != 1 || !g_hash_table_add(pairs, g_memdup2(&pair, sizeof pair)))
                continue;
            int count = ++((Shared *)ordered_map_at(&shared, (uint64_t)leaf))->count;
            most = MAX(most, count);
        }
    }
    return most > 0 && 2 * most <= (int)g_hash_table_size(near);
}

/* A spine or a core may have a few hosts too. */
static void find_leaves(const Tiers *tiers, GArray *leaves)
{
    const Topology *topology = tiers->topology;
    g_autofree int *hosts = g_new0(int, topology->nodes->len + 1);
    ARRAY_EACH (const int, node, tiers->order) {
        ARRAY_EACH (const int, link, topology_node(topology, *node)->links) {
            const Node *other = topology_node(topology, far_end(topology, link, *node));
            hosts[*node] += other->kind == NODE_HOST && other->adapter != ADAPTER_IN_SWITCH;
        }
    }
    g_array_sort_with_data(tiers->order, compare_most_first, hosts);
    ARRAY_EACH (const int, node, tiers->order) {
        int to_leaves = 0;
        ARRAY_EACH (const int, link, topology_node(topology, *node)->links)
            to_leaves += tiers->tier[far_end(topology, link, *node)] == 1;
        bool has_few = 2 * hosts[*node] < hosts[*ARRAY_AT(int, tiers->order, 0)];
        if ((tiers->tier[*node] = hosts[*node] > 0 && hosts[*node] >= to_leaves &&
                                  !(has_few && spans_pods(tiers, *node))))
            g_array_append_val(leaves, *node);
    }
}

static void rank_switches(const Tiers *tiers)
{
    const Topology *topology = tiers->topology;
    g_autoptr(GArray) queue = ARRAY_OF(int);
    find_leaves(tiers, queue);
    for (guint next = 0; next < queue->len; next++) {
        int node = *ARRAY_AT(int, queue, next);
        ARRAY_EACH (const int, link, topology_node(topology, node)->links) {
            int other = far_end(topology, link, node);
            if (!tiers->tier[other] && topology_node(topology, other)->kind != NODE_HOST) {
                tiers->tier[other] = tiers->tier[node] + 1;
                g_array_append_val(queue, other);
            }
        }
    }
    ARRAY_EACH (const int, node, tiers->order)
        tiers->tier[*node] = MAX(tiers->tier[*node], 1);
    g_array_sort_with_data(tiers->order, compare_nodes, (void *)tiers);
}

/* It joins an earlier switch's group if they share half of what one of them serves. `first_above`
 * is the first switch to serve each group, plus one. */
static void group_switch(const Tiers *tiers, int node, int *first_above, int *served)
{
    const Topology *topology = tiers->topology;
    g_autoptr(GHashTable) below = g_hash_table_new(NULL, NULL);
    g_auto(OrderedMap) shared = ORDERED_MAP_OF(Shared);
    ARRAY_EACH (const int, link, topology_node(topology, node)->links) {
        int other = far_end(topology, link, node), group = tiers->group[other];
        if (tiers->tier[other] != tiers->tier[node] - 1 ||
            topology_node(topology, other)->adapter != ADAPTER_OF_HOST ||
            !g_hash_table_add(below, GINT_TO_POINTER(group)))
            continue;
        served[node]++;
        if (first_above[group])
            ((Shared *)ordered_map_at(&shared, (uint64_t)first_above[group] - 1))->count++;
        else
            first_above[group] = node + 1;
    }
    ARRAY_EACH (const Shared, with, shared.rows)
        if (tiers->group[node] == node && 2 * with->count >= MIN(served[node], served[with->key]))
            tiers->group[node] = tiers->group[with->key];
}

Tiers tiers_find(const Topology *topology)
{
    guint count = topology->nodes->len;
    Tiers tiers = {topology, g_new0(int, count + 1), g_new(int, count + 1), ARRAY_OF(int)};
    for (int node = 0; node < (int)count; node++) {
        tiers.group[node] = node;
        if (topology_node(topology, node)->kind != NODE_HOST)
            g_array_append_val(tiers.order, node);
    }
    rank_switches(&tiers);
    g_autofree int *first_above = g_new0(int, count + 1), *served = g_new0(int, count + 1);
    ARRAY_EACH (const int, node, tiers.order)
        group_switch(&tiers, *node, first_above, served);
    return tiers;
}

void tiers_clear(Tiers *tiers)
{
    g_free(tiers->tier);
    g_free(tiers->group);
    g_array_unref(tiers->order);
}

int tiers_uplink(const Tiers *tiers, int node)
{
    int best = -1, best_end = -1;
    ARRAY_EACH (const int, link, topology_node(tiers->topology, node)->links) {
        int other = far_end(tiers->topology, link, node);
        if (tiers->tier[other] > tiers->tier[node] &&
            (best < 0 || compare_nodes(&other, &best_end, (void *)tiers) < 0)) {
            best = *link;
            best_end = other;
        }
    }
    return best;
}

/* Groups that have nothing above them, but are joined sideways, need a common top. */
static void join_tops(const Tiers *tiers, Topology *tree, const int *place, bool *hangs)
{
    ARRAY_EACH (const int, node, tiers->order) {
        if (tiers->group[*node] != *node || hangs[*node])
            continue;
        g_autoptr(GArray) reached = ARRAY_OF(int), tops = ARRAY_OF(int);
        g_free(topology_routes_around_hosts(tiers->topology, *node, reached));
        ARRAY_EACH (const int, other, reached) {
            if (tiers->tier[*other] && !hangs[tiers->group[*other]])
                g_array_append_val(tops, place[tiers->group[*other]]);
            hangs[tiers->group[*other]] = true;
        }
        int top = tops->len > 1 ? topology_add_node(tree, "fabric", NODE_SWITCH) : -1;
        for (guint i = 0; top >= 0 && i < tops->len; i++)
            topology_add_link(tree, NULL, *ARRAY_AT(int, tops, i), top);
    }
}

Topology *tiers_to_tree(const Tiers *tiers)
{
    const Topology *topology = tiers->topology;
    int count = (int)topology->nodes->len;
    Topology *tree = topology_new();
    g_autofree int *place = g_new0(int, count + 1);
    g_autofree bool *hangs = g_new0(bool, count + 1);
    for (int node = 0; node < count; node++) {
        const Node *own = topology_node(topology, node);
        if (own->adapter == ADAPTER_OF_HOST && tiers->group[node] == node)
            place[node] = topology_add_node(tree, own->id, own->kind);
    }
    ARRAY_EACH (const int, node, tiers->order) {
        char **others = &topology_node(tree, place[tiers->group[*node]])->name;
        g_autofree char *before = g_steal_pointer(others);
        if (tiers->group[*node] != *node)
            *others = g_strconcat(before ? before : "", before ? ", " : "",
                                  topology_node(topology, *node)->id, NULL);
    }
    for (int node = 0; node < count; node++) {
        int group = tiers->group[node], uplink = tiers_uplink(tiers, node);
        if (uplink < 0 || hangs[group] || topology_node(topology, node)->adapter != ADAPTER_OF_HOST)
            continue;
        hangs[group] = true;
        topology_add_link(tree, NULL, place[group],
                          place[tiers->group[far_end(topology, &uplink, node)]]);
    }
    join_tops(tiers, tree, place, hangs);
    return tree;
}
