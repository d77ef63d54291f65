/* How often a host is sampled for a job: every 50 ms, unless that would cost the job too much. */
#pragma once

#include "common/base.h"

/* All zeros to begin with. */
typedef struct {
    int64_t began_cpu_ns;
    double listing_ns;  /* what the last listing of all processes cost */
    double cost_ns;     /* of a usual sample */
    double calm_s;      /* for which it has been backed off */
    bool is_backed_off; /* a sample would take its time from the job, and has nothing to show */
} Pace;

/* Around all the work of one sample. `apart_ns` of it has a budget of its own. */
void pace_begin(Pace *pace);
void pace_end(Pace *pace, int64_t apart_ns);

/* It divides a second, so that samples can keep to the wall clock. */
double pace_interval_s(const Pace *pace);
