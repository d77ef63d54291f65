/* A master that hands out work to whichever worker is free.
 *
 * A replay keeps who did which piece, but under other conditions the master would deal differently.
 * So the run's time is taken from the rate at which all workers together get through the pieces. */
#pragma once

#include "analysis/replay/replay.h"

typedef struct {
    int master;       /* or NOBODY, if the run is no farm */
    uint32_t *pieces; /* for each task: how many it was dealt */
    double span_ns;   /* for how long the average worker had work */
} Farm;

Farm farm_find(const Trace *trace);
void farm_clear(Farm *farm);

/* The wall time of `changed`, given the tasks and the wall time of the unchanged replay. */
int64_t farm_wall_ns(const Farm *farm, const Trace *trace, const Replay *unchanged,
                     const Replay *changed);
