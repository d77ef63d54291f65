#include "netprobe/prober/probe_socket.h"

#include "netprobe/flow.h"

#include <errno.h>
#include <string.h>
#include <time.h>

#include <linux/errqueue.h>
#include <linux/net_tstamp.h>
#include <linux/sock_diag.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>

enum { BURST = 32, V4_HEADERS = 14 + 20 + 8, V6_HEADERS = 14 + 40 + 8, MAX_ERRORS = 64 };
enum { BUFFER_FOR_A_PACKET = 2304 };

int64_t probe_clock_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static bool set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

static bool set_ip_option(const ProbeSocket *probes, int for_v4, int for_v6, int value)
{
    return set_option(probes->fd, probes->is_v6 ? IPPROTO_IPV6 : IPPROTO_IP,
                      probes->is_v6 ? for_v6 : for_v4, value);
}

void probe_socket_set_ttl(const ProbeSocket *probes, int ttl)
{
    set_ip_option(probes, IP_TTL, IPV6_UNICAST_HOPS, ttl);
}

bool probe_socket_open(ProbeSocket *probes, const Address *address, const uint8_t *secret,
                       bool wants_errors, GError **error)
{
    int fd = socket(address->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    *probes = (ProbeSocket){fd, address->any.sa_family == AF_INET6, secret, 0};
    set_option(fd, SOL_SOCKET, SO_RCVBUF, 4 << 20);
    getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &probes->room, &(socklen_t){sizeof(int)});
    probes->room /= BUFFER_FOR_A_PACKET;
    probe_socket_set_ttl(probes, PROBE_TTL);
    set_option(fd, SOL_SOCKET, SO_RXQ_OVFL, true);
    if (probes->is_v6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, false);
    /* A card stamps packets only if it was told to, as by ptp4l. That setting is not ours to
     * change. */
    return (fd >= 0 &&
            set_option(fd, SOL_SOCKET, SO_TIMESTAMPING,
                       SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE |
                           SOF_TIMESTAMPING_RX_HARDWARE | SOF_TIMESTAMPING_RAW_HARDWARE |
                           SOF_TIMESTAMPING_OPT_TSONLY) &&
            set_option(fd, SOL_SOCKET, SO_SNDBUF, 1 << 20) &&
            set_ip_option(probes, IP_RECVTTL, IPV6_RECVHOPLIMIT, true) &&
            set_ip_option(probes, IP_RECVERR, IPV6_RECVERR, wants_errors) &&
            bind(fd, &address->any, address_size(address)) == 0) ||
           FAIL_ERRNO(error, "cannot listen for probes on %s", address_text(address).text);
}

static void send_header(const ProbeSocket *probes, const Address *to, const ProbeHeader *header,
                        uint32_t stamps)
{
    uint8_t bytes[PROBE_HEADER_BYTES];
    probe_header_write(header, probes->secret, bytes);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(uint32_t))] = {0};
    struct msghdr packet = {(void *)to, address_size(to), &(struct iovec){bytes, sizeof bytes},
                            1,          control,          sizeof control,
                            0};
    struct cmsghdr *option = CMSG_FIRSTHDR(&packet);
    *option = (struct cmsghdr){CMSG_LEN(sizeof(uint32_t)), SOL_SOCKET, SO_TIMESTAMPING};
    memcpy(CMSG_DATA(option), &stamps, sizeof stamps);
    /* A complaint about an earlier packet fails one call. */
    if (sendmsg(probes->fd, &packet, 0) < 0 && errno != EAGAIN)
        sendmsg(probes->fd, &packet, 0);
}

void probe_socket_send(const ProbeSocket *probes, const Address *to, const ProbeHeader *header,
                       bool wants_stamp)
{
    send_header(probes, to, header, wants_stamp ? SOF_TIMESTAMPING_TX_SOFTWARE : 0);
}

int probe_socket_send_burst(const ProbeSocket *probes, const Address *to, ProbeHeader header,
                            int count, int bundle)
{
    static const uint8_t padding[FLOW_FRAME_BYTES];
    size_t padding_bytes =
        FLOW_FRAME_BYTES - (probes->is_v6 ? V6_HEADERS : V4_HEADERS) - PROBE_HEADER_BYTES;
    uint8_t headers[BURST][PROBE_HEADER_BYTES];
    struct iovec pieces[BURST][2];
    struct mmsghdr packets[BURST];
    /* A bundle is one large packet that the kernel or the card cuts up. */
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(uint16_t))] = {0};
    struct cmsghdr *option = (struct cmsghdr *)control;
    *option = (struct cmsghdr){CMSG_LEN(sizeof(uint16_t)), IPPROTO_UDP, UDP_SEGMENT};
    memcpy(CMSG_DATA(option), &(uint16_t){(uint16_t)(PROBE_HEADER_BYTES + padding_bytes)},
           sizeof(uint16_t));
    count = MIN(count, BURST);
    for (int i = 0; i < count; i++) {
        ProbeHeader own = header;
        own.sequence += i;
        probe_header_write(&own, probes->secret, headers[i]);
        pieces[i][0] = (struct iovec){headers[i], PROBE_HEADER_BYTES};
        pieces[i][1] = (struct iovec){(void *)padding, padding_bytes};
        if (i % bundle == 0)
            packets[i / bundle] = (struct mmsghdr){
                .msg_hdr = {(void *)to, address_size(to), pieces[i],
                            2 * (size_t)MIN(bundle, count - i), bundle > 1 ? control : NULL,
                            bundle > 1 ? sizeof control : 0, 0}};
    }
    int sent = sendmmsg(probes->fd, packets, (unsigned)((count + bundle - 1) / bundle), 0);
    if (sent >= 0 || errno == EAGAIN)
        return CLAMP(sent * bundle, 0, count);
    /* Not every interface takes bundles. A lone packet that a firewall refuses is lost. */
    return bundle > 1 ? probe_socket_send_burst(probes, to, header, count, 1) : 1;
}

