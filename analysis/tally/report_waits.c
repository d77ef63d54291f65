/* Waits with their origins, and the critical path. */
#include "analysis/tally/report.h"

/* The greatest, for each wait. */
enum { MAX_ORIGINS = 10 };

static const char *const kind_names[] = {"late-sender", "late-receiver", "collective", "other"};

static json_t *site_time_to_json(const Trace *trace, const SiteTime *site_time)
{
    const TaskSite *where = &site_time->where;
    return json_pack("{si so ss so so so}", "task", where->task, "host",
                     json_text(trace_host(trace, trace_task(trace, where->task)->host)->id),
                     "doing",
                     where->site == NOBODY ? (where->is_before ? "not yet begun" : "computing")
                                           : (where->is_before ? "computing before" : "in"),
                     "call", report_call(trace, where->site), "source",
                     report_source(trace, where->site), "time_s", json_seconds(site_time->time_ns));
}

static int compare_site_times(const void *first, const void *second)
{
    const SiteTime *a = first, *b = second;
    return a->wait != b->wait         ? COMPARE(a->wait, b->wait)
           : a->time_ns != b->time_ns ? COMPARE(b->time_ns, a->time_ns)
                                      : COMPARE(a->where.task, b->where.task);
}

static json_t *waits_to_json(const Tally *tally)
{
    const Trace *trace = tally->trace;
    g_autoptr(GArray) origins = g_array_copy(tally->origins.rows);
    g_array_sort(origins, compare_site_times);
    GPtrArray *rows = g_ptr_array_new(), *own = NULL;
    for (guint i = 0; i < origins->len; i++) {
        const SiteTime *site_time = ARRAY_AT(SiteTime, origins, i);
        own = own ? own : g_ptr_array_new();
        if (own->len < MAX_ORIGINS)
            g_ptr_array_add(own, site_time_to_json(trace, site_time));
        if (i + 1 < origins->len && site_time[1].wait == site_time->wait)
            continue;
        const WaitTally *wait = ordered_map_find(&tally->waits, site_time->wait);
        g_ptr_array_add(rows,
                        json_pack("{ss so so sI so so}", "kind", kind_names[wait->kind], "call",
                                  report_call(trace, wait->site), "source",
                                  report_source(trace, wait->site), "count",
                                  (json_int_t)wait->count, "wait_s", json_seconds(wait->time_ns),
                                  "origins", json_sorted_rows(g_steal_pointer(&own), "time_s")));
    }
    return json_sorted_rows(rows, "wait_s");
}

static json_t *stretches_to_json(const GArray *stretches)
{
    json_t *rows = stretches ? json_array() : json_null();
    for (guint i = stretches ? stretches->len : 0; i > 0; i--) {
        const Stretch *stretch = ARRAY_AT(Stretch, stretches, i - 1);
        json_array_append_new(rows, json_pack("{si so so}", "task", stretch->task, "from_s",
                                              json_seconds(stretch->from_ns), "to_s",
                                              json_seconds(stretch->to_ns)));
    }
    return rows;
}

void report_waits(const Tally *tally, json_t *document)
{
    GPtrArray *path = g_ptr_array_new();
    ARRAY_EACH (const SiteTime, site_time, tally->path.rows)
        g_ptr_array_add(path, site_time_to_json(tally->trace, site_time));
    json_object_update_new(document,
                           json_pack("{so so so}", "waits", waits_to_json(tally), "critical_path",
                                     json_sorted_rows(path, "time_s"), "critical_stretches",
                                     stretches_to_json(tally->stretches)));
}
