#include "netprobe/remote/daemon_network.h"

#include "common/cli.h"
#include "netprobe/remote/frame_calls.h"
#include "netprobe/remote/packet_calls.h"

#include <sodium.h>

enum { KEEP_ALIVE_S = 8 };

/* A host that hears nothing for long takes the mapping for abandoned. */
static bool keep_alive(DaemonNetwork *network, GError **error)
{
    if (clock_now_ns() - network->kept_ns < KEEP_ALIVE_S * NS_PER_S)
        return true;
    network->kept_ns = clock_now_ns();
    g_autoptr(GArray) calls = calls_new();
    for (int host = 0; host < network->network.host_count; host++)
        daemon_calls_add(network, calls, host, json_pack("{ss}", "op", "probe.ping"));
    return daemon_calls_run(network, calls, error);
}

/* A train goes at its link's rate, so a small budget is kept by resting between trials. */
static bool wait_for_budget(DaemonNetwork *network, GError **error)
{
    double due_s = (double)network->network.counts.bytes * 8 / network->network.budget_bps;
    while (!cli_interruption()) {
        if (!keep_alive(network, error))
            return false;
        double left_s = due_s - seconds_of(clock_now_ns() - network->opened_ns);
        if (left_s <= 0)
            return true;
        g_usleep((gulong)(1e6 * fmin(left_s, 0.1)));
    }
    return FAIL(error, "interrupted");
}

static bool run(Network *base, Trial *const *trials, int count, GError **error)
{
    DaemonNetwork *network = (DaemonNetwork *)base;
    return wait_for_budget(network, error) &&
           (trials[0]->frames->len ? frame_calls_run : packet_calls_run)(network, trials, count,
                                                                         error);
}

static void read_link(const json_t *reply, NetworkHost *host)
{
    Announcement *heard = &host->announcement;
    const char *const keys[] = {"chassis", "name", "port"};
    char *const texts[] = {heard->chassis, heard->name, heard->port};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (member_text(reply, keys[i]) && strlen(member_text(reply, keys[i])) < ANNOUNCED_TEXT)
            g_strlcpy(texts[i], member_text(reply, keys[i]), ANNOUNCED_TEXT);
    heard->is_cdp = member_flag(reply, "cdp");
    host->speed_bps = fmax(member_number(reply, "speed_bps"), 0);
    host->may_bunch = member_flag(reply, "may_bunch");
}

DaemonNetwork *daemon_network_open(Client *client, Participants *participants,
                                   SessionOptions options, GError **error)
{
    int count = (int)participants->hosts->len;
    g_autoptr(DaemonNetwork) network = g_new(DaemonNetwork, 1);
    *network = (DaemonNetwork){.network = {ARRAY_AT(NetworkHost, participants->hosts, 0),
                                           count,
                                           options.budget_bps,
                                           run,
                                           {0}},
                               .client = client,
                               .participants = participants,
                               .authenticated = g_hash_table_new(NULL, NULL),
                               .clocks = g_new0(ClockReading, count),
                               .opened_ns = clock_now_ns(),
                               .kept_ns = clock_now_ns(),
                               .is_open = true};
    uint8_t secret[sizeof network->session / 2];
    randombytes_buf(secret, sizeof secret);
    sodium_bin2hex(network->session, sizeof network->session, secret, sizeof secret);

    g_autoptr(GArray) calls = calls_new();
    for (int host = 0; host < count; host++)
        daemon_calls_add(network, calls, host,
                         json_pack("{ss ss sb sb}", "op", "probe.open", "address",
                                   network->network.hosts[host].addresses[0], "learning",
                                   options.use_learning, "yields", options.yields));
    if (!daemon_calls_run(network, calls, error))
        return NULL;
    for (int host = 0; host < count; host++)
        read_link(ARRAY_AT(Call, calls, host)->reply.head, &network->network.hosts[host]);
    return g_steal_pointer(&network);
}

const char *daemon_network_end(DaemonNetwork *network)
{
    g_autoptr(GArray) calls = calls_new();
    for (int host = 0; host < network->network.host_count && network->is_open; host++)
        daemon_calls_add(network, calls, host, json_pack("{ss}", "op", "probe.close"));
    client_call_all(network->client, calls);
    network->is_open = false;
    ARRAY_EACH (const Call, call, calls)
        if (member_flag(call->reply.head, "link_changed"))
            return call->host;
    return NULL;
}

void daemon_network_free(DaemonNetwork *network)
{
    daemon_network_end(network);
    g_hash_table_unref(network->authenticated);
    g_free(network->clocks);
    g_free(network);
}
