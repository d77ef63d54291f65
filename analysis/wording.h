/* An explanation in words, for the terminal, JSON and pictures. Names are left as they are. */
#pragma once

#include "analysis/explain.h"

/* "task 3", "tasks 1, 2 and 5", "12 tasks". */
char *words_for_tasks(const GArray *tasks);

/* One line that states the main finding, or that there is none. */
char *words_for_verdict(const Explanation *explanation);

/* How long it took, and would have taken. */
char *words_for_duration(const Explanation *explanation);

char *words_for_finding(const Explanation *explanation, const Finding *finding);

/* NULL if nobody waited. */
char *words_for_waiters(const Explanation *explanation, const Finding *finding);

json_t *explanation_to_json(const Explanation *explanation);

/* With `is_brief`, only the first finding. */
GString *explanation_to_text(const Explanation *explanation, bool is_brief);
