/* What the page needs of a run's diagnosis, beyond its words. */
#pragma once

#include "analysis/index/index.h"

/* `Facts` in loadview/web/types.js. */
json_t *facts_for_page(const RunIndex *index);
