#include "trace/run/used_network.h"

#include "netprobe/infiniband.h"
#include "netprobe/parts.h"

#include <math.h>

/* The least that any network adds to a message. */
enum { HEADER_BYTES = 24 };

const char *carrier_name(Carrier carrier)
{
    static const char *const names[] = {NULL, "ethernet", "ipoib", "infiniband", "roce"};
    return names[carrier];
}

static bool spans_hosts(const Trace *trace, const GArray *tasks)
{
    ARRAY_EACH (const int, task, tasks)
        if (trace_task(trace, *task)->host != trace_task(trace, *ARRAY_AT(int, tasks, 0))->host)
            return true;
    return false;
}

/* At least so many went from host to host. Of the calls that were only counted, the same share is
 * taken to have as of the rest. */
static double remote_bytes(const Trace *trace)
{
    double remote = 0, all = 0, counted = 0;
    ARRAY_EACH (const Task, task, trace->tasks) {
        ARRAY_EACH (const Send, send, task->sends) {
            if (!send_is_matched(send) || send->kind == END_UNSEEN)
                continue;
            all += (double)send->bytes + HEADER_BYTES;
            if (trace_task(trace, send->receipt.task)->host != task->host)
                remote += (double)send->bytes + HEADER_BYTES;
        }
        ARRAY_EACH (const CountedStep, step, task->steps)
            counted += (double)step->bytes + HEADER_BYTES * (double)step->exchanges;
    }
    g_autofree bool *is_remote = g_new(bool, trace->communicators->len + 1);
    for (guint i = 0; i < trace->communicators->len; i++)
        is_remote[i] = spans_hosts(trace, trace->communicators->pdata[i]);
    ARRAY_EACH (const Collective, collective, trace->collectives) {
        all += collective->members * ((double)collective->bytes + HEADER_BYTES);
        if (collective->members && is_remote[collective->communicator])
            remote += (double)collective->bytes + HEADER_BYTES;
    }
    return remote + (all > 0 ? counted * remote / all : 0);
}

/* Ports also carry files and others' jobs, so what tells is that the job's TCP did not. */
static Carrier find_carrier(const Trace *trace, bool used_mapped_addresses)
{
    double by_sockets = 0, by_interfaces = NAN, by_ports[2] = {0}, enough = remote_bytes(trace) / 2;
    bool knows_sockets = false;
    ARRAY_EACH (const Host, host, trace->hosts) {
        knows_sockets |= host->sockets->len > 0;
        ARRAY_EACH (const SocketSample, sample, host->sockets)
            by_sockets += sample->peer != NOBODY && trace_host(trace, sample->peer) != host
                              ? (double)sample->acked_bytes
                              : 0;
        ARRAY_EACH (const HostSample, sample, host->samples)
            if (sample->load.value[LOAD_TX_BYTES_PER_S] >= 0)
                by_interfaces = fmax(by_interfaces, 0) + sample->load.value[LOAD_TX_BYTES_PER_S] *
                                                             seconds_of(sample->load.span_ns);
        ARRAY_EACH (const HostPort, port, host->ports)
            by_ports[port->last.head.subject > 0] += fmax(port_total(port, PORT_TX_BYTES), 0);
    }
    /* PVM's daemons use UDP, and PVM knows no RDMA. */
    bool is_by_ip = trace_task(trace, 0)->runtime == RUNTIME_PVM || !knows_sockets
                        ? by_interfaces >= enough
                        : by_sockets >= enough;
    if (!(enough > 0))
        return CARRIER_UNKNOWN;
    if (is_by_ip)
        return by_sockets >= enough && by_ports[true] >= by_sockets / 2 && !used_mapped_addresses
                   ? CARRIER_IPOIB
                   : CARRIER_IP;
    return by_ports[true] + by_ports[false] < enough ? CARRIER_UNKNOWN
           : by_ports[true] > by_ports[false]        ? CARRIER_INFINIBAND
                                                     : CARRIER_ROCE;
}

/* With no word on it, a job that could have used InfiniBand did, unless its interfaces were seen.
 */
