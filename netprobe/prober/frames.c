#include "netprobe/prober/frames.h"

#include "netprobe/network.h"
#include "netprobe/prober/probe_socket.h"
#include "netprobe/prober/solicitation.h"

#include <errno.h>
#include <pcap/pcap.h>
#include <sodium.h>
#include <string.h>

enum { MAX_HEARD = 8192, MAX_DRAINED = 4096, PREFIX_BYTES = ETH_ALEN - 1 };

/* A router's answer has no id, so it counts only for a short while. */
static const int64_t answer_lifetime_ns = NS_PER_S;

typedef struct {
    Address router;
    int destination;
    int64_t heard_ns;
} Answer;

struct Frames {
    const Interface *interface;
    const uint8_t *secret;
    uint8_t prefix[PREFIX_BYTES];
    pcap_t *capture;
    struct event *readable;
    GArray *probes, *answers;
};

static void remember(GArray *heard, const void *item)
{
    if (heard->len == MAX_HEARD)
        g_array_remove_range(heard, 0, MAX_HEARD / 2);
    g_array_append_vals(heard, item, 1);
}

static void note_frame(u_char *data, const struct pcap_pkthdr *about, const u_char *frame)
{
    Frames *frames = (Frames *)(void *)data;
    ProbeHeader header;
    Answer answer = {.heard_ns = clock_now_ns()};
    if (about->caplen <= ETH_HLEN)
        return;
    answer.destination = frame[PREFIX_BYTES];
    if (probe_header_read(frame + ETH_HLEN, about->caplen - ETH_HLEN, frames->secret, &header))
        remember(frames->probes, &header.probe);
    else if (memcmp(frame, frames->prefix, PREFIX_BYTES) == 0 &&
             solicitation_read_answer(frame, about->caplen, &answer.router))
        remember(frames->answers, &answer);
}

static void drain(int fd, short what, void *data)
{
    Frames *frames = data;
    /* The interface has gone, and its descriptor would stay readable for ever. */
    if (pcap_dispatch(frames->capture, MAX_DRAINED, note_frame, (u_char *)frames) < 0)
        event_del(frames->readable);
}

static bool start_capture(Frames *frames, const char *interface, GError **error)
{
    char fault[PCAP_ERRBUF_SIZE], filter_text[96];
    pcap_t *capture = frames->capture = pcap_create(interface, fault);
    if (!capture)
        return FAIL(error, "cannot capture on %s: %s", interface, fault);
    pcap_set_snaplen(capture, SOLICITATION_MAX_BYTES);
    pcap_set_promisc(capture, 1); /* frames come to addresses of the pool */
    pcap_set_immediate_mode(capture, 1);
    pcap_set_buffer_size(capture, 256 << 10);
    const uint8_t *prefix = frames->prefix;
    g_snprintf(filter_text, sizeof filter_text, "ether proto %d or ether[0:4] = 0x%02x%02x%02x%02x",
               PROBE_ETHERTYPE, prefix[0], prefix[1], prefix[2], prefix[3]);
    struct bpf_program filter = {0};
    int status = pcap_activate(capture);
    bool is_open = status >= 0 && pcap_setnonblock(capture, 1, fault) == 0 &&
                   pcap_setdirection(capture, PCAP_D_IN) == 0 &&
                   pcap_compile(capture, &filter, filter_text, 1, PCAP_NETMASK_UNKNOWN) == 0 &&
                   pcap_setfilter(capture, &filter) == 0;
    pcap_freecode(&filter);
    return is_open || FAIL(error, "cannot capture on %s%s: %s", interface,
                           status == PCAP_ERROR_PERM_DENIED ? ", which takes CAP_NET_RAW" : "",
                           pcap_geterr(capture));
}

Frames *frames_open(struct event_base *loop, const Interface *interface, const uint8_t *secret,
                    GError **error)
{
    /* Locally administered, and different for each mapping so that two can share a network. */
    uint8_t hash[16];
    crypto_generichash(hash, sizeof hash, (const uint8_t *)"pool", 4, secret, PROBE_SECRET_BYTES);
    Frames *frames = g_new(Frames, 1);
    *frames = (Frames){interface,
                       secret,
                       {0x02, 'p', 'm', hash[0], hash[1]},
                       .probes = ARRAY_OF(uint32_t),
                       .answers = ARRAY_OF(Answer)};
    if (!start_capture(frames, interface->name, error)) {
        frames_close(frames);
        return NULL;
    }
    frames->readable = event_new(loop, pcap_get_selectable_fd(frames->capture),
                                 EV_READ | EV_PERSIST, drain, frames);
    event_add(frames->readable, NULL);
    return frames;
}

