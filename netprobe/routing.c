#include "netprobe/routing.h"

#include <math.h>

typedef struct {
    LinkLoad *load;
    Paths *paths;
    GHashTable *owners; /* an address on the mapped network to its node, plus one */
    const bool *has_told;
} Router;

/* Many hosts may share an address that is not on the mapped network, so first addresses win. */
static GHashTable *find_owners(const Topology *topology)
{
    GHashTable *owners = g_hash_table_new(g_str_hash, g_str_equal);
    for (int index = 0; index < (int)topology->nodes->len; index++) {
        char **addresses = topology_node(topology, index)->addresses;
        for (int i = 0; addresses && addresses[i]; i++)
            if (!i || !g_hash_table_contains(owners, addresses[i]))
                g_hash_table_insert(owners, addresses[i], GINT_TO_POINTER(index + 1));
    }
    return owners;
}

static int owner_of(const Router *router, const char *address)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(router->owners, address)) - 1;
}

static void route_between(const Router *router, int from, int to, double bps)
{
    const Topology *topology = router->load->topology;
    g_autoptr(GArray) path = paths_spread(router->paths, from, to);
    ARRAY_EACH (const Crossing, crossing, path)
        if (bps > 0)
            link_load_add(router->load, crossing->link, crossing_way(topology, crossing),
                          topology_node(topology, from)->id, topology_node(topology, to)->id,
                          crossing->share * bps);
}

/* The peer is not on the map, so only the host's own link is sure. */
static void route_to_unmapped(const Router *router, const Exchange *exchange)
{
    const Node *host = topology_node(router->load->topology, exchange->host);
    if (!node_is_end_host(host))
        return;
    int link = *ARRAY_AT(int, host->links, 0);
    int outward = topology_link(router->load->topology, link)->a != exchange->host;
    if (exchange->sent_bps > 0)
        link_load_add(router->load, link, outward, host->id, exchange->peer_address,
                      exchange->sent_bps);
    if (exchange->received_bps > 0)
        link_load_add(router->load, link, !outward, exchange->peer_address, host->id,
                      exchange->received_bps);
}

/* The receiver's count is the one that is used: it leaves out what was dropped on the way. */
static void route(const Router *router, const Exchange *exchange)
{
    int peer = owner_of(router, exchange->peer_address);
    if (!node_is_end_host(topology_node(router->load->topology, exchange->host)) &&
        owner_of(router, exchange->own_address) != exchange->host)
        return; /* it only passed that on */
    if (peer < 0) {
        route_to_unmapped(router, exchange);
        return;
    }
    route_between(router, peer, exchange->host, exchange->received_bps);
    if (!router->has_told[peer])
        route_between(router, exchange->host, peer, exchange->sent_bps);
}

/* With no witness on one of its sides, a link on which nothing was seen may yet be full. */
static void mark_unknown(LinkLoad *load, const bool *has_told)
{
    const Topology *topology = load->topology;
    if (!topology->nodes->len)
        return;
    /* Among several paths, any host that did not tell may have used it. */
    if (topology_has_loops(topology)) {
        for (int i = 0; load->unmeasured->len && i < (int)topology->links->len; i++)
            if (!has_told[topology_link(topology, i)->a] &&
                !has_told[topology_link(topology, i)->b] && !load->links[i].talkers->len)
                load->links[i].bps[0] = load->links[i].bps[1] = NAN;
        return;
    }
    g_autoptr(GArray) order = ARRAY_OF(int);
    g_autofree int *routes = topology_routes_to(topology, 0, order),
                   *witnesses = g_new0(int, topology->nodes->len);
    int total = 0;
    ARRAY_EACH (const int, node, order)
        total += witnesses[*node] = has_told[*node];
    for (guint i = order->len - 1; i > 0; i--) {
        int node = *ARRAY_AT(int, order, i);
        LinkUse *use = &load->links[routes[node]];
        witnesses[link_other_end(topology_link(topology, routes[node]), node)] += witnesses[node];
        /* A host sees all that crosses its own link. */
        const Link *link = topology_link(topology, routes[node]);
        bool is_watched =
            (has_told[link->a] && node_is_end_host(topology_node(topology, link->a))) ||
            (has_told[link->b] && node_is_end_host(topology_node(topology, link->b)));
        if (!is_watched && (!witnesses[node] || witnesses[node] == total) && !use->talkers->len)
            use->bps[0] = use->bps[1] = NAN;
    }
}

LinkLoad *routing_spread(const Topology *topology, const GArray *exchanges, const bool *has_told,
                         double seconds)
{
    g_autoptr(Paths) paths = paths_new(topology);
    g_autoptr(GHashTable) owners = find_owners(topology);
    Router router = {link_load_new(topology, seconds), paths, owners, has_told};
    ARRAY_EACH (const Exchange, exchange, exchanges)
        route(&router, exchange);
    for (int node = 0; node < (int)topology->nodes->len; node++)
        if (topology_node(topology, node)->kind == NODE_HOST && !has_told[node])
            g_ptr_array_add(router.load->unmeasured, g_strdup(topology_node(topology, node)->id));
    mark_unknown(router.load, has_told);
    return router.load;
}
