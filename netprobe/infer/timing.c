#include "netprobe/infer/timing.h"

#include "netprobe/infer/loads.h"
#include "netprobe/infer/screen.h"

#include <string.h>

enum { FAR_HOSTS = 2, FAR_BRANCHES = 8 };

typedef struct {
    Worker *worker;
    const Region *region;
    bool *is_beyond;
    unsigned evidence; /* for the cut in `is_beyond`; 0 while there is none */
    Doubt doubt;
} Search;

static bool is_a_host(const Search *search, int branch)
{
    return region_is_host(search->worker->draft, search->region, branch);
}

static GArray *hosts_of_side(const Search *search, bool side)
{
    const Region *region = search->region;
    GArray *hosts = ARRAY_OF(int);
    for (int i = 0; i < region->count && hosts->len < 2 * MAX_LOAD_FLOWS; i++)
        if (search->is_beyond[i] == side)
            draft_hosts_beyond(search->worker->draft, region->node, region->links[i],
                               MAX_LOAD_FLOWS / 4, hosts);
    draft_shuffle(search->worker->draft, hosts);
    return hosts;
}

/* Tries to fill the link that the delays suggest. A queue's word outranks theirs. */
static bool confirm_by_queue(Search *search, Viewpoint viewpoint)
{
    const Region *region = search->region;
    g_autoptr(GArray) near = hosts_of_side(search, false), far = hosts_of_side(search, true);
    Ramp ramp = {near, far, NULL,
                 load_gauge(search->worker, region->hosts[viewpoint.anchors[0]],
                            region->hosts[viewpoint.anchors[1]])};
    if (draft_link(search->worker->draft, region->links[viewpoint.anchors[0]])->outruns_hosts &&
        draft_link(search->worker->draft, region->links[viewpoint.anchors[1]])->outruns_hosts)
        return false;
    g_autoptr(Load) load = load_ramp_up(search->worker, &ramp);
    g_autofree bool *is_beyond = g_new0(bool, region->count);
    viewpoint.load = load ? load->trial : NULL;
    if (!load || positions_find_cut(search->worker, region, viewpoint, is_beyond) != CUT_CLEAR)
        return false;
    size_t size = sizeof *is_beyond * (size_t)region->count;
    search->evidence = BY_QUEUE | (memcmp(is_beyond, search->is_beyond, size) == 0 ? BY_DELAY : 0);
    memcpy(search->is_beyond, is_beyond, size);
    return true;
}

/* One on each side of the cut, and hosts if there are any: their round trips are the steadiest. */
static Viewpoint other_anchors(const Search *search, Viewpoint first)
{
    Viewpoint other = {{-1, -1}, NULL};
    for (int i = 0; i < search->region->count; i++) {
        int side = search->is_beyond[i];
        if (i != first.anchors[side] && (other.anchors[side] < 0 || is_a_host(search, i)))
            other.anchors[side] = i;
    }
    return other;
}

static void look_between(Search *search, Viewpoint viewpoint)
{
    Clarity clarity =
        positions_find_cut(search->worker, search->region, viewpoint, search->is_beyond);
    if (clarity == CUT_UNCLEAR)
        search->doubt = DOUBT_NOISE;
    if (clarity < CUT_FAINT || confirm_by_queue(search, viewpoint))
        return;
    /* A host's own quirks can make a gap, but not the same one from two other hosts. */
    Clarity again = positions_check_cut(search->worker, search->region,
                                        other_anchors(search, viewpoint), search->is_beyond);
    if (clarity == CUT_CLEAR && again == CUT_CLEAR)
        search->evidence = BY_DELAY;
    else if (again >= CUT_FAINT)
        search->doubt = DOUBT_FAINT_DELAY;
    else if (clarity == CUT_CLEAR)
        search->doubt = DOUBT_NOISE;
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
    draft_shuffle(search->worker->draft, branches);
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
            look_between(search, (Viewpoint){{anchor, branch}, NULL});
    }
}

static void split(const Search *search)
{
    const Region *region = search->region;
    g_autoptr(GArray) links = ARRAY_OF(int);
    for (int i = 0; i < region->count; i++)
        if (search->is_beyond[i])
            g_array_append_val(links, region->links[i]);
    int holder, joint = draft_split(search->worker->draft, region->node, links, &holder);
    draft_link(search->worker->draft, joint)->evidence = search->evidence;
    draft_node(search->worker->draft, region->node)->doubt = DOUBT_NONE;
    crew_add(search->worker->crew, joint);
    crew_add(search->worker->crew, region->node);
}

void timing_refine(Worker *worker, int node)
{
    if (draft_degree(worker->draft, node) <= 3) {
        draft_settle(worker->draft, node, 0, DOUBT_NONE);
        return;
    }
    g_autoptr(Region) region = region_new(worker->draft, node);
    g_autofree bool *is_beyond = g_new0(bool, region->count);
    Search search = {worker, region, is_beyond, 0, DOUBT_NONE};
    look_by_delay(&search);
    /* A gap that two pairs of anchors saw is not undone by a third pair that misses it. */
    if (draft_node(worker->draft, node)->doubt == DOUBT_FAINT_DELAY)
        search.doubt = DOUBT_FAINT_DELAY;
    Screening screening = {0};
    if (!search.evidence)
        screening = screen_region(worker, region, is_beyond);
    search.evidence |= screening.has_cut ? BY_QUEUE : 0;
    if (search.evidence)
        split(&search);
    else if (screening.doubt && draft_node(worker->draft, node)->hides_routers)
        draft_settle(worker->draft, node, BY_DELAY, search.doubt);
    else
        draft_settle(worker->draft, node, BY_QUEUE | BY_DELAY,
                     screening.doubt ? screening.doubt : search.doubt);
}
