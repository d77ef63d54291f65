/* What a run knows and what it does not, so that no picture draws the unknown as zero. */
#pragma once

#include "analysis/index/index.h"

static inline bool index_is_imported(const RunIndex *index)
{
    return member_flag(index_diagnosis(index), "is_imported");
}

/* Whether it was imported from a trace that has no "sizes", "load" or "stalls" at all. */
static inline bool index_lacks(const RunIndex *index, const char *what)
{
    return member_flag(json_object_get(index_diagnosis(index), "lacks"), what);
}

/* Whether it stands for time that was not recorded, or only counted. It may be NOBODY. */
bool site_is_gap(const RunIndex *index, int32_t site);

/* Whether another tool gave the tasks names that tell them apart, as Pajé's containers have. */
bool tasks_have_names(const RunIndex *index);

/* "rank 3", or that name. */
char *task_label(const RunIndex *index, int task);
