#include "loadmon/fleet.h"

#include "common/address.h"

#include <string.h>

json_t *fleet_map(Client *client)
{
    g_auto(Call) call = {.request = json_pack("{ss}", "op", "topology.get")};
    json_t *map =
        client_call(client, &call, NULL) ? json_object_get(call.reply.head, "topology") : NULL;
    return json_is_object(map) ? json_incref(map) : NULL;
}

static GStrv mapped_hosts(Client *client)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_autoptr(json_t) map = fleet_map(client);
    const json_t *item;
    size_t i;
    json_array_foreach (json_object_get(map, "nodes"), i, item)
        if (g_strcmp0(member_text(item, "kind"), "host") == 0 && !member_text(item, "adapter"))
            g_strv_builder_add(names, member_text(item, "id"));
    json_array_foreach (json_object_get(map, "unreachable"), i, item)
        g_strv_builder_add(names, json_string_value(item));
    return g_strv_builder_end(names);
}

Fleet *fleet_open(HostOptions *chosen, bool defaults_to_map, GError **error)
{
    g_autoptr(Fleet) fleet = g_new0(Fleet, 1);
    fleet->names = host_options_take(chosen);
    if (!(fleet->client = client_connect(error)))
        return NULL;
    if (!fleet->names[0] && defaults_to_map) {
        g_strfreev(fleet->names);
        fleet->names = mapped_hosts(fleet->client);
    }
    if (fleet->names[0]) {
        fleet->addresses = address_resolve_all(fleet->names);
    } else {
        g_strfreev(fleet->names);
        fleet->names =
            g_strdupv((char *[]){(char *)member_text(client_hello(fleet->client), "host"), NULL});
    }
    fleet->count = g_strv_length(fleet->names);
    return g_steal_pointer(&fleet);
}

void fleet_go_to_watcher(Fleet *fleet, char link[PART_NAME_BYTES])
{
    g_autoptr(json_t) map = fleet->addresses ? NULL : fleet_map(fleet->client);
    MEMBERS_EACH (item, map, "links") {
        const char *id = member_text(item, "id");
        g_autofree char *reversed =
            g_strjoin("--", member_text(item, "b"), member_text(item, "a"), NULL);
        if (id && (g_str_equal(id, link) || g_str_equal(reversed, link)) &&
            member_text(item, "watcher")) {
            g_strlcpy(link, id, PART_NAME_BYTES);
            g_free(fleet->names[0]);
            fleet->names[0] = g_strdup(member_text(item, "watcher"));
            fleet->addresses = address_resolve_all(fleet->names);
            return;
        }
    }
}

void fleet_free(Fleet *fleet)
{
    g_clear_pointer(&fleet->client, client_free);
    g_strfreev(fleet->names);
    g_strfreev(fleet->addresses);
    g_free(fleet);
}

Call fleet_call(const Fleet *fleet, guint host, json_t *request)
{
    return (Call){.host = fleet->names[host],
                  .address = fleet->addresses ? fleet->addresses[host] : NULL,
                  .request = request};
}

/* What a failure says after the host's name, if it begins with that. */
static const char *complaint_of(const Fleet *fleet, const char *const *failures, guint host)
{
    const char *name = fleet->names[host], *failure = failures[host];
    return failure && g_str_has_prefix(failure, name) && failure[strlen(name)] == ' '
               ? failure + strlen(name)
               : NULL;
}

bool fleet_report(const Fleet *fleet, const char *const *failures)
{
    g_autoptr(GHashTable) said = g_hash_table_new(g_str_hash, g_str_equal);
    bool has_answer = false;
    for (guint host = 0; host < fleet->count; host++) {
        const char *complaint = complaint_of(fleet, failures, host);
        has_answer |= !failures[host];
        if (!failures[host] ||
            !g_hash_table_add(said, (void *)(complaint ? complaint : failures[host])))
            continue;
        g_autofree char **alike = g_new0(char *, fleet->count + 1);
        for (guint other = host, count = 0; complaint && other < fleet->count; other++)
            if (g_strcmp0(complaint_of(fleet, failures, other), complaint) == 0)
                alike[count++] = fleet->names[other];
        g_autofree char *names = hostlist_format(alike);
        cli_say("%s%s", names, complaint ? complaint : failures[host]);
    }
    return has_answer;
}

json_t *fleet_ask_all(const Fleet *fleet, const json_t *request, json_t *silent)
{
    g_autoptr(GArray) calls = calls_new();
    for (guint host = 0; host < fleet->count; host++)
        g_array_append_vals(calls, (Call[]){fleet_call(fleet, host, json_deep_copy(request))}, 1);
    client_call_all(fleet->client, calls);
    g_autofree const char **failures = g_new(const char *, fleet->count);
    json_t *replies = json_object();
    for (guint host = 0; host < fleet->count; host++) {
        const Call *call = ARRAY_AT(Call, calls, host);
        if ((failures[host] = call->failure))
            json_array_append_new(silent, json_text(call->host));
        else
            json_object_set(replies, call->host, call->reply.head);
    }
    fleet_report(fleet, failures);
    return replies;
}

char *process_user(const json_t *process)
{
    return json_is_integer(json_object_get(process, "uid"))
               ? user_name((uint32_t)member_integer(process, "uid"))
               : NULL;
}
