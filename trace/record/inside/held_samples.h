/* The samples of a thread that has no stream, until the main thread writes them. That may be only
 * at the program's exit, so whenever they fill their room, pairs are merged, and each later one has
 * twice the ticks. */
#pragma once

#include "trace/record/writer/recorder.h"

enum { MOST_HELD_SAMPLES = 4096 };

typedef struct {
    Site site;
    int64_t time_ns, cpu_ns;
} SiteSample;

typedef struct {
    atomic_bool is_locked;
    int count, merges;
    int64_t ticks, cpu_ns; /* towards the next */
    SiteSample samples[MOST_HELD_SAMPLES];
} HeldSamples;

static inline void held_samples_add(HeldSamples *held, SiteSample sample)
{
    held->cpu_ns += sample.cpu_ns;
    if (++held->ticks < INT64_C(1) << held->merges)
        return;
    held->samples[held->count++] = (SiteSample){sample.site, sample.time_ns, held->cpu_ns};
    held->ticks = held->cpu_ns = 0;
    if (held->count < MOST_HELD_SAMPLES)
        return;
    held->count = 0;
    held->merges++;
    for (SiteSample *pair = held->samples; pair < held->samples + MOST_HELD_SAMPLES; pair += 2)
        held->samples[held->count++] =
            (SiteSample){pair[1].site, pair[1].time_ns, pair[0].cpu_ns + pair[1].cpu_ns};
}

static inline void held_samples_clear(HeldSamples *held)
{
    held->count = held->merges = 0;
    held->ticks = held->cpu_ns = 0;
}