static NetworkKind kind_used(const Trace *trace, const Topology *map)
{
    bool was_sampled = false;
    ARRAY_EACH (const Host, host, trace->hosts)
        was_sampled |= host->samples->len > 0;
    bool is_likely =
        trace->carrier == CARRIER_UNKNOWN && topology_has_network(map, NETWORK_INFINIBAND) &&
        (!was_sampled || trace->hosts->len == 1 || !topology_has_network(map, NETWORK_ETHERNET));
    return is_likely || trace->carrier == CARRIER_IPOIB || trace->carrier == CARRIER_INFINIBAND
               ? NETWORK_INFINIBAND
               : NETWORK_ETHERNET;
}

Topology *used_network_of(const Trace *trace, const Topology *map)
{
    NetworkKind kind = kind_used(trace, map);
    return topology_network(map, topology_has_network(map, kind) ? kind
                                 : topology_has_network(map, NETWORK_INFINIBAND)
                                     ? NETWORK_INFINIBAND
                                     : NETWORK_ETHERNET);
}

/* RoCE may take other cables than the probes did, and other queues on the same ones. */
static void narrow_map(Trace *trace)
{
    Run *run = trace->run;
    NetworkKind kind = kind_used(trace, run->topology);
    if (kind == NETWORK_ETHERNET && trace->carrier != CARRIER_ROCE &&
        !topology_has_network(run->topology, NETWORK_INFINIBAND))
        return;
    g_autoptr(Topology) whole = g_steal_pointer(&run->topology);
    if (topology_has_network(whole, kind) && trace->carrier != CARRIER_ROCE)
        run->topology = topology_network(whole, kind);
    ARRAY_EACH (Host, host, trace->hosts) {
        host->node = run->topology ? topology_find_host(run->topology, host->id, host->id) : -1;
        ARRAY_EACH (ProbeSample, sample, host->probes)
            sample->node =
                run->topology && sample->node >= 0
                    ? topology_find(run->topology, topology_node(whole, sample->node)->id)
                    : -1;
    }
}

/* A host's other ports may serve its files. */
static void keep_used_ports(const Trace *trace, Host *host)
{
    bool on_infiniband = trace->carrier != CARRIER_ROCE;
    double most = 0, speed_bps = 0;
    ARRAY_EACH (const HostPort, port, host->ports)
        if ((port->last.head.subject > 0) == on_infiniband)
            most = fmax(most, port_total(port, PORT_TX_BYTES) + port_total(port, PORT_RX_BYTES));
    for (guint i = host->ports->len; i--;) {
        HostPort *port = ARRAY_AT(HostPort, host->ports, i);
        if (trace->carrier <= CARRIER_IP || (port->last.head.subject > 0) != on_infiniband ||
            !(port_total(port, PORT_TX_BYTES) + port_total(port, PORT_RX_BYTES) > most / 20)) {
            g_array_remove_index(host->ports, i);
            continue;
        }
        speed_bps += port->last.speed_bps;
        if (host->node >= 0)
            port->link = infiniband_take_port(trace->run->topology, host->node, port->last.name,
                                              port->last.head.subject, port->last.speed_bps);
    }
    if (trace->carrier > CARRIER_IP)
        host->speed_bps = speed_bps > 0 ? speed_bps : NAN;
}

void used_network_choose(Trace *trace, bool used_mapped_addresses)
{
    trace->carrier =
        trace->run->source ? CARRIER_UNKNOWN : find_carrier(trace, used_mapped_addresses);
    if (trace->run->topology)
        narrow_map(trace);
    bool is_off_ethernet =
        trace->carrier > CARRIER_IP ||
        (trace->run->topology && topology_has_network(trace->run->topology, NETWORK_INFINIBAND));
    ARRAY_EACH (Host, host, trace->hosts) {
        keep_used_ports(trace, host);
        if (is_off_ethernet)
            g_array_set_size(host->probes, 0);
        if (!trace_used_rdma(trace))
            continue;
        g_array_set_size(host->sockets, 0);
        host->nic_drops = host->nic_errors = NAN;
    }
}
