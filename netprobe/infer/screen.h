/* Sends flows among all the branches of an unsettled switch. If it is one switch, none queues. */
#pragma once

#include "netprobe/infer/positions.h"

typedef struct {
    bool has_cut;
    Doubt doubt; /* if it has none: why the flows could not show that there is none */
} Screening;

/* Sets `is_beyond` for the branches on one side of a link that it finds. */
Screening screen_region(Worker *worker, const Region *region, bool *is_beyond);
