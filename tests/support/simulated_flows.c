/* The queues of the simulated network. */
#include "tests/support/simulated_network.h"

enum { START_NS = 1000000, START_JITTER_NS = 200000, RING_PACKETS = 1024, SOCKET_PACKETS = 184 };

typedef struct {
    double time_ns, sent_ns;
    GArray *path; /* Crossing */
    guint crossed;
    Arrival *arrival; /* of a flow's packet */
    Ping *ping;
    Flow *flow;
} Packet;

/* When a host's next interrupt comes, and when its kernel and its daemon will be idle. */
typedef struct {
    double interrupt_ns, kernel_free_ns, daemon_free_ns;
} Intake;

/* A binary heap, earliest first. */
static void push(GArray *heap, Packet packet)
{
    guint at = heap->len;
    g_array_set_size(heap, at + 1);
    for (; at && ARRAY_AT(Packet, heap, (at - 1) / 2)->time_ns > packet.time_ns; at = (at - 1) / 2)
        *ARRAY_AT(Packet, heap, at) = *ARRAY_AT(Packet, heap, (at - 1) / 2);
    *ARRAY_AT(Packet, heap, at) = packet;
}

static Packet pop(GArray *heap)
{
    Packet *packets = ARRAY_AT(Packet, heap, 0), first = packets[0];
    guint last = heap->len - 1, at = 0;
    for (guint child; (child = 2 * at + 1) < last; at = child) {
        child += child + 1 < last && packets[child + 1].time_ns < packets[child].time_ns;
        if (packets[child].time_ns >= packets[last].time_ns)
            break;
        packets[at] = packets[child];
    }
    packets[at] = packets[last];
    g_array_set_size(heap, last);
    return first;
}

static double start_ns(const SimulatedNetwork *network)
{
    return START_NS + g_rand_double(network->random) * START_JITTER_NS;
}

static void launch_flow(const SimulatedNetwork *network, GArray *heap, Flow *flow, GArray *path,
                        Arrival *arrivals)
{
    double begin_ns = start_ns(network), time_ns = begin_ns, leaves_ns = 0;
    flow->sent_bps = fmin(flow->rate_bps > 0 ? flow->rate_bps : INFINITY, network->sender_rate_bps);
    for (int i = 0; i < flow->packets; i++) {
        double tick_ns = flow->rate_bps > 0 ? flow_tick_ns(flow->rate_bps) : 1;
        double due_ns = flow->rate_bps > 0 ? i * flow_gap_ns(flow->rate_bps) : 0;
        time_ns = fmax(time_ns + flow_gap_ns(network->sender_rate_bps),
                       begin_ns + ceil(due_ns / tick_ns) * tick_ns);
        int bundle = network->hosts[flow->from].has_offload ? MAX(flow->bundle, 1) : 1;
        leaves_ns =
            i % bundle ? leaves_ns + 1 : time_ns + (bundle - 1) * flow_gap_ns(flow->sent_bps);
        push(heap, (Packet){leaves_ns, time_ns, path, 0, &arrivals[i], NULL, flow});
    }
}

static void launch_pings(const SimulatedNetwork *network, GArray *heap, const Trial *trial,
                         GPtrArray *paths)
{
    ARRAY_EACH (Ping, ping, trial->pings) {
        GArray *path = paths_between(network->paths, ping->from, ping->to);
        g_autoptr(GArray) back = paths_between(network->paths, ping->to, ping->from);
        g_ptr_array_add(paths, g_array_append_vals(path, back->data, back->len));
        for (int nth = 0; nth < LOADED_PINGS; nth++) {
            double time_ns = start_ns(network) + trial_ping_time_ns(trial, nth);
            push(heap, (Packet){time_ns, time_ns, path, 0, NULL, ping, NULL});
        }
    }
}

