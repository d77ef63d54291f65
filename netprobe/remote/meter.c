#include "netprobe/remote/meter.h"

#include "common/cli.h"
#include "common/text.h"
#include "common/units.h"
#include "netprobe/infer/cross_traffic.h"
#include "netprobe/parts.h"
#include "netprobe/remote/daemon_network.h"
#include "netprobe/routing.h"

/* A full link holds answers up behind its queue. */
static const int64_t timeout_ns = 600 * NS_PER_MS, timeout_for_silent_ns = 30 * NS_PER_MS;

typedef struct {
    int node;
    Call call;
    bool is_asked, is_silent;
    json_t *earlier; /* its last answer */
    char *complaint;
} MeteredHost;

struct Meter {
    const Topology *topology;
    Client *client; /* its own, since calls stay under way between readings */
    GArray *metered_hosts;
    bool *has_told;
    int64_t read_ns;
};

static void metered_host_clear(void *data)
{
    MeteredHost *metered_host = data;
    call_clear(&metered_host->call);
    json_decref(metered_host->earlier);
    g_free(metered_host->complaint);
}

static void ask_all(Meter *meter)
{
    int64_t asked_ns = clock_now_ns();
    client_pump(meter->client, 0, -1);
    Client *fresh = client_is_broken(meter->client) ? client_connect(NULL) : NULL;
    if (fresh) {
        client_free(meter->client);
        meter->client = fresh;
    }
    ARRAY_EACH (MeteredHost, metered_host, meter->metered_hosts) {
        if (metered_host->is_asked && !metered_host->call.done)
            continue;
        if (!metered_host->earlier) /* its first answer came late */
            metered_host->earlier = json_incref(metered_host->call.reply.head);
        call_clear(&metered_host->call);
        metered_host->call.request =
            json_pack("{ss ss}", "op", "traffic.read", "address", metered_host->call.address);
        metered_host->is_asked = true;
        client_start(meter->client, &metered_host->call);
    }
    ARRAY_EACH (MeteredHost, metered_host, meter->metered_hosts)
        while (!metered_host->call.done &&
               clock_now_ns() - asked_ns <
                   (metered_host->is_silent ? timeout_for_silent_ns : timeout_ns))
            client_pump(meter->client, 5, -1);
}

static const char *text_at(const json_t *row, size_t index)
{
    const char *text = json_string_value(json_array_get(row, index));
    return text ? text : "";
}

static char *key_of(const json_t *row)
{
    return g_strconcat(text_at(row, 0), " ", text_at(row, 1), NULL);
}

static double growth(const json_t *row, const json_t *earlier_row, size_t index)
{
    return fmax(json_number_value(json_array_get(row, index)) -
                    json_number_value(json_array_get(earlier_row, index)),
                0);
}

/* Returns false unless both answers count from the same start. */
static bool add_exchanges(const MeteredHost *metered_host, GArray *exchanges)
{
    const json_t *now = metered_host->call.reply.head, *row;
    double seconds =
        (member_number(now, "clock_ns") - member_number(metered_host->earlier, "clock_ns")) / 1e9;
    if (!(seconds > 0) ||
        member_integer(now, "since_ns") != member_integer(metered_host->earlier, "since_ns"))
        return false;
    g_autoptr(GHashTable) before = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    size_t i;
    json_array_foreach (json_object_get(metered_host->earlier, "peers"), i, row)
        g_hash_table_insert(before, key_of(row), (void *)row);
    json_array_foreach (json_object_get(now, "peers"), i, row) {
        g_autofree char *key = key_of(row);
        const json_t *earlier_row = g_hash_table_lookup(before, key);
        Exchange exchange = {metered_host->node, text_at(row, 0), text_at(row, 1),
                             8 * growth(row, earlier_row, 2) / seconds,
                             8 * growth(row, earlier_row, 3) / seconds};
        g_array_append_val(exchanges, exchange);
    }
    return true;
}

