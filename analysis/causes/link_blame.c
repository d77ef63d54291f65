#include "analysis/causes/link_blame.h"

#include "analysis/causes/link_fit.h"
#include "analysis/causes/path_signs.h"
#include "analysis/causes/port_signs.h"
#include "analysis/causes/table.h"
#include "analysis/model/rest_fit.h"

#include <string.h>

enum { MAX_FAULTS = 8 };

/* Two samples of probes. */
static const int64_t adjoining_ns = 500 * NS_PER_MS;

/* A host is short of CPU time when so much of it is busy, or a task loses so much of a period. */
static const double short_busy_share = 0.75, short_lost_share = 0.1;

typedef struct {
    uint64_t culprit;
    int64_t taken_ns;
} Charge;

/* What one task saw. */
typedef struct {
    OrderedMap cells, charges;
} TaskTimings;

typedef struct {
    Baseline *baseline;
    Model *model;
    TaskTimings *tasks;
    GMutex lock;
    OrderedMap cells;
    Foreign *foreign;
    LinkUse *use;
    uint64_t *short_periods; /* for each node: when its CPUs were in short supply */
    bool has_probes;
} LinkBlame;

static void find_shortages(LinkBlame *blame)
{
    const Model *model = blame->model;
    for (int index = 0; index < trace_task_count(model->trace); index++) {
        int64_t taken_ns[PERIODS] = {0};
        ARRAY_EACH (const Delay, delay, &model->delays.of_task[index])
            taken_ns[model_period(model, delay->to_ns)] += delay->taken_ns;
        int node = *ARRAY_AT(int, model->fabric->nodes, model->job.host_of[index]);
        for (int period = 0; period < PERIODS; period++)
            blame->short_periods[node] |=
                (uint64_t)((double)taken_ns[period] > short_lost_share * (double)model->period_ns)
                << period;
    }
    for (int host = 0; host < (int)model->trace->hosts->len; host++)
        ARRAY_EACH (const HostSample, sample, trace_host(model->trace, host)->samples)
            for (int period = model_period(model, sample_start_ns(sample));
                 sample->load.value[LOAD_CPU_BUSY] >= short_busy_share &&
                 period <= model_period(model, sample->time_ns);
                 period++)
                blame->short_periods[*ARRAY_AT(int, model->fabric->nodes, host)] |= UINT64_C(1)
                                                                                    << period;
}

static TaskTimings *timings_of(LinkBlame *blame, int task)
{
    if (!blame->tasks[task].cells.rows)
        blame->tasks[task] = (TaskTimings){ORDERED_MAP_OF(PathCell), ORDERED_MAP_OF(Charge)};
    return &blame->tasks[task];
}

/* A pvmd that waits for a CPU makes messages late too, and has no counters to say so. */
static bool may_be_daemons(const LinkBlame *blame, const Timing *timing)
{
    uint64_t key = timing->cost->route.key;
    return timing->cost->transport == TRANSPORT_REMOTE_DAEMONS &&
           (rest_class(timing->cost) >= TRANSPORT_COUNT ||
            (!blame->has_probes &&
             (blame->short_periods[key >> 32] | blame->short_periods[(uint32_t)key]) >>
                     model_period(blame->model, timing->time_ns) &
                 1));
}

static void take_timing(void *data, int task, const Timing *timing)
{
    LinkBlame *blame = data;
    if (!may_be_daemons(blame, timing))
        path_signs_add_timing(&timings_of(blame, task)->cells, blame->model, timing,
                              blame->has_probes);
}

static void take_excess(void *data, int task, const LinkFault *fault, int64_t excess_ns)
{
    Charge *charge = ordered_map_at(&timings_of(data, task)->charges, (uint64_t)fault->source);
    charge->taken_ns += excess_ns;
}

