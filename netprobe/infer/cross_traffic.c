#include "netprobe/infer/cross_traffic.h"

#include "common/quantile.h"

enum { PATHS = 2, TRAINS = 5, LIGHT_PACKETS = 24, AT_ONCE = 4, MAX_ROUNDS = 2000 };

static const double quiet_share = 0.15;

/* One path over one direction of a link. */
typedef struct {
    int link, way, from, to;
    GArray *path;
    GArray *estimates; /* double: the traffic that each train met */
    int trains;
} PathProbe;

static void path_probe_clear(void *data)
{
    PathProbe *path_probe = data;
    g_array_unref(path_probe->path);
    g_array_unref(path_probe->estimates);
}

/* The nearest host beyond a link that can probe, over links that are known to be quiet; or -1. */
static int quiet_host(const LinkLoad *load, const int *host_of, int node, int first_link)
{
    const Topology *topology = load->topology;
    g_autoptr(GArray) queue = ARRAY_OF(Crossing);
    g_array_append_vals(queue, &(Crossing){first_link, node, 0, 1}, 1);
    for (guint next = 0; next < MIN(queue->len, topology->links->len); next++) {
        Crossing at = *ARRAY_AT(Crossing, queue, next);
        at.to = link_other_end(topology_link(topology, at.link), at.from);
        if (!(link_load_share(load, at.link) < quiet_share))
            continue;
        if (host_of[at.to] >= 0)
            return at.to;
        ARRAY_EACH (const int, link, topology_node(topology, at.to)->links)
            if (*link != at.link)
                g_array_append_vals(queue, &(Crossing){*link, at.to, 0, 1}, 1);
    }
    return -1;
}

/* Hosts on different branches of one end of a link, its own first: two paths that share only that
 * link tell its traffic from that on the others. Returns how many there are. */
static int hosts_around(const LinkLoad *load, const int *host_of, int link, int end,
                        int hosts[PATHS])
{
    int count = 0;
    for (int wants_own = 1; wants_own >= 0; wants_own--) {
        ARRAY_EACH (const int, branch, topology_node(load->topology, end)->links) {
            bool is_own =
                link_ends_at(load->topology, topology_link(load->topology, *branch), NODE_HOST);
            if (count < PATHS && *branch != link && is_own == wants_own &&
                (hosts[count] = quiet_host(load, host_of, end, *branch)) >= 0)
                count++;
        }
    }
    return count;
}

static GArray *plan_path_probes(const LinkLoad *load, const int *host_of)
{
    const Topology *topology = load->topology;
    g_autoptr(Paths) paths = paths_new(topology);
    GArray *path_probes = ARRAY_OWNING(PathProbe, path_probe_clear);
    for (int index = 0; index < (int)topology->links->len; index++) {
        const Link *link = topology_link(topology, index);
        if (link_ends_at(topology, link, NODE_HOST) || !paths_are_sure_of(paths, index) ||
            !(link_load_share(load, index) < 0.7))
            continue;
        int hosts[2][PATHS], counts[] = {hosts_around(load, host_of, index, link->a, hosts[0]),
                                         hosts_around(load, host_of, index, link->b, hosts[1])};
        for (int i = 0; counts[0] && counts[1] && i < 2 * PATHS; i++) {
            int way = i / PATHS, from = hosts[way][i % PATHS % counts[way]],
                to = hosts[!way][i % PATHS % counts[!way]];
            PathProbe path_probe = {
                index, way, from, to, paths_between(paths, from, to), ARRAY_OF(double), 0};
            g_array_append_val(path_probes, path_probe);
        }
    }
    return path_probes;
}

