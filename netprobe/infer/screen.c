#include "netprobe/infer/screen.h"

#include "netprobe/infer/loads.h"
#include "netprobe/infer/measure.h"

enum { CROWD_ROUNDS = 8, HOSTS_OF_A_BRANCH = 6, MAX_BLOCKS = 16, MAX_TRIES = 8 };

typedef struct {
    int host, branch;
} End;

typedef struct {
    End from, to;
    double share; /* of the room on its path */
} Pair;

typedef struct {
    Worker *worker;
    const Region *region;
    bool *is_beyond;
    Screening result;
    bool is_partial; /* not every two flows could run together */
} Screen;

static bool is_over(const Screen *screen)
{
    return screen->result.has_cut || screen->result.doubt;
}

/* `used` is given the pairs that have a flow, in the flows' order. */
static Load *plan(const Screen *screen, const GPtrArray *pairs, double most_bps, GPtrArray *used)
{
    Load *load = load_new(NULL);
    g_autoptr(Load) empty = load_new(NULL);
    POINTERS_EACH (Pair, pair, pairs) {
        double alone_bps = load_room_bps(screen->worker, empty, pair->from.host, pair->to.host);
        double room_bps = load_room_bps(screen->worker, load, pair->from.host, pair->to.host);
        if (room_bps <= alone_bps / 2 || used->len == MAX_LOAD_FLOWS ||
            (used->len >= 2 && load->total_bps + room_bps > most_bps) ||
            load->total_bps + room_bps > screen->worker->network->budget_bps)
            continue;
        load_add(screen->worker->draft, load, pair->from.host, pair->to.host,
                 room_bps * pair->share);
        g_ptr_array_add(used, pair);
    }
    return load;
}

/* Runs the pairs' flows until they pass freely, or show a link. Returns false if the hosts could
 * not send so much at once. */
static bool try_pairs(Screen *screen, const GPtrArray *pairs, double most_bps)
{
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        g_autoptr(GPtrArray) used = g_ptr_array_new();
        g_autoptr(Load) load = plan(screen, pairs, most_bps, used);
        const Flow *queued = NULL;
        if (used->len < 2)
            return true;
        /* Noise can hold flows up, but cannot push two through one link. */
        for (int runs = 0; runs < 2; runs++) {
            if (!load_run(screen->worker, load->trial))
                return false;
            if (!(queued = load_most_queued(load->trial)))
                return true;
        }
        int hindered = 0;
        ARRAY_EACH (const Flow, flow, load->trial->flows)
            hindered += flow_was_queued(flow);
        Pair *worst = used->pdata[queued - ARRAY_AT(Flow, load->trial->flows, 0)];
        bool is_delayed = queued->got.queue_ns >= queue_threshold_ns(queued);
        Viewpoint viewpoint = {{worst->from.branch, worst->to.branch}, load->trial};
        if (hindered > 2)
            load_thin_out(screen->worker, load->trial);
        Clarity clarity =
            positions_find_cut(screen->worker, screen->region, viewpoint, screen->is_beyond);
        if ((screen->result.has_cut = clarity == CUT_CLEAR))
            return true;
        /* The queue is on a branch of its own, where other traffic leaves less room. Loss is no
         * such proof: a hidden link with a small buffer drops packets, and delays no ping. */
        if (clarity == CUT_NONE && is_delayed && worst->share > 0.5)
            worst->share *= 0.6;
    }
    screen->result.doubt = DOUBT_NOISE;
    return true;
}

static GArray *pair_up(const GArray *ends, const GArray *order, guint shift)
{
    GArray *pairs = ARRAY_OF(Pair);
    for (guint i = 0; i < order->len; i++) {
        Pair pair = {*ARRAY_AT(End, ends, *ARRAY_AT(int, order, i)),
                     *ARRAY_AT(End, ends, *ARRAY_AT(int, order, (i + shift) % order->len)), 1};
        if (pair.from.branch != pair.to.branch)
            g_array_append_val(pairs, pair);
    }
    return pairs;
}

/* Lets every two of the flows run together, as many at once as the ceiling allows. */
static bool try_in_blocks(Screen *screen, GArray *pairs, double flow_bps)
{
    double fitting = fmin(crew_ceiling_bps(screen->worker->crew) / flow_bps, MAX_LOAD_FLOWS);
    if (!pairs->len)
        return true;
    guint needed = 1 + (pairs->len - 1) / MAX_BLOCKS;
    guint size = MAX((guint)(fitting >= pairs->len ? pairs->len : fitting / 2), needed);
    if (2 * needed > MAX_LOAD_FLOWS || 2 * needed * flow_bps > screen->worker->network->budget_bps)
        return screen->is_partial = true;
    guint blocks = (pairs->len + size - 1) / size;
    for (guint first = 0; first < MAX(blocks - 1, 1); first++) {
        for (guint second = first + 1; second < MAX(blocks, 2) && !is_over(screen); second++) {
            g_autoptr(GPtrArray) chosen = g_ptr_array_new();
            for (guint i = 0; i < pairs->len; i++)
                if (i / size == first || i / size == second)
                    g_ptr_array_add(chosen, ARRAY_AT(Pair, pairs, i));
            if (!try_pairs(screen, chosen, INFINITY))
                return false;
        }
    }
    return true;
}

