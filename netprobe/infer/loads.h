/* Flows that fill a link: planning them within what the other links carry, and judging them. */
#pragma once

#include "netprobe/infer/scheduler.h"

enum { MAX_LOAD_FLOWS = 32 };

/* Sends trains from one host to another, or a flow if its card bunches them, and notes their rate
 * on each link between. Returns it, or NaN if they did not come through. */
double load_measure_path(Worker *worker, int from, int to);

/* Flows that, together, overload no link of the tree but the tested ones. */
typedef struct {
    Trial *trial;
    GHashTable *booked;   /* a step of a path to the kbit/s that take it */
    const GArray *tested; /* links; may be NULL */
    double total_bps;
} Load;

Load *load_new(const GArray *tested);
void load_free(Load *load);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Load, load_free)

/* The rate that a flow between two hosts could have beside the load's. Measures a new path. */
double load_room_bps(Worker *worker, const Load *load, int from, int to);
void load_add(const Tree *tree, Load *load, int from, int to, double rate_bps);

/* Runs the flows, with any pings in the trial. Returns false if the hosts would not keep pace. */
bool load_run(Worker *worker, Trial *trial);

/* The least delay that shows a queue on a flow's path, and not just packets taking turns. */
double queue_threshold_ns(const Flow *flow);
bool flow_was_queued(const Flow *flow);

/* The flow that queued worst, or NULL if none did. */
const Flow *load_most_queued(const Trial *trial);

/* Takes out the flows that the most queued one needs not to queue, which leaves one queue. */
void load_thin_out(Worker *worker, Trial *trial);

double load_delivered_bps(const Trial *trial);

typedef struct {
    const GArray *senders, *receivers;
    const GArray *tested; /* may be NULL */
    double carried_bps;   /* known to pass at the start, and then the most that passed freely */
} Ramp;

/* Sends more and more from the senders to the receivers. Returns the first load that queued, or
 * NULL if they could send no more. */
Load *load_ramp_up(Worker *worker, Ramp *ramp);