LinkLoad *meter_read(Meter *meter)
{
    double seconds = seconds_of(clock_now_ns() - meter->read_ns);
    meter->read_ns = clock_now_ns();
    ask_all(meter);
    g_autoptr(GArray) exchanges = ARRAY_OF(Exchange);
    ARRAY_EACH (MeteredHost, metered_host, meter->metered_hosts) {
        metered_host->is_silent = !metered_host->call.reply.head;
        meter->has_told[metered_host->node] =
            !metered_host->is_silent && add_exchanges(metered_host, exchanges);
        g_free(metered_host->complaint);
        metered_host->complaint =
            meter->has_told[metered_host->node] ? NULL
            : metered_host->call.failure
                ? g_strdup(metered_host->call.failure)
                : g_strdup_printf("%s did not answer in time.", metered_host->call.host);
        if (!metered_host->is_silent) {
            json_decref(metered_host->earlier);
            metered_host->earlier = json_incref(metered_host->call.reply.head);
        }
    }
    return routing_spread(meter->topology, exchanges, meter->has_told, seconds);
}

Meter *meter_open(const Topology *topology, const bool *asks, GError **error)
{
    Client *client = client_connect(error);
    if (!client)
        return NULL;
    Meter *meter = g_new(Meter, 1);
    *meter = (Meter){topology, client, ARRAY_OWNING(MeteredHost, metered_host_clear),
                     g_new0(bool, topology->nodes->len + 1), 0};
    for (int index = 0; index < (int)topology->nodes->len; index++) {
        const Node *node = topology_node(topology, index);
        if ((!asks || asks[index]) && node->kind == NODE_HOST && node->addresses &&
            node->addresses[0])
            g_array_append_vals(
                meter->metered_hosts,
                &(MeteredHost){.node = index,
                               .call = {.host = node->id, .address = node->addresses[0]}},
                1);
    }
    link_load_free(meter_read(meter));
    return meter;
}

void meter_close(Meter *meter)
{
    client_free(meter->client);
    g_array_unref(meter->metered_hosts);
    g_free(meter->has_told);
    g_free(meter);
}

/* Why the first of the unmeasured hosts told nothing, or NULL. */
static const char *meter_complaint(const Meter *meter)
{
    ARRAY_EACH (const MeteredHost, metered_host, meter->metered_hosts)
        if (metered_host->complaint)
            return metered_host->complaint;
    return NULL;
}

bool meter_probe(Meter *meter, LinkLoad *load, GError **error)
{
    const Topology *topology = meter->topology;
    g_autoptr(Participants) participants = participants_new();
    g_autofree int *host_of = g_new(int, topology->nodes->len + 1);
    bool has_uplink = false;
    ARRAY_EACH (const Link, link, topology->links)
        has_uplink |= !link_ends_at(topology, link, NODE_HOST);
    for (int index = 0; index < (int)topology->nodes->len; index++) {
        const Node *node = topology_node(topology, index);
        host_of[index] = meter->has_told[index] ? (int)participants->hosts->len : -1;
        if (host_of[index] < 0)
            continue;
        NetworkHost host = {.name = g_strdup(node->id), .addresses = g_strdupv(node->addresses)};
        g_array_append_val(participants->hosts, host);
        g_ptr_array_add(participants->contacts, g_strdup(node->addresses[0]));
    }
    if (!has_uplink || participants->hosts->len < 2)
        return true;
    g_autoptr(DaemonNetwork) network =
        daemon_network_open(meter->client, participants,
                            (SessionOptions){.yields = true, .budget_bps = INFINITY}, error);
    return network && cross_traffic_estimate(&network->network, host_of, load, error);
}

/* The plan says which host watches each link. Another may still watch one of that name, from an
 * older map. */
