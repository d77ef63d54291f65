#include "loadmon/links.h"

#include "common/card.h"

#include <errno.h>
#include <linux/if.h>
#include <math.h>
#include <netlink/msg.h>
#include <netlink/route/link.h>
#include <netlink/route/qdisc.h>
#include <netlink/route/qdisc/tbf.h>
#include <string.h>

typedef struct {
    char name[IFNAMSIZ];
    Card card;
    double shaped_bps;          /* 0 unless its queue holds it to a rate */
    bool is_hardware, is_outer; /* outer: neither loopback nor a port of a bridge or bond */
} Interface;

/* Describing an interface costs ten times as much as reading its counters, so descriptions are
 * kept until the kernel announces a change. */
struct Links {
    struct nl_sock *route, *changes;
    GHashTable *interfaces; /* index to Interface */
    bool has_hardware, is_stale;
    Sample *filling;
};

void links_close(Links *links)
{
    nl_socket_free(links->route);
    nl_socket_free(links->changes);
    g_hash_table_unref(links->interfaces);
    g_free(links);
}

static int add_counters(struct nl_msg *message, void *data)
{
    Links *links = data;
    struct nlmsghdr *header = nlmsg_hdr(message);
    const struct if_stats_msg *about = nlmsg_data(header);
    struct nlattr *attribute = nlmsg_find_attr(header, sizeof *about, IFLA_STATS_LINK_64);
    const Interface *interface =
        g_hash_table_lookup(links->interfaces, GUINT_TO_POINTER(about->ifindex));
    if (!attribute || !interface)
        return NL_OK;
    struct rtnl_link_stats64 counters = {0};
    nla_memcpy(&counters, attribute, sizeof counters);

    Reading *reading = sample_add_part(links->filling, SUBJECT_INTERFACE, interface->name);
    reading->identity = (int)about->ifindex;
    /* Bonds, bridges and VLANs repeat their hardware's traffic. A container has no hardware. */
    reading->in_total = links->has_hardware ? interface->is_hardware : interface->is_outer;
    reading->value[NET_RX_BYTES] = (double)counters.rx_bytes;
    reading->value[NET_TX_BYTES] = (double)counters.tx_bytes;
    reading->value[NET_RX_PACKETS] = (double)counters.rx_packets;
    reading->value[NET_TX_PACKETS] = (double)counters.tx_packets;
    reading->value[NET_RX_DROPS] = (double)(counters.rx_dropped + counters.rx_missed_errors);
    reading->value[NET_TX_DROPS] = (double)counters.tx_dropped;
    reading->value[NET_RX_ERRORS] = (double)counters.rx_errors;
    reading->value[NET_TX_ERRORS] = (double)counters.tx_errors;
    reading->value[NET_SPEED] = interface->card.claimed_bps;
    reading->limit_bps = fmax(fmin(interface->card.is_physical ? interface->card.claimed_bps : NAN,
                                   interface->shaped_bps > 0 ? interface->shaped_bps : NAN),
                              0);
    return NL_OK;
}

Links *links_open(GError **error)
{
    Links *links = g_new(Links, 1);
    *links = (Links){nl_socket_alloc(), nl_socket_alloc(),
                     g_hash_table_new_full(NULL, NULL, NULL, g_free), .is_stale = true};
    int status;
    if ((status = nl_connect(links->route, NETLINK_ROUTE)) < 0 ||
        (status = nl_connect(links->changes, NETLINK_ROUTE)) < 0 ||
        (status = nl_socket_add_membership(links->changes, RTNLGRP_LINK)) < 0) {
        error_set(error, "cannot ask the kernel about network interfaces: %s", nl_geterror(status));
        links_close(links);
        return NULL;
    }
    nl_socket_disable_auto_ack(links->route);
    nl_socket_disable_seq_check(links->route);
    /* With a buffer that is surely large enough, libnl does not peek at each message first. */
    nl_socket_set_msg_buf_size(links->route, 32768);
    nl_socket_modify_cb(links->route, NL_CB_VALID, NL_CB_CUSTOM, add_counters, links);
    return links;
}

static void read_shapers(Links *links)
{
    struct nl_cache *cache;
    if (rtnl_qdisc_alloc_cache(links->route, &cache) < 0)
        return;
    for (struct nl_object *each = nl_cache_get_first(cache); each; each = nl_cache_get_next(each)) {
        Interface *interface = g_hash_table_lookup(
            links->interfaces, GINT_TO_POINTER(rtnl_tc_get_ifindex(TC_CAST(each))));
        if (interface && rtnl_tc_get_parent(TC_CAST(each)) == TC_H_ROOT &&
            g_strcmp0(rtnl_tc_get_kind(TC_CAST(each)), "tbf") == 0)
            interface->shaped_bps =
                8.0 * MAX(rtnl_qdisc_tbf_get_rate((struct rtnl_qdisc *)each), 0);
    }
    nl_cache_free(cache);
}

static void describe_interfaces(Links *links)
{
    struct nl_cache *cache;
    nl_socket_enable_msg_peek(
        links->route); /* a card with many virtual functions fills any buffer */
    int status = rtnl_link_alloc_cache(links->route, AF_UNSPEC, &cache);
    nl_socket_disable_msg_peek(links->route);
    if (status < 0)
        return;
    g_hash_table_remove_all(links->interfaces);
    links->has_hardware = links->is_stale = false;
    for (struct nl_object *each = nl_cache_get_first(cache); each; each = nl_cache_get_next(each)) {
        struct rtnl_link *link = (struct rtnl_link *)each;
        const char *kind = rtnl_link_get_type(link);
        bool is_used = (rtnl_link_get_flags(link) & (IFF_UP | IFF_LOOPBACK)) == IFF_UP;
        Interface interface = {.card = card_describe(rtnl_link_get_name(link)),
                               .is_hardware = is_used && (!kind || strcmp(kind, "ipoib") == 0),
                               .is_outer = is_used && !rtnl_link_get_master(link)};
        g_strlcpy(interface.name, rtnl_link_get_name(link), sizeof interface.name);
        links->has_hardware |= interface.is_hardware;
        g_hash_table_insert(links->interfaces, GINT_TO_POINTER(rtnl_link_get_ifindex(link)),
                            g_memdup2(&interface, sizeof interface));
    }
    nl_cache_free(cache);
    read_shapers(links);
}

void links_sample(Links *links, Sample *sample)
{
    /* Any news will do, and so will ENOBUFS, which means that there was too much of it. */
    while (recv(nl_socket_get_fd(links->changes), NULL, 0, MSG_DONTWAIT) >= 0 || errno == ENOBUFS)
        links->is_stale = true;
    if (links->is_stale)
        describe_interfaces(links);

    struct if_stats_msg request = {.filter_mask = IFLA_STATS_FILTER_BIT(IFLA_STATS_LINK_64)};
    links->filling = sample;
    if (nl_send_simple(links->route, RTM_GETSTATS, NLM_F_DUMP, &request, sizeof request) >= 0)
        nl_recvmsgs_default(links->route);
}
