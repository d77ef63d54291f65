/* Phrases, and paragraphs for the terminal, alike in every analysis. */
#pragma once

#include "trace/run/trace.h"

enum { PROSE_INDENT = 17 };

/* "task 3", "tasks 1, 2 and 5", "12 tasks". */
char *words_for_numbers(const char *noun, const GArray *tasks);

static inline char *words_for_tasks(const GArray *tasks)
{
    return words_for_numbers("task", tasks);
}

/* Takes the text, and gives it a capital. */
static inline char *as_opening(char *text)
{
    text[0] = g_ascii_toupper(text[0]);
    return text;
}

/* "cg took 12.4 s on 8 tasks." */
char *prose_for_run(const Trace *trace);

/* Each takes `text`, which may be NULL. */
void prose_add(GString *out, const char *margin, int indent, char *text);

/* With the seconds and their share, if they are one, in the margin. */
void prose_add_cost(GString *out, int64_t cost_ns, int64_t whole_ns, char *text);