static void ask_watchers(const Meter *meter, LinkLoad *load)
{
    g_autoptr(json_t) plan = watch_plan(meter->topology), seen = json_object();
    g_autoptr(GArray) calls = calls_new();
    ARRAY_EACH (const MeteredHost, host, meter->metered_hosts)
        if (!host->is_silent && json_object_get(plan, host->call.host))
            calls_add(calls, host->call.host, host->call.address,
                      json_pack("{ss}", "op", "load.sample"));
    client_call_all(meter->client, calls);
    ARRAY_EACH (const Call, call, calls)
        MEMBERS_EACH (duty, plan, call->host)
            MEMBERS_EACH (link, json_object_get(call->reply.head, "sample"), "links")
                if (g_strcmp0(member_text(link, "name"), member_text(duty, "id")) == 0)
                    json_object_set(seen, member_text(duty, "id"), (json_t *)link);
    for (int i = 0; i < (int)meter->topology->links->len; i++) {
        const json_t *link = json_object_get(seen, topology_link(meter->topology, i)->id);
        load->links[i].health =
            (LinkHealth){member_number(link, "delay_s"), member_number(link, "loss_percent") / 100};
    }
}

Topology *topology_from_pmond(Client *client, GError **error)
{
    g_auto(Call) call = {.request = json_pack("{ss}", "op", "topology.get")};
    if (!client_call(client, &call, error))
        return NULL;
    const json_t *document = json_object_get(call.reply.head, "topology");
    if (json_is_object(document))
        return topology_from_json(document, "pmond's last map", error);
    error_set(error,
              "pmond on this host has no map. Make one with 'netprobe map', or name one with "
              "--topology.");
    return NULL;
}

LinkLoad *meter_measure(const Topology *topology, double seconds, bool may_probe, GError **error)
{
    static const double longest_wait_s = 5; /* the daemons stop sampling if nobody asks */
    if (!topology->nodes->len || topology_has_network(topology, NETWORK_INFINIBAND))
        return FAIL_NULL(error, "only the load on Ethernet links is measured. 'loadmon top' shows "
                                "that of each host's RDMA ports.");
    g_autoptr(Meter) meter = meter_open(topology, NULL, error);
    if (!meter)
        return NULL;
    cli_catch_interruptions();
    int64_t began_ns = meter->read_ns, kept_ns = began_ns;
    for (double gone_s;
         (gone_s = seconds_of(clock_now_ns() - began_ns)) < seconds && !cli_interruption();) {
        cli_progress("measuring", (size_t)(100 * gone_s / seconds), 100);
        g_usleep((gulong)(1e6 * fmin(seconds - gone_s, 0.02)));
        client_pump(meter->client, 0, -1);
        if (seconds_of(clock_now_ns() - kept_ns) > longest_wait_s) {
            ask_all(meter);
            kept_ns = clock_now_ns();
        }
    }
    cli_progress("measuring", 100, 100);
    g_autoptr(LinkLoad) load = meter_read(meter);
    const char *complaint = meter_complaint(meter);
    if (load->unmeasured->len == (guint)topology_count(topology, NODE_HOST))
        return FAIL_NULL(error, "no host told of its traffic. %s",
                         complaint ? complaint : "The map gives no addresses.");
    if (complaint)
        cli_say("%s The traffic of %u host%s is known only from the others.", complaint,
                load->unmeasured->len, plural(load->unmeasured->len));
    ask_watchers(meter, load);
    g_autoptr(GError) failure = NULL;
    if (may_probe && !cli_interruption() && !meter_probe(meter, load, &failure))
        cli_say("Traffic between hosts with no pmond is not shown: %s", failure->message);
    return g_steal_pointer(&load);
}

bool meter_parse_seconds(const char *text, double *seconds, GError **error)
{
    *seconds = 2;
    return !text || (parse_seconds(text, seconds, NULL) && *seconds >= 0.1 && *seconds <= 3600) ||
           FAIL(error, "--seconds takes a time from 0.1 s to an hour, not \"%s\"", text);
}
