/* Holds each measured wait against what the fabric gives for it, and keeps the difference.
 *
 * Add the model's delays first, and find the laggards. Then fit its rests and calibrate its
 * arrivals, both again after adding link faults, and last its departures. */
#pragma once

#include "analysis/model/model.h"

/* What a wait showed of one transfer between hosts. Times count from its departure. */
typedef struct {
    const TransferCost *cost;
    int64_t time_ns;
    double mapped_ns; /* by the fabric, and the usual overhead */
    double usual_ns;  /* by the run's quicker transfers of its kind */
    double asked_ns;  /* the wait began */
    double took_ns;   /* it was through by then */
    double waited_ns; /* the wait lasted until then; 0 if there was no waiting */
    double blame;     /* what it counts for if it was late, which of several only one need be */
    double trust;     /* and if it was on time */
} Timing;

/* These are called for several tasks at once, each from one thread. */
typedef struct {
    void (*take_timing)(void *data, int task, const Timing *timing);
    void (*take_excess)(void *data, int task, const LinkFault *fault, int64_t excess_ns);
    void (*end_task)(void *data, int task);
    void *data;
} TimingObserver;

void calibrate_laggards(Model *model);
void calibrate_arrivals(Model *model, const TimingObserver *observer);
void calibrate_departures(Model *model);
