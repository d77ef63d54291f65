#include "lab/wiring.h"

#include <math.h>
#include <string.h>

static bool is_switch(const Lab *lab, int node)
{
    return topology_node(lab->wiring, node)->kind == NODE_SWITCH;
}

char *wiring_device(const Lab *lab, int link, int node)
{
    if (is_switch(lab, node))
        return g_strdup_printf("port%d%c", link,
                               topology_link(lab->wiring, link)->a == node ? 'a' : 'b');
    int index = 0;
    while (*ARRAY_AT(int, topology_node(lab->wiring, node)->links, index) != link)
        index++;
    return g_strdup_printf("eth%d", index);
}

/* A burst of two frames, or short trains would pass unshaped. */
static void append_shaper(GString *script, const char *device, double rate_bps)
{
    if (!isnan(rate_bps))
        g_string_append_printf(script,
                               "qdisc replace dev %s root tbf rate %.0fbit burst 3100 limit %.0f\n",
                               device, rate_bps, fmin(fmax(rate_bps / 8 * 0.02, 200000), 1e8));
}

char *wiring_for_rate(const Lab *lab, int link, int node, double rate_bps)
{
    g_autofree char *device = wiring_device(lab, link, node);
    if (isnan(rate_bps))
        return g_strdup_printf("tc qdisc del dev %s root", device);
    GString *script = g_string_new("tc ");
    append_shaper(script, device, rate_bps);
    return g_string_free(script, FALSE);
}

static char *as_script(const char *first, const GString *ip, const GString *tc)
{
    return g_strdup_printf("set -e\n%sip -batch - <<END\n%sEND\ntc -batch - <<END\n%sEND\n", first,
                           ip->str, tc->str);
}

static void append_end(GString *ip, const Lab *lab, int link, int node, const pid_t *pids)
{
    g_autofree char *device = wiring_device(lab, link, node);
    g_string_append_printf(ip, " name %s gso_max_segs 1", device);
    if (!is_switch(lab, node))
        g_string_append_printf(ip, " netns %d", pids[node]);
}

char *wiring_for_switches(const Lab *lab, const pid_t *pids)
{
    g_autoptr(GString) ip = g_string_new(NULL), tc = g_string_new(NULL);
    for (int link = 0; link < (int)lab->wiring->links->len; link++) {
        append_end(g_string_append(ip, "link add"), lab, link, topology_link(lab->wiring, link)->a,
                   pids);
        append_end(g_string_append(ip, " type veth peer"), lab, link,
                   topology_link(lab->wiring, link)->b, pids);
        g_string_append_c(ip, '\n');
    }
    for (int node = 0; node < (int)lab->wiring->nodes->len; node++) {
        if (!is_switch(lab, node))
            continue;
        g_string_append_printf(
            ip, "link add switch%d up type bridge mcast_snooping 0 forward_delay 0\n", node);
        ARRAY_EACH (const int, link, topology_node(lab->wiring, node)->links) {
            g_autofree char *device = wiring_device(lab, *link, node);
            g_string_append_printf(ip, "link set %s master switch%d up\n", device, node);
            append_shaper(tc, device, topology_link(lab->wiring, *link)->capacity_bps);
        }
    }
    return as_script("", ip, tc);
}

static int subnet_of(const Lab *lab, int link)
{
    return ARRAY_AT(LinkAddresses, lab->addresses, link)->subnet;
}

/* A route to each other subnet, and no default route: nothing leads out of the lab. */
static void append_routes(GString *ip, const Lab *lab, int node)
{
    g_autoptr(GArray) order = ARRAY_OF(int);
    g_autofree int *routes = topology_routes_around_hosts(lab->wiring, node, order);
    g_autofree int *gateway = g_new(int, lab->wiring->nodes->len); /* the first router on the way */
    g_autofree bool *is_routed = g_new0(bool, lab->subnet_count);
    gateway[node] = -1;
    ARRAY_EACH (const int, link, topology_node(lab->wiring, node)->links)
        is_routed[subnet_of(lab, *link)] = true;
    for (guint i = 1; i < order->len; i++) {
        int next = *ARRAY_AT(int, order, i), link = routes[next];
        int through = gateway[link_other_end(topology_link(lab->wiring, link), next)];
        gateway[next] =
            through < 0 && topology_node(lab->wiring, next)->kind == NODE_ROUTER ? next : through;
        if (through < 0 || is_routed[subnet_of(lab, link)])
            continue;
        is_routed[subnet_of(lab, link)] = true;
        for (int is_v6 = 0; is_v6 <= lab->has_ipv6; is_v6++) {
            g_autofree char *address = lab_address(lab, routes[through], through, is_v6);
            g_string_append_printf(
                ip, is_v6 ? "route add fd00:%d::/64 via %s\n" : "route add 10.%d.0.0/16 via %s\n",
                subnet_of(lab, link) + 1, address);
        }
    }
}

char *wiring_for_node(const Lab *lab, int node)
{
    g_autoptr(GString) ip = g_string_new("link set lo up\n"), tc = g_string_new(NULL);
    ARRAY_EACH (const int, link, topology_node(lab->wiring, node)->links) {
        g_autofree char *device = wiring_device(lab, *link, node),
                        *address = lab_address(lab, *link, node, false),
                        *address_v6 = lab_address(lab, *link, node, true);
        g_string_append_printf(
            ip,
            "link set %s addrgenmode none\naddress add %s/16 broadcast + dev %s\nlink set %s up\n",
            device, address, device, device);
        if (lab->has_ipv6)
            g_string_append_printf(
                ip, "address add %s/64 dev %s nodad\naddress add fe80::%s/64 dev %s nodad\n",
                address_v6, device, strrchr(address_v6, ':') + 1, device);
        append_shaper(tc, device, topology_link(lab->wiring, *link)->capacity_bps);
    }
    append_routes(ip, lab, node);
    bool is_router = topology_node(lab->wiring, node)->kind == NODE_ROUTER;
    /* As systemd does. A user's namespace has only one group. */
    const char *allow_pings = "for last in 2147483647 0; do echo 0 $last 2>/dev/null "
                              ">/proc/sys/net/ipv4/ping_group_range && break; done\n";
    g_autofree char *first = g_strdup_printf(
        "%s%s%s%s", allow_pings, is_router ? "echo 1 >/proc/sys/net/ipv4/ip_forward\n" : "",
        lab->has_ipv6 ? "echo 0 >/proc/sys/net/ipv6/conf/all/disable_ipv6\n" : "",
        lab->has_ipv6 && is_router ? "echo 1 >/proc/sys/net/ipv6/conf/all/forwarding\n" : "");
    return as_script(first, ip, tc);
}

char *wiring_ports(const Lab *lab, int node)
{
    GString *ports = g_string_new(NULL);
    ARRAY_EACH (const int, link, topology_node(lab->wiring, node)->links) {
        g_autofree char *device = wiring_device(lab, *link, node);
        g_string_append_printf(ports, "%s%s", ports->len ? "," : "", device);
    }
    return g_string_free(ports, FALSE);
}

char *wiring_hosts_file(const Lab *lab)
{
    GString *text = g_string_new("127.0.0.1 localhost\n::1 localhost\n");
    for (int node = 0; node < (int)lab->wiring->nodes->len; node++) {
        g_autofree char *address = is_switch(lab, node) ? NULL : lab_node_address(lab, node);
        if (address)
            g_string_append_printf(text, "%s %s\n", address, topology_node(lab->wiring, node)->id);
    }
    return g_string_free(text, FALSE);
}
