#include "netprobe/infer/measure.h"

#include "common/quantile.h"
#include "netprobe/infer/loads.h"

enum { FILLING_PASSES = 3, MAX_FILLS = 5, MAX_PAIRS = 5, SECOND_OPINIONS = 2 };

/* Links that follow each other with no branch between: probes cannot tell them apart. */
typedef struct {
    GArray *links;
    int ends[2], end_links[2];
} Series;

static Series series_of(const Tree *tree, int link)
{
    Series series = {g_array_append_val(ARRAY_OF(int), link),
                     {link, tree_node(tree, link)->parent},
                     {link, link}};
    for (int side = 0; side < 2; side++) {
        int *end = &series.ends[side], *last = &series.end_links[side];
        while (tree_degree(tree, *end) == 2) {
            *last = tree_branch(tree, *end, tree_branch(tree, *end, 0) == *last);
            *end = tree_far_end(tree, *end, *last);
            g_array_append_val(series.links, *last);
        }
    }
    return series;
}

static void series_clear(Series *series)
{
    g_array_unref(series->links);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Series, series_clear)

/* The node from which the series' last link leads to one of its ends. */
static int before_end(const Tree *tree, const Series *series, int side)
{
    return tree_far_end(tree, series->ends[side], series->end_links[side]);
}

static int host_at(const Tree *tree, const Series *series, int side)
{
    return tree_nearest_host(tree, before_end(tree, series, side), series->end_links[side], true);
}

static void measure_path(Worker *worker, int link)
{
    g_auto(Series) series = series_of(worker->tree, link);
    /* If the hosts are the limit, others may do better. */
    bool joins_switches = tree_node(worker->tree, link)->kind != NODE_HOST;
    for (int pairs = 0; !pairs || (pairs < MAX_PAIRS && joins_switches &&
                                   tree_link(worker->tree, link)->outruns_hosts);
         pairs++)
        load_measure_path(worker, host_at(worker->tree, &series, 0),
                          host_at(worker->tree, &series, 1));
}

/* What a link delivers while it is offered more; NaN if it then takes the load after all. */
static double rate_when_full(Worker *worker, Trial *trial, double train_bps)
{
    g_autoptr(GArray) rates = ARRAY_OF(double);
    for (int runs = 0; runs < MAX_FILLS; runs++) {
        if (runs && !load_run(worker, trial))
            break;
        if (!load_most_queued(trial))
            return NAN;
        double rate_bps = load_delivered_bps(trial);
        if (rate_bps < 1.03 * train_bps)
            return train_bps;
        ARRAY_EACH (const double, earlier_bps, rates)
            if (fabs(rate_bps - *earlier_bps) < 0.04 * rate_bps)
                return (rate_bps + *earlier_bps) / 2;
        g_array_append_val(rates, rate_bps);
    }
    return quantile_of(rates, 0.5);
}

bool measure_by_filling(Worker *worker, int link)
{
    Tree *tree = worker->tree;
    g_auto(Series) series = series_of(tree, link);
    g_autoptr(GArray) receivers = ARRAY_OF(int), senders = ARRAY_OF(int);
    for (int side = 0; side < 2; side++)
        tree_hosts_beyond(tree, before_end(tree, &series, side), series.end_links[side],
                          MAX_LOAD_FLOWS, side ? senders : receivers);
    if (senders->len < 2 && receivers->len < 2) {
        tree_link(tree, link)->was_filled = series.links->len == 1;
        return false;
    }
    double before_bps = tree_link(tree, link)->proven_bps;
    Ramp ramp = {senders, receivers, series.links, before_bps};
    g_autoptr(Load) load = load_ramp_up(worker, &ramp);
    double full_bps = load ? rate_when_full(worker, load->trial, ramp.carried_bps) : NAN;
    ARRAY_EACH (const int, each, series.links) {
        tree_link(tree, *each)->proven_bps = fmax(full_bps, ramp.carried_bps);
        tree_link(tree, *each)->was_filled = !isnan(full_bps) && series.links->len == 1;
    }
    return tree_link(tree, link)->proven_bps > 1.1 * before_bps;
}

static bool is_slower_than_a_neighbour(const Tree *tree, int link)
{
    int node = tree_node(tree, link)->parent;
    ARRAY_EACH (const int, other, tree_node(tree, node)->children)
        if (tree_node(tree, *other)->kind == NODE_HOST &&
            tree_link(tree, link)->proven_bps < 0.8 * tree_link(tree, *other)->proven_bps)
            return true;
    return false;
}

/* Another's busy link may have held back both the train and the load. So before a host's link is
 * called slow, trains to other hosts give a second opinion. */