static void end_task(void *data, int task)
{
    LinkBlame *blame = data;
    TaskTimings *timings = timings_of(blame, task);
    int host = blame->model->job.host_of[task];
    g_mutex_lock(&blame->lock);
    path_cells_merge(&blame->cells, &timings->cells);
    ARRAY_EACH (const Charge, charge, timings->charges.rows) {
        Culprit *culprit = baseline_culprit(blame->baseline, (int)charge->culprit);
        culprit->taken_ns += charge->taken_ns;
        /* The lower host wins a tie, whichever thread comes first. */
        if (culprit->link != NOBODY && (charge->taken_ns > culprit->most_taken_ns ||
                                        (charge->taken_ns == culprit->most_taken_ns &&
                                         charge->taken_ns && host < culprit->host))) {
            culprit->most_taken_ns = charge->taken_ns;
            culprit->host = host;
        }
    }
    g_mutex_unlock(&blame->lock);
    ordered_map_clear(&timings->cells);
    ordered_map_clear(&timings->charges);
    *timings = (TaskTimings){0};
}

/* One cable that no map shows lies on many paths, so those with the same fault are one culprit. */
static int culprit_of_path(Baseline *baseline, const LinkFit *fit)
{
    int index = 0;
    while (index < (int)baseline->culprits->len &&
           !(baseline_culprit(baseline, index)->cause == fit->cause &&
             baseline_culprit(baseline, index)->paths))
        index++;
    if (index == (int)baseline->culprits->len)
        baseline_culprit(baseline, baseline_add_culprit(baseline, fit->cause, NOBODY, fit->link))
            ->paths = ARRAY_OF(int);
    GArray *paths = baseline_culprit(baseline, index)->paths;
    int ends[] = {fit->link, fit->far_link};
    for (guint i = 0; i < paths->len; i += 2)
        if (memcmp(ARRAY_AT(int, paths, i), ends, sizeof ends) == 0)
            return index;
    g_array_append_vals(paths, ends, 2);
    return index;
}

/* Takes the fit's list of links. */
static int charge_link(LinkBlame *blame, LinkFit *fit)
{
    const Model *model = blame->model;
    int index = fit->far_link != NOBODY
                    ? culprit_of_path(blame->baseline, fit)
                    : baseline_link_culprit(blame->baseline, fit->cause, fit->link);
    Culprit *culprit = baseline_culprit(blame->baseline, index);
    int first = __builtin_ctzll(fit->periods), end = PERIODS - __builtin_clzll(fit->periods);
    culprit_charge(culprit, first * model->period_ns,
                   MIN(end * model->period_ns, model->trace->wall_ns), 0);
    link_signs_add(&culprit->signs, &fit->signs);
    g_clear_pointer(&culprit->links, g_array_unref);
    culprit->links = g_steal_pointer(&fit->links);
    ForeignLoad load = foreign_on(blame->foreign, fit->link, culprit->from_ns, culprit->to_ns);
    culprit->foreign_bps = load.bps;
    culprit->talker = load.from;
    culprit->listener = load.to;
    return index;
}

/* A link that goes bad, or recovers, may show other signs as it does. Returns the culprit of an
 * earlier fault on it at about that time, or NOBODY. */
static int find_adjoining(const Model *model, const LinkFit *fit)
{
    uint64_t near = fit->periods;
    for (int64_t reach_ns = 0; reach_ns < adjoining_ns; reach_ns += model->period_ns)
        near |= near << 1 | near >> 1;
    ARRAY_EACH (const LinkFault, earlier, model->link_faults) {
        bool is_same = earlier->link == fit->link && earlier->far_link == fit->far_link;
        for (guint i = 0; fit->links && i < fit->links->len; i++)
            is_same |= earlier->link == *ARRAY_AT(int, fit->links, i);
        if (is_same && earlier->periods & near)
            return earlier->source;
    }
    return NOBODY;
}

/* Of two faults that adjoin, the one that made transfers later gives both their cause. */
static int join_adjoining(LinkBlame *blame, LinkFit *fit, int earlier)
{
    Culprit *culprit = baseline_culprit(blame->baseline, earlier);
    if (fit->cause == culprit->cause || !(fit->signs.excess_ns > culprit->signs.excess_ns))
        return earlier;
    culprit->taken_ns = 0;
    int later = charge_link(blame, fit);
    ARRAY_EACH (LinkFault, fault, blame->model->link_faults)
        fault->source = fault->source == earlier ? later : fault->source;
    return later;
}

