/* An untraced job's diagnosis, in the facts that explain/wording.h puts into words. */
#pragma once

#include "analysis/untraced/job.h"

/* A run that only pictures such a job has its diagnosis in this file. */
#define UNTRACED_FILE "untraced.json"

json_t *untraced_diagnose(const UntracedJob *job);

/* A pmon-job document. */
json_t *untraced_to_document(const UntracedJob *job, const json_t *diagnosis);
