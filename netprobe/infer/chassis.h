/* Finds switches by what they announce. Hosts that hear different chassis are on different
 * switches, and their delays show how those are joined. */
#pragma once

#include "netprobe/infer/scheduler.h"

void chassis_refine(Worker *worker, int node);

/* What the hosts on a switch hear. */
typedef struct {
    const Announcement *first; /* NULL if none of them hears a port of its own */
    int hosts;                 /* that do */
    bool do_agree;
} Hearing;

Hearing chassis_heard_at(const Tree *tree, const Network *network, int node);
