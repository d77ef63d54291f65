#include "trace/run/team.h"

double team_workers_ns(const Team *team)
{
    double sum_ns = 0;
    for (guint lane = 1; lane < team->threads->len; lane++)
        sum_ns += thread_work_ns(team_thread(team, lane));
    return sum_ns;
}

bool team_is_active(const Team *team, guint lane)
{
    const TeamThread *thread = team_thread(team, lane);
    if (thread->totals.kind == THREAD_OPENMP)
        return true;
    ARRAY_EACH (const TeamThread, other, team->threads)
        if (thread_work_ns(other) > 10 * thread_work_ns(thread))
            return false;
    return !lane || thread_work_ns(thread) > 0;
}

char *cpus_text(const cpu_set_t *cpus)
{
    GString *text = g_string_new(NULL);
    for (int first = 0, last; first < MOST_CPUS; first = last + 1) {
        last = first;
        if (!CPU_ISSET(first, cpus))
            continue;
        while (last + 1 < MOST_CPUS && CPU_ISSET(last + 1, cpus))
            last++;
        g_string_append_printf(text, last > first ? "%s%d-%d" : "%s%d", text->len ? "," : "", first,
                               last);
    }
    return g_string_free(text, FALSE);
}
