/* Counts what a conversion could not carry over. */
#pragma once

#include "common/json.h"

/* `losses` is a JSON object, and `what` a plural such as "samples". */
void losses_add(json_t *losses, const char *what, uint64_t count);

/* A sentence, or NULL if there are none. */
char *losses_text(json_t *losses);
