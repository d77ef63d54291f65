/* The tracks of each host and each link. */
#include "analysis/index/builder.h"

#include "analysis/model/foreign.h"
#include "netprobe/job_links.h"

#include <math.h>
#include <string.h>

/* The job's traffic is added up in so many steps for each way of a link, as memory allows. */
enum { MOST_STEPS = 16384, LEAST_STEPS = 256, MOST_CELLS = 1 << 23, FOREIGN_STEPS = 4096 };

static void add_amount(Pyramid *pyramid, int64_t from_ns, int64_t to_ns, int key, double amount)
{
    Interval interval = interval_of(from_ns, to_ns, key);
    interval.amount = llround(fmin(fmax(amount, 0), 0x1p55));
    if (interval.amount)
        pyramid_add(pyramid, &interval);
}

static bool is_culprit(const Explanation *explanation, int host, const ProcessRecord *process)
{
    ARRAY_EACH (const Finding, finding, explanation->findings) {
        const Culprit *culprit = finding_culprit(explanation, finding);
        if ((culprit->host == host || culprit->host == NOBODY) && culprit->name &&
            culprit->uid == process->uid && strcmp(culprit->name, process->name) == 0)
            return true;
    }
    return false;
}

static void read_gauges(const IndexBuilder *builder, int index, const HostSample *sample,
                        double *values)
{
    const float *load = sample->load.value;
    double job = 0, culprits = 0, capacity_ns = (double)sample->load.span_ns * load[LOAD_CPU_COUNT];
    for (guint i = 0; i < sample->process_count && capacity_ns > 0; i++) {
        const ProcessRecord *process = sample_process(trace_host(builder->trace, index), sample, i);
        if (process_is_the_jobs(process))
            job += (double)process->cpu_ns / capacity_ns;
        else if (is_culprit(builder->explanation, index, process))
            culprits += (double)process->cpu_ns / capacity_ns;
    }
    values[GAUGE_CPU] = load[LOAD_CPU_BUSY];
    values[GAUGE_MEMORY] = load[LOAD_MEMORY_USED_BYTES];
    values[GAUGE_PAGING] = load[LOAD_MAJOR_FAULTS_PER_S];
    values[GAUGE_NETWORK] = 8.0 * (load[LOAD_RX_BYTES_PER_S] + load[LOAD_TX_BYTES_PER_S]);
    values[GAUGE_JOB_CPU] = job / fmax(job + culprits, 1);
    values[GAUGE_CULPRIT_CPU] = culprits / fmax(job + culprits, 1);
}

void build_host_track(IndexBuilder *builder, int index)
{
    Pyramid *pyramid = track_begin(builder, TRACK_LOAD);
    ARRAY_EACH (const HostSample, sample, trace_host(builder->trace, index)->samples) {
        int64_t from_ns = MAX(sample_start_ns(sample), 0),
                to_ns = MIN(sample->time_ns, builder->trace->wall_ns);
        double values[GAUGE_COUNT];
        read_gauges(builder, index, sample, values);
        for (Gauge gauge = 0; gauge < GAUGE_COUNT && from_ns < to_ns; gauge++) {
            add_amount(pyramid, from_ns, to_ns, (int)gauge,
                       values[gauge] * seconds_of(to_ns - from_ns) * gauge_factors[gauge]);
            if (gauge < GAUGE_JOB_CPU && !isnan(values[gauge]))
                add_amount(pyramid, from_ns, to_ns, (int)gauge + GAUGE_COUNT,
                           (double)(to_ns - from_ns));
        }
    }
    track_finish(builder, TRACK_LOAD, index, pyramid);
}

/* For each way and step, how many more bits it has than the step before. */
typedef struct {
    double *changes;
    int64_t steps, step_ns;
    const int *places;
} LinkBits;

static void add_flow(LinkBits *link_bits, Route route, int64_t from_ns, int64_t to_ns,
                     uint64_t bytes)
{
    int64_t first = CLAMP(from_ns / link_bits->step_ns, 0, link_bits->steps - 1),
            end = CLAMP(to_ns / link_bits->step_ns, first, link_bits->steps - 1) + 1;
    double bits = 8 * (double)bytes / (double)(end - first);
    for (int i = 0; i < route.count; i++) {
        int place = link_bits->places[route.hops[i].link];
        if (place == NOBODY)
            continue;
        double *changes =
            link_bits->changes + (2 * place + route.hops[i].direction) * (link_bits->steps + 1);
        changes[first] += route.hops[i].share * bits;
        changes[end] -= route.hops[i].share * bits;
    }
}