static GArray *counting(guint count)
{
    GArray *numbers = ARRAY_OF(int);
    for (int i = 0; i < (int)count; i++)
        g_array_append_val(numbers, i);
    return numbers;
}

/* Returns the rate of the fastest flow that the ring can have. */
static double gauge_ring(Screen *screen, const GArray *ring)
{
    g_autoptr(Load) empty = load_new(NULL);
    double fastest_bps = 0;
    ARRAY_EACH (const Pair, pair, ring) {
        if (!is_over(screen) && isnan(load_gauge(screen->worker, pair->from.host, pair->to.host)))
            screen->result.doubt = DOUBT_NOISE;
        g_autoptr(GArray) steps = draft_path(screen->worker->draft, pair->from.host, pair->to.host);
        bool outruns_hosts = true;
        ARRAY_EACH (const int, step, steps)
            outruns_hosts &= draft_link(screen->worker->draft, *step / 2)->outruns_hosts;
        if (outruns_hosts)
            screen->result.doubt = DOUBT_TOO_FAST;
    }
    ARRAY_EACH (const Pair, pair, ring)
        if (!is_over(screen))
            fastest_bps = fmax(
                fastest_bps, load_room_bps(screen->worker, empty, pair->from.host, pair->to.host));
    return fastest_bps;
}

/* With the branches in a ring, each sends to the next, and then to the next but one. However a link
 * parts them, two flows of one of those rounds cross it in the same direction. */
static void try_rings(Screen *screen)
{
    const Region *region = screen->region;
    g_autoptr(GArray) ends = ARRAY_OF(End), order = counting((guint)region->count);
    draft_shuffle(screen->worker->draft, order);
    for (int i = 0; i < region->count; i++)
        g_array_append_vals(ends, &(End){region->hosts[i], i}, 1);
    double flow_bps = 0;
    for (guint shift = 1; shift <= 2 && !is_over(screen); shift++) {
        g_autoptr(GArray) pairs = pair_up(ends, order, shift);
        flow_bps = shift == 1 ? gauge_ring(screen, pairs) : flow_bps;
        for (int tries = 0; !is_over(screen) && !try_in_blocks(screen, pairs, flow_bps);)
            if (++tries == 3)
                screen->result.doubt = DOUBT_TOO_FAST;
    }
}

/* Many hosts at once can fill a link that is faster than theirs. */
static void try_crowds(Screen *screen)
{
    const Region *region = screen->region;
    g_autoptr(GArray) ends = ARRAY_OF(End), hosts = ARRAY_OF(int);
    guint own_hosts = 0;
    for (int i = 0; i < region->count && ends->len < 4 * MAX_LOAD_FLOWS; i++) {
        g_array_set_size(hosts, 0);
        draft_hosts_beyond(screen->worker->draft, region->node, region->links[i], HOSTS_OF_A_BRANCH,
                           hosts);
        if (hosts->len > 1)
            measure_by_filling(screen->worker, region->links[i]);
        ARRAY_EACH (const int, host, hosts)
            g_array_insert_vals(ends,
                                hosts->len == 1
                                    ? own_hosts++
                                    : (guint)g_rand_int_range(screen->worker->draft->random,
                                                              (int)own_hosts, (int)ends->len + 1),
                                &(End){*host, i}, 1);
    }
    bool has_run = false;
    for (int round = 0; round < CROWD_ROUNDS && !is_over(screen); round++) {
        /* The first round sends from the lone hosts to the rest, as from a rack to its uplinks. */
        g_autoptr(GArray) order = counting(ends->len);
        if (round)
            draft_shuffle(screen->worker->draft, order);
        g_autoptr(GArray) pairs = pair_up(ends, order, round ? 1 : own_hosts);
        g_autoptr(GPtrArray) chosen = g_ptr_array_new();
        ARRAY_EACH (Pair, pair, pairs)
            g_ptr_array_add(chosen, pair);
        has_run |= try_pairs(screen, chosen, crew_ceiling_bps(screen->worker->crew));
    }
    if (!has_run)
        screen->result.doubt = DOUBT_TOO_FAST;
}

/* A link has two branches or more on each side. Can more than two hosts send across one? */
static bool may_hold_a_crowd(const Draft *draft, const Region *region)
{
    int wide = 0;
    for (int i = 0; i < region->count; i++)
        wide += !region_is_host(draft, region, i);
    return region->count + MIN(wide, 2) > 5;
}

Screening screen_region(Worker *worker, const Region *region, bool *is_beyond)
{
    Screen screen = {worker, region, is_beyond, {0}, false};
    try_rings(&screen);
    if (!is_over(&screen) && may_hold_a_crowd(worker->draft, region))
        try_crowds(&screen);
    if (!screen.result.has_cut && screen.is_partial)
        screen.result.doubt = DOUBT_BUDGET;
    return screen.result;
}
