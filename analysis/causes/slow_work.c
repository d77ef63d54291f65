#include "analysis/causes/slow_work.h"

#include "analysis/causes/baseline.h"
#include "analysis/causes/exposure.h"
#include "analysis/causes/table.h"
#include "analysis/model/cpu_layout.h"
#include "common/quantile.h"
#include "common/search.h"
#include "trace/run/events.h"

enum { LEAST_BURST_NS = 50000, LEAST_BURSTS = 8, AT_AN_EDGE = 5, MOST_PEERS = 64 };
enum { LEAST_REPEATS = 3, SPELLS = 64 };

/* A stretch whose quartiles lie further apart than this share does different work each time. */
static const double steady_within = 0.25;

/* Ranks whose instructions differ by less did the same work. */
static const double same_within = 0.1;

/* Computing between two calls. */
typedef struct {
    uint32_t event;
    bool is_exposed;
    double ns, usual_ns; /* the second is its stretch's mean while not exposed, once pooled */
} Burst;

typedef struct {
    uint64_t sites; /* of those calls */
    GArray *bursts;
} CodeStretch;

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
        Burst burst = {
            i, by_clock ? exposure_is_held_back(exposure, sample) : !!exposure->neighbours[sample],
            .ns = (double)task_on_cpu_ns(task, i)};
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
    return MIN(with->len, without->len) >= LEAST_BURSTS && *slowness >= LEAST_SLOWNESS &&
                   most_ns - quantile_of(without, 0.25) < steady_within * usual_ns &&
                   quantile_of(with, 0.25) > most_ns &&
                   steps_at_edges(bursts, *slowness,
                                  AT_AN_EDGE + 3 * (int)(bursts->len / host->samples->len))
               ? usual_ns
               : NAN;
}

static void pool_stretch(GArray *pool, const GArray *bursts)
{
    double sum_ns = 0, count = 0;
    ARRAY_EACH (const Burst, burst, bursts) {
        sum_ns += burst->is_exposed ? 0 : burst->ns;
        count += !burst->is_exposed;
    }
    ARRAY_EACH (const Burst, burst, bursts)
        g_array_append_vals(pool,
                            &(Burst){burst->event, burst->is_exposed, burst->ns, sum_ns / count},
                            count >= LEAST_REPEATS && count < bursts->len);
}

static int compare_events(const void *first, const void *second)
{
    return COMPARE(((const Burst *)first)->event, ((const Burst *)second)->event);
}

/* A real program has many stretches, each too rare or too varied to tell by itself. So bursts in a
 * row are summed into spells, whose `ns` is their time over their usual time. */
static GArray *spells_of(GArray *pool)
{
    GArray *spells = ARRAY_OF(Burst);
    double all_ns = 0;
    g_array_sort(pool, compare_events);
    ARRAY_EACH (const Burst, burst, pool)
        all_ns += burst->usual_ns;
    Burst spell = {0};
    ARRAY_EACH (const Burst, burst, pool) {
        spell = burst->is_exposed == spell.is_exposed ? spell
                                                      : (Burst){.is_exposed = burst->is_exposed};
        spell.ns += burst->ns;
        spell.usual_ns += burst->usual_ns;
        if (spell.usual_ns < all_ns / SPELLS)
            continue;
        spell.ns /= spell.usual_ns;
        g_array_append_val(spells, spell);
        spell.ns = spell.usual_ns = 0;
    }
    return spells;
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
        g_array_append_vals(low, &exposure->clocks_mhz[i], exposure_has_low_clock(exposure, i));
    culprit->clock_mhz = quantile_of(low, 0.5);
    culprit->usual_clock_mhz = exposure->best_mhz;
    culprit->throttles = exposure->throttles;
}

typedef enum { PACE_UNKNOWN, PACE_KEPT, PACE_SLOWED } PaceVerdict;

typedef struct {
    double count, mean, variance; /* the last, of that mean */
} Mean;

static Mean mean_of(const GArray *spells, bool is_exposed)
{
    g_autoptr(GArray) values = times_of(spells, 0, INT_MAX, is_exposed);
    Mean estimate = {values->len, 0, 0};
    ARRAY_EACH (const double, value, values)
        estimate.mean += *value / estimate.count;
    ARRAY_EACH (const double, value, values)
        estimate.variance +=
            pow(*value - estimate.mean, 2) / (estimate.count * (estimate.count - 1));
    return estimate;
}

/* A difference counts from three standard errors on. */
static PaceVerdict judge_pool(GArray *pool, double *slowness)
{
    g_autoptr(GArray) spells = spells_of(pool);
    Mean with = mean_of(spells, true), without = mean_of(spells, false);
    if (fmin(with.count, without.count) < LEAST_BURSTS)
        return PACE_UNKNOWN;
    double doubt = 3 * sqrt(with.variance + without.variance) / without.mean;
    *slowness = with.mean / without.mean;
    if (*slowness + doubt < LEAST_SLOWNESS)
        return PACE_KEPT;
    return *slowness >= fmax(LEAST_SLOWNESS, 1 + doubt) &&
                   steps_at_edges(spells, *slowness, LEAST_BURSTS)
               ? PACE_SLOWED
               : PACE_UNKNOWN;
}

