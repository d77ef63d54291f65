#include "netprobe/daemon_network.h"

#include "common/address.h"
#include "common/cli.h"

#include <sodium.h>
#include <string.h>

enum { UDP_HEADERS_V4 = 14 + 20 + 8, UDP_HEADERS_V6 = 14 + 40 + 8, FRAME_BYTES = 60 };

static const int64_t clock_lifetime_ns = NS_PER_S; /* 100 ppm of drift is then 0.1 ms */
static const int64_t start_lead_ns = 3 * NS_PER_MS;
static const int64_t loss_after_ns = 100 * NS_PER_MS;

static void add_call(const DaemonNetwork *network, GArray *calls, int host, json_t *request)
{
    json_object_set_new(request, "session", json_string(network->session));
    calls_add(calls, network->names->pdata[host], network->addresses->pdata[host], request);
}

static bool make_calls(const DaemonNetwork *network, GArray *calls, GError **error)
{
    if (cli_interruption())
        return FAIL(error, "interrupted; no map was written");
    client_call_all(network->client, calls);
    ARRAY_EACH (const Call, call, calls)
        if (call->failure)
            return FAIL(error, "%s", call->failure);
    return true;
}

static bool introduce(DaemonNetwork *network, const Train *train, GError **error)
{
    void *pair = GSIZE_TO_POINTER((size_t)train->from * (size_t)network->network.host_count +
                                  (size_t)train->to);
    if (!g_hash_table_add(network->acquainted, pair))
        return true;
    g_autoptr(GArray) calls = calls_new();
    add_call(
        network, calls, train->from,
        json_pack("{ss ss}", "op", "probe.meet", "peer", network->addresses->pdata[train->to]));
    return make_calls(network, calls, error);
}

static void refresh_clock(DaemonNetwork *network, int host)
{
    ClockReading *clock = &network->clocks[host];
    if (!clock->local_ns || clock_now_ns() - clock->local_ns > clock_lifetime_ns)
        client_read_clocks(network->client, (char **)&network->addresses->pdata[host], 1, clock);
}

static json_t *arrivals_request(uint32_t probe)
{
    return json_pack("{ss sI}", "op", "probe.arrivals", "probe", (json_int_t)probe);
}

static int take_arrivals(const DaemonNetwork *network, const Call *call, Train *train)
{
    const json_t *times = json_object_get(call->reply.head, "arrived_ns");
    int count = 0;
    for (size_t i = 0; i < TRAIN_PACKETS; i++) {
        int64_t arrived_ns = json_integer_value(json_array_get(times, i));
        train->arrived_ns[i] = arrived_ns ? arrived_ns - network->clocks[train->to].offset_ns : 0;
        count += arrived_ns != 0;
    }
    return count;
}

/* Asks until every train's last packet is in, or nothing has come for a while. */
static bool collect_trains(DaemonNetwork *network, Train *trains, int count, uint32_t first_probe,
                           GError **error)
{
    int64_t news_ns = clock_now_ns();
    for (int pause_us = 6000, known = 0;; pause_us = MIN(2 * pause_us, 50000)) {
        g_usleep((gulong)pause_us);
        g_autoptr(GArray) calls = calls_new();
        for (int i = 0; i < count; i++)
            add_call(network, calls, trains[i].to, arrivals_request(first_probe + (uint32_t)i));
        if (!make_calls(network, calls, error))
            return false;
        int arrived = 0, finished = 0;
        for (int i = 0; i < count; i++) {
            arrived += take_arrivals(network, ARRAY_AT(Call, calls, i), &trains[i]);
            finished += trains[i].arrived_ns[TRAIN_PACKETS - 1] != 0;
        }
        news_ns = arrived > known ? clock_now_ns() : news_ns;
        known = arrived;
        if (finished == count || clock_now_ns() - news_ns > loss_after_ns)
            return true;
    }
}

static bool send_trains(Network *base, Train *trains, int count, GError **error)
{
    DaemonNetwork *network = (DaemonNetwork *)base;
    for (int i = 0; i < count; i++) {
        if (!introduce(network, &trains[i], error))
            return false;
        if (count > 1) {
            refresh_clock(network, trains[i].from);
            refresh_clock(network, trains[i].to);
        }
    }
    g_autoptr(GArray) calls = calls_new();
    uint32_t first_probe = network->last_probe + 1;
    int64_t start_ns = clock_now_ns() + start_lead_ns;
    for (int i = 0; i < count; i++)
        add_call(
            network, calls, trains[i].from,
            json_pack("{ss sI ss sI}", "op", "probe.train", "probe",
                      (json_int_t)++network->last_probe, "peer",
                      network->addresses->pdata[trains[i].to], "at_ns",
                      (json_int_t)(count > 1 ? start_ns + network->clocks[trains[i].from].offset_ns
                                             : 0)));
    if (!make_calls(network, calls, error))
        return false;
    for (int i = 0; i < count; i++) {
        Train *train = &trains[i];
        train->sending_ns = member_integer(ARRAY_AT(Call, calls, i)->reply.head, "sending_ns");
        train->clock_error_ns = network->clocks[train->to].error_ns;
        train->frame_bytes =
            TRAIN_PAYLOAD_BYTES +
            (strchr(network->addresses->pdata[train->to], ':') ? UDP_HEADERS_V6 : UDP_HEADERS_V4);
        network->packets += TRAIN_PACKETS;
        network->bytes += (uint64_t)train->frame_bytes * TRAIN_PACKETS;
    }
    return collect_trains(network, trains, count, first_probe, error);
}

