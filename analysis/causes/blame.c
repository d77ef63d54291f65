#include "analysis/causes/blame.h"

#include "analysis/causes/crowding.h"
#include "analysis/causes/host_delays.h"
#include "analysis/causes/link_blame.h"
#include "analysis/causes/map_faults.h"
#include "analysis/causes/slow_work.h"
#include "analysis/model/calibrate.h"
#include "common/parallel.h"

/* An adapter that pmon cannot read may pass the interfaces' counters by. Those that miss half of
 * the job's bytes are not its network's. Less than a megabyte may fall between the samples. */
static bool used_other_network(const Model *model)
{
    enum { LEAST_BYTES = 1 << 20 };
    const Trace *trace = model->trace;
    double sent = 0, counted = 0;
    g_autofree bool *is_sampled = g_new0(bool, trace->hosts->len);
    for (int host = 0; host < (int)trace->hosts->len; host++) {
        ARRAY_EACH (const HostSample, sample, trace_host(trace, host)->samples) {
            is_sampled[host] |= sample->load.value[LOAD_TX_BYTES_PER_S] >= 0;
            counted +=
                fmax(sample->load.value[LOAD_TX_BYTES_PER_S], 0) * seconds_of(sample->load.span_ns);
        }
    }
    bool are_all_sampled = true;
    ARRAY_EACH (const Task, task, trace->tasks) {
        are_all_sampled &= is_sampled[task->host];
        for (guint i = 0; is_sampled[task->host] && i < task->sends->len; i++)
            if (send_is_matched(task_send(task, i)) &&
                model->job.host_of[task_send(task, i)->receipt.task] != task->host)
                sent += (double)task_send(task, i)->bytes;
    }
    ARRAY_EACH (const CoarseFlow, flow, model->coarse.flows.rows)
        if (flow->from != NOBODY && is_sampled[model->job.host_of[flow->from]] &&
            model->job.host_of[flow->from] != model->job.host_of[flow->to])
            sent += flow->bytes;
    /* Whatever its algorithm, about one member's share crosses from host to host. */
    for (guint i = 0; are_all_sampled && i < trace->collectives->len; i++)
        if (model_collective_route(model, i)->is_remote)
            sent += (double)ARRAY_AT(Collective, trace->collectives, i)->bytes;
    return sent > LEAST_BYTES && counted < sent / 2;
}

/* How long the slowest task took from one time to another, by the replay, or with NULL in the run.
 */
static double longest_ns(const Trace *trace, const Replay *replay, int64_t from_ns, int64_t to_ns)
{
    int64_t most_ns = 0;
    for (int index = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index);
        EventRef first = {index, task_first_after(task, from_ns)},
                 last = {index, MAX(task_first_after(task, to_ns), 1) - 1};
        if (first.event < last.event)
            most_ns = MAX(most_ns, replay ? replay_time(replay, last) - replay_time(replay, first)
                                          : trace_time(trace, last) - trace_time(trace, first));
    }
    return (double)most_ns;
}

/* Totals do not tell messages' time from waits for each other's results. The second half of the
 * detail before them does, which leaves the job's start out. */
static double find_network_share(const Trace *trace, int64_t to_ns)
{
    enum { LEAST_EVENTS = 100 };
    guint most = 0;
    int64_t from_ns = 0;
    ARRAY_EACH (const Task, task, trace->tasks) {
        guint count = task_first_after(task, to_ns);
        from_ns = count > most ? task_event(task, count / 2)->time_ns : from_ns;
        most = MAX(most, count);
    }
    if (most < LEAST_EVENTS)
        return NAN;
    double times_ns[2], real_ns = longest_ns(trace, NULL, from_ns, to_ns);
    for (int ignores_order = 0; ignores_order < 2; ignores_order++) {
        g_auto(Replay) ideal = replay(
            trace, NULL, &(Conditions){.has_ideal_network = true, .ignores_order = ignores_order});
        times_ns[ignores_order] = longest_ns(trace, &ideal, from_ns, to_ns);
    }
    return real_ns > times_ns[1]
               ? fmin(fmax((real_ns - times_ns[0]) / (real_ns - times_ns[1]), 0), 1)
               : 1;
}

Baseline *baseline_new(const Trace *trace)
{
    G_GNUC_UNUSED g_autoptr(Progress) progress =
        progress_begin("modelling", 2 * trace->event_count);
    Baseline *baseline = g_new(Baseline, 1);
    *baseline = (Baseline){trace, model_new(trace), ARRAY_OF(Culprit), .farm = farm_find(trace)};
    baseline->used_other_network =
        !trace->run->source && !trace_used_rdma(trace) && used_other_network(baseline->model);
    Coarse *coarse = &baseline->model->coarse;
    if (coarse->cells->len)
        coarse->network_share = find_network_share(trace, coarse_cell(coarse, 0)->from_ns);
    host_delays_find(baseline);
    crowding_judge(baseline);
    slow_work_find(baseline);
    calibrate_laggards(baseline->model);
    link_blame_find(baseline);
    calibrate_departures(baseline->model);
    if ((trace->run->topology || baseline->model->fabric->has_speeds) &&
        !baseline->used_other_network)
        map_faults_add(baseline);
    baseline->unchanged = replay(trace, baseline->model, &(Conditions){0});
    side_table_clear(&baseline->unchanged.times);
    return baseline;
}

void baseline_free(Baseline *baseline)
{
    ARRAY_EACH (Culprit, culprit, baseline->culprits) {
        g_clear_pointer(&culprit->pids, g_array_unref);
        g_clear_pointer(&culprit->links, g_array_unref);
        g_clear_pointer(&culprit->paths, g_array_unref);
    }
    g_array_unref(baseline->culprits);
    model_free(baseline->model);
    farm_clear(&baseline->farm);
    replay_clear(&baseline->unchanged);
    g_free(baseline);
}
