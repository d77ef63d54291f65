#include "analysis/causes/slow_work.h"

#include "analysis/causes/baseline.h"
#include "analysis/causes/table.h"
#include "analysis/model/cpu_layout.h"
#include "common/quantile.h"
#include "common/search.h"
#include "trace/run/events.h"

enum { LEAST_BURST_NS = 50000, LEAST_BURSTS = 8, AT_AN_EDGE = 5, MOST_PEERS = 64 };

/* Quiet runs of one program differ by up to this. */
static const double least_slowness = 1.15;

/* A stretch whose quartiles lie further apart than this share does different work each time. */
static const double steady_within = 0.25;

/* Of one CPU: a neighbour that took less did not fill a cache. */
static const double busy_share = 0.3;

/* Ranks whose instructions differ by less did the same work. */
static const double same_within = 0.1;

/* Computing between two calls. */
typedef struct {
    uint32_t event;
    bool is_exposed;
    double ns;
} Burst;

typedef struct {
    uint64_t sites; /* of those calls */
    GArray *bursts;
} CodeStretch;

/* What one task had beside it, sample by sample. */
typedef struct {
    const ProcessRecord **neighbours; /* or NULL */
    double *clocks_mhz;               /* as last read; or 0 */
    bool *is_hot;                     /* the kernel's count of thermal throttling rose */
    double best_mhz, mean_mhz, throttles;
    bool has_sibling;
} Exposure;

static void exposure_clear(Exposure *exposure)
{
    g_free(exposure->neighbours);
    g_free(exposure->clocks_mhz);
    g_free(exposure->is_hot);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Exposure, exposure_clear)

/* One on the task's own CPU is a rival for that, and is priced as one. */
static const ProcessRecord *find_neighbour(const Host *host, const HostSample *sample,
                                           const ProcessRecord *own, bool *has_sibling)
{
    const PlaceRecord *here = host_place(host, own->last_cpu);
    const ProcessRecord *busiest = NULL;
    for (guint i = 0; here && i < sample->process_count; i++) {
        const ProcessRecord *other = sample_process(host, sample, i);
        const PlaceRecord *there = host_place(host, other->last_cpu);
        if (other->head.subject != ROLE_OUTSIDER || !there || there == here ||
            (there->cache != here->cache && there->node != here->node) ||
            (double)other->cpu_ns < busy_share * (double)sample->load.span_ns)
            continue;
        *has_sibling |= there->core == here->core;
        busiest = !busiest || other->cpu_ns > busiest->cpu_ns ? other : busiest;
    }
    return busiest;
}

/* A count, and the sample that had it. */
typedef struct {
    const ProcessRecord *record;
    guint sample;
} HeatReading;

static void note_heat(Exposure *exposure, HeatReading *last, HeatReading now)
{
    if (!now.record->clock_mhz && !now.record->throttles)
        return;
    if (last->record && last->record->last_cpu == now.record->last_cpu &&
        now.record->throttles > last->record->throttles) {
        exposure->throttles += now.record->throttles - last->record->throttles;
        for (guint i = last->sample + 1; i <= now.sample; i++)
            exposure->is_hot[i] = true;
    }
    *last = now;
}

static Exposure exposure_of(const Host *host, const Task *task)
{
    guint count = host->samples->len;
    Exposure exposure = {g_new0(const ProcessRecord *, count + 1), g_new0(double, count + 1),
                         g_new0(bool, count + 1), .has_sibling = false};
    g_autoptr(GArray) clocks = ARRAY_OF(double);
    HeatReading heat = {NULL, 0};
    for (guint i = 0; i < count; i++) {
        const HostSample *sample = ARRAY_AT(HostSample, host->samples, i);
        exposure.clocks_mhz[i] = i ? exposure.clocks_mhz[i - 1] : 0;
        for (guint j = 0; j < sample->process_count; j++) {
            const ProcessRecord *own = sample_process(host, sample, j);
            if (own->pid != task->pid || own->part != PART_WHOLE)
                continue;
            exposure.neighbours[i] = find_neighbour(host, sample, own, &exposure.has_sibling);
            exposure.clocks_mhz[i] = own->clock_mhz ? own->clock_mhz : exposure.clocks_mhz[i];
            exposure.mean_mhz += own->clock_mhz;
            note_heat(&exposure, &heat, (HeatReading){own, i});
            g_array_append_vals(clocks, &exposure.clocks_mhz[i], own->clock_mhz > 0);
        }
    }
    exposure.mean_mhz /= clocks->len;
    exposure.best_mhz = quantile_of(clocks, 0.9);
    return exposure;
}