static void fill(Worker *worker, int link)
{
    Tree *tree = worker->tree;
    bool has_grown = measure_by_filling(worker, link);
    double filled_bps = tree_link(tree, link)->proven_bps;
    for (int i = 0; i < SECOND_OPINIONS && tree_node(tree, link)->kind == NODE_HOST &&
                    is_slower_than_a_neighbour(tree, link);
         i++)
        measure_path(worker, link);
    bool was_held_back = tree_link(tree, link)->proven_bps > 1.1 * filled_bps;
    tree_link(tree, link)->was_filled &= !was_held_back;
    if (has_grown || was_held_back)
        *(bool *)worker->data = true;
}

/* Two hosts whose paths meet at one end of a series, or that end twice if it is a host. */
static void hosts_around(const Tree *tree, const Series *series, int side, int hosts[2])
{
    int end = series->ends[side], degree = tree_degree(tree, end);
    g_autoptr(GArray) branches = ARRAY_OF(int);
    int start = g_rand_int_range(tree->random, 0, degree);
    for (int wants_host = 1; wants_host >= 0; wants_host--) {
        for (int i = 0; i < degree && branches->len < 2; i++) {
            int link = tree_branch(tree, end, (start + i) % degree);
            if (link != series->end_links[side] &&
                (tree_node(tree, tree_far_end(tree, end, link))->kind == NODE_HOST) == wants_host)
                g_array_append_val(branches, link);
        }
    }
    for (guint i = 0; i < 2; i++)
        hosts[i] = i < branches->len
                       ? tree_nearest_host(tree, end, *ARRAY_AT(int, branches, i), true)
                       : end;
}

static double round_trip_ns(Worker *worker, int from, int to)
{
    double trip_ns = 0;
    if (from != to)
        worker_ping(worker, from, &to, 1, &trip_ns);
    return trip_ns;
}

/* Two round trips across a link, less the two that stay on its sides, cross it four times. */
static void time_link(Worker *worker, int link)
{
    g_auto(Series) series = series_of(worker->tree, link);
    int near[2], far[2];
    hosts_around(worker->tree, &series, 0, near);
    hosts_around(worker->tree, &series, 1, far);
    double total_ns = round_trip_ns(worker, near[0], far[0]);
    total_ns += round_trip_ns(worker, near[1], far[1]);
    total_ns -= round_trip_ns(worker, near[0], near[1]);
    total_ns -= round_trip_ns(worker, far[0], far[1]);
    ARRAY_EACH (const int, each, series.links) {
        if (total_ns > 0) {
            tree_link(worker->tree, *each)->latency_s =
                round(total_ns / 4 / series.links->len) / 1e9;
            tree_link(worker->tree, *each)->evidence |= BY_ROUND_TRIP;
        }
    }
}

typedef enum { EVERY_LINK, UNFILLED_LINKS } Choice;

/* One link of each series: the hosts' first, since the others are filled through them. */
static void add_links(Scheduler *scheduler, const Tree *tree, Choice choice)
{
    g_autoptr(GArray) hosts = ARRAY_OF(int), others = ARRAY_OF(int);
    for (int link = 0; link < (int)tree->nodes->len; link++) {
        const TreeNode *node = tree_node(tree, link);
        if (node->parent < 0 ||
            (choice == UNFILLED_LINKS && (node->link.was_filled || node->link.outruns_hosts)))
            continue;
        g_auto(Series) series = series_of(tree, link);
        bool is_first = true;
        ARRAY_EACH (const int, other, series.links)
            is_first &= link <= *other;
        if (is_first)
            g_array_append_val(node->kind == NODE_HOST ? hosts : others, link);
    }
    tree_shuffle(tree, hosts); /* neighbours would wait for each other */
    g_array_append_vals(hosts, others->data, others->len);
    ARRAY_EACH (const int, link, hosts)
        scheduler_add(scheduler, *link);
}

bool measure_links(Scheduler *scheduler, Tree *tree, GError **error)
{
    /* What was filled before may have been a link that was still hidden. */
    POINTERS_EACH (TreeNode, node, tree->nodes)
        node->link.was_filled = false;
    add_links(scheduler, tree, EVERY_LINK);
    if (!scheduler_run(scheduler, &(Stage){"sending trains", measure_path, SCHEDULER_SLOTS, NULL},
                       error))
        return false;
    bool has_grown = true;
    for (int pass = 0; pass < FILLING_PASSES && has_grown; pass++) {
        has_grown = false;
        add_links(scheduler, tree, UNFILLED_LINKS);
        if (!scheduler_run(scheduler, &(Stage){"filling links", fill, SCHEDULER_SLOTS, &has_grown},
                           error))
            return false;
    }
    add_links(scheduler, tree, EVERY_LINK);
    return scheduler_run(scheduler, &(Stage){"timing links", time_link, SCHEDULER_SLOTS, NULL},
                         error);
}
