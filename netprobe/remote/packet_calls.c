#include "netprobe/remote/packet_calls.h"

enum { MAX_INTRODUCTIONS = 2, AUTHENTICATED = -1 };

static const int64_t clock_lifetime_ns = 5 * NS_PER_S; /* 100 ppm of drift is then 0.5 ms */
static const int64_t least_lead_ns = 1500000, lead_for_a_call_ns = 120000;
static const int64_t most_extra_lead_ns = 700 * NS_PER_MS;

typedef struct {
    int from, to;
} Ends;

static const char *address_of(const DaemonNetwork *network, int host)
{
    return network->network.hosts[host].addresses[0];
}

static void *pair_key(const DaemonNetwork *network, int a, int b)
{
    return GSIZE_TO_POINTER((size_t)MIN(a, b) * (size_t)network->network.host_count +
                            (size_t)MAX(a, b));
}

/* How often their introduction has failed, or AUTHENTICATED. */
static int standing(const DaemonNetwork *network, int a, int b)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(network->authenticated, pair_key(network, a, b)));
}

static GArray *all_ends(Trial *const *trials, int count)
{
    GArray *ends = ARRAY_OF(Ends);
    for (int i = 0; i < count; i++) {
        ARRAY_EACH (const Flow, flow, trials[i]->flows)
            g_array_append_vals(ends, &(Ends){flow->from, flow->to}, 1);
        ARRAY_EACH (const Ping, ping, trials[i]->pings)
            g_array_append_vals(ends, &(Ends){ping->from, ping->to}, 1);
        ARRAY_EACH (const Route, route, trials[i]->routes)
            g_array_append_vals(ends, &(Ends){route->from, route->to}, 1);
    }
    return ends;
}

/* Hosts that cannot reach each other lose their probes. One that has stopped answering us too ends
 * the mapping, so that it need not be waited for again and again. */
static bool introduce(DaemonNetwork *network, const GArray *ends, GError **error)
{
    g_autoptr(GArray) calls = calls_new(), new_pairs = ARRAY_OF(Ends), checks = calls_new();
    g_autoptr(GHashTable) asked = g_hash_table_new(NULL, NULL);
    ARRAY_EACH (const Ends, pair, ends) {
        int failures = standing(network, pair->from, pair->to);
        if (failures == AUTHENTICATED || failures == MAX_INTRODUCTIONS ||
            !g_hash_table_add(asked, pair_key(network, pair->from, pair->to)))
            continue;
        daemon_calls_add(
            network, calls, pair->from,
            json_pack("{ss ss}", "op", "probe.meet", "peer", address_of(network, pair->to)));
        g_array_append_val(new_pairs, *pair);
    }
    client_call_all(network->client, calls);
    for (guint i = 0; i < calls->len; i++) {
        const Ends *pair = ARRAY_AT(Ends, new_pairs, i);
        bool has_failed = ARRAY_AT(Call, calls, i)->failure;
        g_hash_table_insert(network->authenticated, pair_key(network, pair->from, pair->to),
                            GINT_TO_POINTER(has_failed ? standing(network, pair->from, pair->to) + 1
                                                       : AUTHENTICATED));
        for (int end = 0; end < 2 && has_failed; end++)
            daemon_calls_add(network, checks, end ? pair->to : pair->from,
                             json_pack("{ss}", "op", "probe.ping"));
    }
    return daemon_calls_run(network, checks, error);
}

