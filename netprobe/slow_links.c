#include "netprobe/slow_links.h"

#include "common/quantile.h"
#include "common/units.h"

#include <math.h>

double *slow_links_find(const Topology *topology)
{
    g_autoptr(GArray) of_hosts = ARRAY_OF(double), between = ARRAY_OF(double);
    ARRAY_EACH (const Link, link, topology->links)
        if (link->capacity_bps > 0)
            g_array_append_val(link_ends_at(topology, link, NODE_HOST) ? of_hosts : between,
                               link->capacity_bps);
    double hosts_bps = quantile_of(of_hosts, 0.5),
           between_bps = fmax(hosts_bps, between->len > 2 ? quantile_of(between, 0.5) : NAN);
    double *peers_bps = g_new0(double, topology->links->len + 1);
    for (int i = 0; i < (int)topology->links->len; i++) {
        const Link *link = topology_link(topology, i);
        double usual_bps = link_ends_at(topology, link, NODE_HOST) ? hosts_bps : between_bps;
        if (link->capacity_bps > 0 && link->capacity_bps <= usual_bps / 3 &&
            (!link->may_be_faster || link_is_in_series(topology, link)))
            peers_bps[i] = usual_bps;
    }
    return peers_bps;
}

char *capacity_text(double capacity_bps)
{
    if (!(capacity_bps > 0))
        return g_strdup("speed unknown");
    double unit = pow(10, floor(log10(capacity_bps * 1.05)) - 1);
    return g_strdup(format_bit_rate(round(capacity_bps / unit) * unit).text);
}

char *link_capacity_text(const Link *link)
{
    g_autofree char *rate = capacity_text(link->capacity_bps);
    return g_strconcat(link->may_be_faster && link->capacity_bps > 0 ? "≥ " : "", rate, NULL);
}

char *slow_link_sentence(const Topology *topology, int index, double peers_bps)
{
    const Link *link = topology_link(topology, index);
    g_autofree char *own = capacity_text(link->capacity_bps), *peers = capacity_text(peers_bps);
    return g_strdup_printf(
        "The link between %s and %s%s is slow: %s, where its peers have %s",
        topology_node(topology, link->a)->id, topology_node(topology, link->b)->id,
        link->may_be_faster ? ", or the one in series with it," : "", own, peers);
}
