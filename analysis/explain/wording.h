/* A diagnosis (diagnosis.h) in words, for the terminal, JSON and pictures. */
#pragma once

#include "common/json.h"

/* One line that states the main finding, or that there is none. */
char *words_for_verdict(const json_t *diagnosis);

/* "The cluster slowed it.", and so on. */
char *words_for_blame(const json_t *diagnosis);

/* How long it took, and would have taken. */
char *words_for_duration(const json_t *diagnosis);

/* Lines on its time, its memory, what was checked, and what to try first. */
GPtrArray *words_for_summary(const json_t *diagnosis);

/* Sentences on what cost nothing, and on what is unknown. */
GPtrArray *words_for_remarks(const json_t *diagnosis);

/* A pmon-explain document. */
json_t *diagnosis_to_document(const json_t *diagnosis);

/* With `is_brief`, only the first finding. */
GString *diagnosis_to_text(const json_t *diagnosis, bool is_brief);
