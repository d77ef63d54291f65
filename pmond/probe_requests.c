#include "pmond/probe_requests.h"

#include "common/card.h"
#include "netprobe/network.h"
#include "netprobe/prober/flows.h"
#include "netprobe/prober/hops.h"
#include "netprobe/prober/pings.h"

#include <sodium.h>

enum { MAX_JOBS = 256 };

static uint32_t probe_id(const Request *request)
{
    return (uint32_t)member_integer(request->head, "probe");
}

static void on_result(void *request, json_t *result)
{
    if (result)
        request_reply(request, result);
    else
        request_refuse(request, "the mapping has ended.");
}

/* Each of these refuses the request if it returns NULL or false. */
static Prober *prober_for(Request *request)
{
    Prober *prober =
        probes_find(request->components->probes, member_text(request->head, "session"));
    if (!prober)
        request_refuse(request,
                       "this mapping is not open. Was pmond restarted, or another mapping begun?");
    return prober;
}

static Prober *prober_with_room(Request *request)
{
    Prober *prober = prober_for(request);
    if (!prober || prober->jobs->len < MAX_JOBS)
        return prober;
    request_refuse(request, "too many probes are under way.");
    return NULL;
}

static const Address *proved_peer(Request *request, const Prober *prober, const char *text)
{
    const Address *peer = prober_peer(prober, text);
    if (!peer)
        request_refuse(request, "that address has not proved that it holds the key.");
    return peer;
}

static bool is_soon(Request *request, int64_t time_ns)
{
    if (time_ns >= 0 && time_ns < clock_now_ns() + 2 * NS_PER_S)
        return true;
    request_refuse(request, "a probe must leave within two seconds.");
    return false;
}

static json_t *describe_link(const LldpListener *listener, const Prober *prober)
{
    const Announcement *heard =
        listener ? lldp_listener_heard_on(listener, prober->interface.index) : NULL;
    Card card = card_describe(prober->interface.name);
    json_t *about = heard ? json_pack("{ss ss ss sb}", "chassis", heard->chassis, "name",
                                      heard->name, "port", heard->port, "cdp", heard->is_cdp)
                          : json_object();
    json_object_set_new(about, "speed_bps",
                        json_measure(card.is_physical ? card.claimed_bps : NAN));
    json_object_set_new(about, "may_bunch", json_boolean(card.may_bunch));
    return about;
}

void handle_probe_open(Request *request)
{
    g_autoptr(GError) error = NULL;
    const Prober *prober;
    if (!probes_begin(request->components->probes, request->head, &error))
        request_refuse(request, "%s.", error->message);
    else if ((prober = prober_for(request)))
        request_reply(request, describe_link(request->components->lldp_listener, prober));
}

void handle_probe_close(Request *request)
{
    const Prober *prober = prober_for(request);
    if (!prober)
        return;
    Interface now = interface_with(&prober->address);
    bool has_changed = now.index != prober->interface.index ||
                       now.carrier_changes != prober->interface.carrier_changes;
    probes_end(request->components->probes);
    request_reply(request, json_pack("{sb}", "link_changed", has_changed));
}

void handle_probe_greet(Request *request)
{
    Prober *prober = prober_for(request);
    Address caller;
    if (!prober)
        return;
    if (address_parse(member_text(request->head, "from"), &caller))
        prober_trust(prober, &caller);
    request_reply(request, json_pack("{ss}", "address", address_text(&prober->address).text));
}

/* The peer must name the very address that we called. Otherwise an impostor could pass our
 * handshake on to a real daemon, and so have probes sent to itself. */
static void on_greeted(Message *reply, void *data)
{
    Request *request = data;
    Prober *prober = prober_for(request);
    if (!prober)
        return;
    const char *called = member_text(request->head, "peer"),
               *complaint = member_text(reply->head, "error");
    Address peer;
    if (complaint || g_strcmp0(called, member_text(reply->head, "address")) != 0 ||
        !address_parse(called, &peer)) {
        request_refuse(request, "will not probe %s: %s", called ? called : "nobody",
                       complaint ? complaint : "another address answered for it.");
        return;
    }
    prober_trust(prober, &peer);
    request_reply(request, NULL);
}

void handle_probe_meet(Request *request)
{
    const Prober *prober = prober_for(request);
    if (prober)
        peers_call(request->components->peers, member_text(request->head, "peer"),
                   json_pack("{ss ss ss}", "op", "probe.greet", "session",
                             member_text(request->head, "session"), "from",
                             address_text(&prober->address).text),
                   on_greeted, request);
}

static bool read_order(Request *request, FlowOrder *order)
{
    int64_t packets = member_integer(request->head, "packets"),
            bundle = member_integer(request->head, "bundle");
    double rate_bps = member_number(request->head, "rate_bps");
    *order = (FlowOrder){probe_id(request), (int)CLAMP(packets, 1, MAX_FLOW_PACKETS),
                         (int)CLAMP(bundle, 1, TRAIN_PACKETS),
                         rate_bps > 0 ? CLAMP(rate_bps, 1e4, 1e12) : 0,
                         member_integer(request->head, "at_ns")};
    return is_soon(request, order->start_ns);
}

