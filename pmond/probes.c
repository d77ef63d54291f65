#include "pmond/probes.h"

#include "netprobe/station.h"
#include "pmond/peers.h"

#include <sodium.h>
#include <string.h>

enum { ABANDONED_AFTER_S = 5, EXPIRED_AFTER_S = 3600 };

struct Probes {
    Daemon *daemon;
    Station *station; /* NULL between mappings */
    char *session;
    Address address;
    GHashTable *proved; /* addresses that hold the key and take part */
    int64_t used_ns;
    struct event *expiry, *frames, *departure;
    Request *waiting_train;
};

static void end_mapping(Probes *probes)
{
    if (probes->waiting_train)
        request_refuse(g_steal_pointer(&probes->waiting_train), "the mapping has ended.");
    event_del(probes->departure);
    event_del(probes->expiry);
    g_clear_pointer(&probes->frames, event_free);
    g_clear_pointer(&probes->station, station_close);
    g_clear_pointer(&probes->session, g_free);
    g_hash_table_remove_all(probes->proved);
}

static void on_expiry(int fd, short what, void *probes)
{
    end_mapping(probes);
}

static void on_frames(int fd, short what, void *data)
{
    station_drain(((Probes *)data)->station);
}

static uint32_t probe_id(const Request *request)
{
    return (uint32_t)member_integer(request->head, "probe");
}

static void on_departure(int fd, short what, void *data)
{
    Probes *probes = data;
    Request *request = g_steal_pointer(&probes->waiting_train);
    g_autoptr(GError) error = NULL;
    int64_t sending_ns;
    const Address *peer = g_hash_table_lookup(probes->proved, member_text(request->head, "peer"));
    if (station_send_train(probes->station, peer, probe_id(request), &sending_ns, &error))
        request_reply(request, json_pack("{sI}", "sending_ns", (json_int_t)sending_ns));
    else
        request_refuse(request, "%s.", error->message);
}

Probes *probes_new(Daemon *daemon)
{
    Probes *probes = g_new(Probes, 1);
    *probes = (Probes){.daemon = daemon,
                       .proved = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                       .expiry = evtimer_new(daemon->loop, on_expiry, probes),
                       .departure = evtimer_new(daemon->loop, on_departure, probes)};
    return probes;
}

void probes_free(Probes *probes)
{
    end_mapping(probes);
    event_free(probes->expiry);
    event_free(probes->departure);
    g_hash_table_unref(probes->proved);
    g_free(probes);
}

/* The open mapping if the request belongs to it. Otherwise the request is refused. */
static Probes *mapping_of(Request *request)
{
    Probes *probes = request->daemon->probes;
    if (!probes->session ||
        g_strcmp0(member_text(request->head, "session"), probes->session) != 0) {
        request_refuse(request,
                       "this mapping is not open. Was pmond restarted, or another mapping begun?");
        return NULL;
    }
    probes->used_ns = clock_now_ns();
    timer_start(probes->expiry, EXPIRED_AFTER_S);
    return probes;
}

static bool begin_mapping(Probes *probes, const json_t *head, GError **error)
{
    const Config *config = probes->daemon->config;
    const char *session = member_text(head, "session");
    uint8_t secret[PROBE_SECRET_BYTES];
    Address address;
    if (!session || strlen(session) != 2 * sizeof secret ||
        sodium_hex2bin(secret, sizeof secret, session, 2 * sizeof secret, NULL, NULL, NULL) != 0 ||
        !address_parse(member_text(head, "address"), &address))
        return FAIL(error, "a mapping needs a session and an address");
    if (member_flag(head, "learning") && !config->allow_learning)
        return FAIL(error, "the address-learning probe is off. Start pmond with --allow-learning, "
                           "or map without --learning");
    if (probes->station && clock_now_ns() - probes->used_ns < ABANDONED_AFTER_S * NS_PER_S)
        return FAIL(error, "another mapping is under way. Try again when it has ended");
    end_mapping(probes);
    address_set_port(&address, address_port(&config->listen));
    if (!(probes->station = station_open(&address, secret, member_flag(head, "learning"), error)))
        return false;
    probes->address = address;
    probes->session = g_strdup(session);
    if (station_frame_fd(probes->station) >= 0) {
        probes->frames = event_new(probes->daemon->loop, station_frame_fd(probes->station),
                                   EV_READ | EV_PERSIST, on_frames, probes);
        event_add(probes->frames, NULL);
    }
    return true;
}

void handle_probe_open(Request *request)
{
    g_autoptr(GError) error = NULL;
    if (!begin_mapping(request->daemon->probes, request->head, &error))
        request_refuse(request, "%s.", error->message);
    else if (mapping_of(request))
        request_reply(request, NULL);
}

void handle_probe_close(Request *request)
{
    Probes *probes = mapping_of(request);
    if (!probes)
        return;
    end_mapping(probes);
    request_reply(request, NULL);
}

void handle_probe_greet(Request *request)
{
    const Probes *probes = mapping_of(request);
    if (probes)
        request_reply(request, json_pack("{ss}", "address", address_text(&probes->address).text));
}

/* The peer must name the very address that we called. Otherwise a stranger could pass our
 * handshake on to a real daemon, and so have probes sent to itself. */
static void on_greeted(Message *reply, void *data)
{
    Request *request = data;
    Probes *probes = mapping_of(request);
    if (!probes)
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
    address_set_port(&peer, address_port(&probes->address));
    g_hash_table_insert(probes->proved, g_strdup(called), g_memdup2(&peer, sizeof peer));
    request_reply(request, NULL);
}

void handle_probe_meet(Request *request)
{
    const Probes *probes = mapping_of(request);
    if (probes)
        peers_call(request->daemon->peers, member_text(request->head, "peer"),
                   json_pack("{ss ss}", "op", "probe.greet", "session", probes->session),
                   on_greeted, request);
}

void handle_probe_train(Request *request)
{
    Probes *probes = mapping_of(request);
    if (!probes)
        return;
    const char *peer = member_text(request->head, "peer");
    double wait_s = seconds_of(member_integer(request->head, "at_ns")) - seconds_of(clock_now_ns());
    if (!peer || !g_hash_table_contains(probes->proved, peer)) {
        request_refuse(request, "that address has not proved that it holds the key.");
    } else if (probes->waiting_train || wait_s > 1) {
        request_refuse(request, "one train at a time, and within a second.");
    } else {
        probes->waiting_train = request;
        event_base_update_cache_time(request->daemon->loop);
        timer_start(probes->departure, wait_s);
    }
}

void handle_probe_frame(Request *request)
{
    const Probes *probes = mapping_of(request);
    if (!probes)
        return;
    g_autoptr(GError) error = NULL;
    if (!request->daemon->config->allow_learning)
        request_refuse(request, "the address-learning probe has been turned off.");
    else if (station_send_frame(probes->station, (int)member_integer(request->head, "source"),
                                (int)member_integer(request->head, "destination"),
                                probe_id(request), &error))
        request_reply(request, NULL);
    else
        request_refuse(request, "%s.", error->message);
}

void handle_probe_arrivals(Request *request)
{
    const Probes *probes = mapping_of(request);
    if (!probes)
        return;
    const int64_t *arrived_ns = station_arrivals(probes->station, probe_id(request));
    int count = TRAIN_PACKETS;
    while (count && !arrived_ns[count - 1])
        count--;
    json_t *times = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(times, json_integer(arrived_ns[i]));
    request_reply(request, json_pack("{so}", "arrived_ns", times));
}
