#include "analysis/causes/link_fit.h"

#include "analysis/causes/table.h"

/* Logs of odds. A fault is not likely to begin or end in a given period: 1 to 1,000. One link must
 * fit 100 times as well as another to be named alone. A claim takes a billion to 1, since the
 * witnesses are less independent than the weights have them. */
static const double change_cost = 6.9, least_lead = 4.6, least_weight = 20.7;

typedef struct {
    uint64_t key; /* a link, and above it the far one of a path, plus one */
    LinkSigns periods[PERIODS];
    guint last_cell; /* plus one: a collective's route has a link once for each way */
    bool is_probed;
} LinkHistory;

typedef struct {
    const Cause *cause;
    double weight;
    uint64_t periods;
} Hypothesis;

static int link_of(const LinkHistory *history)
{
    return (int)(uint32_t)history->key;
}

static int far_link_of(const LinkHistory *history)
{
    return (int)(history->key >> 32) - 1;
}

/* Or 0, unless it is a route between two guessed links. */
static uint64_t path_key(const Model *model, Route route)
{
    if (route.count != 2 ||
        !fabric_is_guessed(model->fabric, MIN(route.hops[0].link, route.hops[1].link)))
        return 0;
    return key_of_pair(MAX(route.hops[0].link, route.hops[1].link) + 1,
                       MIN(route.hops[0].link, route.hops[1].link));
}

static bool is_suspicious(const PathCell *cell)
{
    return cell->signs.late > 0 || cell->signs.delayed.yes > 0 || cell->signs.probes.lost > 0 ||
           cell->signs.segments.lost > 0 || cell->signs.faulty.yes > 0;
}

static double foreign_share(const Model *model, const Foreign *foreign, int link, int period)
{
    return foreign_on(foreign, link, period * model->period_ns, (period + 1) * model->period_ns)
               .bps /
           topology_link(model->fabric->topology, link)->capacity_bps;
}

/* Where others were seen to take most of a link, its queue accounts for the path's lost packets. */
static LinkSigns without_overflow(const PathCell *cell, Route route, const Model *model,
                                  const Foreign *foreign)
{
    LinkSigns signs = cell->signs;
    for (int i = 0; i < route.count && signs.probes.lost + signs.segments.lost > 0; i++)
        if (foreign_share(model, foreign, route.hops[i].link, cell->period) > 0.5)
            signs.probes = signs.segments = (Losses){0};
    return signs;
}

static void add_cell(LinkHistory *history, const PathCell *cell, guint index,
                     const LinkSigns *signs)
{
    if (!history || history->last_cell == index + 1)
        return;
    history->last_cell = index + 1;
    history->is_probed |= cell->signs.timed_probes > 0;
    link_signs_add(&history->periods[cell->period], signs);
}

/* For the links that some suspicious path crosses. */
static OrderedMap sum_by_link(const GArray *cells, const Model *model, const Foreign *foreign)
{
    OrderedMap links = ORDERED_MAP_OF(LinkHistory);
    g_auto(Routes) routes = routes_new(model->fabric);
    ARRAY_EACH (const PathCell, cell, cells) {
        Route route = is_suspicious(cell) ? path_cell_route(cell, model, &routes) : (Route){0};
        for (int i = 0; i < route.count; i++)
            ordered_map_at(&links, (uint64_t)route.hops[i].link);
        if (path_key(model, route))
            ordered_map_at(&links, path_key(model, route));
    }
    for (guint index = 0; index < cells->len && links.rows->len; index++) {
        const PathCell *cell = ARRAY_AT(PathCell, cells, index);
        Route route = path_cell_route(cell, model, &routes);
        LinkSigns signs = without_overflow(cell, route, model, foreign);
        for (int i = 0; i < route.count; i++)
            add_cell(ordered_map_find(&links, (uint64_t)route.hops[i].link), cell, index, &signs);
        if (path_key(model, route))
            add_cell(ordered_map_find(&links, path_key(model, route)), cell, index, &signs);
        for (guint i = 0; route.count > 2 && !model->fabric->mapped_links && i < links.rows->len;
             i++) {
            LinkHistory *path = ARRAY_AT(LinkHistory, links.rows, i);
            if (far_link_of(path) != NOBODY && route_crosses(&route, link_of(path)) &&
                route_crosses(&route, far_link_of(path)))
                add_cell(path, cell, index, &signs);
        }
    }
    return links;
}

