#include "tests/support/wirings.h"

#include <string.h>

Topology *wiring_random(GRand *random, int hosts, double rate_bps)
{
    Topology *wiring = topology_new();
    int switches = g_rand_int_range(random, 1, hosts / 2 + 2);
    for (int node = 0; node < hosts + switches; node++) {
        g_autofree char *name = g_strdup_printf(node < hosts ? "h%d" : "s%d", node);
        topology_add_node(wiring, name, node < hosts ? NODE_HOST : NODE_SWITCH);
    }
    for (int node = 0; node < hosts + switches; node++)
        if (node != hosts)
            topology_add_link(
                wiring, NULL, node,
                g_rand_int_range(random, hosts, node < hosts ? hosts + switches : node));
    ARRAY_EACH (Link, link, wiring->links)
        link->capacity_bps = rate_bps;
    return wiring;
}

GArray *wiring_path(const Topology *wiring, int from, int to)
{
    GArray *path = ARRAY_OF(int);
    g_autofree int *routes = topology_routes_to(wiring, to, NULL);
    for (int node = from; node != to;
         node = link_other_end(topology_link(wiring, routes[node]), node))
        g_array_append_val(path, node);
    return g_array_append_val(path, to);
}

bool wiring_separates(const Topology *wiring, Quartet quartet)
{
    g_autoptr(GArray) first = wiring_path(wiring, quartet.a, quartet.b),
                      second = wiring_path(wiring, quartet.c, quartet.d);
    ARRAY_EACH (const int, one, first)
        ARRAY_EACH (const int, other, second)
            if (*one == *other)
                return false;
    return true;
}

GHashTable *wiring_splits(const Topology *wiring, int hosts)
{
    GHashTable *splits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree int *routes = topology_routes_to(wiring, 0, NULL);
    for (int link = 0; link < (int)wiring->links->len; link++) {
        g_autofree char *sides = g_strnfill((size_t)hosts, '0');
        for (int host = 1; host < hosts; host++)
            for (int node = host; node != 0;
                 node = link_other_end(topology_link(wiring, routes[node]), node))
                if (routes[node] == link)
                    sides[host] = '1';
        if (strchr(sides, '1'))
            g_hash_table_add(splits, g_steal_pointer(&sides));
    }
    return splits;
}

guint splits_missing(GHashTable *some, GHashTable *all)
{
    guint missing = 0;
    g_autoptr(GList) splits = g_hash_table_get_keys(some);
    for (const GList *each = splits; each; each = each->next)
        missing += !g_hash_table_contains(all, each->data);
    return missing;
}
