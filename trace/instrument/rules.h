/* Which constructs to record. Of the rules that match one, the last counts. */
#pragma once

#include "trace/instrument/construct.h"

typedef struct {
    unsigned kinds; /* a bit for each */
    bool includes;
    char *pattern; /* for a function's name, a file's, or FILE:LINE */
} Rule;

enum { ALL_KINDS = (1 << KIND_COUNT) - 1 };

GArray *rules_new(void);
void rules_add(GArray *rules, unsigned kinds, bool includes, const char *pattern);

/* Lines such as "loop solve*" or "not call cg.c:12". */
MUST_CHECK bool rules_read(GArray *rules, const char *path, GError **error);

void rules_choose(const GArray *rules, const char *path, GArray *constructs);

/* Whether any of these kinds may be chosen in a file. */
bool rules_may_choose(const GArray *rules, unsigned kinds, const char *path);

/* The symbol that tells the tracer which functions to record, or NULL if it is all. */
char *rules_symbol(const GArray *rules);