void frames_close(Frames *frames)
{
    g_clear_pointer(&frames->readable, event_free);
    g_clear_pointer(&frames->capture, pcap_close);
    g_array_unref(frames->probes);
    g_array_unref(frames->answers);
    g_free(frames);
}

static bool put_address(const Frames *frames, int index, const uint8_t *otherwise, uint8_t *mac,
                        GError **error)
{
    memcpy(mac, frames->prefix, PREFIX_BYTES);
    mac[PREFIX_BYTES] = (uint8_t)index;
    if (index == POOL_NONE && otherwise)
        return memcpy(mac, otherwise, ETH_ALEN);
    return (index >= 0 && index < ADDRESS_POOL) ||
           FAIL(error, "there is no such address in the pool");
}

/* A full queue is loss like any other, which the inference repeats. */
static bool inject(const Frames *frames, const uint8_t *frame, size_t size, GError **error)
{
    return pcap_inject(frames->capture, frame, size) >= 0 || errno == ENOBUFS || errno == EAGAIN ||
           FAIL(error, "cannot send a frame: %s", pcap_geterr(frames->capture));
}

static const uint8_t everybody[ETH_ALEN] = {0xff, 0xff, 0xff, 0xff, 0xff, 0xff};

bool frames_send(Frames *frames, uint32_t probe, int source, int destination, GError **error)
{
    struct ether_header head = {.ether_type = htons(PROBE_ETHERTYPE)};
    if (!put_address(frames, destination, everybody, head.ether_dhost, error) ||
        !put_address(frames, source, frames->interface->mac, head.ether_shost, error))
        return false;
    uint8_t frame[ETH_HLEN + PROBE_HEADER_BYTES];
    memcpy(frame, &head, ETH_HLEN);
    probe_header_write(&(ProbeHeader){PROBE_FRAME, probe, 0, .sent_ns = probe_clock_ns()},
                       frames->secret, frame + ETH_HLEN);
    return inject(frames, frame, sizeof frame, error);
}

static bool is_on_own_subnet(const Address *router)
{
    g_auto(GStrv) subnets = interface_subnets(NULL);
    Subnet subnet;
    for (char **text = subnets; *text; text++)
        if (subnet_parse(*text, &subnet) && subnet_contains(&subnet, router))
            return true;
    return router->any.sa_family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&router->v6.sin6_addr);
}

bool frames_solicit(Frames *frames, const Address *router, int destination, GError **error)
{
    const Interface *interface = frames->interface;
    uint8_t answer_to[ETH_ALEN], frame[SOLICITATION_MAX_BYTES];
    if (!is_on_own_subnet(router))
        return true;
    if (!put_address(frames, destination, NULL, answer_to, error))
        return false;
    size_t size = solicitation_write(router, answer_to, frame);
    if (!interface_neighbour_mac(interface->index, router, frame))
        memcpy(frame, everybody, ETH_ALEN);
    memcpy(frame + ETH_ALEN, interface->mac, ETH_ALEN);
    return inject(frames, frame, size, error);
}

json_t *frames_take_heard(Frames *frames, uint32_t first_probe)
{
    drain(-1, 0, frames);
    json_t *probes = json_array(), *answers = json_array();
    ARRAY_EACH (const uint32_t, probe, frames->probes)
        if (*probe >= first_probe)
            json_array_append_new(probes, json_integer(*probe));
    ARRAY_EACH (const Answer, answer, frames->answers)
        if (clock_now_ns() - answer->heard_ns < answer_lifetime_ns)
            json_array_append_new(answers,
                                  json_pack("{ss si}", "router", address_text(&answer->router).text,
                                            "destination", answer->destination));
    g_array_set_size(frames->probes, 0);
    g_array_set_size(frames->answers, 0);
    return json_pack("{so so}", "probes", probes, "answers", answers);
}
