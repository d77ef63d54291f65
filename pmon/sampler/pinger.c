#include "pmon/sampler/pinger.h"

#include "common/address.h"
#include "loadmon/host_stream.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/icmp6.h>
#include <netinet/ip_icmp.h>
#include <string.h>
#include <time.h>

#include <linux/errqueue.h>
#include <linux/net_tstamp.h>

enum { MAX_PATHS = 4 };

static const int64_t tick_ns = 50 * NS_PER_MS, record_step_ns = 230 * NS_PER_MS,
                     idle_ns = 60 * NS_PER_S;

typedef struct {
    int fd;
    bool is_v6;
    uint8_t address[16];
    uint64_t bytes; /* that the job sent there, halved at each record */
    int64_t used_ns;
    RoundTrips trips;
} Path;

struct Pinger {
    GArray *paths, *subnets; /* the second has those in which a cluster's hosts can be */
    bool is_refused;
    int64_t due_ns, record_due_ns;
};

static void path_clear(void *path)
{
    fd_close(&((Path *)path)->fd);
}

static void add_own_subnet(GArray *subnets, const struct ifaddrs *own)
{
    if (!own->ifa_addr || !own->ifa_netmask || own->ifa_flags & IFF_LOOPBACK ||
        (own->ifa_addr->sa_family != AF_INET && own->ifa_addr->sa_family != AF_INET6))
        return;
    Subnet subnet = {address_from(own->ifa_addr), 0};
    Address mask = address_from(own->ifa_netmask);
    size_t size;
    const uint8_t *bytes = address_bytes(&mask, &size);
    for (size_t i = 0; i < size; i++)
        subnet.prefix_bits += __builtin_popcount(bytes[i]);
    g_array_append_val(subnets, subnet);
}

/* A job may also talk to a server elsewhere, which is not ours to ping. */
Pinger *pinger_new(void)
{
    const char *const private[] = {"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"};
    Pinger pinger = {ARRAY_OWNING(Path, path_clear), ARRAY_OF(Subnet), .due_ns = 0};
    Subnet subnet;
    for (size_t i = 0; i < G_N_ELEMENTS(private); i++)
        if (subnet_parse(private[i], &subnet))
            g_array_append_val(pinger.subnets, subnet);
    struct ifaddrs *all = NULL;
    for (const struct ifaddrs *own = getifaddrs(&all) == 0 ? all : NULL; own; own = own->ifa_next)
        add_own_subnet(pinger.subnets, own);
    freeifaddrs(all);
    return g_memdup2(&pinger, sizeof pinger);
}

void pinger_free(Pinger *pinger)
{
    g_array_unref(pinger->paths);
    g_array_unref(pinger->subnets);
    g_free(pinger);
}

/* A ping is stamped as it joins the interface's queue, whose wait belongs to the link. */
static void add_path(Pinger *pinger, const SocketsRecord *peer)
{
    Address address = address_unpack(peer->path.address);
    bool is_near = false, is_v6 = address.any.sa_family == AF_INET6;
    ARRAY_EACH (const Subnet, subnet, pinger->subnets)
        is_near |= subnet_contains(subnet, &address);
    if (!is_near)
        return;
    int fd = socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
                    is_v6 ? (int)IPPROTO_ICMPV6 : IPPROTO_ICMP),
        stamps = SOF_TIMESTAMPING_TX_SCHED | SOF_TIMESTAMPING_RX_SOFTWARE |
                 SOF_TIMESTAMPING_SOFTWARE | SOF_TIMESTAMPING_OPT_TSONLY;
    pinger->is_refused = fd < 0 && errno == EACCES;
    if (setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPING, &stamps, sizeof stamps) != 0 ||
        connect(fd, &address.any, address_size(&address)) != 0) {
        fd_close(&fd);
        return;
    }
    Path path = {fd, is_v6, .bytes = peer->acked_bytes, .used_ns = clock_now_ns()};
    memcpy(path.address, peer->path.address, sizeof path.address);
    g_array_append_val(pinger->paths, path);
}