static const ProcessRecord *commonest(const Host *host, const Exposure *exposure, guint *all)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    const ProcessRecord *found = NULL;
    guint most = *all = 0;
    for (guint i = 0; i < host->samples->len; i++) {
        const ProcessRecord *other = exposure->neighbours[i];
        if (!other)
            continue;
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, other->name)) + 1;
        g_hash_table_insert(counts, (void *)other->name, GUINT_TO_POINTER(count));
        found = count > most ? other : found;
        most = MAX(most, count);
        ++*all;
    }
    return found;
}

const ProcessRecord *slow_work_find_companion(const Trace *trace, const Task *task)
{
    const Host *host = trace_host(trace, task->host);
    g_auto(Exposure) exposure = exposure_of(host, task);
    guint count;
    const ProcessRecord *found = commonest(host, &exposure, &count);
    return count > host->samples->len / 2 ? found : NULL;
}

static bool has_low_clock(const Exposure *exposure, guint sample)
{
    return exposure->clocks_mhz[sample] > 0 &&
           least_slowness * exposure->clocks_mhz[sample] < exposure->best_mhz;
}

/* Heat can also stop a core for some of its cycles, which its clock does not show. */
static bool is_held_back(const Exposure *exposure, guint sample)
{
    return has_low_clock(exposure, sample) || exposure->is_hot[sample];
}

static OrderedMap list_stretches(const Host *host, const Task *task, const Exposure *exposure,
                                 bool by_clock)
{
    OrderedMap stretches = ORDERED_MAP_OF(CodeStretch);
    for (uint32_t i = task->ready + 1; i + 1 < task->events->len; i++) {
        const Event *event = task_event(task, i);
        if (event->activity != ACTIVITY_COMPUTE || event->is_polling ||
            event->time_ns - event[-1].time_ns < LEAST_BURST_NS)
            continue;
        guint sample = first_after(host->samples, (event[-1].time_ns + event->time_ns) / 2);
        CodeStretch *stretch = ordered_map_at(
            &stretches, key_of_pair((int32_t)event[-1].place, (int32_t)event[1].place));
        stretch->bursts = stretch->bursts ? stretch->bursts : ARRAY_OF(Burst);
        Burst burst = {i,
                       by_clock ? is_held_back(exposure, sample) : !!exposure->neighbours[sample],
                       (double)task_on_cpu_ns(task, i)};
        g_array_append_val(stretch->bursts, burst);
    }
    return stretches;
}

/* Of those from `first` to before `end` that are exposed, or that are not. */
static GArray *times_of(const GArray *bursts, int first, int end, bool is_exposed)
{
    GArray *times = ARRAY_OF(double);
    for (int i = MAX(first, 0); i < MIN(end, (int)bursts->len); i++)
        g_array_append_vals(times, &ARRAY_AT(Burst, bursts, i)->ns,
                            ARRAY_AT(Burst, bursts, i)->is_exposed == is_exposed);
    return times;
}

/* Work that grows by itself does not step up and down as a neighbour comes and goes. A sample
 * places that only to within its span, so the bursts of one span on each side count. */
