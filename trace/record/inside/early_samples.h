/* The main thread's samples, until it has a stream: a program with no PVM or MPI may get one only
 * as it exits. Whenever they fill their room, pairs are merged, and each later one has twice the
 * ticks. */
#pragma once

#include "trace/record/writer/recorder.h"

enum { MOST_EARLY_SAMPLES = 4096 };

typedef struct {
    Site site;
    int64_t time_ns, cpu_ns;
} SiteSample;

typedef struct {
    int count, merges;
    int64_t ticks, cpu_ns; /* towards the next */
    SiteSample samples[MOST_EARLY_SAMPLES];
} EarlySamples;

static inline void early_samples_add(EarlySamples *early, SiteSample sample)
{
    early->cpu_ns += sample.cpu_ns;
    if (++early->ticks < INT64_C(1) << early->merges)
        return;
    early->samples[early->count++] = (SiteSample){sample.site, sample.time_ns, early->cpu_ns};
    early->ticks = early->cpu_ns = 0;
    if (early->count < MOST_EARLY_SAMPLES)
        return;
    early->count = 0;
    early->merges++;
    for (SiteSample *pair = early->samples; pair < early->samples + MOST_EARLY_SAMPLES; pair += 2)
        early->samples[early->count++] =
            (SiteSample){pair[1].site, pair[1].time_ns, pair[0].cpu_ns + pair[1].cpu_ns};
}

/* It touches none of the room, which costs memory only once it is used. */
static inline void early_samples_clear(EarlySamples *early)
{
    early->count = early->merges = 0;
    early->ticks = early->cpu_ns = 0;
}