void handle_probe_train(Request *request)
{
    Prober *prober = prober_with_room(request);
    const Address *peer =
        prober ? proved_peer(request, prober, member_text(request->head, "peer")) : NULL;
    FlowOrder order;
    if (peer && read_order(request, &order))
        flow_send(prober, peer, order, (Waiter){on_result, request});
}

void handle_probe_arrivals(Request *request)
{
    Prober *prober = prober_with_room(request);
    FlowOrder order;
    if (prober && read_order(request, &order))
        flow_receive(prober, order, (Waiter){on_result, request});
}

void handle_probe_ping(Request *request)
{
    Prober *prober = prober_with_room(request);
    if (!prober)
        return;
    const json_t *names = json_object_get(request->head, "peers"),
                 *times = json_object_get(request->head, "at_ns");
    g_autoptr(GArray) peers = ARRAY_OF(Address);
    for (size_t i = 0; i < MIN(json_array_size(names), MAX_PINGS); i++) {
        const Address *peer =
            proved_peer(request, prober, json_string_value(json_array_get(names, i)));
        if (!peer)
            return;
        g_array_append_vals(peers, peer, 1);
    }
    int64_t times_ns[LOADED_PINGS];
    for (size_t i = 0; i < LOADED_PINGS; i++)
        if (!is_soon(request, times_ns[i] = json_integer_value(json_array_get(times, i))))
            return;
    if (times)
        pings_volley(prober, probe_id(request), peers, times_ns, (Waiter){on_result, request});
    else
        pings_chain(prober, probe_id(request), peers, (Waiter){on_result, request});
}

void handle_probe_trace(Request *request)
{
    Prober *prober = prober_with_room(request);
    const Address *peer =
        prober ? proved_peer(request, prober, member_text(request->head, "peer")) : NULL;
    g_autoptr(GError) error = NULL;
    if (peer && !hops_trace(prober, probe_id(request), peer, member_flag(request->head, "waits"),
                            (Waiter){on_result, request}, &error))
        request_refuse(request, "%s.", error->message);
}

static Frames *frames_for(Request *request)
{
    const Prober *prober = prober_for(request);
    if (prober && prober->frames && request->daemon->config->allow_learning)
        return prober->frames;
    if (prober)
        request_refuse(request, "the address-learning probe is off in this mapping.");
    return NULL;
}

static int pool_index(const Request *request, const char *key)
{
    int64_t index = member_integer(request->head, key);
    return (int)CLAMP(index, POOL_NONE - 1, ADDRESS_POOL);
}

void handle_probe_frame(Request *request)
{
    Frames *frames = frames_for(request);
    if (!frames)
        return;
    g_autoptr(GError) error = NULL;
    Address router;
    if (address_parse(member_text(request->head, "router"), &router)
            ? frames_solicit(frames, &router, pool_index(request, "destination"), &error)
            : frames_send(frames, probe_id(request), pool_index(request, "source"),
                          pool_index(request, "destination"), &error))
        request_reply(request, NULL);
    else
        request_refuse(request, "%s.", error->message);
}

void handle_probe_heard(Request *request)
{
    Frames *frames = frames_for(request);
    if (frames)
        request_reply(request, frames_take_heard(frames, probe_id(request)));
}

void handle_traffic_read(Request *request)
{
    Traffic *traffic = request->components->traffic;
    g_autoptr(GError) error = NULL;
    Address address;
    int interface = address_parse(member_text(request->head, "address"), &address)
                        ? interface_with(&address).index
                        : 0;
    json_t *totals = traffic && interface ? traffic_read(traffic, interface, &error) : NULL;
    if (totals)
        request_reply(request, totals);
    else
        request_refuse(request, "%s.",
                       error     ? error->message
                       : traffic ? "none of its interfaces has the address on the map"
                                 : "it cannot sample packets. That takes 'capture = yes', and "
                                   "CAP_NET_RAW when it starts");
}

/* As in on_greeted, an impostor must not be able to pass the greeting on to us. */
static bool was_meant_for_us(const Request *request)
{
    Address called;
    return address_parse(member_text(request->head, "to"), &called) &&
           (address_is_loopback(&called) ? address_is_loopback(&request->requester.address)
                                         : interface_with(&called).index != 0);
}

void handle_path_greet(Request *request)
{
    const Config *config = request->daemon->config;
    g_autoptr(GError) error = NULL;
    EchoTicket ticket = {.probe = probe_id(request)};
    char secret[2 * sizeof ticket.secret + 1];
    if (!config->path_probes)
        request_refuse(request, "it has 'path_probes = no'.");
    else if (!was_meant_for_us(request))
        request_refuse(request, "that address is not its own.");
    else if (!echo_server_admit(probes_echo_server(request->components->probes), &config->listen,
                                &request->requester.address, &ticket, &error))
        request_refuse(request, "%s.", error->message);
    else
        request_reply(request, json_pack("{sI ss}", "probe", (json_int_t)ticket.probe, "secret",
                                         sodium_bin2hex(secret, sizeof secret, ticket.secret,
                                                        sizeof ticket.secret)));
}
