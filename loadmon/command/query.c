#include "loadmon/command/query.h"

static const int64_t keep_order_for_ns = NS_PER_S / 2;

static Call *call_of(const Query *query, guint host, guint series)
{
    return ARRAY_AT(Call, query->calls, host * query->series->len + series);
}

void series_go_to_watcher(GArray *series, Fleet *fleet)
{
    ARRAY_EACH (Series, first, series) {
        if (first->subject != SUBJECT_LINK)
            continue;
        Series asked = *first;
        fleet_go_to_watcher(fleet, first->part);
        ARRAY_EACH (Series, each, series)
            if (each->subject == SUBJECT_LINK && g_str_equal(each->part, asked.part))
                memmove(each->part, first->part, sizeof each->part);
        return;
    }
}

Query *query_start(const Fleet *fleet, const GArray *series, const Span *span, bool wants_maximum)
{
    Query *query = g_new(Query, 1);
    *query = (Query){fleet,
                     series,
                     *span,
                     calls_new(),
                     G_QUEUE_INIT,
                     g_new0(const char *, fleet->count),
                     g_new0(bool, fleet->count),
                     clock_now_ns()};
    for (guint host = 0; host < fleet->count; host++) {
        g_queue_push_tail(&query->waiting, GUINT_TO_POINTER(host));
        ARRAY_EACH (const Series, one, series) {
            Call call =
                fleet_call(fleet, host,
                           json_pack("{ss ss so ss sI sI sI sb}", "op", "load.history", "subject",
                                     subjects[one->subject].name, "part", json_text(one->part),
                                     "field", one->field->name, "from_s", (json_int_t)span->from_s,
                                     "to_s", (json_int_t)span->to_s, "step_s",
                                     (json_int_t)span->step_s, "maximum", wants_maximum));
            g_array_append_val(query->calls, call);
        }
    }
    for (guint host = 0; host < fleet->count; host++)
        client_start(fleet->client, call_of(query, host, 0));
    return query;
}

void query_free(Query *query)
{
    g_array_unref(query->calls);
    g_queue_clear(&query->waiting);
    g_free(query->failures);
    g_free(query->is_fully_asked);
    g_free(query);
}

/* A host gets its other calls once it has answered one, so dead ones cannot crowd out the rest. */
static void ask_the_living(Query *query)
{
    for (guint host = 0; host < query->fleet->count; host++) {
        if (query->is_fully_asked[host] || !call_of(query, host, 0)->reply.head)
            continue;
        query->is_fully_asked[host] = true;
        for (guint series = 1; series < query->series->len; series++)
            client_start(query->fleet->client, call_of(query, host, series));
    }
}

static bool is_done(Query *query, guint host)
{
    for (guint series = 0; series < (call_of(query, host, 0)->failure ? 1 : query->series->len);
         series++) {
        const Call *call = call_of(query, host, series);
        if (!call->done)
            return false;
        query->failures[host] = call->failure ? call->failure : query->failures[host];
    }
    return true;
}

int query_next_host(Query *query)
{
    while (query->waiting.length) {
        GList *place = query->waiting.head;
        bool keeps_order = clock_now_ns() - query->started_ns < keep_order_for_ns;
        while (place && !is_done(query, GPOINTER_TO_UINT(place->data)))
            place = keeps_order ? NULL : place->next;
        if (!place) {
            client_pump(query->fleet->client, 100, -1);
            ask_the_living(query);
            continue;
        }
        int host = GPOINTER_TO_INT(place->data);
        g_queue_delete_link(&query->waiting, place);
        if (!query->failures[host])
            return host;
    }
    return -1;
}

bool query_finish(Query *query)
{
    while (query_next_host(query) >= 0)
        continue;
    return fleet_report(query->fleet, query->failures);
}

double query_value(const Query *query, guint host, guint series, size_t point)
{
    const json_t *columns = json_object_get(call_of(query, host, series)->reply.head, "columns");
    return measure_of(json_array_get(
        json_object_get(columns, ARRAY_AT(Series, query->series, series)->field->name), point));
}
