/* Names what tasks are waiting for that may yet pass: a lost host, a slow task, a slow transfer. */
#pragma once

#include "analysis/live/words.h"

void delays_find(Waits *waits, json_t *findings);
