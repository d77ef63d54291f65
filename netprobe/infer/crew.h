/* Runs many tasks of a mapping side by side, and sends at the same moment those of their trials
 * that cannot disturb each other.
 *
 * Each task has a thread, so that it can be written as plain steps. Only one runs at a time, and
 * gives way only in worker_try: tasks need no locks, and take their turns in a fixed order. */
#pragma once

#include "netprobe/infer/draft.h"
#include "netprobe/network.h"

enum { CREW_SEATS = 16 };

typedef void ProgressReporter(const char *activity, size_t done, size_t total);
typedef struct Crew Crew;

typedef struct {
    Crew *crew;
    const Network *network;
    Draft *draft;
    int seat;   /* no other running task has this number */
    void *data; /* of the stage */
} Worker;

typedef struct {
    const char *activity;
    void (*task)(Worker *worker, int subject);
    int seats;
    void *data;
} Stage;

/* `progress` may be NULL. */
Crew *crew_new(Network *network, Draft *draft, ProgressReporter *progress);
void crew_free(Crew *crew);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Crew, crew_free)

/* Queues a subject for the next stage, or for the one that is running. */
void crew_add(Crew *crew, int subject);

/* Runs the stage's task on each subject. */
MUST_CHECK bool crew_run(Crew *crew, const Stage *stage, GError **error);

/* Waits for the trial's results. Once the mapping has failed, everything is lost at once. */
void worker_try(Worker *worker, Trial *trial);

/* The quickest round trips from one host to others. NaN is lost. */
void worker_ping(Worker *worker, int from, const int *to, int count, double *round_trip_ns);

/* The most that flows may add up to: the budget, or less if the hosts have fallen behind. */
double crew_ceiling_bps(const Crew *crew);

/* Of all round trips so far. */
double crew_quickest_ns(const Crew *crew);

/* Whether a paced flow left on time and at its rate. */
bool flow_was_punctual(const Flow *flow);
