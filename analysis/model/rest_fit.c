#include "analysis/model/rest_fit.h"

#include "common/quantile.h"

enum {
    SAMPLES = 20000,
    STRETCHES = 16, /* of each task's events, since a spilled run is slow to skip through */
    LEAST_SAMPLES = 8,
    SMALL_BYTES = 4096, /* up to a page, the cost of the bytes is lost in the overhead */
};

/* For a transport of which the run shows too little: shared memory, TCP, and each through pvmd. */
static const double default_overhead_ns[TRANSPORT_COUNT] = {1000, 30000, 40000, 100000};

/* No software takes longer over a small message. More is a fault, even if all messages have it. */
static const double most_overhead_ns = 300000;

/* Nor over a byte: a core with no offloads, at each end in turn. */
static const double most_ns_per_byte = 16;

/* Of a transfer's time: with less of it off the CPU, it still counts as healthy. */
static const double most_stalled_share = 0.1;

/* Tukey's "far out": so many interquartile ranges above the third quartile. */
static const double fence_ranges = 3;

typedef struct {
    GArray *small, *large; /* Sample */
    double wire_ns_per_byte;
    Transport transport;
} Class;

typedef struct {
    double rest_ns, rounds, bytes;
} Sample;

/* Or NULL, if no link is known to be at fault. */
static const LinkFault *fault_on(const Model *model, const TransferCost *cost, int64_t time_ns)
{
    int index = model_fault_on(model, &cost->route, time_ns);
    const LinkFault *fault =
        index == NOBODY ? NULL : ARRAY_AT(LinkFault, model->link_faults, index);
    return fault && fault->link != NOBODY ? fault : NULL;
}

static void add_sample(const Model *model, Class *classes, const Transit *transit, uint64_t bytes,
                       int64_t end_ns)
{
    const TransferCost *cost = &transit->cost;
    Class *class = &classes[rest_class(cost)];
    Sample sample = {(double)end_ns - transit->due_ns, fmax(cost->rounds, 1), (double)bytes};
    const LinkFault *fault = fault_on(model, cost, end_ns);
    class->transport = cost->transport;
    class->wire_ns_per_byte = fmax(class->wire_ns_per_byte, cost->route.ns_per_byte);
    if (!fault || (fault->is_sporadic && sample.rest_ns < sample.bytes * most_ns_per_byte +
                                                              sample.rounds * most_overhead_ns))
        g_array_append_val(bytes <= SMALL_BYTES ? class->small : class->large, sample);
}

/* Only a transfer that ended a wait shows its time, and only if neither end was off its CPU. */
static void sample_wait(const Model *model, Routes *routes, EventRef first, Class *classes)
{
    const Trace *trace = model->trace;
    const Task *task = trace_task(trace, first.task);
    Transit last = {.due_ns = -INFINITY};
    EventRef other = first;
    uint64_t bytes = 0;
    bool was_behind = false;
    for (uint32_t i = first.event, end = wait_end(task, i); i < end; i++) {
        const Event *event = task_event(task, i);
        if (trace_cause(trace, task, event).task == NOBODY || event->need == NEEDS_TRIGGER)
            continue;
        if (event->need == NEEDS_COLLECTIVE) {
            const CollectiveCall *call = task_collective_call(task, event->index);
            last = model_collective_transit(model, call, trace_cause(trace, task, event));
            other = model_laggard(model, call->collective, first.task);
            bytes = trace_collective(trace, call)->bytes;
            continue;
        }
        Ref send = task_receipt(task, event->index)->send;
        Transit transit = model_transit(model, routes, send);
        /* One behind a faulty link is the likeliest to have ended the wait. */
        bool is_behind = fault_on(model, &transit.cost, event->time_ns) != NULL;
        if (is_behind > was_behind || (is_behind == was_behind && transit.due_ns > last.due_ns)) {
            was_behind = is_behind;
            last = transit;
            other = send_interval(trace, send);
            bytes = trace_send(trace, send)->bytes;
        }
    }
    if (last.due_ns >= (double)task_event(task, wait_start(task, first.event))->time_ns &&
        model_delay_ns(model, first) + model_delay_ns(model, other) <=
            ((double)trace_time(trace, first) - last.departure_ns) * most_stalled_share)
        add_sample(model, classes, &last, bytes, trace_time(trace, first));
}

static void sample_task(const Model *model, Routes *routes, int index, Class *classes)
{
    const Task *task = trace_task(model->trace, index);
    guint each = MAX(SAMPLES / STRETCHES / model->trace->tasks->len, 1);
    for (guint stretch = 1, i = 1; stretch <= STRETCHES; stretch++) {
        guint end = (guint)((uint64_t)task->events->len * stretch / STRETCHES);
        for (guint taken = 0; i < end && taken < each; i++) {
            const Event *event = task_event(task, i);
            if (!event->need || !activity_is_messaging(event->activity))
                continue;
            sample_wait(model, routes, (EventRef){index, wait_first(task, i)}, classes);
            i = wait_end(task, wait_first(task, i)) - 1;
            taken++;
        }
        i = MAX(i, end);
    }
}

