/* One finding in words. Names are left as they are. */
#pragma once

#include "analysis/explain/explain.h"
#include "analysis/prose.h"

/* As in JSON: "cpu-contention". */
const char *cause_name(Cause cause);

/* What is to blame, to stand in a sentence: "“backup” on n3", "the slow link sw1–sw2". */
char *words_for_culprit(const Explanation *explanation, const Finding *finding);

/* A few words to write on its host's row. */
char *words_for_label(const Explanation *explanation, const Finding *finding);

char *words_for_finding(const Explanation *explanation, const Finding *finding);

/* NULL if nobody waited. */
char *words_for_waiters(const Explanation *explanation, const Finding *finding);

/* To follow "Try: ". */
char *words_for_advice(const Explanation *explanation, const Finding *finding);

char *words_for_user(const Trace *trace, const Culprit *culprit);
