/* What each culprit on a host or link cost: the wall time that a replay without it saves. */
#pragma once

#include "analysis/causes/baseline.h"

/* Less than this is the ordinary noise of a machine. */
static inline int64_t noise_ns(const Trace *trace)
{
    return MAX(trace->wall_ns / 50, 20 * NS_PER_MS);
}

/* Less than this is no reason to change a program: every parallel job has some costs of its own. */
static inline int64_t serious_ns(const Trace *trace)
{
    return MAX(trace->wall_ns / 10, 20 * NS_PER_MS);
}

Finding finding_new(const Baseline *baseline, int index);
void finding_clear(void *data);

/* A Finding for each culprit that may have cost anything. It adds a culprit for each group. */
GArray *pricing_list_candidates(Baseline *baseline);

/* The most that a task spent in calls whose waits are unknown, and which a replay so keeps. */
int64_t pricing_unknown_waits_ns(const Trace *trace);

/* Any thread may call it. */
void pricing_examine(const Baseline *baseline, Finding *finding);

/* Whether a group's finding, or else its members', say what happened. */
bool pricing_is_superseded(const Baseline *baseline, const GArray *candidates,
                           const Finding *finding);

/* Widens the range, which the caller may have begun, by what no replay knows. */
void pricing_add_spread(const Baseline *baseline, Finding *finding);

/* A quiet run on a shared machine is within this share of the mean of its repeats, nine times in
 * ten (bench/field). So the run without a culprit would not take just what a replay says. */
#define RERUN_SPREAD 0.14
