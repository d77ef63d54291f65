/* What `pmon predict` prints. */
#pragma once

#include "pmon/what_if/sweep.h"

typedef struct {
    const Trace *trace;
    const Prediction *prediction;
    const Sweep *sweep;       /* or NULL */
    const Outcome *as_placed; /* for a suggested placement; else NULL */
} Answer;

json_t *answer_to_json(const Answer *answer);
void answer_print(const Answer *answer);

/* The first lines of that, and the warnings. */
GString *answer_in_brief(const Answer *answer);