static bool send_frame(Network *base, Frame *frame, GError **error)
{
    DaemonNetwork *network = (DaemonNetwork *)base;
    uint32_t probe = ++network->last_probe;
    g_autoptr(GArray) sending = calls_new();
    add_call(network, sending, frame->from,
             json_pack("{ss sI si si}", "op", "probe.frame", "probe", (json_int_t)probe, "source",
                       frame->source, "destination", frame->destination));
    if (!make_calls(network, sending, error))
        return false;
    network->packets++;
    network->bytes += FRAME_BYTES;

    int64_t sent_ns = clock_now_ns();
    for (int pause_us = 200;; pause_us *= 2) {
        bool is_last_look = clock_now_ns() - sent_ns > loss_after_ns;
        g_autoptr(GArray) calls = calls_new();
        for (int i = 0; i < FRAME_LISTENERS; i++)
            add_call(network, calls, frame->listeners[i], arrivals_request(probe));
        if (!make_calls(network, calls, error))
            return false;
        int heard = 0;
        for (int i = 0; i < FRAME_LISTENERS; i++) {
            const json_t *times =
                json_object_get(ARRAY_AT(Call, calls, i)->reply.head, "arrived_ns");
            heard += frame->heard[i] = json_integer_value(json_array_get(times, 0)) != 0;
        }
        if (heard >= frame->expected || is_last_look)
            return true;
        g_usleep((gulong)pause_us);
    }
}

/* The subnet that holds `address`, among those that a host's hello lists. */
static bool find_subnet(const json_t *hello, const char *address, Subnet *subnet)
{
    const json_t *item;
    size_t i;
    Address wanted;
    json_array_foreach (json_object_get(hello, "subnets"), i, item)
        if (subnet_parse(json_string_value(item), subnet) && address_parse(address, &wanted) &&
            subnet_contains(subnet, &wanted))
            return true;
    return false;
}

/* A host's own name often resolves to loopback. Its real address is the one that shares a subnet
 * with another host's. */
static char *usable_address(const GArray *hellos, const Call *own)
{
    Address address;
    Subnet subnet;
    if (address_parse(own->address, &address) && address_is_loopback(&address))
        ARRAY_EACH (const Call, other, hellos)
            if (find_subnet(own->reply.head, other->address, &subnet))
                return g_strdup(address_text(&subnet.address).text);
    return g_strdup(own->address);
}

static bool enlist(DaemonNetwork *network, char *const *hosts, GError **error)
{
    g_auto(GStrv) addresses = address_resolve_all(hosts);
    g_autoptr(GArray) hellos = calls_new();
    for (size_t i = 0; hosts[i]; i++)
        calls_add(hellos, hosts[i], addresses[i], json_pack("{ss}", "op", "hello"));
    client_call_all(network->client, hellos);

    g_autoptr(GHashTable) daemons = g_hash_table_new(g_str_hash, g_str_equal);
    const Call *first = NULL;
    ARRAY_EACH (const Call, hello, hellos) {
        const char *instance = member_text(hello->reply.head, "instance");
        if (!instance) {
            cli_say("%s", hello->failure ? hello->failure : "a daemon gave no identity");
            g_ptr_array_add(network->unreachable, g_strdup(hello->host));
            continue;
        }
        const char *twin = g_hash_table_lookup(daemons, instance);
        if (twin) {
            cli_say("%s is the same host as %s, and is mapped once.", hello->host, twin);
            continue;
        }
        g_hash_table_insert(daemons, (void *)instance, (void *)hello->host);
        char *address = usable_address(hellos, hello);
        g_ptr_array_add(network->names, g_strdup(hello->host));
        g_ptr_array_add(network->addresses, address);
        first = first ? first : hello;
        Subnet subnet;
        if (hello != first && !g_str_has_prefix(address, "127.") &&
            !find_subnet(first->reply.head, address, &subnet))
            return FAIL(error,
                        "%s (%s) and %s (%s) are on different subnets. Map one subnet at a time.",
                        first->host, (char *)network->addresses->pdata[0], hello->host, address);
    }
    return first || FAIL(error, "no host answered, so there is nothing to map");
}

DaemonNetwork *daemon_network_open(Client *client, char *const *hosts, bool use_learning,
                                   GError **error)
{
    g_autoptr(DaemonNetwork) network = g_new(DaemonNetwork, 1);
    *network = (DaemonNetwork){.network = {0, send_trains, send_frame},
                               .client = client,
                               .names = g_ptr_array_new_with_free_func(g_free),
                               .addresses = g_ptr_array_new_with_free_func(g_free),
                               .unreachable = g_ptr_array_new_with_free_func(g_free),
                               .acquainted = g_hash_table_new(NULL, NULL)};
    if (!enlist(network, hosts, error))
        return NULL;
    int count = network->network.host_count = (int)network->names->len;
    network->clocks = g_new0(ClockReading, count);
    uint8_t secret[PROBE_SECRET_BYTES];
    randombytes_buf(secret, sizeof secret);
    sodium_bin2hex(network->session, sizeof network->session, secret, sizeof secret);

    g_autoptr(GArray) calls = calls_new();
    for (int host = 0; host < count; host++)
        add_call(network, calls, host,
                 json_pack("{ss ss sb}", "op", "probe.open", "address",
                           network->addresses->pdata[host], "learning", use_learning));
    return make_calls(network, calls, error) ? g_steal_pointer(&network) : NULL;
}

void daemon_network_close(DaemonNetwork *network)
{
    g_autoptr(GArray) calls = calls_new();
    for (int host = 0; host < network->network.host_count; host++)
        add_call(network, calls, host, json_pack("{ss}", "op", "probe.close"));
    client_call_all(network->client, calls);
    g_ptr_array_unref(network->names);
    g_ptr_array_unref(network->addresses);
    g_ptr_array_unref(network->unreachable);
    g_hash_table_unref(network->acquainted);
    g_free(network->clocks);
    g_free(network);
}
