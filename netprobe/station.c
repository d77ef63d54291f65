#include "netprobe/station.h"

#include <errno.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <pcap/pcap.h>
#include <sodium.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { REMEMBERED_PROBES = 64, MAX_DRAINED = 4096, FRAME_BYTES = ETH_ZLEN };

typedef struct {
    uint32_t probe;
    int64_t arrived_ns[TRAIN_PACKETS];
} Arrivals;

struct Station {
    uint8_t secret[PROBE_SECRET_BYTES];
    int udp;
    pcap_t *capture;
    uint8_t own_mac[ETH_ALEN];
    Arrivals arrivals[REMEMBERED_PROBES];
};

typedef void AddressVisitor(struct rtnl_addr *address, const char *text, void *data);

static void visit_addresses(AddressVisitor *visit, void *data)
{
    struct nl_sock *socket = nl_socket_alloc();
    struct nl_cache *links = NULL, *addresses = NULL;
    if (nl_connect(socket, NETLINK_ROUTE) == 0 &&
        rtnl_link_alloc_cache(socket, AF_UNSPEC, &links) == 0 &&
        rtnl_addr_alloc_cache(socket, &addresses) == 0) {
        for (struct nl_object *each = nl_cache_get_first(addresses); each;
             each = nl_cache_get_next(each)) {
            struct rtnl_addr *address = (struct rtnl_addr *)each;
            struct rtnl_link *link = rtnl_link_get(links, rtnl_addr_get_ifindex(address));
            char text[64];
            if (link && rtnl_addr_get_scope(address) < RT_SCOPE_LINK) {
                rtnl_addr_set_link(address, link);
                visit(address, nl_addr2str(rtnl_addr_get_local(address), text, sizeof text), data);
            }
            rtnl_link_put(link);
        }
    }
    nl_cache_free(addresses);
    nl_cache_free(links);
    nl_socket_free(socket);
}

static void collect_subnet(struct rtnl_addr *address, const char *text, void *subnets)
{
    g_strv_builder_add(subnets, text);
}

GStrv own_subnets(void)
{
    g_autoptr(GStrvBuilder) subnets = g_strv_builder_new();
    visit_addresses(collect_subnet, subnets);
    return g_strv_builder_end(subnets);
}

typedef struct {
    const Address *address;
    char name[IF_NAMESIZE];
    uint8_t *mac;
} InterfaceSearch;

static void match_interface(struct rtnl_addr *address, const char *text, void *data)
{
    InterfaceSearch *search = data;
    Subnet subnet;
    if (!subnet_parse(text, &subnet) ||
        strcmp(address_text(&subnet.address).text, address_text(search->address).text) != 0)
        return;
    struct rtnl_link *link = rtnl_addr_get_link(address);
    const struct nl_addr *mac = rtnl_link_get_addr(link);
    if (mac && nl_addr_get_len(mac) == ETH_ALEN) {
        g_strlcpy(search->name, rtnl_link_get_name(link), sizeof search->name);
        memcpy(search->mac, nl_addr_get_binary_addr(mac), ETH_ALEN);
    }
    rtnl_link_put(link);
}

static bool open_capture(Station *station, const Address *address, GError **error)
{
    InterfaceSearch interface = {address, "", station->own_mac};
    visit_addresses(match_interface, &interface);
    if (!interface.name[0])
        return FAIL(error, "%s is not on an Ethernet interface", address_text(address).text);
    char fault[PCAP_ERRBUF_SIZE], filter_text[32];
    pcap_t *capture = station->capture = pcap_create(interface.name, fault);
    if (!capture)
        return FAIL(error, "cannot capture on %s: %s", interface.name, fault);
    pcap_set_snaplen(capture, 2 * FRAME_BYTES);
    pcap_set_promisc(capture, 1); /* frames come to addresses of the pool */
    pcap_set_immediate_mode(capture, 1);
    pcap_set_buffer_size(capture, 256 << 10);
    g_snprintf(filter_text, sizeof filter_text, "ether proto %d", PROBE_ETHERTYPE);
    struct bpf_program filter = {0};
    bool is_open = pcap_activate(capture) >= 0 && pcap_setnonblock(capture, 1, fault) == 0 &&
                   pcap_setdirection(capture, PCAP_D_IN) == 0 &&
                   pcap_compile(capture, &filter, filter_text, 1, PCAP_NETMASK_UNKNOWN) == 0 &&
                   pcap_setfilter(capture, &filter) == 0;
    pcap_freecode(&filter);
    return is_open || FAIL(error, "cannot capture on %s, which takes CAP_NET_RAW: %s",
                           interface.name, pcap_geterr(capture));
}