/* Of one task with itself: at a low clock, or beside its commonest neighbour. */
typedef struct {
    Baseline *baseline;
    const Task *task;
    const Exposure *exposure;
    const ProcessRecord *neighbour; /* NULL for the clock */
    GArray *delays;
} Comparison;

static int blame(const Comparison *comparison, double slowness)
{
    const Host *host = trace_host(comparison->baseline->trace, comparison->task->host);
    int number = culprit_on(comparison->baseline, comparison->task->host, comparison->neighbour);
    Culprit *culprit = baseline_culprit(comparison->baseline, number);
    culprit->slowness = fmax(culprit->slowness, slowness);
    culprit->is_sibling |= comparison->neighbour && comparison->exposure->has_sibling;
    if (!comparison->neighbour)
        note_clocks(culprit, host, comparison->exposure);
    return number;
}

/* Puts those that were not clearly slower into the pool. Returns the time that all were exposed. */
static double compare_stretches(const Comparison *comparison, GArray *pool)
{
    const Host *host = trace_host(comparison->baseline->trace, comparison->task->host);
    g_auto(OrderedMap) stretches =
        list_stretches(host, comparison->task, comparison->exposure, !comparison->neighbour);
    double exposed_ns = 0;
    ARRAY_EACH (CodeStretch, stretch, stretches.rows) {
        g_autoptr(GArray) bursts = stretch->bursts;
        double slowness, usual_ns = judge_stretch(host, bursts, &slowness);
        int number = isnan(usual_ns) ? NOBODY : blame(comparison, slowness);
        if (number == NOBODY)
            pool_stretch(pool, bursts);
        ARRAY_EACH (const Burst, burst, bursts) {
            exposed_ns += burst->is_exposed ? burst->ns : 0;
            if (burst->is_exposed && burst->ns > usual_ns)
                slowness_add(comparison->delays, comparison->task, burst->event, number,
                             1 - usual_ns / burst->ns);
        }
    }
    return exposed_ns;
}

/* Against its own earlier and later self. The pool's pace says nothing of the task's unless it
 * holds most of the time that was exposed. */
static PaceVerdict compare_iterations(Baseline *baseline, int index, const Exposure *exposure,
                                      bool by_clock)
{
    const Task *task = trace_task(baseline->trace, index);
    const Host *host = trace_host(baseline->trace, task->host);
    guint exposed = 0;
    const ProcessRecord *neighbour = by_clock ? NULL : exposure_commonest(host, exposure, &exposed);
    for (guint i = 0; by_clock && i < host->samples->len; i++)
        exposed += exposure_is_held_back(exposure, i);
    if (exposed < 2)
        return PACE_KEPT;
    g_autoptr(GArray) delays = ARRAY_OF(Delay), pool = ARRAY_OF(Burst);
    Comparison comparison = {baseline, task, exposure, neighbour, delays};
    double slowness = 1, pooled_ns = 0, exposed_ns = compare_stretches(&comparison, pool);
    PaceVerdict verdict =
        by_clock || exposure->is_at_risk ? judge_pool(pool, &slowness) : PACE_UNKNOWN;
    int number = verdict == PACE_SLOWED ? blame(&comparison, slowness) : NOBODY;
    ARRAY_EACH (const Burst, burst, pool) {
        pooled_ns += burst->is_exposed ? burst->ns : 0;
        if (burst->is_exposed && number != NOBODY)
            slowness_add(delays, task, burst->event, number, 1 - 1 / slowness);
    }
    verdict = delays->len ? PACE_SLOWED : 2 * pooled_ns < exposed_ns ? PACE_UNKNOWN : verdict;
    baseline_add_slowness(baseline, index, delays);
    return verdict;
}

/* With less than a quarter of the run at stake, even a slowness of a half costs under a tenth. */
static void note_doubt(Baseline *baseline, const Task *task, const Exposure *exposure)
{
    const Host *host = trace_host(baseline->trace, task->host);
    guint exposed;
    const ProcessRecord *neighbour = exposure_commonest(host, exposure, &exposed);
    if (exposure->is_at_risk && 4 * task_computing_ns(task) * exposed / host->samples->len >=
                                    (double)baseline->trace->wall_ns) {
        baseline->untried_neighbour = neighbour;
        baseline->untried_host = task->host;
    }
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
    if (!(slowness >= LEAST_SLOWNESS))
        return;
    int number =
        culprit_on(baseline, task->host,
                   by_clock >= LEAST_SLOWNESS ? NULL : exposure_find_companion(trace, task));
    Culprit *culprit = baseline_culprit(baseline, number);
    culprit->slowness = fmax(culprit->slowness, slowness);
    culprit->is_by_peers = true;
    culprit->clock_mhz = by_clock >= LEAST_SLOWNESS ? own->clock_mhz : 0;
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
        PaceVerdict verdict = compare_iterations(baseline, index, &exposure, true);
        if (verdict != PACE_SLOWED)
            verdict = compare_iterations(baseline, index, &exposure, false);
        if (verdict == PACE_UNKNOWN && !baseline->untried_neighbour)
            note_doubt(baseline, task, &exposure);
        efforts[index].is_judged = verdict == PACE_SLOWED;
    }
    for (int index = 0; index < trace_task_count(trace); index++)
        if (efforts[index].ns > 0 && !efforts[index].is_judged)
            compare_ranks(baseline, index, efforts);
}
