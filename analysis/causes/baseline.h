/* Keeps a run's culprits, and replays it without some of them. */
#pragma once

#include "analysis/causes/cause.h"

static inline Culprit *baseline_culprit(const Baseline *baseline, int index)
{
    return ARRAY_AT(Culprit, baseline->culprits, index);
}

/* Whether delays from `source` are those of the culprit, or of its group. */
static inline bool culprit_covers(const Baseline *baseline, int culprit, int source)
{
    return source == culprit || baseline_culprit(baseline, source)->group == culprit;
}

static inline bool culprit_is_on_map(const Culprit *culprit)
{
    return culprit->peers > 0;
}

/* Returns its index. */
int baseline_add_culprit(Baseline *baseline, const Cause *cause, int host, int link);

/* Adds it if it is new. */
int baseline_link_culprit(Baseline *baseline, const Cause *cause, int link);

void culprit_charge(Culprit *culprit, int64_t from_ns, int64_t to_ns, int64_t taken_ns);
void culprit_add_process(Culprit *culprit, const ProcessRecord *process);

/* Adds a Delay for that share of an interval's time on its CPU. */
void slowness_add(GArray *delays, const Task *task, uint32_t index, int culprit, double share);

/* Gives a task such delays, and charges their culprits. */
void baseline_add_slowness(Baseline *baseline, int task, GArray *delays);

/* Like replay, but a farm's wall time allows for dealing anew. */
Replay baseline_replay(const Baseline *baseline, const Conditions *conditions);

/* `is_removed` is for each culprit. */
Replay baseline_replay_without(const Baseline *baseline, const bool *is_removed,
                               Conditions conditions);

/* Makes the links that the map shows to be at fault like their peers, for the culprits removed. */
void baseline_mend_links(const Baseline *baseline, const bool *is_removed, Fabric *fabric);

/* For each task, the factor that makes those that share a step's work compute equally long. */
double *baseline_even_work(const Baseline *baseline, const Replay *replay);
