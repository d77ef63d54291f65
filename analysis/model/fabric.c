#include "analysis/model/fabric.h"

#include "common/quantile.h"
#include "netprobe/parts.h"
#include "netprobe/slow_links.h"

#include <math.h>

static Topology *copy_wiring(const Topology *map)
{
    Topology *copy = map ? topology_part(map, NULL, NULL) : topology_new();
    ARRAY_EACH (Link, link, copy->links) {
        link->capacity_bps = link->capacity_bps > 0 ? link->capacity_bps : INFINITY;
        link->latency_s = fmin(fmax(link->latency_s, 0), 100);
    }
    return copy;
}

/* Like the usual host's link, on the switch of the first. */
static Link usual_link(Topology *topology)
{
    g_autoptr(GArray) capacities = ARRAY_OF(double), latencies = ARRAY_OF(double);
    Link usual = {.b = NOBODY};
    bool hosts_forward = topology_hosts_forward(topology);
    ARRAY_EACH (const Node, node, topology->nodes) {
        if (!node_is_named_host(node) || !node->links->len ||
            (node->links->len > 1 && hosts_forward))
            continue;
        const Link *link = topology_link(topology, *ARRAY_AT(int, node->links, 0));
        usual.b = usual.b != NOBODY                          ? usual.b
                  : topology_node(topology, link->a) == node ? link->b
                                                             : link->a;
        g_array_append_val(capacities, link->capacity_bps);
        g_array_append_val(latencies, link->latency_s);
    }
    usual.capacity_bps = fmin(quantile_of(capacities, 0.5), INFINITY);
    usual.latency_s = fmax(quantile_of(latencies, 0.5), 0);
    return usual;
}

static void add_hosts(Fabric *fabric, const char *const *hosts)
{
    Topology *topology = fabric->topology;
    Link usual = usual_link(topology);
    for (; hosts && *hosts; hosts++) {
        int node = topology_find_host(topology, *hosts, *hosts);
        if (node < 0) {
            /* No host's name has a space. */
            if (usual.b == NOBODY)
                usual.b = topology_add_node(topology, "the network", NODE_UNRESOLVED);
            node = topology_add_node(topology, *hosts, NODE_HOST);
            int link = topology_add_link(topology, NULL, node, usual.b);
            topology_link(topology, link)->capacity_bps = usual.capacity_bps;
            topology_link(topology, link)->latency_s = usual.latency_s;
        }
        g_array_append_val(fabric->nodes, node);
    }
    fabric->paths = paths_new(topology);
}

Fabric *fabric_new(const Topology *map, const char *const *hosts)
{
    Fabric fabric = {copy_wiring(map), NULL, map ? (int)map->links->len : 0,
                     ARRAY_OF(int),    NAN,  .is_gauged = map && map->links->len};
    add_hosts(&fabric, hosts);
    return g_memdup2(&fabric, sizeof fabric);
}

/* Each has that of its host's interface. */
static void guess_speeds(Fabric *fabric, const Trace *trace)
{
    fabric->has_speeds = true;
    ARRAY_EACH (const Host, host, trace->hosts)
        fabric->has_speeds &= !isnan(host->speed_bps);
    for (int i = 0; fabric->has_speeds && i < (int)trace->hosts->len; i++) {
        const Node *node = topology_node(fabric->topology, *ARRAY_AT(int, fabric->nodes, i));
        if (node->links->len)
            topology_link(fabric->topology, *ARRAY_AT(int, node->links, 0))->capacity_bps =
                trace_host(trace, i)->speed_bps;
    }
}

Fabric *fabric_of_trace(const Trace *trace)
{
    g_autofree const char **hosts = g_new0(const char *, trace->hosts->len + 1);
    for (int i = 0; i < (int)trace->hosts->len; i++)
        hosts[i] = trace_host(trace, i)->id;
    Fabric *fabric = fabric_new(trace->run->topology, hosts);
    if (!fabric->is_gauged &&
        (fabric->is_gauged = trace_has_probes(trace) || trace_used_rdma(trace)))
        guess_speeds(fabric, trace);
    return fabric;
}

Fabric *fabric_copy(const Fabric *fabric, const char *const *more)
{
    Fabric copy = {copy_wiring(fabric->topology),
                   NULL,
                   fabric->mapped_links,
                   g_array_copy(fabric->nodes),
                   fabric->path_latency_ns,
                   fabric->is_gauged,
                   fabric->has_speeds};
    add_hosts(&copy, more);
    return g_memdup2(&copy, sizeof copy);
}

void fabric_free(Fabric *fabric)
{
    paths_free(fabric->paths);
    topology_free(fabric->topology);
    g_array_unref(fabric->nodes);
    g_free(fabric);
}

int fabric_port_link(const Fabric *fabric, int host, const HostPort *port)
{
    const GArray *links =
        topology_node(fabric->topology, *ARRAY_AT(int, fabric->nodes, host))->links;
    return port->link < 0 && links->len == 1 ? *ARRAY_AT(int, links, 0) : port->link;
}

char *fabric_link_name(const Fabric *fabric, int index)
{
    const Link *link = topology_link(fabric->topology, index);
    const char *a = topology_node(fabric->topology, link->a)->id;
    return fabric_is_guessed(fabric, index) ? g_strdup_printf("of %s", a)
                                            : link_name(fabric->topology, link);
}