/* Returns false if it is dropped. `free_ns` says when each direction of each link will be idle. */
static bool cross(const SimulatedNetwork *network, Packet *packet, GHashTable *free_ns)
{
    const Crossing *crossing = ARRAY_AT(Crossing, packet->path, packet->crossed++);
    double rate_bps = topology_link(network->wiring, crossing->link)->capacity_bps;
    if (crossing->link == network->foreign_link)
        rate_bps *= 1 - network->foreign_share * 2 * g_rand_double(network->random) * 0.95;
    void *key = GINT_TO_POINTER(2 * crossing->link + crossing_way(network->wiring, crossing));
    double leaves_ns =
        fmax((double)GPOINTER_TO_SIZE(g_hash_table_lookup(free_ns, key)), packet->time_ns);
    if ((leaves_ns - packet->time_ns) * rate_bps / 8e9 > network->buffer_bytes &&
        packet->crossed > 1)
        return false;
    leaves_ns += (packet->ping ? SMALL_FRAME_BYTES : FLOW_FRAME_BYTES) * 8e9 / rate_bps;
    g_hash_table_insert(free_ns, key, GSIZE_TO_POINTER((gsize)leaves_ns));
    packet->time_ns = leaves_ns + network->switch_delay_ns + network->extra_delay_ns[crossing->to];
    return !simulated_loss(network);
}

/* A full ring loses a packet unseen, and a full socket counts it. */
static void receive(const SimulatedNetwork *network, const Packet *packet, Intake *intakes)
{
    const SimulatedHost *host = &network->hosts[packet->flow->to];
    Intake *intake = &intakes[packet->flow->to];
    if (packet->time_ns > fmax(intake->interrupt_ns, intake->kernel_free_ns))
        intake->interrupt_ns = packet->time_ns + host->coalesce_ns;
    double stamp_ns = fmax(fmax(intake->interrupt_ns, intake->kernel_free_ns), packet->time_ns);
    if (stamp_ns - packet->time_ns > host->coalesce_ns + RING_PACKETS * host->handle_ns)
        return;
    intake->kernel_free_ns = stamp_ns + host->handle_ns;
    if (host->read_ns > 0 && intake->daemon_free_ns - stamp_ns > SOCKET_PACKETS * host->read_ns) {
        packet->flow->got.overflows++;
        return;
    }
    intake->daemon_free_ns = fmax(intake->daemon_free_ns, stamp_ns) + host->read_ns;
    *packet->arrival = (Arrival){llround(packet->sent_ns), llround(stamp_ns),
                                 host->has_stamps ? llround(packet->time_ns) : 0};
}

static void play(SimulatedNetwork *network, GArray *heap)
{
    g_autoptr(GHashTable) free_ns = g_hash_table_new(NULL, NULL);
    g_autofree Intake *intakes = g_new0(Intake, network->network.host_count);
    double end_ns = 0;
    while (heap->len) {
        Packet packet = pop(heap);
        end_ns = packet.time_ns;
        if (!cross(network, &packet, free_ns))
            continue;
        if (packet.crossed < packet.path->len)
            push(heap, packet);
        else if (packet.ping)
            packet.ping->round_trip_ns =
                fmin(packet.ping->round_trip_ns, packet.time_ns - packet.sent_ns);
        else
            receive(network, &packet, intakes);
    }
    network->elapsed_s += end_ns / 1e9;
}

void simulate_flows(SimulatedNetwork *network, Trial *const *trials, int count)
{
    g_autoptr(GArray) heap = ARRAY_OF(Packet);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                         arrivals = g_ptr_array_new_with_free_func(g_free);
    double total_bps = 0;
    for (int i = 0; i < count; i++) {
        ARRAY_EACH (Flow, flow, trials[i]->flows) {
            g_ptr_array_add(paths, paths_between(network->paths, flow->from, flow->to));
            g_ptr_array_add(arrivals, g_new0(Arrival, flow->packets));
            launch_flow(network, heap, flow, paths->pdata[paths->len - 1],
                        arrivals->pdata[arrivals->len - 1]);
            total_bps += flow->rate_bps;
        }
        launch_pings(network, heap, trials[i], paths);
    }
    network->peak_bps = fmax(network->peak_bps, total_bps);
    play(network, heap);
    guint next = 0;
    for (int i = 0; i < count; i++) {
        ARRAY_EACH (Flow, flow, trials[i]->flows) {
            int overflows = flow->got.overflows;
            flow->got = flow_reception(arrivals->pdata[next++], flow->packets);
            flow->got.overflows = overflows;
        }
    }
}
