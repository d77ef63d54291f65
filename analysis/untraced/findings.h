/* Joins the losses of an untraced job's hosts and links into findings. */
#pragma once

#include "analysis/untraced/job.h"

/* Those of causes/facts.h, costliest first. `losses` are those of parts, each with its `host`, and
 * those of links. */
json_t *untraced_findings(const UntracedJob *job, const json_t *losses);

/* What they cost together: losses at one time on several hosts count once. */
double untraced_lost_s(const UntracedJob *job, const json_t *losses);