/* `weights` says how much each value counts for in the mean. */
static Estimate estimate_from(const GArray *values, const GArray *weights)
{
    g_autoptr(GArray) sorted = g_array_copy((GArray *)values);
    double low = quantile_of(sorted, 0.25), high = quantile_of(sorted, 0.75),
           fence = high + fence_ranges * (high - low), sum = 0, all = 0;
    for (guint i = 0; i < values->len; i++) {
        double value = *ARRAY_AT(double, values, i), weight = *ARRAY_AT(double, weights, i);
        sum += value <= fence ? weight * value : 0;
        all += value <= fence ? weight : 0;
    }
    /* Neighbouring transfers fare alike, so only the stretches count as independent. */
    double error = (high - low) / sqrt(MIN(values->len, STRETCHES));
    return (Estimate){fmax(low, 0), fmax(sum / all, 0), fmin(error, fmax(sum / all, 0)), error,
                      fmax(fence, 0)};
}

static Estimate fit_samples(const GArray *samples, const Estimate *overhead_ns)
{
    g_autoptr(GArray) values = ARRAY_OF(double), weights = ARRAY_OF(double);
    ARRAY_EACH (const Sample, sample, samples) {
        double weight = overhead_ns ? sample->bytes : sample->rounds,
               value = (sample->rest_ns - (overhead_ns ? sample->rounds * overhead_ns->mean : 0)) /
                       weight;
        g_array_append_val(values, value);
        g_array_append_val(weights, weight);
    }
    return estimate_from(values, weights);
}

/* With nothing to go by, bytes are copied once, but may take as long again as the wire does, up
 * to what a slow kernel needs for them. */
static RestFit guess_for(const Model *model, const Class *class, Transport transport)
{
    double overhead_ns = default_overhead_ns[transport],
           copy_ns = model_copying_ns(model, transport == TRANSPORT_REMOTE, 1 << 20) / (1 << 20),
           most_ns = fmin(class->wire_ns_per_byte, most_ns_per_byte / 2) + 4 * copy_ns;
    return (RestFit){{overhead_ns, overhead_ns, overhead_ns / 2, overhead_ns, most_overhead_ns},
                     {0, copy_ns, copy_ns, most_ns, most_ns_per_byte}};
}

static RestFit fit_class(const Model *model, const Class *class, RestFit fit)
{
    if (class->small->len >= LEAST_SAMPLES)
        fit.overhead_ns = fit_samples(class->small, NULL);
    if (model->fabric->is_gauged || class->transport == TRANSPORT_LOCAL)
        fit.overhead_ns.least = fmin(fit.overhead_ns.least, most_overhead_ns);
    if (class->large->len >= LEAST_SAMPLES)
        fit.ns_per_byte = fit_samples(class->large, &fit.overhead_ns);
    /* What no software accounts for was queueing, which other transfers need not meet. */
    if (model->fabric->is_gauged && fit.ns_per_byte.mean > most_ns_per_byte) {
        fit.ns_per_byte.above += fit.ns_per_byte.mean - most_ns_per_byte;
        fit.ns_per_byte.below = fit.ns_per_byte.mean = most_ns_per_byte;
    }
    return fit;
}

void rest_fit(Model *model)
{
    guint count = TRANSPORT_COUNT + model->collective_routes->len;
    g_autofree Class *classes = g_new0(Class, count);
    for (guint i = 0; i < count; i++)
        classes[i] = (Class){ARRAY_OF(Sample), ARRAY_OF(Sample),
                             .transport = i < TRANSPORT_COUNT ? i : TRANSPORT_REMOTE};
    g_auto(Routes) routes = routes_new(model->fabric);
    for (int task = 0; task < trace_task_count(model->trace); task++)
        sample_task(model, &routes, task, classes);
    g_array_set_size(model->rests, count);
    for (guint i = 0; i < count; i++) {
        /* Collectives are made of messages, so the fit of those is the next best. */
        RestFit start = guess_for(model, &classes[i], classes[i].transport);
        const RestFit *of_messages = ARRAY_AT(RestFit, model->rests, classes[i].transport);
        start.overhead_ns = i < TRANSPORT_COUNT ? start.overhead_ns : of_messages->overhead_ns;
        *ARRAY_AT(RestFit, model->rests, i) = fit_class(model, &classes[i], start);
        g_array_unref(classes[i].small);
        g_array_unref(classes[i].large);
    }
}
