/* What a run's evidence rules out. Not seen is not cleared: a subject is clear only if the run
 * holds evidence that would have shown its fault. */
#pragma once

#include "analysis/explain/explain.h"

/* For each Check, its `subject`, its `status`, and the facts that say why. */
json_t *checks_of(const Explanation *explanation);

static inline bool check_is(const json_t *checks, Check check, const char *status)
{
    return g_strcmp0(member_text(json_array_get(checks, check), "status"), status) == 0;
}

/* It is unknown; or a fault was found, but leaves much of the loss unaccounted for. */
static inline bool check_is_open(const json_t *checks, Check check)
{
    return member_flag(json_array_get(checks, check), "is_open");
}

const char *check_subject(Check check);

/* A sentence on why. */
char *words_for_check(const json_t *check);
