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
    g_auto(GStrv) addresses = address_resolve_all(hosts);
    g_autoptr(GArray) calls = calls_new();
    for (size_t i = 0; hosts[i]; i++)
        calls_add(calls, hosts[i], addresses[i], json_pack("{ss}", "op", "load.recent"));
    client_call_all(client, calls);
    g_autoptr(GArray) states = ARRAY_OF(HostState);
    ARRAY_EACH (const Call, call, calls) {
        HostState state = state_of(call->host, call->reply.head);
        if (state.cpus > 0 && isfinite(state.outsiders))
            g_array_append_val(states, state);
        else
            cli_say("%s%s It is left out.", call->failure ? call->failure : call->host,
                    call->failure ? "" : " has not sampled its load yet.");
    }
    if (!states->len)
        error_set(error, "no host told of its load");
    return states->len ? g_steal_pointer(&states) : NULL;
}