/* A message that was not waited for had arrived by some time unknown. */
static void add_job_flows(const Model *model, LinkBits *link_bits)
{
    const Trace *trace = model->trace;
    g_auto(Routes) routes = routes_new(model->fabric);
    for (int index = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index);
        for (uint32_t i = 0; i < task->sends->len; i++) {
            const Send *send = task_send(task, i);
            const Task *receiver =
                send_is_matched(send) ? trace_task(trace, send->receipt.task) : task;
            if (receiver->host == task->host || send->kind == END_UNSEEN)
                continue;
            Route route = routes_between(&routes, task->host, receiver->host);
            int64_t from_ns = task_event(task, send->event)->time_ns,
                    to_ns =
                        task_event(receiver, trace_receipt(trace, send->receipt)->event)->time_ns;
            if (!model_transfer(model, (Ref){index, i})->arrival.was_awaited)
                to_ns = from_ns + (int64_t)fmin(route.ns_per_byte * bytes_on_wire(send->bytes),
                                                (double)(to_ns - from_ns));
            add_flow(link_bits, route, from_ns, to_ns, send->bytes);
        }
    }
    ARRAY_EACH (const Collective, collective, trace->collectives) {
        if (!collective->members || !collective->bytes || collective->first.task < 0)
            continue;
        const Task *task = trace_task(trace, collective->first.task);
        const CollectiveCall *collective_call = task_collective_call(task, collective->first.index);
        int64_t to_ns =
                    task_event(task, MAX(collective_call->left, collective_call->event))->time_ns,
                from_ns = collective->last.task < 0 ? to_ns : trace_time(trace, collective->last);
        add_flow(link_bits, *model_collective_route(model, collective_call->collective),
                 MIN(from_ns, to_ns), to_ns, collective->bytes);
    }
}

static void add_link(Pyramid *pyramid, const LinkBits *link_bits, const Foreign *foreign, int link)
{
    const double *there = link_bits->changes + (link_bits->steps + 1) * 2 * link_bits->places[link],
                 *back = there + link_bits->steps + 1;
    int64_t stride = MAX(link_bits->steps / FOREIGN_STEPS, 1), step_ns = link_bits->step_ns;
    double bits[2] = {0};
    for (int64_t step = 0; step < link_bits->steps; step++) {
        bits[0] += there[step];
        bits[1] += back[step];
        add_amount(pyramid, step * step_ns, (step + 1) * step_ns, TRAFFIC_JOB,
                   fmax(bits[0], bits[1]));
        if ((step + 1) % stride)
            continue;
        int64_t from_ns = (step + 1 - stride) * step_ns, to_ns = (step + 1) * step_ns;
        add_amount(pyramid, from_ns, to_ns, TRAFFIC_FOREIGN,
                   foreign_on(foreign, link, from_ns, to_ns).bps * seconds_of(to_ns - from_ns));
    }
}

int *place_used_links(const Model *model, guint *count)
{
    const Topology *topology = model->fabric->topology;
    g_autofree bool *is_used = job_links_between(topology, model->fabric->nodes);
    ARRAY_EACH (const int, node, model->fabric->nodes)
        ARRAY_EACH (const int, link, topology_node(topology, *node)->links)
            is_used[*link] = true;
    int *places = g_new(int, topology->links->len + 1);
    *count = 0;
    for (guint link = 0; link < topology->links->len; link++)
        places[link] = is_used[link] ? (int)(*count)++ : NOBODY;
    return places;
}

void build_link_tracks(IndexBuilder *builder)
{
    const Model *model = explanation_model(builder->explanation);
    const int *places = builder->link_places;
    int64_t links = 0;
    for (guint link = 0; link < model->fabric->topology->links->len; link++)
        links += places[link] != NOBODY;
    int64_t steps = CLAMP(MOST_CELLS / (2 * links + 1), LEAST_STEPS, MOST_STEPS);
    g_autofree double *changes = g_new0(double, 2 * links * (steps + 1) + 1);
    LinkBits link_bits = {changes, steps, builder->trace->wall_ns / steps + 1, places};
    add_job_flows(model, &link_bits);
    Foreign *foreign = foreign_read(model);
    builder->knows_foreign = foreign_is_known(foreign);
    for (int link = 0; link < (int)model->fabric->topology->links->len; link++) {
        if (places[link] == NOBODY)
            continue;
        Pyramid *pyramid = track_begin(builder, TRACK_TRAFFIC);
        add_link(pyramid, &link_bits, foreign, link);
        track_finish(builder, TRACK_TRAFFIC, places[link], pyramid);
    }
    foreign_free(foreign);
}
