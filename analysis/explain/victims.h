/* Who lost time to a culprit, and who waited for them. */
#pragma once

#include "analysis/explain/explain.h"

/* For a culprit on a host. */
void victims_find(const Model *model, Finding *finding);

/* `without` is the replay without the culprit. */
void waiters_find(const Trace *trace, const Replay *without, Finding *finding);