typedef struct {
    uint8_t bytes[PROBE_HEADER_BYTES];
    ssize_t size;
    Address from, offender;
    int64_t stamp_ns, card_ns;
    int ttl;
    uint32_t overflows;
    bool has_expired, is_of_queue;
} Message;

static void read_option(const struct cmsghdr *option, Message *message)
{
    int level = option->cmsg_level, type = option->cmsg_type;
    if (level == SOL_SOCKET && type == SCM_TIMESTAMPING) {
        struct scm_timestamping stamps;
        memcpy(&stamps, CMSG_DATA(option), sizeof stamps);
        message->stamp_ns = stamps.ts[0].tv_sec * NS_PER_S + stamps.ts[0].tv_nsec;
        message->card_ns = stamps.ts[2].tv_sec * NS_PER_S + stamps.ts[2].tv_nsec;
    } else if (level == SOL_SOCKET && type == SO_RXQ_OVFL) {
        memcpy(&message->overflows, CMSG_DATA(option), sizeof message->overflows);
    } else if (type == (level == IPPROTO_IP ? IP_TTL : IPV6_HOPLIMIT)) {
        memcpy(&message->ttl, CMSG_DATA(option), sizeof message->ttl);
    } else if (type == (level == IPPROTO_IP ? IP_RECVERR : IPV6_RECVERR)) {
        const struct sock_extended_err *about = (const void *)CMSG_DATA(option);
        message->is_of_queue =
            about->ee_origin == SO_EE_ORIGIN_TIMESTAMPING && about->ee_info == SCM_TSTAMP_SCHED;
        message->has_expired =
            (about->ee_origin == SO_EE_ORIGIN_ICMP && about->ee_type == ICMP_TIME_EXCEEDED) ||
            (about->ee_origin == SO_EE_ORIGIN_ICMP6 && about->ee_type == ICMP6_TIME_EXCEEDED);
        if (message->has_expired)
            message->offender = address_from(SO_EE_OFFENDER(about));
    }
}

static bool read_message(const ProbeSocket *probes, int flags, Message *message)
{
    _Alignas(struct cmsghdr) char control[256];
    *message = (Message){0};
    struct msghdr packet = {&message->from,
                            sizeof message->from,
                            &(struct iovec){message->bytes, sizeof message->bytes},
                            1,
                            control,
                            sizeof control,
                            0};
    if ((message->size = recvmsg(probes->fd, &packet, flags)) < 0)
        return false;
    for (struct cmsghdr *each = CMSG_FIRSTHDR(&packet); each; each = CMSG_NXTHDR(&packet, each))
        read_option(each, message);
    return true;
}

bool probe_socket_receive(const ProbeSocket *probes, Received *packet)
{
    Message message;
    if (!read_message(probes, 0, &message))
        return false;
    *packet = (Received){.from = message.from,
                         .ttl = message.ttl,
                         .stamp_ns = message.stamp_ns,
                         .card_ns = message.card_ns,
                         .overflows = message.overflows,
                         .size = (size_t)message.size};
    memcpy(packet->bytes, message.bytes, sizeof packet->bytes);
    /* The kernel begins to stamp a moment after it is first asked to. */
    if (probe_header_read(message.bytes, (size_t)message.size, probes->secret, &packet->header))
        packet->arrived_ns = message.stamp_ns ? message.stamp_ns : probe_clock_ns();
    return true;
}

uint32_t probe_socket_overflows(const ProbeSocket *probes)
{
    uint32_t counts[SK_MEMINFO_VARS] = {0};
    getsockopt(probes->fd, SOL_SOCKET, SO_MEMINFO, counts, &(socklen_t){sizeof counts});
    return counts[SK_MEMINFO_DROPS];
}

int64_t probe_socket_departure_ns(const ProbeSocket *probes)
{
    int64_t left_ns = 0;
    Message message;
    for (int i = 0; i < MAX_ERRORS && read_message(probes, MSG_ERRQUEUE, &message); i++)
        left_ns = message.is_of_queue ? left_ns : message.stamp_ns;
    return left_ns;
}

/* Each device under a VLAN, bond or bridge stamps it again, so the first stamp counts. */
int64_t probe_socket_send_timed(const ProbeSocket *probes, const Address *to,
                                const ProbeHeader *header)
{
    int64_t began_ns = probe_clock_ns(), queued_ns = 0;
    send_header(probes, to, header, SOF_TIMESTAMPING_TX_SCHED);
    Message message;
    for (int i = 0; i < MAX_ERRORS && read_message(probes, MSG_ERRQUEUE, &message); i++)
        if (!queued_ns && message.is_of_queue && message.stamp_ns >= began_ns)
            queued_ns = message.stamp_ns;
    return queued_ns;
}

bool probe_socket_complaint(const ProbeSocket *probes, Address *router, int *sequence)
{
    Message message;
    ProbeHeader header;
    for (int i = 0; i < MAX_ERRORS && read_message(probes, MSG_ERRQUEUE, &message); i++) {
        if (message.has_expired) {
            *router = message.offender;
            *sequence =
                probe_header_read(message.bytes, (size_t)message.size, probes->secret, &header)
                    ? header.sequence
                    : -1;
            return true;
        }
    }
    return false;
}
