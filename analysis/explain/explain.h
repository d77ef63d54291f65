/* Why a run was slow. A cause costs the wall time that a replay without it saves. */
#pragma once

#include "analysis/causes/baseline.h"

/* The run's time, with no host or link at fault, as one cost after another is taken away. */
typedef struct {
    int64_t healthy_ns, ideal_network_ns, unordered_ns;
    int64_t most_busy_ns, mean_busy_ns;
} Breakdown;

typedef struct {
    const Trace *trace;
    Baseline *baseline;
    int64_t ideal_ns;   /* on quiet hosts and links */
    int64_t unknown_ns; /* of that, what was lost to no known cause */
    int64_t lost_ns;    /* to all hosts, links and mistakes in its launch together */
    Breakdown breakdown;
    GArray *findings; /* the costliest first, but serious ones before any of the job's own */
    GArray *harmless; /* Finding: outside causes that took tasks' time but no wall time */
    bool is_joint;    /* outside causes cost clearly more together than one by one */
    json_t *hangs;    /* the findings of its last look, if the job ended stuck */
} Explanation;

Explanation *explain(const Trace *trace);
void explanation_free(Explanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explanation, explanation_free)

static inline const Model *explanation_model(const Explanation *explanation)
{
    return explanation->baseline->model;
}

static inline const Culprit *finding_culprit(const Explanation *explanation, const Finding *finding)
{
    return baseline_culprit(explanation->baseline, finding->culprit);
}

/* Whether too much of the run has neither detail nor totals, or has totals and no detail at all. */
static inline bool explanation_has_gaps(const Explanation *explanation)
{
    const Trace *trace = explanation->trace;
    return (isnan(explanation_model(explanation)->coarse.network_share)
                ? trace_unrecorded_share(trace)
                : trace_unaccounted_share(trace)) > MOST_UNRECORDED_SHARE;
}
