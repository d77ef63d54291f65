#include "netprobe/prober/flows.h"

#include "netprobe/flow.h"

static const int64_t latest_start_ns = 3 * NS_PER_MS;
static const int64_t first_packet_ns = 700 * NS_PER_MS, next_packet_ns = 40 * NS_PER_MS;
static const int64_t longest_ns = 3 * NS_PER_S;

typedef struct {
    Job job;
    Address peer;
    FlowOrder order;
    int sent;
    int64_t began_ns;
    int64_t paced_from_ns; /* later than that by the time lost in stalls */
} Sender;

static void finish_sending(Sender *sender, double took_ns)
{
    double sent_bps = sender->sent ? sender->sent * FLOW_FRAME_BYTES * 8e9 / took_ns : 0;
    int64_t late_ns = sender->began_ns ? 0 : clock_now_ns() - sender->order.start_ns;
    job_finish(&sender->job, json_pack("{so sI}", "sent_bps", json_measure(sent_bps), "late_ns",
                                       (json_int_t)late_ns));
}

/* After a stall the flow goes on at its rate: catching up would queue on its own link. */
static int packets_due(Sender *sender, int64_t now_ns)
{
    const FlowOrder *order = &sender->order;
    if (order->rate_bps <= 0)
        return order->packets;
    double gap_ns = flow_gap_ns(order->rate_bps);
    int most = sender->sent + (int)ceil(2 * flow_tick_ns(order->rate_bps) / gap_ns);
    sender->paced_from_ns = MAX(sender->paced_from_ns, now_ns - (int64_t)((most - 0.5) * gap_ns));
    return (int)fmin(1 + (double)(now_ns - sender->paced_from_ns) / gap_ns, order->packets);
}

static void send_due(Job *job)
{
    Sender *sender = (Sender *)job;
    const FlowOrder *order = &sender->order;
    int64_t now_ns = clock_now_ns();
    if (!sender->began_ns && order->rate_bps > 0 && now_ns > order->start_ns + latest_start_ns) {
        finish_sending(sender, 0);
        return;
    }
    if (!sender->began_ns)
        sender->began_ns = sender->paced_from_ns = now_ns;
    for (int due = packets_due(sender, now_ns), taken = 1; sender->sent < due && taken;) {
        ProbeHeader header = {PROBE_FLOW, order->probe, (uint16_t)sender->sent,
                              .sent_ns = probe_clock_ns()};
        taken = probe_socket_send_burst(&job->prober->probes, &sender->peer, header,
                                        due - sender->sent, order->bundle);
        sender->sent += taken;
    }
    if (order->rate_bps <= 0) {
        finish_sending(sender, (double)(clock_now_ns() - now_ns));
    } else if (sender->sent == order->packets || now_ns - sender->began_ns > longest_ns) {
        /* The last burst may come up to a tick after it was due. */
        double planned_ns = sender->sent * flow_gap_ns(order->rate_bps);
        finish_sending(
            sender,
            fmax((double)(now_ns - sender->began_ns) - flow_tick_ns(order->rate_bps), planned_ns));
    } else {
        int64_t tick_ns = (int64_t)flow_tick_ns(order->rate_bps);
        job_wake_at(job, now_ns + tick_ns - (now_ns - sender->paced_from_ns) % tick_ns + 2000);
    }
}

void flow_send(Prober *prober, const Address *peer, FlowOrder order, Waiter waiter)
{

    Sender sender = {{.prober = prober, .waiter = waiter, .wake = send_due}, *peer, order, 0, 0, 0};
    job_start(&sender.job, sizeof sender, order.start_ns);
}

typedef struct {
    Job job;
    Arrival *arrivals;
    int packets;
    int64_t start_ns, latest_ns;
    uint32_t overflows; /* of the socket, at the start */
} Receiver;

static void report(Job *job)
{
    const Receiver *receiver = (Receiver *)job;
    Reception got = flow_reception(receiver->arrivals, receiver->packets);
    uint32_t overflows = probe_socket_overflows(&job->prober->probes) - receiver->overflows;
    job_finish(job, json_pack("{si so so so so sb sb si}", "packets", got.packets, "usual_bps",
                              json_measure(got.usual_bps), "mean_bps", json_measure(got.mean_bps),
                              "sustained_bps", json_measure(got.sustained_bps), "queue_ns",
                              json_measure(got.queue_ns), "by_card", got.is_by_card, "bunched",
                              got.is_bunched, "overflows",
                              (int)MIN(overflows, (uint32_t)(receiver->packets - got.packets))));
}

static void note_arrival(Job *job, const Received *packet)
{
    Receiver *receiver = (Receiver *)job;
    int sequence = packet->header.sequence;
    /* A packet counts once, so a replayed one changes nothing. */
    if (sequence >= receiver->packets || receiver->arrivals[sequence].arrived_ns)
        return;
    receiver->arrivals[sequence] =
        (Arrival){CLAMP(packet->header.sent_ns, 0, INT64_MAX), packet->arrived_ns, packet->card_ns};
    bool has_last = receiver->arrivals[receiver->packets - 1].arrived_ns;
    int64_t now_ns = clock_now_ns(), gap_ns = (now_ns - receiver->start_ns) / (sequence + 1);
    int64_t timeout_ns =
        sequence < TRAIN_PACKETS / 4 ? first_packet_ns : next_packet_ns + 6 * gap_ns;
    job_wake_at(job, MIN(now_ns + (has_last ? 0 : timeout_ns), receiver->latest_ns));
}

static void free_arrivals(Job *job)
{
    g_free(((Receiver *)job)->arrivals);
}

void flow_receive(Prober *prober, FlowOrder order, Waiter waiter)
{
    int64_t late_ns = clock_now_ns() - order.start_ns;
    if (late_ns > 0) {
        waiter.call(waiter.data, json_pack("{sI}", "late_ns", (json_int_t)late_ns));
        return;
    }
    Receiver receiver = {{prober, order.probe, PROBE_FLOW, waiter, report, note_arrival,
                          free_arrivals, order.rate_bps, NULL},
                         g_new0(Arrival, order.packets),
                         order.packets,
                         order.start_ns,
                         clock_now_ns() + longest_ns,
                         probe_socket_overflows(&prober->probes)};
    job_start(&receiver.job, sizeof receiver, order.start_ns + first_packet_ns);
}
