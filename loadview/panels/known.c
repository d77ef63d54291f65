#include "loadview/panels/known.h"

bool site_is_gap(const RunIndex *index, int32_t site)
{
    const char *name = site == NOBODY ? "" : index_site(index, site)->name;
    return *name == '(' &&
           (g_str_equal(name, PAUSED_GAP_NAME) || g_str_equal(name, COUNTED_GAP_NAME));
}

static bool share_a_name(const RunIndex *index, int64_t one, int64_t other)
{
    return g_str_equal(index_task(index, one)->name, index_task(index, other)->name);
}

bool tasks_have_names(const RunIndex *index)
{
    int64_t last = (int64_t)index->task_count - 1;
    return index_is_imported(index) && last > 0 && !share_a_name(index, 0, 1) &&
           !share_a_name(index, last - 1, last);
}

char *task_label(const RunIndex *index, int task)
{
    return tasks_have_names(index) ? g_strdup(index_task(index, task)->name)
                                   : g_strdup_printf("%s %d", index_noun(index), task);
}
