#include "netprobe/slow_links.h"

#include "common/quantile.h"
#include "common/units.h"

#include <math.h>
#include <stdlib.h>

enum { LEAST_PEERS = 3 };

/* Links are peers only within a class. */
enum { OF_HOSTS, BETWEEN_SWITCHES, INSIDE_SWITCH };

static int class_of(const Topology *topology, const Link *link)
{
    return topology_node(topology, link->a)->adapter == ADAPTER_IN_SWITCH ? INSIDE_SWITCH
           : link_ends_at(topology, link, NODE_HOST)                      ? OF_HOSTS
                                                                          : BETWEEN_SWITCHES;
}

/* A capacity that one of them really has. */
static double usual_among(GArray *capacities)
{
    return quantile_of(capacities, floor(capacities->len / 2.0) / MAX(capacities->len - 1, 1));
}

/* Of a node's links of one class; NaN if too few were declared. */
static double declared_at(const Topology *topology, const Node *node, int class)
{
    g_autoptr(GArray) capacities = ARRAY_OF(double);
    ARRAY_EACH (const int, index, node->links) {
        const Link *link = topology_link(topology, *index);
        if (link->capacity_bps > 0 && link_is_declared(link) && class_of(topology, link) == class)
            g_array_append_val(capacities, link->capacity_bps);
    }
    return capacities->len >= LEAST_PEERS && node->kind != NODE_HOST ? usual_among(capacities)
                                                                     : NAN;
}

static void judge_declared(const Topology *topology, NetworkKind network, int class,
                           double *peers_bps)
{
    g_autofree double *local_bps = g_new(double, topology->nodes->len + 1);
    g_autoptr(GArray) all = ARRAY_OF(double), members = ARRAY_OF(int);
    for (int i = 0; i < (int)topology->links->len; i++) {
        const Link *link = topology_link(topology, i);
        if (link->network == network && link->capacity_bps > 0 && link_is_declared(link) &&
            class_of(topology, link) == class) {
            g_array_append_val(all, link->capacity_bps);
            g_array_append_val(members, i);
        }
    }
    for (int i = 0; all->len && i < (int)topology->nodes->len; i++)
        local_bps[i] = fmax(declared_at(topology, topology_node(topology, i), class),
                            declared_at(topology, topology_node(topology, i), OF_HOSTS));
    double everywhere_bps = usual_among(all);
    ARRAY_EACH (const int, index, members) {
        const Link *link = topology_link(topology, *index);
        /* An older switch has slower cables, but not narrower ones. */
        bool is_narrow =
            class == BETWEEN_SWITCHES && link->mode && strtol(link->mode, NULL, 10) < 4;
        double near_bps = (is_narrow ? fmax : fmin)(local_bps[link->a], local_bps[link->b]),
               usual_bps = isnan(near_bps) ? everywhere_bps : near_bps;
        peers_bps[*index] = link->capacity_bps < 0.95 * usual_bps ? usual_bps : 0;
    }
}

/* A bound says nothing, unless it is that of two links in series that were filled. Beside speeds
 * that were declared, it is more likely all that the hosts could send. */
static void judge_measured(const Topology *topology, NetworkKind network, double *peers_bps)
{
    g_autoptr(GArray) of_hosts = ARRAY_OF(double), between = ARRAY_OF(double);
    bool has_declared = false;
    ARRAY_EACH (const Link, link, topology->links) {
        if (link->network != network || !(link->capacity_bps > 0))
            continue;
        has_declared |= link_is_declared(link);
        g_array_append_val(link_ends_at(topology, link, NODE_HOST) ? of_hosts : between,
                           link->capacity_bps);
    }
    double hosts_bps = usual_among(of_hosts),
           between_bps = fmax(hosts_bps, between->len > 2 ? usual_among(between) : NAN);
    for (int i = 0; i < (int)topology->links->len; i++) {
        const Link *link = topology_link(topology, i);
        double usual_bps = link_ends_at(topology, link, NODE_HOST) ? hosts_bps : between_bps;
        if (link->network == network && !link_is_declared(link) && link->capacity_bps > 0 &&
            link->capacity_bps <= usual_bps / 3 &&
            (!link->may_be_faster || (link_is_in_series(topology, link) && !has_declared)))
            peers_bps[i] = usual_bps;
    }
}

double *slow_links_find(const Topology *topology)
{
    double *peers_bps = g_new0(double, topology->links->len + 1);
    for (NetworkKind network = 0; network < NETWORK_KINDS; network++) {
        judge_measured(topology, network, peers_bps);
        judge_declared(topology, network, OF_HOSTS, peers_bps);
        judge_declared(topology, network, BETWEEN_SWITCHES, peers_bps);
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
    if (!link->may_be_faster || !(link->capacity_bps > 0))
        return capacity_text(link->capacity_bps);
    /* A bound is rounded down, unless it is within a probe's error of the figure above. */
    double bps = 1.01 * link->capacity_bps, unit = pow(10, floor(log10(bps)) - 1);
    return g_strconcat("≥ ", format_bit_rate(floor(bps / unit) * unit).text, NULL);
}

char *link_end_text(const Topology *topology, const Link *link, int end)
{
    const Node *node = topology_node(topology, end);
    const char *port = link_port_at(link, end);
    return port && link->mode && node->links->len > 1
               ? g_strdup_printf("%s (port %s)", node->id, port)
               : g_strdup(node->id);
}

char *link_name(const Topology *topology, const Link *link)
{
    bool has_port = link->network == NETWORK_INFINIBAND && link->b_port;
    return g_strconcat(topology_node(topology, link->a)->id, "–",
                       topology_node(topology, link->b)->id, has_port ? ":" : NULL, link->b_port,
                       NULL);
}

char *slow_link_sentence(const Topology *topology, int index, double peers_bps)
{
    const Link *link = topology_link(topology, index);
    g_autofree char *own = capacity_text(link->capacity_bps), *peers = capacity_text(peers_bps),
                    *a = link_end_text(topology, link, link->a),
                    *b = link_end_text(topology, link, link->b);
    return g_strdup_printf("The link between %s and %s%s is slow: %s%s%s, where its peers have %s",
                           a, b, link->may_be_faster ? ", or the one in series with it," : "", own,
                           link->mode ? " at " : "", link->mode ? link->mode : "", peers);
}
