#include "netprobe/infer/timing.h"

#include "netprobe/infer/loads.h"
#include "netprobe/infer/shared_queue.h"

#include <string.h>

enum { FAR_HOSTS = 2, FAR_BRANCHES = 8 };

typedef struct {
    Worker *worker;
    const Region *region;
    bool *is_beyond;
    unsigned evidence; /* for the cut in `is_beyond`; 0 while there is none */
    Ambiguity ambiguity;
} Search;

static bool is_a_host(const Search *search, int branch)
{
    return region_is_host(search->worker->tree, search->region, branch);
}

static GArray *hosts_of_side(const Search *search, bool side)
{
    const Region *region = search->region;
    GArray *hosts = ARRAY_OF(int);
    for (int i = 0; i < region->count && hosts->len < 2 * MAX_LOAD_FLOWS; i++)
        if (search->is_beyond[i] == side)
            tree_hosts_beyond(search->worker->tree, region->node, region->links[i],
                              MAX_LOAD_FLOWS / 4, hosts);
    tree_shuffle(search->worker->tree, hosts);
    return hosts;
}

/* Tries to fill the link that the delays suggest. A queue's word outranks theirs. */
static bool confirm_by_queue(Search *search, VantagePoint vantage_point)
{
    const Region *region = search->region;
    g_autoptr(GArray) near = hosts_of_side(search, false), far = hosts_of_side(search, true);
    Ramp ramp = {near, far, NULL,
                 load_measure_path(search->worker, region->hosts[vantage_point.anchors[0]],
                                   region->hosts[vantage_point.anchors[1]])};
    if (tree_link(search->worker->tree, region->links[vantage_point.anchors[0]])->outruns_hosts &&
        tree_link(search->worker->tree, region->links[vantage_point.anchors[1]])->outruns_hosts)
        return false;
    g_autoptr(Load) load = load_ramp_up(search->worker, &ramp);
    g_autofree bool *is_beyond = g_new0(bool, region->count);
    vantage_point.load = load ? load->trial : NULL;
    if (!load || positions_find_cut(search->worker, region, vantage_point, is_beyond) != CUT_CLEAR)
        return false;
    size_t size = sizeof *is_beyond * (size_t)region->count;
    search->evidence = BY_QUEUE | (memcmp(is_beyond, search->is_beyond, size) == 0 ? BY_DELAY : 0);
    memcpy(search->is_beyond, is_beyond, size);
    return true;
}

/* One on each side of the cut, and hosts if there are any: their round trips are the steadiest. */
static VantagePoint other_anchors(const Search *search, VantagePoint first)
{
    VantagePoint other = {{-1, -1}, NULL};
    for (int i = 0; i < search->region->count; i++) {
        int side = search->is_beyond[i];
        if (i != first.anchors[side] && (other.anchors[side] < 0 || is_a_host(search, i)))
            other.anchors[side] = i;
    }
    return other;
}

static void look_between(Search *search, VantagePoint vantage_point)
{
    CutConfidence confidence =
        positions_find_cut(search->worker, search->region, vantage_point, search->is_beyond);
    if (confidence == CUT_UNCLEAR)
        search->ambiguity = AMBIGUITY_NOISE;
    if (confidence < CUT_FAINT || confirm_by_queue(search, vantage_point))
        return;
    /* A host's own quirks can make a gap, but not the same one from two other hosts. */
    CutConfidence again = positions_check_cut(
        search->worker, search->region, other_anchors(search, vantage_point), search->is_beyond);
    if (confidence == CUT_CLEAR && again == CUT_CLEAR)
        search->evidence = BY_DELAY;
    else if (again >= CUT_FAINT)
        search->ambiguity = AMBIGUITY_FAINT_DELAY;
    else if (confidence == CUT_CLEAR)
        search->ambiguity = AMBIGUITY_NOISE;
}

