/* Has LoadView draw an untraced job: a run is made up with one task for each host, and removed. */
#pragma once

#include "analysis/untraced/job.h"

MUST_CHECK bool job_picture_draw(const UntracedJob *job, const json_t *diagnosis,
                                 const char *output, GError **error);
