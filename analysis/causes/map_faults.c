#include "analysis/causes/map_faults.h"

#include "analysis/causes/table.h"
#include "common/quantile.h"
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

void map_faults_add(Baseline *baseline)
{
    const Model *model = baseline->model;
    g_auto(Routes) routes = routes_new(model->fabric);
    const Trace *trace = model->trace;
    const Topology *map =
        model->fabric->has_speeds ? model->fabric->topology : trace->run->topology;
    g_autofree double *peers_bps =
        model->fabric->has_speeds ? compare_speeds(map) : slow_links_find(map);
    g_autofree bool *is_seen = g_new0(bool, map->links->len + 1);
    double usual_ns = usual_latency_ns(map);
    ARRAY_EACH (const Task, task, trace->tasks) {
        Route route = routes_between(&routes, model->job.host_of[0], task->host);
        for (int i = 0; i < route.count; i++) {
            int link = route.hops[i].link;
            if (link >= (int)map->links->len || is_seen[link])
                continue;
            is_seen[link] = true;
            MappedLink mapped = {topology_link(model->fabric->topology, link), peers_bps[link],
                                 usual_ns};
            CAUSES_EACH (cause) {
                double peers = cause->find_on_map ? cause->find_on_map(&mapped) : 0;
                if (!(peers > 0))
                    continue;
                Culprit *culprit =
                    baseline_culprit(baseline, baseline_link_culprit(baseline, cause, link));
                culprit->peers = peers;
                culprit->host =
                    model->fabric->has_speeds && !i ? model->job.host_of[0] : task->host;
                culprit_charge(culprit, 0, trace->wall_ns, 0);
            }
        }
    }
}