static void refresh_clocks(DaemonNetwork *network, const GArray *ends)
{
    g_autoptr(GArray) stale = ARRAY_OF(int);
    g_autoptr(GPtrArray) addresses = g_ptr_array_new();
    int64_t now_ns = clock_now_ns();
    for (guint i = 0; i < 2 * ends->len; i++) {
        int host = i % 2 ? ARRAY_AT(Ends, ends, i / 2)->to : ARRAY_AT(Ends, ends, i / 2)->from;
        ClockReading *clock = &network->clocks[host];
        if (clock->local_ns && now_ns - clock->local_ns < clock_lifetime_ns)
            continue;
        clock->local_ns = now_ns;
        g_array_append_val(stale, host);
        g_ptr_array_add(addresses, network->participants->contacts->pdata[host]);
    }
    g_autofree ClockReading *readings = g_new(ClockReading, stale->len + 1);
    client_read_clocks(network->client, (char **)addresses->pdata, stale->len, readings);
    for (guint i = 0; i < stale->len; i++) {
        /* A round trip that was held up says less than the last reading, however old. */
        ClockReading *clock = &network->clocks[*ARRAY_AT(int, stale, i)];
        if (readings[i].error_ns >= 0 &&
            (!clock->error_ns || readings[i].error_ns < clock->error_ns + NS_PER_MS))
            *clock = readings[i];
        else
            clock->error_ns += NS_PER_MS / 2;
    }
}

/* What one call's reply is for. */
typedef struct {
    enum { RECEIVING, SENDING, PINGING, TRACING } role;
    void *probe; /* a Flow, a GPtrArray of Ping or a Route */
} Purpose;

typedef struct {
    DaemonNetwork *network;
    GArray *calls, *purposes;
    int64_t start_ns;
} Batch;

static void purpose_clear(void *data)
{
    Purpose *purpose = data;
    if (purpose->role == PINGING)
        g_ptr_array_unref(purpose->probe);
}

static void add(Batch *batch, int host, Purpose purpose, json_t *request)
{
    json_object_set_new(request, "probe", json_integer(batch->network->last_probe));
    daemon_calls_add(batch->network, batch->calls, host, request);
    g_array_append_val(batch->purposes, purpose);
}

static json_int_t time_at(const Batch *batch, int host, double after_ns)
{
    return batch->start_ns + batch->network->clocks[host].offset_ns + (int64_t)after_ns;
}

static void add_flow(Batch *batch, Flow *flow)
{
    batch->network->last_probe++;
    add(batch, flow->to, (Purpose){RECEIVING, flow},
        json_pack("{ss si sf sI}", "op", "probe.arrivals", "packets", flow->packets, "rate_bps",
                  flow->rate_bps, "at_ns", time_at(batch, flow->to, 0)));
    add(batch, flow->from, (Purpose){SENDING, flow},
        json_pack("{ss ss si si sf sI}", "op", "probe.train", "peer",
                  address_of(batch->network, flow->to), "packets", flow->packets, "bundle",
                  flow->bundle, "rate_bps", flow->rate_bps, "at_ns",
                  time_at(batch, flow->from, 0)));
}

/* Adds the run of one host's pings that begins at `first`, and returns where it ends. */
static guint add_pings(Batch *batch, const Trial *trial, guint first)
{
    int from = ARRAY_AT(Ping, trial->pings, first)->from;
    GPtrArray *pings = g_ptr_array_new();
    json_t *peers = json_array(), *times = trial->flows->len ? json_array() : NULL;
    for (; first < trial->pings->len && ARRAY_AT(Ping, trial->pings, first)->from == from;
         first++) {
        Ping *ping = ARRAY_AT(Ping, trial->pings, first);
        if (standing(batch->network, from, ping->to) == AUTHENTICATED) {
            g_ptr_array_add(pings, ping);
            json_array_append_new(peers, json_string(address_of(batch->network, ping->to)));
        }
    }
    for (int nth = 0; times && nth < LOADED_PINGS; nth++)
        json_array_append_new(times,
                              json_integer(time_at(batch, from, trial_ping_time_ns(trial, nth))));
    batch->network->last_probe++;
    add(batch, from, (Purpose){PINGING, pings},
        json_pack("{ss so so*}", "op", "probe.ping", "peers", peers, "at_ns", times));
    return first;
}

