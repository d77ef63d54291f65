#include "analysis/untraced/ports.h"

#include "common/units.h"
#include "netprobe/infiniband.h"
#include "netprobe/parts.h"

#include <math.h>

/* A subnet manager and monitors keep any port a little busy. */
static const double least_bytes_per_s = 1e5;

json_t *untraced_ports(const UntracedJob *job)
{
    json_t *ports = json_array();
    for (size_t i = 0; i < json_array_size(job->parts); i++) {
        MEMBERS_EACH (port, json_array_get(job->parts, i), "ports") {
            json_t *own =
                json_pack("{sO}", "host", json_object_get(json_array_get(job->parts, i), "host"));
            json_object_update(own, (json_t *)port);
            json_array_append_new(ports, own);
        }
    }
    return ports;
}

static int take_port(const UntracedJob *job, const json_t *port, double speed_bps)
{
    int node = job->map ? topology_find_host(job->map, member_text(port, "host"), NULL) : -1;
    return node < 0 ? -1
                    : infiniband_take_port(job->map, node, member_text(port, "name"),
                                           (int)member_integer(port, "lid"), speed_bps);
}

/* An interface on InfiniBand counts a part of what its port does, and one under RoCE counts none.
 */
void untraced_choose_network(UntracedJob *job, const Topology *whole)
{
    g_autoptr(json_t) ports = untraced_ports(job);
    double bytes[2] = {0},
           by_interfaces = untraced_sum(job, NULL, JOB_HOST_TX, -INFINITY, INFINITY),
           span_s = untraced_sum(job, NULL, JOB_SPAN, -INFINITY, INFINITY);
    for (size_t i = 0; i < json_array_size(ports); i++)
        bytes[member_integer(json_array_get(ports, i), "lid") > 0] +=
            fmax(member_number(json_array_get(ports, i), "tx_bytes"), 0);
    bool is_infiniband = bytes[true] > bytes[false];
    job->rdma_bytes = bytes[is_infiniband] > fmax(by_interfaces / 2, least_bytes_per_s * span_s)
                          ? bytes[is_infiniband]
                          : 0;
    NetworkKind kind = job->rdma_bytes > 0 ? NETWORK_INFINIBAND : NETWORK_ETHERNET;
    g_clear_pointer(&job->map, topology_free);
    if (whole && topology_has_network(whole, kind) && (is_infiniband || kind == NETWORK_ETHERNET))
        job->map = topology_network(whole, kind);
    for (size_t i = 0; kind == NETWORK_INFINIBAND && i < json_array_size(ports); i++)
        take_port(job, json_array_get(ports, i),
                  member_number(json_array_get(ports, i), "speed_bps"));
}

double untraced_port_bytes(const UntracedJob *job, const char *host, int link)
{
    g_autoptr(json_t) ports = untraced_ports(job);
    double in = 0, out = 0;
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i);
        if (!g_str_equal(member_text(port, "host"), host) ||
            (link >= 0 && take_port(job, port, NAN) != link))
            continue;
        in += fmax(member_number(port, "rx_bytes"), 0);
        out += fmax(member_number(port, "tx_bytes"), 0);
    }
    return fmax(in, out);
}

char *untraced_port_trouble(const UntracedJob *job)
{
    static const char *const faults[][2] = {{"flaps", "link flaps"},
                                            {"errors", "errors"},
                                            {"resends", "resends"},
                                            {"congestion", "congestion notices"}};
    g_autoptr(json_t) ports = untraced_ports(job);
    const json_t *stalled = NULL, *slowest = NULL;
    double fastest_bps = 0;
    for (size_t kind = 0; kind < G_N_ELEMENTS(faults); kind++) {
        for (size_t i = 0; i < json_array_size(ports); i++) {
            const json_t *port = json_array_get(ports, i);
            if (member_number(port, faults[kind][0]) > 0)
                return g_strdup_printf(
                    "Port %s of %s counted %s: %s. Only a trace would tell what they cost.",
                    member_text(port, "name"), member_text(port, "host"), faults[kind][1],
                    format_count(member_number(port, faults[kind][0])).text);
            if (member_number(port, "tx_bytes") <
                job->rdma_bytes / 20 / (double)json_array_size(ports))
                continue;
            stalled = infiniband_was_stalled(member_number(port, "tx_wait"),
                                             member_number(port, "tx_bytes"))
                          ? port
                          : stalled;
            slowest =
                !slowest || member_number(port, "speed_bps") < member_number(slowest, "speed_bps")
                    ? port
                    : slowest;
            fastest_bps = fmax(fastest_bps, member_number(port, "speed_bps"));
        }
    }
    if (!job->map && member_number(slowest, "speed_bps") < 0.95 * fastest_bps)
        return g_strdup_printf("Port %s of %s runs at %s, where others have %s.",
                               member_text(slowest, "name"), member_text(slowest, "host"),
                               format_bit_rate(member_number(slowest, "speed_bps")).text,
                               format_bit_rate(fastest_bps).text);
    return stalled ? g_strdup_printf("Port %s of %s often waited for room to send. Only a trace "
                                     "would tell whether the job's own traffic was why.",
                                     member_text(stalled, "name"), member_text(stalled, "host"))
                   : NULL;
}