/* A gap in the probes, as at the start, is no licence to go by the transfers alone. */
static void complete(LinkHistory *history, const Model *model, const Foreign *foreign)
{
    int link = link_of(history);
    for (int period = 0; period < PERIODS; period++) {
        LinkSigns *signs = &history->periods[period];
        signs->timed_probes = history->is_probed;
        signs->foreign_share = foreign_share(model, foreign, link, period);
    }
}

/* Viterbi's algorithm, over two states. */
static Hypothesis weigh(const Cause *cause, const LinkHistory *history, int periods)
{
    Hypothesis sound = {cause, 0, 0}, faulty = sound;
    for (int period = 0; period < periods; period++) {
        Hypothesis before = sound;
        if (faulty.weight - change_cost > sound.weight)
            sound = (Hypothesis){cause, faulty.weight - change_cost, faulty.periods};
        if (before.weight - change_cost > faulty.weight)
            faulty = (Hypothesis){cause, before.weight - change_cost, before.periods};
        faulty.weight += cause->weigh_link(&history->periods[period]);
        faulty.periods |= UINT64_C(1) << period;
    }
    return faulty.weight > sound.weight ? faulty : sound;
}

static LinkSigns sum_over(const LinkHistory *history, uint64_t periods)
{
    LinkSigns sum = {0};
    for (int period = 0; period < PERIODS; period++)
        if (periods >> period & 1)
            link_signs_add(&sum, &history->periods[period]);
    return sum;
}

/* Whether the transfers were about as late as those under the fault. None at all are alike. */
static bool is_alike(const LinkSigns *signs, const LinkSigns *faulty)
{
    const double alike_share = 0.8;
    double late = signs->small_late.yes + signs->large_late.yes,
           on_time = signs->small_late.no + signs->large_late.no;
    return late + on_time == 0 ||
           (late > on_time && 1 + signs->excess_ns / signs->transit_ns >=
                                  alike_share * (1 + faulty->excess_ns / faulty->transit_ns));
}

/* Probes are sparse, and blur a fault's ends. The transfers show them better: it lasts for as long
 * as they are about as late. Otherwise those would be taken for the healthy ones. */
static uint64_t extend(const LinkHistory *history, uint64_t periods, int count)
{
    LinkSigns faulty = sum_over(history, periods);
    for (int way = -1; way <= 1; way += 2) {
        uint64_t passed = 0; /* since the fault was last seen */
        bool has_begun = false;
        for (int period = way > 0 ? 0 : count - 1; period >= 0 && period < count; period += way) {
            uint64_t bit = UINT64_C(1) << period;
            has_begun |= (periods & bit) != 0;
            passed = periods & bit || !has_begun ? 0 : passed | bit;
            LinkSigns since = sum_over(history, passed);
            if (history->periods[period].late > 0 && is_alike(&history->periods[period], &faulty) &&
                is_alike(&since, &faulty)) {
                periods |= passed;
                passed = 0;
            }
        }
    }
    return periods;
}

/* If transfers were as late for long while probes found nothing, then what the probes found at
 * other times was not the cause. Probes meet a queue only while a transfer is under way. */
static bool is_refuted(const LinkHistory *history, Hypothesis found, int count, int64_t period_ns)
{
    uint64_t added = extend(history, found.periods, count) & ~found.periods;
    for (int period = 0; period < count; period++) {
        const LinkSigns *signs = &history->periods[period];
        if (added >> period & 1)
            found.weight +=
                fmin(signs->excess_ns / (double)period_ns, 1) * found.cause->weigh_link(signs);
    }
    return found.weight < 0;
}

