#include "netprobe/survey.h"

#include "netprobe/learning_probe.h"
#include "netprobe/train_probe.h"
#include "netprobe/tree.h"

#include <math.h>

typedef struct {
    const Survey *survey;
    int host_count;
    TrainProbe *trains;
    LearningProbe learning;
    Topology *topology;
} Surveyor;

static Answer ask(void *data, Quartet quartet, GError **error)
{
    Surveyor *surveyor = data;
    return surveyor->survey->use_learning ? learning_probe_ask(&surveyor->learning, quartet, error)
                                          : train_probe_ask(surveyor->trains, quartet, error);
}

static void report(const Surveyor *surveyor, const char *activity, size_t done, size_t total)
{
    if (surveyor->survey->progress)
        surveyor->survey->progress(activity, done, total);
}

static void report_placed(void *data, int placed)
{
    const Surveyor *surveyor = data;
    report(surveyor, "finding switches", (size_t)placed, (size_t)surveyor->host_count);
}

static int add_switch(Topology *topology, bool is_unresolved, int *last_number)
{
    for (;;) { /* a host may have a name like ours */
        g_autofree char *id =
            g_strdup_printf(is_unresolved ? "unresolved%d" : "sw%d", ++last_number[is_unresolved]);
        if (topology_find(topology, id) < 0)
            return topology_add_node(topology, id, is_unresolved ? NODE_UNRESOLVED : NODE_SWITCH);
    }
}

/* Switches are numbered by their first host, so that the same wiring gets the same names. */
static void adopt_tree(const Surveyor *surveyor, const GArray *tree)
{
    Topology *topology = surveyor->topology;
    g_autoptr(GArray) order = ARRAY_OF(int);
    g_autofree int *place = g_new(int, tree->len);
    for (int node = 0; node < (int)tree->len; node++) {
        bool is_host = node < surveyor->host_count;
        place[node] =
            is_host ? topology_add_node(topology, surveyor->survey->names[node], NODE_HOST) : -1;
        if (is_host)
            g_array_append_val(order, node);
    }
    int last_number[2] = {0};
    for (guint next = 0; next < order->len; next++) {
        int node = *ARRAY_AT(int, order, next);
        ARRAY_EACH (const int, other, ARRAY_AT(TreeNode, tree, node)->neighbours) {
            if (place[*other] < 0) {
                place[*other] = add_switch(
                    topology, ARRAY_AT(TreeNode, tree, *other)->is_unresolved, last_number);
                g_array_append_val(order, *other);
            }
            if (place[node] < place[*other])
                topology_add_link(topology, NULL, place[node], place[*other]);
        }
    }
}

/* A path's rate is a lower bound for each of its links. */
static bool measure_path(const Surveyor *surveyor, int from, int to, GError **error)
{
    double rate_bps;
    if (!train_probe_rate(surveyor->trains, from, to, &rate_bps, error))
        return false;
    g_autofree int *routes = topology_routes_to(surveyor->topology, to, NULL);
    for (int node = from; node != to;) {
        Link *link = topology_link(surveyor->topology, routes[node]);
        link->capacity_bps = fmax(link->capacity_bps, rate_bps);
        node = link_other_end(link, node);
    }
    return true;
}

/* The hosts on one side of a link, nearest first. */
static GArray *hosts_beyond(const Topology *topology, const Link *link, int end)
{
    g_autoptr(GArray) order = ARRAY_OF(int);
    int near = link_other_end(link, end);
    g_autofree int *routes = topology_routes_to(topology, near, order);
    g_autofree bool *is_beyond = g_new0(bool, topology->nodes->len);
    GArray *hosts = ARRAY_OF(int);
    ARRAY_EACH (const int, node, order) {
        is_beyond[*node] =
            *node == end ||
            (*node != near &&
             is_beyond[link_other_end(topology_link(topology, routes[*node]), *node)]);
        if (is_beyond[*node] && topology_node(topology, *node)->kind == NODE_HOST)
            g_array_append_val(hosts, *node);
    }
    return hosts;
}

