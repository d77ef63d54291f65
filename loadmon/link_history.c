#include "loadmon/link_history.h"

#include "common/address.h"

enum { MOST_POINTS = 400 };

json_t *link_history_read(Client *client, const json_t *map, const json_t *wanted, int64_t from_s,
                          int64_t to_s)
{
    int64_t step_s = (to_s - from_s) / MOST_POINTS + 1;
    to_s += (step_s - (to_s - from_s) % step_s) % step_s; /* only whole steps are given */
    g_autoptr(GPtrArray) ids = g_ptr_array_new(), watchers = g_ptr_array_new();
    MEMBERS_EACH (link, map, "links") {
        const char *id = member_text(link, "id");
        if (!id || !member_text(link, "watcher") || (wanted && !json_object_get(wanted, id)))
            continue;
        g_ptr_array_add(ids, (void *)id);
        g_ptr_array_add(watchers, (void *)member_text(link, "watcher"));
    }
    g_ptr_array_add(watchers, NULL);
    g_auto(GStrv) addresses = address_resolve_all((char **)watchers->pdata);
    g_autoptr(GArray) calls = calls_new();
    for (guint i = 0; i < ids->len; i++)
        calls_add(calls, watchers->pdata[i], addresses[i],
                  json_pack("{ss ss ss sI sI sI}", "op", "load.history", "subject", "link", "part",
                            ids->pdata[i], "from_s", (json_int_t)from_s, "to_s", (json_int_t)to_s,
                            "step_s", (json_int_t)step_s));
    client_call_all(client, calls);
    json_t *histories = json_object();
    for (guint i = 0; i < ids->len; i++) {
        json_t *columns = json_object_get(ARRAY_AT(Call, calls, i)->reply.head, "columns");
        json_object_update_new(columns, json_pack("{sI sI}", "from_s", (json_int_t)from_s, "step_s",
                                                  (json_int_t)step_s));
        json_object_set(histories, ids->pdata[i], columns);
    }
    return histories;
}