static bool steps_at_edges(const GArray *bursts, double slowness, int reach)
{
    int edges = 0, steps = 0;
    for (int i = 1; i < (int)bursts->len; i++) {
        if (ARRAY_AT(Burst, bursts, i)->is_exposed == ARRAY_AT(Burst, bursts, i - 1)->is_exposed)
            continue;
        g_autoptr(GArray) with = times_of(bursts, i - reach, i + reach, true),
                          without = times_of(bursts, i - reach, i + reach, false);
        edges++;
        steps += quantile_of(with, 0.5) / quantile_of(without, 0.5) > (1 + slowness) / 2;
    }
    return 2 * steps > edges;
}

/* Returns the usual time of one that was clearly slower while exposed, and otherwise NaN. */
static double judge_stretch(const Host *host, const GArray *bursts, double *slowness)
{
    g_autoptr(GArray) with = times_of(bursts, 0, INT_MAX, true),
                      without = times_of(bursts, 0, INT_MAX, false);
    double usual_ns = quantile_of(without, 0.5), most_ns = quantile_of(without, 0.75);
    *slowness = quantile_of(with, 0.5) / usual_ns;
    return MIN(with->len, without->len) >= LEAST_BURSTS && *slowness >= least_slowness &&
                   most_ns - quantile_of(without, 0.25) < steady_within * usual_ns &&
                   quantile_of(with, 0.25) > most_ns &&
                   steps_at_edges(bursts, *slowness,
                                  AT_AN_EDGE + 3 * (int)(bursts->len / host->samples->len))
               ? usual_ns
               : NAN;
}

static int culprit_on(Baseline *baseline, int host, const ProcessRecord *neighbour)
{
    for (int i = (int)baseline->culprits->len; i--;) {
        const Culprit *known = baseline_culprit(baseline, i);
        if (known->cause == &cause_slow_cpu && known->host == host &&
            g_strcmp0(known->name, neighbour ? neighbour->name : NULL) == 0)
            return i;
    }
    int index = baseline_add_culprit(baseline, &cause_slow_cpu, host, NOBODY);
    if (neighbour)
        culprit_add_process(baseline_culprit(baseline, index), neighbour);
    return index;
}

static void note_clocks(Culprit *culprit, const Host *host, const Exposure *exposure)
{
    g_autoptr(GArray) low = ARRAY_OF(double);
    for (guint i = 0; i < host->samples->len; i++)
        g_array_append_vals(low, &exposure->clocks_mhz[i], has_low_clock(exposure, i));
    culprit->clock_mhz = quantile_of(low, 0.5);
    culprit->usual_clock_mhz = exposure->best_mhz;
    culprit->throttles = exposure->throttles;
}

/* Against its own earlier and later self. Returns whether it was slow. */
static bool compare_iterations(Baseline *baseline, int index, const Exposure *exposure,
                               bool by_clock)
{
    const Task *task = trace_task(baseline->trace, index);
    const Host *host = trace_host(baseline->trace, task->host);
    guint exposed = 0;
    const ProcessRecord *neighbour = by_clock ? NULL : commonest(host, exposure, &exposed);
    for (guint i = 0; by_clock && i < host->samples->len; i++)
        exposed += is_held_back(exposure, i);
    if (exposed < 2)
        return false;
    g_auto(OrderedMap) stretches = list_stretches(host, task, exposure, by_clock);
    g_autoptr(GArray) delays = ARRAY_OF(Delay);
    ARRAY_EACH (CodeStretch, stretch, stretches.rows) {
        g_autoptr(GArray) bursts = stretch->bursts;
        double slowness, usual_ns = judge_stretch(host, bursts, &slowness);
        if (isnan(usual_ns))
            continue;
        int number = culprit_on(baseline, task->host, neighbour);
        Culprit *culprit = baseline_culprit(baseline, number);
        culprit->slowness = fmax(culprit->slowness, slowness);
        culprit->is_sibling |= neighbour && exposure->has_sibling;
        if (by_clock)
            note_clocks(culprit, host, exposure);
        ARRAY_EACH (const Burst, burst, bursts)
            if (burst->is_exposed && burst->ns > usual_ns)
                slowness_add(delays, task, burst->event, number, 1 - usual_ns / burst->ns);
    }
    bool is_slow = delays->len > 0;
    baseline_add_slowness(baseline, index, delays);
    return is_slow;
}