static int compare_links(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

/* One that fits as well at other times is another fault. */
static GArray *list_equals(const OrderedMap *links, Hypothesis best, int periods)
{
    g_autoptr(GArray) equals = ARRAY_OF(int);
    ARRAY_EACH (const LinkHistory, history, links->rows) {
        Hypothesis other = weigh(best.cause, history, periods);
        if (far_link_of(history) == NOBODY && other.weight > best.weight - least_lead &&
            other.periods & best.periods)
            g_array_append_vals(equals, &(int){link_of(history)}, 1);
    }
    g_array_sort(equals, compare_links);
    return equals->len > 1 ? g_steal_pointer(&equals) : NULL;
}

static double most_weight(const LinkSigns *signs)
{
    double weight = 0;
    CAUSES_EACH (cause)
        weight = cause->weigh_link ? fmax(weight, cause->weigh_link(signs)) : weight;
    return weight;
}

/* Each stretch of periods that are for a fault stands alone, since one may come and go. */
static Suspicion suspect(const LinkHistory *history, const Model *model)
{
    Suspicion suspicion = {0};
    for (int first = 0, end; first < PERIODS; first = end + 1) {
        double weight = 0, excess_ns = 0, own;
        for (end = first; end < PERIODS && (own = most_weight(&history->periods[end])) > 0; end++) {
            weight += own;
            excess_ns += history->periods[end].excess_ns;
        }
        if (weight <= least_lead || !(excess_ns >= 1))
            continue;
        suspicion.from_ns = suspicion.most_ns ? suspicion.from_ns : first * model->period_ns;
        suspicion.to_ns = MIN(end * model->period_ns, model->trace->wall_ns);
        suspicion.most_ns += (int64_t)fmin(excess_ns, (double)((end - first) * model->period_ns));
    }
    return suspicion;
}

static Suspicion costliest_suspicion(const OrderedMap *links, const Model *model)
{
    Suspicion worst = {0};
    ARRAY_EACH (const LinkHistory, history, links->rows) {
        Suspicion suspicion = suspect(history, model);
        worst = suspicion.most_ns > worst.most_ns ? suspicion : worst;
    }
    return worst;
}

LinkFit link_fit_best(const GArray *cells, const Model *model, const Foreign *foreign)
{
    g_auto(OrderedMap) links = sum_by_link(cells, model, foreign);
    int periods = model_period(model, model->trace->wall_ns) + 1;
    Hypothesis best = {NULL, least_weight, 0};
    const LinkHistory *worst = NULL;
    double best_lead = 0;
    ARRAY_EACH (LinkHistory, history, links.rows) {
        complete(history, model, foreign);
        CAUSES_EACH (cause) {
            if (!cause->weigh_link)
                continue;
            Hypothesis found = weigh(cause, history, periods);
            /* A host's own link is named only if its other paths speak against it too. */
            double lead =
                far_link_of(history) != NOBODY && found.weight > least_weight ? least_lead : 0;
            if (found.weight + lead > best.weight + best_lead &&
                (cause->defect == DEFECT_LOSS ||
                 !is_refuted(history, found, periods, model->period_ns))) {
                worst = history;
                best = found;
                best_lead = lead;
            }
        }
    }
    if (!worst || !best.cause)
        return (LinkFit){.suspicion = costliest_suspicion(&links, model)};
    return (LinkFit){best.cause,
                     link_of(worst),
                     far_link_of(worst),
                     far_link_of(worst) == NOBODY ? list_equals(&links, best, periods) : NULL,
                     best.cause->defect == DEFECT_LOSS ? best.periods
                                                       : extend(worst, best.periods, periods),
                     .signs = sum_over(worst, best.periods)};
}
