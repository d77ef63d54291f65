/* Names the reasons why tasks will wait for ever. */
#pragma once

#include "analysis/live/words.h"

/* Appends to `findings`, and returns the tasks of the first sure deadlock in their order, if any.
 */
GArray *hangs_find(Waits *waits, json_t *findings);
