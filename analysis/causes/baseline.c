#include "analysis/causes/baseline.h"

#include "trace/run/events.h"

int baseline_add_culprit(Baseline *baseline, const Cause *cause, int host, int link)
{
    Culprit culprit = {cause, host, link, .from_ns = INT64_MAX, .group = NOBODY};
    g_array_append_val(baseline->culprits, culprit);
    return (int)baseline->culprits->len - 1;
}

int baseline_link_culprit(Baseline *baseline, const Cause *cause, int link)
{
    for (int i = 0; i < (int)baseline->culprits->len; i++)
        if (baseline_culprit(baseline, i)->cause == cause &&
            baseline_culprit(baseline, i)->link == link && !baseline_culprit(baseline, i)->paths)
            return i;
    return baseline_add_culprit(baseline, cause, NOBODY, link);
}

void culprit_charge(Culprit *culprit, int64_t from_ns, int64_t to_ns, int64_t taken_ns)
{
    culprit->taken_ns += taken_ns;
    culprit->from_ns = MIN(culprit->from_ns, from_ns);
    culprit->to_ns = MAX(culprit->to_ns, to_ns);
}

void culprit_add_process(Culprit *culprit, const ProcessRecord *process)
{
    culprit->name = process->name;
    culprit->uid = process->uid;
    culprit->is_monitor = process->head.subject == ROLE_MONITOR;
    *(process->part == PART_CHILDREN ? &culprit->children_ns : &culprit->own_ns) += process->cpu_ns;
    culprit->pids = culprit->pids ? culprit->pids : ARRAY_OF(int);
    if (!process->pid) /* it is hidden */
        return;
    for (guint i = culprit->pids->len; i > 0; i--)
        if (*ARRAY_AT(int, culprit->pids, i - 1) == process->pid)
            return;
    g_array_append_val(culprit->pids, process->pid);
}

void slowness_add(GArray *delays, const Task *task, uint32_t index, int culprit, double share)
{
    const Event *event = task_event(task, index);
    Delay delay = {index,          (unsigned)culprit,
                   false,          event[-1].time_ns,
                   event->time_ns, (int64_t)(share * (double)task_on_cpu_ns(task, index))};
    g_array_append_vals(delays, &delay, delay.taken_ns > 0);
}

static int compare_delays(const void *first, const void *second)
{
    const Delay *a = first, *b = second;
    return a->event != b->event ? COMPARE(a->event, b->event) : COMPARE(a->from_ns, b->from_ns);
}

void baseline_add_slowness(Baseline *baseline, int task, GArray *delays)
{
    List *all = &baseline->model->delays.of_task[task];
    if (!delays->len)
        return;
    ARRAY_EACH (const Delay, delay, delays)
        culprit_charge(baseline_culprit(baseline, (int)delay->source), delay->from_ns, delay->to_ns,
                       delay->taken_ns);
    g_array_sort(g_array_append_vals(delays, all->data, all->len), compare_delays);
    g_free(all->data);
    *all = (List){g_memdup2(delays->data, delays->len * sizeof(Delay)), delays->len};
    baseline->model->delays.is_slowed[task] = true;
}

Replay baseline_replay(const Baseline *baseline, const Conditions *conditions)
{
    Replay result = replay(baseline->trace, baseline->model, conditions);
    result.wall_ns = farm_wall_ns(&baseline->farm, baseline->trace, &baseline->unchanged, &result);
    return result;
}

Replay baseline_replay_without(const Baseline *baseline, const bool *is_removed,
                               Conditions conditions)
{
    bool mends_links = false;
    for (int i = 0; i < (int)baseline->culprits->len; i++)
        mends_links |= is_removed[i] && baseline_culprit(baseline, i)->peers > 0;
    g_autoptr(Fabric) fabric = mends_links ? fabric_copy(baseline->model->fabric, NULL) : NULL;
    if (fabric)
        baseline_mend_links(baseline, is_removed, fabric);
    conditions.is_removed = is_removed;
    conditions.fabric = fabric;
    return baseline_replay(baseline, &conditions);
}

void baseline_mend_links(const Baseline *baseline, const bool *is_removed, Fabric *fabric)
{
    for (int i = 0; i < (int)baseline->culprits->len; i++) {
        const Culprit *culprit = baseline_culprit(baseline, i);
        if (!is_removed[i] || !(culprit->peers > 0))
            continue;
        Link *link = topology_link(fabric->topology, culprit->link);
        if (culprit->cause->defect == DEFECT_RATE)
            link->capacity_bps = culprit->peers;
        else
            link->latency_s = culprit->peers / 1e9;
    }
}

/* Every rank shares the work. A PVM task or a thread that does next to none is taken for a helper.
 */
static bool shares_work(const Baseline *baseline, const Replay *replay, int index, double most_ns)
{
    const Task *task = trace_task(baseline->trace, index);
    bool is_rank = task->runtime == RUNTIME_MPI && task->pid == task->thread;
    return index != baseline->farm.master && !task->is_unasked &&
           replay->tasks[index].busy_ns > (is_rank ? 0 : most_ns / 50);
}

double *baseline_even_work(const Baseline *baseline, const Replay *replay)
{
    const Trace *trace = baseline->trace;
    int count = trace_task_count(trace);
    double *work = g_new(double, count);
    g_autofree struct Sharing {
        double most_ns, sum_ns, sharers;
    } *steps = g_new0(struct Sharing, trace->steps->len);
    for (int i = 0; i < count; i++) {
        struct Sharing *step = &steps[trace_task(trace, i)->step];
        step->most_ns = fmax(step->most_ns, replay->tasks[i].busy_ns);
    }
    for (int i = 0; i < count; i++) {
        struct Sharing *step = &steps[trace_task(trace, i)->step];
        bool shares = shares_work(baseline, replay, i, step->most_ns);
        step->sharers += shares;
        step->sum_ns += shares ? replay->tasks[i].busy_ns : 0;
    }
    for (int i = 0; i < count; i++) {
        const struct Sharing *step = &steps[trace_task(trace, i)->step];
        work[i] = shares_work(baseline, replay, i, step->most_ns)
                      ? step->sum_ns / step->sharers / replay->tasks[i].busy_ns
                      : 1;
    }
    return work;
}
