#include "analysis/causes/exposure.h"

#include "analysis/model/cpu_layout.h"
#include "common/quantile.h"

/* Of one CPU: a neighbour that took less did not fill a cache. */
static const double busy_share = 0.3;

/* Nor did one with less memory than the smallest last-level cache of today's servers. */
enum { FILLING_KIB = 16 << 10 };

void exposure_clear(Exposure *exposure)
{
    g_free(exposure->neighbours);
    g_free(exposure->clocks_mhz);
    g_free(exposure->is_hot);
}

/* One on the task's own CPU is a rival for that, and is priced as one. */
static const ProcessRecord *find_neighbour(const Host *host, const HostSample *sample,
                                           const ProcessRecord *own, Exposure *exposure)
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
        exposure->has_sibling |= there->core == here->core;
        exposure->is_at_risk |=
            there->core == here->core || !other->resident_kib || other->resident_kib >= FILLING_KIB;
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

Exposure exposure_of(const Host *host, const Task *task)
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
            exposure.neighbours[i] = find_neighbour(host, sample, own, &exposure);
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

const ProcessRecord *exposure_commonest(const Host *host, const Exposure *exposure, guint *all)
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

const ProcessRecord *exposure_find_companion(const Trace *trace, const Task *task)
{
    const Host *host = trace_host(trace, task->host);
    g_auto(Exposure) exposure = exposure_of(host, task);
    guint count;
    const ProcessRecord *found = exposure_commonest(host, &exposure, &count);
    return count > host->samples->len / 2 ? found : NULL;
}

bool exposure_has_low_clock(const Exposure *exposure, guint sample)
{
    return exposure->clocks_mhz[sample] > 0 &&
           LEAST_SLOWNESS * exposure->clocks_mhz[sample] < exposure->best_mhz;
}

/* Heat can also stop a core for some of its cycles, which its clock does not show. */
bool exposure_is_held_back(const Exposure *exposure, guint sample)
{
    return exposure_has_low_clock(exposure, sample) || exposure->is_hot[sample];
}
