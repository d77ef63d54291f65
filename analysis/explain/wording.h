/* A whole explanation in words, for the terminal, JSON and pictures. */
#pragma once

#include "analysis/explain/findings_text.h"

/* One line that states the main finding, or that there is none. */
char *words_for_verdict(const Explanation *explanation);

/* How long it took, and would have taken. */
char *words_for_duration(const Explanation *explanation);

/* Sentences on what cost nothing, and on what is unknown. */
GPtrArray *explanation_remarks(const Explanation *explanation);

json_t *explanation_to_json(const Explanation *explanation);

/* With `is_brief`, only the first finding. */
GString *explanation_to_text(const Explanation *explanation, bool is_brief);
