/* What a page about a run begins with, whatever was found. */
#pragma once

#include "analysis/explain/explain.h"

/* Adds the split of its time, its memory, its steps, and what it was and where it ran. */
void summary_add_facts(const Explanation *explanation, json_t *diagnosis);

/* "Time: 62% computing, ...", and so on for its memory and its steps. */
void summary_add_lines(const json_t *diagnosis, GPtrArray *lines);

/* The best thing to try: a clause, with its full stop. */
char *summary_best_advice(const json_t *diagnosis);

/* Adds `time`, `steps` and `peak_memory_bytes` to a pmon-explain document. */
void summary_add_to_document(const json_t *diagnosis, json_t *document);

/* The keys of the diagnosis's "time", and their words, by TimeShare. */
extern const struct ShareName {
    const char *key, *words;
} share_names[];
