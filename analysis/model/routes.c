#include "analysis/model/routes.h"

#include <math.h>

Routes routes_new(const Fabric *fabric)
{
    return (Routes){fabric, ORDERED_MAP_OF(Route)};
}

void routes_clear(Routes *routes)
{
    ARRAY_EACH (Route, route, routes->known.rows)
        g_free((void *)route->hops);
    ordered_map_clear(&routes->known);
}

Route routes_between(Routes *routes, int from_host, int to_host)
{
    const GArray *nodes = routes->fabric->nodes;
    return from_host == to_host ? (Route){0}
                                : routes_between_nodes(routes, *ARRAY_AT(int, nodes, from_host),
                                                       *ARRAY_AT(int, nodes, to_host));
}

Route routes_between_nodes(Routes *routes, int from, int to)
{
    Route *route = ordered_map_at(&routes->known, key_of_pair(from, to));
    if (route->is_remote)
        return *route;
    const Fabric *fabric = routes->fabric;
    g_autoptr(GArray) path = paths_spread(fabric->paths, from, to);
    Hop *hops = g_new0(Hop, path->len);
    ARRAY_EACH (const Crossing, crossing, path) {
        const Link *link = topology_link(fabric->topology, crossing->link);
        hops[route->count++] =
            (Hop){crossing->link, crossing_way(fabric->topology, crossing), crossing->share};
        route->ns_per_byte =
            fmax(route->ns_per_byte, crossing->share * 8e9 / fmax(link->capacity_bps, 1));
        route->latency_ns += crossing->share * 1e9 * link->latency_s;
    }
    route->latency_ns =
        isnan(fabric->path_latency_ns) ? route->latency_ns : fabric->path_latency_ns;
    route->hops = hops;
    route->is_remote = true;
    route->rounds = 1;
    return *route;
}

bool route_crosses(const Route *route, int link)
{
    for (int i = 0; i < route->count; i++)
        if (route->hops[i].link == link)
            return true;
    return false;
}
