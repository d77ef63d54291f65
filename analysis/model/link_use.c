#include "analysis/model/link_use.h"

#include "common/parallel.h"

/* The kernel counts busy time in ticks, so a connection that is never idle may read a little less.
 */
static const double unbroken_share = 0.9;

/* A queue of fewer than four frames empties now and then. */
static const double least_standing_bytes = 6000;

typedef struct {
    double bytes, busy_ns;
} Sending;

typedef struct {
    uint64_t channel;
    Sending periods[PERIODS];
} ChannelUse;

struct LinkUse {
    const Model *model;
    OrderedMap channels;
    double messaging_ns[PERIODS]; /* of the task that had most */
    GMutex lock;
};

static void add_sample(LinkUse *use, const Route *route, const SocketSample *sample)
{
    int64_t from_ns = sample->time_ns - sample->span_ns;
    for (const Hop *hop = route->hops; hop < route->hops + route->count; hop++) {
        ChannelUse *channel = ordered_map_at(&use->channels, (uint64_t)hop_channel(hop));
        for (int period = model_period(use->model, from_ns);
             period <= model_period(use->model, sample->time_ns); period++) {
            double share = model_overlap_ns(use->model, period, from_ns, sample->time_ns) /
                           (double)MAX(sample->span_ns, 1);
            channel->periods[period].bytes += share * hop->share * (double)sample->acked_bytes;
            channel->periods[period].busy_ns += share * sample->busy_ns;
        }
    }
}

/* Time that was not recorded in full may have been spent so too. */
static void add_messaging(void *data, int index)
{
    LinkUse *use = data;
    const Model *model = use->model;
    const Task *task = trace_task(model->trace, index);
    double sums_ns[PERIODS] = {0};
    int period = 0;
    for (const Event *event = task_event(task, 1), *last = task_end(task); event <= last; event++) {
        if (!activity_is_messaging(event->activity) && event->activity != ACTIVITY_UNKNOWN &&
            !event->is_polling)
            continue;
        for (; period < PERIODS - 1 && (period + 1) * model->period_ns < event->time_ns; period++)
            sums_ns[period] += model_overlap_ns(model, period, event[-1].time_ns, event->time_ns);
        sums_ns[period] += model_overlap_ns(model, period, event[-1].time_ns, event->time_ns);
    }
    g_mutex_lock(&use->lock);
    for (period = 0; period < PERIODS; period++)
        use->messaging_ns[period] = fmax(use->messaging_ns[period], sums_ns[period]);
    g_mutex_unlock(&use->lock);
}

LinkUse *link_use_new(const Model *model)
{
    LinkUse *use = g_new0(LinkUse, 1);
    use->model = model;
    use->channels = ORDERED_MAP_OF(ChannelUse);
    g_mutex_init(&use->lock);
    g_auto(Routes) routes = routes_new(model->fabric);
    for (int host = 0; host < (int)model->trace->hosts->len; host++) {
        ARRAY_EACH (const SocketSample, sample, trace_host(model->trace, host)->sockets) {
            if (sample->peer == NOBODY || sample->peer == host)
                continue;
            Route route = routes_between(&routes, host, sample->peer);
            add_sample(use, &route, sample);
        }
    }
    if (use->channels.rows->len)
        parallel_each(trace_task_count(model->trace), add_messaging, use);
    return use;
}

void link_use_free(LinkUse *use)
{
    ordered_map_clear(&use->channels);
    g_mutex_clear(&use->lock);
    g_free(use);
}

static Sending sending_on(const LinkUse *use, int link, int direction, int period)
{
    const ChannelUse *channel =
        ordered_map_find(&use->channels, (uint64_t)hop_channel(&(Hop){link, direction, 1}));
    return channel ? channel->periods[period] : (Sending){0};
}

/* Connections' busy times overlap by an unknown amount. Unless the job sent while it computed, they
 * lie within the time that a task spent on messages. A sample does not say in which of two periods
 * its bytes went, so the periods on both sides count too. */
double link_use_speed(const LinkUse *use, const Route *route, int period)
{
    double most = 0;
    for (const Hop *hop = route->hops; hop < route->hops + route->count; hop++) {
        double bytes = 0, busy_ns = 0, messaging_ns = 0, whole_ns = 0;
        for (int near = MAX(period - 1, 0); near <= MIN(period + 1, PERIODS - 1); near++) {
            Sending sent = sending_on(use, hop->link, hop->direction, near);
            bytes += sent.bytes;
            busy_ns += sent.busy_ns;
            messaging_ns += use->messaging_ns[near];
            whole_ns += model_overlap_ns(use->model, near, 0, INT64_MAX);
        }
        double wire_ns =
            8e9 * bytes / topology_link(use->model->fabric->topology, hop->link)->capacity_bps;
        busy_ns = fmin(busy_ns, wire_ns < messaging_ns ? messaging_ns : whole_ns);
        most = busy_ns > 0 ? fmax(most, wire_ns / busy_ns) : most;
    }
    return most;
}

bool link_use_keeps_queue(const LinkUse *use, const Route *route, int period, double queue_ns)
{
    double whole_ns = model_overlap_ns(use->model, period, 0, INT64_MAX);
    for (int i = 0; i < 2 * route->count; i++) {
        Sending sent = sending_on(use, route->hops[i / 2].link, i % 2, period);
        if (sent.busy_ns >= unbroken_share * whole_ns &&
            sent.bytes * queue_ns >= least_standing_bytes * whole_ns)
            return true;
    }
    return false;
}