/* Several pairs of hosts are tried, so that one slow neighbour does not make a link look slow. */
static bool measure_link(const Surveyor *surveyor, const Link *link, GError **error)
{
    enum { PAIRS = 3 };
    g_autoptr(GArray) senders = hosts_beyond(surveyor->topology, link, link->a);
    g_autoptr(GArray) receivers = hosts_beyond(surveyor->topology, link, link->b);
    for (guint i = 0; i < PAIRS; i++)
        if (!measure_path(surveyor, *ARRAY_AT(int, senders, i % senders->len),
                          *ARRAY_AT(int, receivers, i % receivers->len), error))
            return false;
    return true;
}

/* A link between switches is known only if it was slower than the hosts at both ends could fill.
 * Otherwise only a shared queue shows that it is not much faster. */
static bool may_be_faster(const Surveyor *surveyor, const Link *link)
{
    const Topology *topology = surveyor->topology;
    if (!surveyor->survey->use_learning || MIN(link->a, link->b) < surveyor->host_count)
        return false;
    const int ends[] = {link->a, link->b};
    for (int i = 0; i < 2; i++) {
        g_autoptr(GArray) hosts = hosts_beyond(topology, link, ends[i]);
        int own_link = *ARRAY_AT(int, topology_node(topology, *ARRAY_AT(int, hosts, 0))->links, 0);
        if (link->capacity_bps > 0.8 * topology_link(topology, own_link)->capacity_bps)
            return true;
    }
    return false;
}

static void explain_limits(const Surveyor *surveyor)
{
    Topology *topology = surveyor->topology;
    bool used_learning = surveyor->survey->use_learning, lacks_capacity = false;
    ARRAY_EACH (Link, link, topology->links) {
        g_autoptr(GStrvBuilder) evidence = g_strv_builder_new();
        if (surveyor->host_count > 3)
            g_strv_builder_add(evidence, used_learning ? "address-learning" : "shared-queue");
        if (!isnan(link->capacity_bps))
            g_strv_builder_add(evidence, "packet-train");
        lacks_capacity |= isnan(link->capacity_bps);
        link->evidence = g_strv_builder_end(evidence);
        link->may_be_faster = may_be_faster(surveyor, link);
    }
    const char *notes[] = {
        !topology_count(topology, NODE_UNRESOLVED) ? NULL
        : used_learning
            ? "Some wiring is unresolved: the switches dropped or flooded the probe frames."
            : "Some wiring is unresolved: its links were too fast, too unequal or too busy for the "
              "shared-queue probe. Try --learning.",
        used_learning || surveyor->host_count <= 3
            ? NULL
            : "Switches joined by a link much faster than their hosts' appear as one; --learning "
              "tells them apart.",
        lacks_capacity ? "Some capacities are unknown: the hosts could not fill those links."
                       : NULL,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(notes); i++)
        if (notes[i])
            g_ptr_array_add(topology->notes, g_strdup(notes[i]));
}

Topology *survey_network(Network *network, const Survey *survey, GError **error)
{
    g_autoptr(TrainProbe) trains = train_probe_new(network);
    g_autoptr(Topology) topology = topology_new();
    Surveyor surveyor = {survey, network->host_count, trains, {network, 0}, topology};
    g_autoptr(GArray) tree =
        tree_infer(network->host_count, &(Oracle){ask, report_placed, &surveyor}, error);
    if (!tree)
        return NULL;
    adopt_tree(&surveyor, tree);
    for (guint i = 0; i < topology->links->len; i++) {
        if (!measure_link(&surveyor, topology_link(topology, (int)i), error))
            return NULL;
        report(&surveyor, "measuring links", i + 1, topology->links->len);
    }
    explain_limits(&surveyor);
    return g_steal_pointer(&topology);
}
