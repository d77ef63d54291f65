/* Runs a compiler so that what it makes is instrumented. */
#pragma once

#include "trace/instrument/rules.h"

typedef struct {
    GArray *rules;
    bool records_references, is_verbose;
} Instrumenting;

/* Returns the compiler's exit status, or -1. */
int compile(const Instrumenting *how, char *const *words, GError **error);
