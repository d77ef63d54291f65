/* Each host's CPU, memory, paging and network load, on scales that all hosts share. */
#pragma once

#include "common/units.h"
#include "loadview/scene.h"

typedef struct {
    int columns;
    float *values;                /* by host, strip and column; NaN is unknown */
    float *job_cpu, *trouble_cpu; /* by host and column: parts of the CPU strip */
    double scale[STRIP_COUNT];
} Strips;

Strips *strips_new(const Scene *scene);
void strips_free(Strips *strips);

const char *strip_name(StripId strip);

/* The mean over a short while around this time, so that a figure can be read as it changes. */
double strips_value_at(const Strips *strips, const Scene *scene, int host, StripId strip,
                       int64_t time_ns);

void strips_draw(Canvas *canvas, const Strips *strips, const Scene *scene, int host, StripId strip,
                 Box box);
void strips_draw_legend(Canvas *canvas, const Strips *strips, const Scene *scene, Spot at);