/* A rank's whole computing. */
typedef struct {
    double ns, instructions, clock_mhz, throttles;
    bool is_judged;
} Effort;

static Effort effort_of(const Task *task, const Exposure *exposure)
{
    Effort effort = {.clock_mhz = exposure->mean_mhz, .throttles = exposure->throttles};
    ARRAY_EACH (const MeterReading, reading, task->readings)
        if (task->meter == METER_HARDWARE && reading->event > task->ready &&
            task_event(task, reading->event)->activity == ACTIVITY_COMPUTE)
            effort.instructions += reading->values[1];
    if (effort.instructions > 0 || effort.clock_mhz > 0)
        effort.ns = task_computing_ns(task);
    return effort;
}

/* Against the ranks of its step: by the time for the same instructions, or by its clock. */
static void compare_ranks(Baseline *baseline, int index, const Effort *efforts)
{
    const Trace *trace = baseline->trace;
    const Task *task = trace_task(trace, index);
    const Effort *own = &efforts[index];
    g_autoptr(GArray) times = ARRAY_OF(double), alike = ARRAY_OF(double), clocks = ARRAY_OF(double);
    for (int i = 0; i < trace_task_count(trace); i += trace_task_count(trace) / MOST_PEERS + 1) {
        const Effort *peer = &efforts[i];
        double scale = own->instructions / peer->instructions;
        if (i == index || trace_task(trace, i)->step != task->step || !(peer->ns > 0))
            continue;
        g_array_append_val(times, peer->ns);
        g_array_append_vals(clocks, &peer->clock_mhz, peer->clock_mhz > 0);
        g_array_append_vals(alike, &(double){peer->ns * scale}, fabs(scale - 1) < same_within);
    }
    double usual_mhz = quantile_of(clocks, 0.5), by_clock = usual_mhz / own->clock_mhz,
           slowness = alike->len        ? own->ns / quantile_of(alike, 0.5)
                      : isnan(by_clock) ? 1
                                        : fmin(own->ns / quantile_of(times, 0.5), by_clock);
    if (!(slowness >= least_slowness))
        return;
    int number =
        culprit_on(baseline, task->host,
                   by_clock >= least_slowness ? NULL : slow_work_find_companion(trace, task));
    Culprit *culprit = baseline_culprit(baseline, number);
    culprit->slowness = fmax(culprit->slowness, slowness);
    culprit->is_by_peers = true;
    culprit->clock_mhz = by_clock >= least_slowness ? own->clock_mhz : 0;
    culprit->usual_clock_mhz = usual_mhz;
    culprit->throttles = own->throttles;
    g_autoptr(GArray) delays = ARRAY_OF(Delay);
    for (uint32_t i = task->ready + 1; i < task->events->len; i++)
        if (task_event(task, i)->activity == ACTIVITY_COMPUTE && !task_event(task, i)->is_polling)
            slowness_add(delays, task, i, number, 1 - 1 / slowness);
    baseline_add_slowness(baseline, index, delays);
}

void slow_work_find(Baseline *baseline)
{
    const Trace *trace = baseline->trace;
    g_autofree Effort *efforts = g_new0(Effort, trace->tasks->len);
    for (int index = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index);
        if (!task->leads || baseline->model->delays.is_slowed[index])
            continue;
        g_auto(Exposure) exposure = exposure_of(trace_host(trace, task->host), task);
        efforts[index] = effort_of(task, &exposure);
        efforts[index].is_judged = compare_iterations(baseline, index, &exposure, true) ||
                                   compare_iterations(baseline, index, &exposure, false);
    }
    for (int index = 0; index < trace_task_count(trace); index++)
        if (efforts[index].ns > 0 && !efforts[index].is_judged)
            compare_ranks(baseline, index, efforts);
}