static int compare_farthest_first(const void *a, const void *b, void *trips_ns)
{
    return COMPARE(((double *)trips_ns)[*(const int *)b], ((double *)trips_ns)[*(const int *)a]);
}

/* If a link hides in the region, the host that is farthest from any anchor lies beyond one. Other
 * branches have a length of their own, so each must be tried. */
static void look_by_delay(Search *search)
{
    const Region *region = search->region;
    g_autoptr(GArray) branches = ARRAY_OF(int), hosts = ARRAY_OF(int);
    for (int i = 0; i < region->count; i++)
        g_array_append_val(branches, i);
    tree_shuffle(search->worker->tree, branches);
    guint place = 0;
    while (place + 1 < branches->len && !is_a_host(search, *ARRAY_AT(int, branches, place)))
        place++;
    int anchor = *ARRAY_AT(int, branches, place);
    g_array_remove_index(branches, place);

    ARRAY_EACH (const int, branch, branches)
        g_array_append_val(hosts, region->hosts[*branch]);
    g_autofree double *in_order_ns = g_new(double, hosts->len),
                      *trips_ns = g_new(double, region->count);
    worker_ping(search->worker, region->hosts[anchor], ARRAY_AT(int, hosts, 0), (int)hosts->len,
                in_order_ns);
    for (guint i = 0; i < branches->len; i++)
        trips_ns[*ARRAY_AT(int, branches, i)] = fmax(in_order_ns[i], 0);
    g_array_sort_with_data(branches, compare_farthest_first, trips_ns);

    int left[2] = {FAR_BRANCHES, FAR_HOSTS};
    for (guint i = 0; i < branches->len && !search->evidence; i++) {
        int branch = *ARRAY_AT(int, branches, i);
        /* One from the middle too, since the farthest may only be slow. */
        if (left[is_a_host(search, branch)]-- > 0 || i == branches->len / 2)
            look_between(search, (VantagePoint){{anchor, branch}, NULL});
    }
}

static void split(const Search *search)
{
    const Region *region = search->region;
    g_autoptr(GArray) links = ARRAY_OF(int);
    for (int i = 0; i < region->count; i++)
        if (search->is_beyond[i])
            g_array_append_val(links, region->links[i]);
    int holder, joint = tree_split(search->worker->tree, region->node, links, &holder);
    tree_link(search->worker->tree, joint)->evidence = search->evidence;
    tree_node(search->worker->tree, region->node)->ambiguity = AMBIGUITY_NONE;
    scheduler_add(search->worker->scheduler, joint);
    scheduler_add(search->worker->scheduler, region->node);
}

void timing_refine(Worker *worker, int node)
{
    if (tree_degree(worker->tree, node) <= 3) {
        tree_mark_refined(worker->tree, node, 0, AMBIGUITY_NONE);
        return;
    }
    g_autoptr(Region) region = region_new(worker->tree, node);
    g_autofree bool *is_beyond = g_new0(bool, region->count);
    Search search = {worker, region, is_beyond, 0, AMBIGUITY_NONE};
    look_by_delay(&search);
    /* A gap that two pairs of anchors saw is not undone by a third pair that misses it. */
    if (tree_node(worker->tree, node)->ambiguity == AMBIGUITY_FAINT_DELAY)
        search.ambiguity = AMBIGUITY_FAINT_DELAY;
    QueueTestResult result = {0};
    if (!search.evidence)
        result = shared_queue_test(worker, region, is_beyond);
    search.evidence |= result.has_cut ? BY_QUEUE : 0;
    const TreeNode *known = tree_node(worker->tree, node);
    if (search.evidence)
        split(&search);
    else if (result.ambiguity && (known->hides_routers || known->is_timed))
        tree_mark_refined(worker->tree, node, BY_DELAY, search.ambiguity);
    else
        tree_mark_refined(worker->tree, node, BY_QUEUE | BY_DELAY,
                          result.ambiguity ? result.ambiguity : search.ambiguity);
}