Station *station_open(const Address *address, const uint8_t *secret, bool wants_frames,
                      GError **error)
{
    g_autoptr(Station) station = g_new0(Station, 1);
    memcpy(station->secret, secret, PROBE_SECRET_BYTES);
    station->udp = socket(address->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (station->udp < 0 ||
        setsockopt(station->udp, SOL_SOCKET, SO_TIMESTAMPNS, &(int){1}, sizeof(int)) != 0 ||
        setsockopt(station->udp, SOL_SOCKET, SO_RCVBUF, &(int){1 << 20}, sizeof(int)) != 0 ||
        bind(station->udp, &address->any, address_size(address)) != 0) {
        error_set_errno(error, "cannot listen for probes on %s", address_text(address).text);
        return NULL;
    }
    return !wants_frames || open_capture(station, address, error) ? g_steal_pointer(&station)
                                                                  : NULL;
}

void station_close(Station *station)
{
    fd_close(&station->udp);
    g_clear_pointer(&station->capture, pcap_close);
    g_free(station);
}

bool station_send_train(Station *station, const Address *peer, uint32_t probe, int64_t *sending_ns,
                        GError **error)
{
    static const uint8_t padding[TRAIN_PAYLOAD_BYTES - PROBE_HEADER_BYTES];
    uint8_t headers[TRAIN_PACKETS][PROBE_HEADER_BYTES];
    struct iovec pieces[TRAIN_PACKETS][2];
    struct mmsghdr packets[TRAIN_PACKETS];
    int64_t now_ns = clock_now_ns();
    for (int i = 0; i < TRAIN_PACKETS; i++) {
        probe_header_write(&(ProbeHeader){probe, (uint16_t)i, now_ns}, station->secret, headers[i]);
        pieces[i][0] = (struct iovec){headers[i], PROBE_HEADER_BYTES};
        pieces[i][1] = (struct iovec){(void *)padding, sizeof padding};
        packets[i] = (struct mmsghdr){
            .msg_hdr = {(void *)peer, address_size(peer), pieces[i], 2, NULL, 0, 0}};
    }
    now_ns = clock_now_ns();
    if (sendmmsg(station->udp, packets, TRAIN_PACKETS, 0) < 0 && errno != EAGAIN &&
        errno != ENOBUFS && errno != EPERM)
        return FAIL_ERRNO(error, "cannot send probes to %s", address_text(peer).text);
    *sending_ns = clock_now_ns() - now_ns;
    return true;
}

/* Locally administered, and different for each mapping so that two can share a network. */
static void pool_address(const Station *station, int index, uint8_t *mac)
{
    uint8_t hash[16];
    crypto_generichash(hash, sizeof hash, (const uint8_t *)"pool", 4, station->secret,
                       PROBE_SECRET_BYTES);
    memcpy(mac, (uint8_t[]){0x02, 'p', 'm', hash[0], hash[1], (uint8_t)index}, ETH_ALEN);
}

bool station_send_frame(Station *station, int source, int destination, uint32_t probe,
                        GError **error)
{
    if (!station->capture)
        return FAIL(error, "this mapping was not opened for address learning");
    if (MIN(source, destination) < POOL_NONE || MAX(source, destination) >= PROBE_ADDRESS_POOL)
        return FAIL(error, "there is no such address in the pool");
    struct ether_header header = {.ether_type = htons(PROBE_ETHERTYPE)};
    memset(header.ether_dhost, 0xff, ETH_ALEN);
    memcpy(header.ether_shost, station->own_mac, ETH_ALEN);
    if (destination != POOL_NONE)
        pool_address(station, destination, header.ether_dhost);
    if (source != POOL_NONE)
        pool_address(station, source, header.ether_shost);
    uint8_t frame[FRAME_BYTES] = {0};
    memcpy(frame, &header, ETH_HLEN);
    probe_header_write(&(ProbeHeader){probe, 0, clock_now_ns()}, station->secret, frame + ETH_HLEN);
    /* A full queue is loss like any other, which the inference repeats. */
    return pcap_inject(station->capture, frame, sizeof frame) >= 0 || errno == ENOBUFS ||
           FAIL(error, "cannot send a frame: %s", pcap_geterr(station->capture));
}

static void note_arrival(Station *station, const uint8_t *bytes, size_t size, int64_t arrived_ns)
{
    ProbeHeader header;
    if (!probe_header_read(bytes, size, station->secret, &header) ||
        header.sequence >= TRAIN_PACKETS)
        return;
    /* Probe ids only rise, and a packet counts once, so a replayed one changes nothing. */
    Arrivals *slot = &station->arrivals[header.probe % REMEMBERED_PROBES];
    if (header.probe > slot->probe)
        *slot = (Arrivals){.probe = header.probe};
    if (header.probe == slot->probe && !slot->arrived_ns[header.sequence])
        slot->arrived_ns[header.sequence] = arrived_ns;
}

static void drain_trains(Station *station)
{
    struct timespec stamp;
    clock_gettime(CLOCK_REALTIME, &stamp);
    int64_t wall_to_host_ns = clock_now_ns() - (stamp.tv_sec * NS_PER_S + stamp.tv_nsec);
    for (int i = 0; i < MAX_DRAINED; i++) {
        uint8_t bytes[PROBE_HEADER_BYTES];
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof stamp)];
        struct msghdr packet = {NULL,           0, &(struct iovec){bytes, sizeof bytes}, 1, control,
                                sizeof control, 0};
        ssize_t size = recvmsg(station->udp, &packet, 0);
        if (size < 0)
            return;
        const struct cmsghdr *stamped = CMSG_FIRSTHDR(&packet);
        if (!stamped || stamped->cmsg_type != SCM_TIMESTAMPNS)
            continue;
        memcpy(&stamp, CMSG_DATA(stamped), sizeof stamp);
        note_arrival(station, bytes, (size_t)size,
                     stamp.tv_sec * NS_PER_S + stamp.tv_nsec + wall_to_host_ns);
    }
}

static void note_frame(u_char *station, const struct pcap_pkthdr *about, const u_char *frame)
{
    if (about->caplen > ETH_HLEN)
        note_arrival((Station *)(void *)station, frame + ETH_HLEN, about->caplen - ETH_HLEN,
                     clock_now_ns());
}

void station_drain(Station *station)
{
    drain_trains(station);
    if (station->capture)
        pcap_dispatch(station->capture, MAX_DRAINED, note_frame, (u_char *)station);
}

int station_frame_fd(const Station *station)
{
    return station->capture ? pcap_get_selectable_fd(station->capture) : -1;
}

const int64_t *station_arrivals(Station *station, uint32_t probe)
{
    static const Arrivals none;
    station_drain(station);
    const Arrivals *slot = &station->arrivals[probe % REMEMBERED_PROBES];
    return (slot->probe == probe ? slot : &none)->arrived_ns;
}
