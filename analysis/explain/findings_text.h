/* One finding in words. Names are left as they are. */
#pragma once

#include "analysis/explain/explain.h"

/* As in JSON: "cpu-contention". */
const char *cause_name(Cause cause);

/* "task 3", "tasks 1, 2 and 5", "12 tasks". */
char *words_for_tasks(const GArray *tasks);

/* "pvm_recv at cg.c:212". */
char *words_for_site(const Trace *trace, int32_t site);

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

/* Takes the text, and gives it a capital. */
static inline char *as_opening(char *text)
{
    text[0] = g_ascii_toupper(text[0]);
    return text;
}