/* A train that enters a link of capacity C at rate R, beside traffic X, leaves at C R / (R + X). */
static double traffic_met(const Topology *topology, const PathProbe *path_probe, const Flow *train)
{
    double slowest_bps = train->sent_bps, entering_bps = NAN;
    ARRAY_EACH (const Crossing, crossing, path_probe->path) {
        entering_bps = crossing->link == path_probe->link ? slowest_bps : entering_bps;
        slowest_bps = fmin(slowest_bps, topology_link(topology, crossing->link)->capacity_bps);
    }
    double capacity_bps = topology_link(topology, path_probe->link)->capacity_bps;
    if (fmax(train->got.usual_bps, train->got.mean_bps) > 0.88 * slowest_bps)
        return 0;
    return fmin(entering_bps * (capacity_bps / train->got.mean_bps - 1), capacity_bps);
}

/* Most trains must meet the traffic, on each of the paths. */
static bool is_clear(const PathProbe *path_probe)
{
    int unhindered = 0;
    ARRAY_EACH (const double, bps, path_probe->estimates)
        unhindered += *bps == 0;
    return path_probe->trains && 2 * unhindered > (int)path_probe->estimates->len;
}

static bool wants_train(const PathProbe *first, guint index)
{
    const PathProbe *own = &first[index];
    bool follows = index % PATHS > 0;
    return own->trains < TRAINS && !is_clear(own) &&
           (!follows || (own[-1].trains == TRAINS && !is_clear(&own[-1])));
}

static GPtrArray *choose_round(GArray *path_probes)
{
    GPtrArray *chosen = g_ptr_array_new();
    g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < path_probes->len && chosen->len < AT_ONCE; i++) {
        PathProbe *path_probe = ARRAY_AT(PathProbe, path_probes, i);
        bool is_free = wants_train(ARRAY_AT(PathProbe, path_probes, 0), i);
        ARRAY_EACH (const Crossing, crossing, path_probe->path)
            is_free = is_free && !g_hash_table_contains(taken, GINT_TO_POINTER(crossing->link));
        if (!is_free)
            continue;
        ARRAY_EACH (const Crossing, crossing, path_probe->path)
            g_hash_table_add(taken, GINT_TO_POINTER(crossing->link));
        g_ptr_array_add(chosen, path_probe);
    }
    return chosen;
}

static void conclude(LinkLoad *load, const PathProbe *paths)
{
    double bps = INFINITY, capacity_bps = topology_link(load->topology, paths->link)->capacity_bps;
    for (int i = 0; i < PATHS; i++)
        bps = paths[i].estimates->len > TRAINS / 2 ? fmin(bps, quantile_of(paths[i].estimates, 0.5))
                                                   : 0;
    LinkUse *use = &load->links[paths->link];
    if (bps > 1.5 * use->bps[paths->way] + quiet_share * capacity_bps) {
        use->unattributed_bps[paths->way] = bps - use->bps[paths->way];
        use->bps[paths->way] = bps;
    }
}

bool cross_traffic_estimate(Network *network, const int *host_of, LinkLoad *load, GError **error)
{
    g_autoptr(GArray) path_probes = plan_path_probes(load, host_of);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        g_autoptr(GPtrArray) chosen = choose_round(path_probes);
        g_autoptr(Trial) trial = trial_new();
        if (!chosen->len)
            break;
        POINTERS_EACH (const PathProbe, path_probe, chosen)
            g_array_append_vals(trial->flows,
                                &(Flow){.from = host_of[path_probe->from],
                                        .to = host_of[path_probe->to],
                                        .packets = LIGHT_PACKETS},
                                1);
        trial_clear_results(trial);
        if (!network_run(network, &trial, 1, error))
            return false;
        for (guint i = 0; i < chosen->len; i++) {
            PathProbe *path_probe = chosen->pdata[i];
            const Flow *train = ARRAY_AT(Flow, trial->flows, i);
            path_probe->trains++;
            if (train->sent_bps > 0 && train->got.mean_bps > 0 &&
                !train_is_doubtful(network, train))
                g_array_append_vals(path_probe->estimates,
                                    &(double){traffic_met(load->topology, path_probe, train)}, 1);
        }
    }
    for (guint i = 0; i < path_probes->len; i += PATHS)
        conclude(load, ARRAY_AT(PathProbe, path_probes, i));
    return true;
}
