/* What could have slowed a task while it had its CPU: a neighbour on its core, cache or NUMA node,
 * a low clock, or heat. */
#pragma once

#include "analysis/causes/cause.h"

/* Quiet runs of one program differ by up to this. */
#define LEAST_SLOWNESS 1.15

/* The arrays have a place for each of its host's samples. */
typedef struct {
    const ProcessRecord **neighbours; /* or NULL */
    double *clocks_mhz;               /* as last read; or 0 */
    bool *is_hot;                     /* the kernel's count of thermal throttling rose */
    double best_mhz, mean_mhz, throttles;
    bool has_sibling;
    bool
        is_at_risk; /* a neighbour shared its core, or may have had memory enough to fill a cache */
} Exposure;

Exposure exposure_of(const Host *host, const Task *task);
void exposure_clear(Exposure *exposure);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Exposure, exposure_clear)

/* The neighbour in most samples, or NULL. `all` gets the number of samples that have any. */
const ProcessRecord *exposure_commonest(const Host *host, const Exposure *exposure, guint *all);

/* That neighbour, if the task had one for most of the run; or NULL. */
const ProcessRecord *exposure_find_companion(const Trace *trace, const Task *task);

bool exposure_has_low_clock(const Exposure *exposure, guint sample);
bool exposure_is_held_back(const Exposure *exposure, guint sample);
