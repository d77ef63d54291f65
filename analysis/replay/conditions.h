/* What a replay is given, and what it finds for each task. */
#pragma once

#include "analysis/model/model.h"

/* A host as a replay has it. */
typedef struct {
    double speed;   /* against that of the task's own host in the run */
    bool is_shared; /* its tasks take turns on its CPUs, in place of the delays that they had */
    double cpus, outsiders;
} Processor;

/* Whatever is NULL or 0 is as it was in the run. */
typedef struct {
    const bool *is_removed; /* for each source of delays */
    const Fabric *fabric;
    const int *host_of;          /* for each task: one of the fabric's hosts */
    const Processor *processors; /* for each of those */
    const double *work;          /* for each task: how many times as much it computes */
    double grain;                /* so many times fewer messages, each that much larger */
    double doubt; /* from -1 to 1: mended links are so much of their error slower than fitted */
    bool has_instant_files;
    bool has_ideal_network; /* messages and collectives take no time */
    bool ignores_order;     /* and nobody waits for them */
} Conditions;

typedef struct {
    double busy_ns;    /* computing */
    double own_ns;     /* that, and in calls without waiting */
    double held_ns;    /* in sends that could not end */
    double carried_ns; /* its messages, on their way to and from it */
} TaskReplay;