/* A fault begins and ends within a period, and what it holds up may arrive in the next. */
static void add_fault(LinkBlame *blame, LinkFit *fit)
{
    Model *model = blame->model;
    int culprit = find_adjoining(model, fit);
    LinkFault fault = {fit->link,
                       fit->periods | fit->periods << 1 | fit->periods >> 1,
                       culprit != NOBODY ? join_adjoining(blame, fit, culprit)
                                         : charge_link(blame, fit),
                       fit->signs.excess_ns / fmax(fit->signs.late, 1),
                       fit->cause->defect == DEFECT_LOSS,
                       fit->far_link};
    g_clear_pointer(&fit->links, g_array_unref);
    guint place = 0;
    while (ARRAY_AT(LinkFault, model->link_faults, place)->excess_ns >= fault.excess_ns)
        place++;
    g_array_insert_val(model->link_faults, place, fault);
}

/* Leaves the signs on the paths, and at the times, that no known fault accounts for. */
static void gather_signs(LinkBlame *blame)
{
    Model *model = blame->model;
    ARRAY_EACH (const LinkFault, fault, model->link_faults) {
        Culprit *culprit = baseline_culprit(blame->baseline, fault->source);
        culprit->taken_ns = culprit->most_taken_ns = 0;
    }
    ordered_map_clear(&blame->cells);
    blame->cells = ORDERED_MAP_OF(PathCell);
    rest_fit(model);
    calibrate_arrivals(model, &(TimingObserver){take_timing, take_excess, end_task, blame});
    g_autofree CoarseTiming *timings = coarse_fit(model);
    path_signs_add_coarse(&blame->cells, model, timings, blame->has_probes);
    coarse_fit_faults(model, timings, !blame->has_probes);
    ARRAY_EACH (const CoarseCell, cell, model->coarse.cells)
        if (cell->fault != NOBODY && cell->rest_ns > cell->healthy_ns)
            baseline_culprit(blame->baseline,
                             ARRAY_AT(LinkFault, model->link_faults, cell->fault)->source)
                ->taken_ns += (int64_t)(cell->rest_ns - cell->healthy_ns);
    if (trace_used_rdma(model->trace))
        port_signs_add(&blame->cells, model);
    path_signs_add_samples(&blame->cells, model, blame->use);
    g_auto(Routes) routes = routes_new(model->fabric);
    ARRAY_EACH (PathCell, cell, blame->cells.rows) {
        Route route = path_cell_route(cell, model, &routes);
        if (model_fault_on(model, &route, cell->period * model->period_ns) + 1 <
            (int)model->link_faults->len)
            cell->signs = (LinkSigns){0};
    }
}

void link_blame_find(Baseline *baseline)
{
    Model *model = baseline->model;
    g_autofree TaskTimings *tasks = g_new0(TaskTimings, baseline->trace->tasks->len);
    g_autofree uint64_t *short_periods = g_new0(uint64_t, model->fabric->topology->nodes->len);
    g_autoptr(LinkUse) use = link_use_new(model);
    LinkBlame blame = {baseline,
                       model,
                       tasks,
                       .cells = ORDERED_MAP_OF(PathCell),
                       .foreign = foreign_read(model),
                       use,
                       short_periods,
                       trace_has_probes(baseline->trace)};
    g_mutex_init(&blame.lock);
    baseline->knows_link_load = foreign_is_known(blame.foreign);
    LinkFault unknown = {
        NOBODY,    UINT64_MAX, baseline_link_culprit(baseline, &cause_late_messages, NOBODY),
        -INFINITY, true,       NOBODY};
    g_array_append_val(model->link_faults, unknown);
    culprit_charge(baseline_culprit(baseline, unknown.source), 0, baseline->trace->wall_ns, 0);
    find_shortages(&blame);
    gather_signs(&blame);
    LinkFit fit = {0};
    for (; !baseline->used_other_network && model->link_faults->len <= MAX_FAULTS &&
           (fit = link_fit_best(blame.cells.rows, model, blame.foreign)).cause;
         gather_signs(&blame))
        add_fault(&blame, &fit);
    ARRAY_EACH (const PathCell, cell, blame.cells.rows)
        baseline->lateness_ns += cell->signs.overdue_ns;
    baseline->suspicion = fit.suspicion;
    ordered_map_clear(&blame.cells);
    foreign_free(blame.foreign);
    g_mutex_clear(&blame.lock);
}
