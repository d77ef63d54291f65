/* A run as a graph: its processes and their tasks, the transfers between them, and the network.
 *
 * A message's time is what the fabric gives for it, and a rest that was measured. Only a message
 * that was waited for shows its rest; any other gets the usual one. */
#pragma once

#include "analysis/model/coarse.h"
#include "analysis/model/delays.h"
#include "analysis/model/flows.h"
#include "analysis/model/job.h"
#include "analysis/model/rest.h"

/* A run is cut into so many periods, so that a set of them is one word. */
enum { PERIODS = 64 };

/* The end of a message, or of a task's part in a collective. */
typedef struct {
    float rest_ns;
    float stalled_ns; /* of the rest: its sender, or another member, was kept off a CPU */
    float tail_ns;    /* after it: so was its receiver */
    /* Of a call that came after the message was due: how long it waited even so. */
    float backlog_ns;
    uint16_t fault; /* behind the backlog, or the rest beyond the usual; plus one */
    bool was_awaited;
} Arrival;

typedef struct {
    Arrival arrival;
    uint32_t send_gate, receive_gate; /* the events before which it does not move; or 0 */
    /* A send that was held ends after this share of the transit, or after this event of its
     * receiver, and then after `held_ns` more. */
    float sent_share, held_ns;
    uint32_t trigger;
    uint16_t held_fault; /* behind `held_ns`; plus one */
    float sharing;       /* how many times as long it took on its links as it would have alone */
    bool is_rendezvous, is_held;
} Transfer;

/* In these periods, what messages across a link took beyond the healthy time is a delay by
 * `source`. With NOBODY for a link, it stands for every route. */
typedef struct {
    int link;
    uint64_t periods;
    int source;
    double excess_ns; /* of a late transfer, on average */
    bool is_sporadic; /* it spares most messages, so only the outliers are its */
    int far_link;     /* it is somewhere between two guessed links; or NOBODY */
} LinkFault;

/* The two members of a collective that were kept off their CPUs longest while in it. */
typedef struct {
    uint64_t collective;
    EventRef points[2]; /* one whose event is 0 is none */
} Laggards;

typedef struct {
    const Trace *trace;
    JobLayout job;
    Fabric *fabric;
    Collectives collectives;
    GArray *collective_routes;
    int64_t period_ns;
    GArray *rests;       /* RestFit: for each transport, and then each pattern of collectives */
    OrderedMap laggards; /* by collective; see model_laggard */
    Flows measured;      /* each message, sent when it really was; until it is calibrated */
    SideTable transfers; /* for each send */
    SideTable collective_calls; /* an Arrival for each */
    Delays delays;
    Coarse coarse;
    GArray *link_faults; /* the greatest excess first */
    GStringChunk *names;
} Model;

/* A message as the run sent it. */
typedef struct {
    TransferCost cost;
    double departure_ns;
    double due_ns; /* by the fabric alone */
} Transit;

/* Its delays and link faults are for the caller to add; see calibrate.h. */
Model *model_new(const Trace *trace);
void model_free(Model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

static inline Transfer *model_transfer(const Model *model, Ref send)
{
    return SIDE_TABLE_AT(Transfer, model->transfers, send.task, send.index);
}

Transit model_transit(const Model *model, Routes *routes, Ref ref);

static inline const Route *model_collective_route(const Model *model, uint32_t collective)
{
    return collective_route(&model->collectives, model->collective_routes, collective);
}

/* For a member that leaves it once `cause` has come. */
Transit model_collective_transit(const Model *model, const CollectiveCall *call, EventRef cause);

static inline const RestFit *model_rest(const Model *model, const TransferCost *cost)
{
    return ARRAY_AT(RestFit, model->rests, rest_class(cost));
}

/* What even the quickest transfers of that kind take beyond the fabric's time. */
static inline double model_usual_ns(const Model *model, const TransferCost *cost)
{
    return cost->rounds * ARRAY_AT(RestFit, model->rests, cost->transport)->overhead_ns.least;
}

/* The first that the route suffers at that time, or NOBODY. */
int model_fault_on(const Model *model, const Route *route, int64_t time_ns);

/* The interval in which another member held the collective up most; its event is 0 if none did. */
EventRef model_laggard(const Model *model, uint32_t collective, int task);

static inline int model_period(const Model *model, int64_t time_ns)
{
    return (int)CLAMP(time_ns / model->period_ns, 0, PERIODS - 1);
}

/* How much of from_ns..to_ns lies in the period. The last one ends with the run. */
static inline double model_overlap_ns(const Model *model, int period, int64_t from_ns,
                                      int64_t to_ns)
{
    int64_t end_ns = MIN((period + 1) * model->period_ns, model->trace->wall_ns);
    return (double)MAX(MIN(to_ns, end_ns) - MAX(from_ns, period * model->period_ns), 0);
}

/* All the delays of the interval that ends at `point`. */
static inline double model_delay_ns(const Model *model, EventRef point)
{
    return trace_event(model->trace, point)->has_stall
               ? (double)delays_sum(&model->delays, point, NULL)
               : 0;
}

/* The interval in which a stall of the sender would hold the message up. */
static inline EventRef send_interval(const Trace *trace, Ref ref)
{
    const Send *send = trace_send(trace, ref);
    const Task *task = trace_task(trace, ref.task);
    return (EventRef){ref.task, send->done ? wait_first(task, send->done)
                                           : MIN(send->event + 1, task->events->len - 1)};
}

/* And that in which one of its receiver would hold its sender up. */
static inline EventRef receive_interval(const Trace *trace, Ref ref)
{
    Ref receipt = trace_send(trace, ref)->receipt;
    return (EventRef){receipt.task, wait_first(trace_task(trace, receipt.task),
                                               trace_receipt(trace, receipt)->event)};
}

/* What a call that did not have to wait would still take for copying. */
static inline double copying_ns(uint64_t bytes)
{
    return (double)bytes / 4;
}

/* An RDMA adapter puts a large message in its place by itself. */
static inline double model_copying_ns(const Model *model, bool is_remote, uint64_t bytes)
{
    enum { EAGER_BYTES = 16384 };
    return copying_ns(is_remote && trace_used_rdma(model->trace) ? MIN(bytes, EAGER_BYTES) : bytes);
}
