/* A finding as plain facts, and its words. The facts need no trace, so they can be stored. */
#pragma once

#include "analysis/causes/baseline.h"

/* Only with `is_thorough` does it have the facts that its cause adds. */
json_t *finding_facts(const Baseline *baseline, const Finding *finding, bool is_thorough);

const Cause *facts_cause(const json_t *facts);

/* What is to blame, to stand in a sentence: "“backup” on n3", "the slow link sw1–sw2". */
char *words_for_culprit(const json_t *facts);

/* One line, with its cost. */
char *words_for_headline(const json_t *facts);

char *words_for_evidence(const json_t *facts);

/* NULL if nobody waited. */
char *words_for_waiters(const json_t *facts);

char *words_for_range(const json_t *facts);

/* To follow "Try: ". */
char *words_for_advice(const json_t *facts);
