/* Why a run was slow. A cause costs the wall time that a replay without it saves. */
#pragma once

#include "analysis/contention.h"

/* A wait that the replay without the culprit does not have. */
typedef struct {
    Point point;
    int64_t from_ns, to_ns;
} Holdup;

typedef struct {
    int culprit;
    int64_t lost_ns, from_ns, to_ns;
    GArray *victims; /* int: the tasks that lost CPU time */
    double share;    /* of the time that they wanted a CPU, from from_ns to to_ns */
    GArray *holdups;
    GArray *waiters;     /* int: the tasks that those add up for */
    int32_t wait_region; /* where they mostly waited */
} Finding;

typedef struct {
    const Trace *trace;
    Contention contention;
    int64_t ideal_ns; /* with no outside process on any host */
    GArray *findings; /* the costliest first */
    GArray *harmless; /* Finding: outside processes that took CPU time but no wall time */
} Explanation;

Explanation *explain(const Trace *trace);
void explanation_free(Explanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explanation, explanation_free)

static inline const Culprit *finding_culprit(const Explanation *explanation, const Finding *finding)
{
    return ARRAY_AT(Culprit, explanation->contention.culprits, finding->culprit);
}

/* Whether outside processes cost clearly more together than the findings name one by one, as when
 * two hosts are equally busy and freeing either alone gains nothing. */
bool explanation_has_joint_cause(const Explanation *explanation);
