#include "netprobe/watch_plan.h"

#include "netprobe/round_trips.h"
#include "netprobe/witnesses.h"

#include <math.h>

/* How many of the hosts near a link are considered for it. */
enum { CANDIDATES = 16 };

typedef struct {
    WitnessSearch search;
    json_t *plan;
} Planner;

static bool has_address(const Node *node)
{
    return node->kind == NODE_HOST && node->addresses && node->addresses[0];
}

static size_t duties_of(const Planner *planner, int host)
{
    return json_array_size(
        json_object_get(planner->plan, topology_node(planner->search.topology, host)->id));
}

static json_t *witness_to_json(const WitnessSearch *search, int host)
{
    return json_pack("{ss sf}", "address", topology_node(search->topology, host)->addresses[0],
                     "round_trip_s", witness_round_trip_s(search, host));
}

/* Past any switches that are in series, to the first that branches. */
static json_t *far_witnesses(const WitnessSearch *search, int link, int node)
{
    while (!has_address(topology_node(search->topology, node))) {
        int via, first = witness_beyond(search, node, link, -1, &via);
        if (first < 0)
            return json_array();
        int second = witness_beyond(search, node, link, via, NULL);
        if (second >= 0)
            return json_pack("[oo]", witness_to_json(search, first),
                             witness_to_json(search, second));
        node = link_other_end(topology_link(search->topology, via), node);
        link = via;
    }
    return json_pack("[o]", witness_to_json(search, node));
}

/* The host at one of its ends, or else the nearby one that has the least to do. */
static int choose_watcher(const Planner *planner, int link, int *far_end)
{
    const Link *wire = topology_link(planner->search.topology, link);
    bool is_a_hosts = link_ends_at(planner->search.topology, wire, NODE_HOST);
    int best = -1;
    for (int i = 0; i < 2 * CANDIDATES; i++) {
        int end = i % 2 ? wire->b : wire->a;
        WitnessSearch search = planner->search;
        search.from = link + i / 2;
        int host = has_address(topology_node(search.topology, end)) ? end
                   : is_a_hosts                                     ? -1
                                : witness_beyond(&search, end, link, -1, NULL);
        if (host >= 0 &&
            duties_of(planner, host) < (best < 0 ? MAX_WATCHED_LINKS : duties_of(planner, best))) {
            best = host;
            *far_end = link_other_end(wire, end);
        }
    }
    return best;
}

static void assign(Planner *planner, int link)
{
    WitnessSearch search = planner->search;
    int far_end = -1;
    if (!paths_are_sure_of(search.paths, link) ||
        (search.from = choose_watcher(planner, link, &far_end)) < 0)
        return;
    g_autoptr(json_t) far = far_witnesses(&search, link, far_end);
    if (!json_array_size(far))
        return;
    g_autoptr(GArray) before = witnesses_on_path(&search, far_end);
    json_t *near =
        before->len ? witness_to_json(&search, *ARRAY_AT(int, before, before->len - 1)) : NULL;
    const char *watcher = topology_node(search.topology, search.from)->id;
    const Link *wire = topology_link(search.topology, link);
    if (!json_object_get(planner->plan, watcher))
        json_object_set_new(planner->plan, watcher, json_array());
    json_array_append_new(json_object_get(planner->plan, watcher),
                          json_pack("{ss so so? sO}", "id", wire->id, "latency_s",
                                    json_measure(wire->latency_s), "near", near, "far", far));
}

json_t *watch_plan(const Topology *topology)
{
    g_autoptr(Paths) paths = paths_new(topology);
    Planner planner = {{topology, .paths = paths}, json_object()};
    /* Hosts' own links go first, since nobody else can watch them. */
    for (int pass = 0; pass < 2; pass++)
        for (int link = 0; link < (int)topology->links->len; link++)
            if (link_ends_at(topology, topology_link(topology, link), NODE_HOST) == (pass == 0))
                assign(&planner, link);
    return planner.plan;
}

LinkHealth link_health_from(const PathHealth *near, const PathHealth *far, int far_count,
                            double latency_s)
{
    PathHealth beyond = {NAN, NAN}, before = near ? *near : (PathHealth){0, 0};
    bool is_whole = !isnan(before.excess_s);
    for (int i = 0; i < far_count; i++) {
        beyond =
            (PathHealth){fmin(beyond.excess_s, far[i].excess_s), fmin(beyond.loss, far[i].loss)};
        is_whole &= !isnan(far[i].excess_s);
    }
    if (isnan(beyond.excess_s))
        return (LinkHealth){NAN, NAN};
    double excess_s =
               near && is_whole ? fmax(beyond.excess_s - before.excess_s, 0) : beyond.excess_s,
           passed = is_whole ? fmin((1 - beyond.loss) / (1 - before.loss), 1) : 1 - beyond.loss;
    LinkHealth health = {fmax(excess_s / 2 + fmax(latency_s, 0), 0), 1 - sqrt(passed)};
    /* One good path clears a link. Only all the witnesses together can blame it. */
    return is_whole || !link_health_is_bad(health, latency_s) ? health : (LinkHealth){NAN, NAN};
}

bool link_health_is_bad(LinkHealth health, double latency_s)
{
    return health.loss >= TELLING_LOSS ||
           round_trip_is_long(2e9 * health.delay_s, 2e9 * fmax(latency_s, 0));
}