static void note_peer(Pinger *pinger, const SocketsRecord *peer)
{
    guint least = 0;
    for (guint i = 0; i < pinger->paths->len; i++) {
        Path *path = ARRAY_AT(Path, pinger->paths, i);
        if (memcmp(path->address, peer->path.address, sizeof path->address) == 0) {
            path->bytes += peer->acked_bytes;
            path->used_ns = clock_now_ns();
            return;
        }
        least = path->bytes < ARRAY_AT(Path, pinger->paths, least)->bytes ? i : least;
    }
    if (pinger->paths->len == MAX_PATHS &&
        ARRAY_AT(Path, pinger->paths, least)->bytes < peer->acked_bytes / 2)
        g_array_remove_index_fast(pinger->paths, least);
    if (pinger->paths->len < MAX_PATHS)
        add_path(pinger, peer);
}

void pinger_aim(Pinger *pinger, const GArray *peers)
{
    ARRAY_EACH (const SocketsRecord, peer, peers)
        if (!pinger->is_refused)
            note_peer(pinger, peer);
}

/* Returns the kernel's stamp, or 0 if it has none, or -1 if nothing waits. */
static int64_t receive(const Path *path, int flags, struct icmphdr *header)
{
    _Alignas(struct cmsghdr) char control[256];
    struct msghdr packet = {.msg_iov = &(struct iovec){header, sizeof *header},
                            .msg_iovlen = 1,
                            .msg_control = control,
                            .msg_controllen = sizeof control};
    struct timespec stamp = {0};
    if (recvmsg(path->fd, &packet, flags) < 0)
        return -1;
    for (struct cmsghdr *each = CMSG_FIRSTHDR(&packet); each; each = CMSG_NXTHDR(&packet, each))
        if (each->cmsg_level == SOL_SOCKET && each->cmsg_type == SCM_TIMESTAMPING)
            memcpy(&stamp, CMSG_DATA(each), sizeof stamp);
    return stamp.tv_sec * NS_PER_S + stamp.tv_nsec;
}

/* An echo has the same layout in both versions of ICMP. Each device under a VLAN, bond or bridge
 * stamps it again, so the first stamp counts. */
static void ping(Path *path)
{
    struct icmphdr header = {path->is_v6 ? ICMP6_ECHO_REQUEST : ICMP_ECHO,
                             .un.echo.sequence = htons(path->trips.next)};
    int64_t began_ns = g_get_real_time() * 1000, sent_ns = clock_now_ns(), left_ns = 0;
    if (send(path->fd, &header, sizeof header, 0) < 0)
        return;
    for (int64_t stamp_ns; (stamp_ns = receive(path, MSG_ERRQUEUE, &header)) >= 0;)
        left_ns = !left_ns && stamp_ns >= began_ns ? stamp_ns : left_ns;
    round_trips_sent(&path->trips, sent_ns, left_ns);
}

int64_t pinger_send(Pinger *pinger)
{
    if (!pinger->paths->len)
        return INT64_MAX;
    if (clock_now_ns() < pinger->due_ns)
        return pinger->due_ns;
    ARRAY_EACH (Path, path, pinger->paths)
        ping(path);
    /* Uneven, so as not to fall into step with the job. */
    return pinger->due_ns =
               clock_now_ns() + (int64_t)((double)tick_ns * g_random_double_range(0.5, 1.5));
}

void pinger_settle(Pinger *pinger, int64_t now_ns, bool is_last, GByteArray *records)
{
    if (now_ns < pinger->record_due_ns && !is_last)
        return;
    pinger->record_due_ns = now_ns + record_step_ns;
    for (guint i = pinger->paths->len; i-- > 0;) {
        Path *path = ARRAY_AT(Path, pinger->paths, i);
        struct icmphdr header;
        /* A kernel answers at once. */
        for (int64_t stamp_ns; (stamp_ns = receive(path, 0, &header)) >= 0;)
            round_trips_heard(&path->trips, clock_now_ns(),
                              (Echo){ntohs(header.un.echo.sequence), 0, 1, stamp_ns});
        host_stream_add_probes(records, round_trips_settle(&path->trips, now_ns), path->address,
                               now_ns);
        path->bytes /= 2;
        if (now_ns - path->used_ns > idle_ns)
            g_array_remove_index_fast(pinger->paths, i);
    }
}