static void add_trial(Batch *batch, const Trial *trial)
{
    ARRAY_EACH (Flow, flow, trial->flows)
        if (standing(batch->network, flow->from, flow->to) == AUTHENTICATED)
            add_flow(batch, flow);
    for (guint first = 0; first < trial->pings->len;)
        first = add_pings(batch, trial, first);
    ARRAY_EACH (Route, route, trial->routes) {
        batch->network->last_probe++;
        if (standing(batch->network, route->from, route->to) == AUTHENTICATED)
            add(batch, route->from, (Purpose){TRACING, route},
                json_pack("{ss ss sb}", "op", "probe.trace", "peer",
                          address_of(batch->network, route->to), "waits", route->waits));
    }
}

static void take_pings(const GPtrArray *pings, const json_t *reply)
{
    for (guint i = 0; i < pings->len; i++) {
        Ping *ping = pings->pdata[i];
        ping->round_trip_ns =
            measure_of(json_array_get(json_object_get(reply, "round_trip_ns"), i));
        ping->hops = (int)json_integer_value(json_array_get(json_object_get(reply, "hops"), i));
    }
}

static void take_route(Route *route, const json_t *routers)
{
    route->hops = json_is_array(routers) ? (int)MIN(json_array_size(routers), MAX_HOPS) : -1;
    for (int i = 0; i < route->hops; i++) {
        const char *address = json_string_value(json_array_get(routers, (size_t)i));
        g_strlcpy(route->address[i], address ? address : "", sizeof route->address[i]);
    }
}

/* Returns by how much the latest order missed the start. */
static int64_t take_results(const Batch *batch)
{
    int64_t latest_ns = 0, receiver_late_ns = 0;
    for (guint i = 0; i < batch->calls->len; i++) {
        const json_t *reply = ARRAY_AT(Call, batch->calls, i)->reply.head;
        const Purpose *purpose = ARRAY_AT(Purpose, batch->purposes, i);
        Flow *flow = purpose->probe;
        latest_ns = MAX(latest_ns, member_integer(reply, "late_ns"));
        if (purpose->role == RECEIVING) {
            receiver_late_ns = member_integer(reply, "late_ns");
            flow->got = (Reception){
                (int)member_integer(reply, "packets"),   member_number(reply, "usual_bps"),
                member_number(reply, "mean_bps"),        member_number(reply, "queue_ns"),
                member_flag(reply, "by_card"),           member_flag(reply, "bunched"),
                (int)member_integer(reply, "overflows"), member_number(reply, "sustained_bps")};
        } else if (purpose->role == SENDING) {
            flow->sent_bps = receiver_late_ns ? 0 : fmax(member_number(reply, "sent_bps"), 0);
        } else if (purpose->role == PINGING) {
            take_pings(purpose->probe, reply);
        } else {
            take_route(purpose->probe, json_object_get(reply, "routers"));
        }
    }
    return latest_ns;
}

/* Orders must be given time to arrive. If they are late twice running, TCP is probably resending.
 */
static void adapt_lead(DaemonNetwork *network, int64_t late_ns)
{
    int64_t extra_ns = !late_ns            ? network->extra_lead_ns * 7 / 8
                       : network->was_late ? network->extra_lead_ns + late_ns + NS_PER_MS
                                           : network->extra_lead_ns + 2 * NS_PER_MS;
    network->extra_lead_ns = MIN(extra_ns, most_extra_lead_ns);
    network->was_late = late_ns > 0;
}

bool packet_calls_run(DaemonNetwork *network, Trial *const *trials, int count, GError **error)
{
    g_autoptr(GArray) ends = all_ends(trials, count), calls = calls_new(),
                      purposes = ARRAY_OWNING(Purpose, purpose_clear);
    if (!introduce(network, ends, error))
        return false;
    int64_t flows = 0;
    for (int i = 0; i < count; i++)
        flows += trials[i]->flows->len;
    if (flows)
        refresh_clocks(network, ends);
    Batch batch = {network, calls, purposes,
                   clock_now_ns() + least_lead_ns + 2 * flows * lead_for_a_call_ns +
                       network->extra_lead_ns};
    for (int i = 0; i < count; i++)
        add_trial(&batch, trials[i]);
    if (!daemon_calls_run(network, calls, error))
        return false;
    int64_t late_ns = take_results(&batch);
    if (flows)
        adapt_lead(network, late_ns);
    return true;
}
