#include "analysis/causes/map_faults.h"

#include "analysis/causes/table.h"
#include "common/quantile.h"
#include "netprobe/job_links.h"
#include "netprobe/slow_links.h"

static double usual_latency_ns(const Topology *topology)
{
    g_autoptr(GArray) latencies = ARRAY_OF(double);
    ARRAY_EACH (const Link, link, topology->links)
        if (link->latency_s >= 0)
            g_array_append_val(latencies, link->latency_s);
    return 1e9 * quantile_of(latencies, 0.5);
}

/* With no map, a host's peers are the faster half of the job's hosts. */
static double *compare_speeds(const Topology *guessed)
{
    g_autoptr(GArray) speeds = ARRAY_OF(double);
    ARRAY_EACH (const Link, link, guessed->links)
        g_array_append_val(speeds, link->capacity_bps);
    double usual_bps = quantile_of(speeds, floor(speeds->len / 2.0) / MAX(speeds->len - 1, 1)),
           *peers_bps = g_new(double, speeds->len);
    for (guint i = 0; i < speeds->len; i++)
        peers_bps[i] = usual_bps;
    return peers_bps;
}

/* For each link, a host of the job whose traffic may cross it; or NOBODY. */
static int *find_users(const Model *model)
{
    const Topology *topology = model->fabric->topology;
    g_autoptr(GArray) nodes = ARRAY_OF(int);
    g_autofree int *host_plus_one = g_new0(int, topology->nodes->len);
    int *users = g_new0(int, topology->links->len + 1);
    ARRAY_EACH (const Task, task, model->trace->tasks) {
        int node = *ARRAY_AT(int, model->fabric->nodes, task->host);
        g_array_append_vals(nodes, &node, !host_plus_one[node]);
        host_plus_one[node] = task->host + 1;
    }
    g_autofree bool *is_used = job_links_between(topology, nodes);
    for (guint link = 0; link < topology->links->len; link++)
        users[link] = is_used[link] ? model->job.host_of[0] : NOBODY;
    g_auto(Routes) routes = routes_new(model->fabric);
    for (guint i = nodes->len; i-- > 1;) {
        int node = *ARRAY_AT(int, nodes, i);
        Route route = routes_between_nodes(&routes, *ARRAY_AT(int, nodes, 0), node);
        for (int hop = model->fabric->has_speeds; hop < route.count; hop++)
            users[route.hops[hop].link] = host_plus_one[node] - 1;
    }
    return users;
}

void map_faults_add(Baseline *baseline)
{
    const Model *model = baseline->model;
    const Topology *map =
        model->fabric->has_speeds ? model->fabric->topology : model->trace->run->topology;
    g_autofree double *peers_bps =
        model->fabric->has_speeds ? compare_speeds(map) : slow_links_find(map);
    g_autofree int *users = find_users(model);
    double usual_ns = usual_latency_ns(map);
    for (int link = 0; link < (int)map->links->len; link++) {
        MappedLink mapped = {topology_link(model->fabric->topology, link), peers_bps[link],
                             usual_ns};
        CAUSES_EACH (cause) {
            double peers =
                cause->find_on_map && users[link] != NOBODY ? cause->find_on_map(&mapped) : 0;
            if (!(peers > 0))
                continue;
            Culprit *culprit =
                baseline_culprit(baseline, baseline_link_culprit(baseline, cause, link));
            culprit->peers = peers;
            culprit->host = users[link];
            culprit_charge(culprit, 0, model->trace->wall_ns, 0);
        }
    }
}
