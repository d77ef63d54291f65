#include "pmon/what_if/live_load.h"

#include "analysis/replay/processors.h"
#include "common/address.h"
#include "common/cli.h"
#include "common/client.h"

#include <math.h>

/* The list of processes lags, and is kept only under pressure, so it can only add to the CPUs' use.
 */
static HostState state_of(const char *name, const json_t *reply)
{
    const json_t *now = json_object_get(reply, "now"), *process;
    double cpus = member_number(now, "cpu.count"), busy = member_number(now, "cpu.busy") / 100,
           demand = 0;
    size_t i;
    json_array_foreach (json_object_get(reply, "processes"), i, process)
        demand +=
            fmax(processor_demand(
                     member_number(process, "cpu_s") / member_number(process, "seen_s"), busy),
                 0);
    return (HostState){name, cpus, fmax(busy * cpus, busy >= 0.9 ? demand : 0)};
}

GArray *live_load_read(char *const *hosts, GError **error)
{
    g_autoptr(Client) client = client_connect(error);
    if (!client)
        return NULL;
    guint count = g_strv_length((char **)hosts);
    g_auto(GStrv) addresses = address_resolve_all(hosts);
    g_autoptr(GArray) all = g_array_set_size(ARRAY_OF(Call), count);
    Call *calls = ARRAY_AT(Call, all, 0);
    for (guint i = 0; i < count; i++)
        calls[i] = (Call){.host = hosts[i],
                          .address = addresses[i],
                          .request = json_pack("{ss}", "op", "load.recent")};
    client_call_all(client, all);
    g_autoptr(GArray) states = ARRAY_OF(HostState);
    for (guint i = 0; i < count; i++) {
        HostState state = state_of(hosts[i], calls[i].reply.head);
        if (state.cpus > 0 && isfinite(state.outsiders))
            g_array_append_val(states, state);
        else
            cli_say("%s%s It is left out.", calls[i].failure ? calls[i].failure : hosts[i],
                    calls[i].failure ? "" : " has not sampled its load yet.");
        call_clear(&calls[i]);
    }
    if (!states->len)
        error_set(error, "no host told of its load");
    return states->len ? g_steal_pointer(&states) : NULL;
}
