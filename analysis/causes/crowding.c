#include "analysis/causes/crowding.h"

#include "analysis/causes/baseline.h"
#include "analysis/causes/table.h"
#include "analysis/model/cpu_layout.h"
#include "trace/run/events.h"

/* Two threads on one core are taken to do so much more than one alone. It depends on the code. */
static const double sibling_gain = 0.25;

/* Of a CPU: fewer to spare are none. */
static const double telling_cpus = 0.4;

static bool is_confined(const CpuLayout *layout)
{
    return layout->free_cpus > 0 &&
           fmin(layout->threads, layout->free_cpus) - layout->held_cpus > telling_cpus;
}

static bool shares_cores(const CpuLayout *layout)
{
    return layout->free_cores > 0 && layout->held_cpus > layout->held_cores &&
           fmin(layout->threads, layout->free_cores) - layout->held_cores > telling_cpus;
}

static bool has_too_many_threads(const CpuLayout *layout)
{
    return layout->ranks <= round(layout->free_cpus) && layout->threads > round(layout->free_cpus);
}

static int64_t taken_from(const Baseline *baseline, int task, int culprit)
{
    int64_t sum_ns = 0;
    ARRAY_EACH (const Delay, delay, &baseline->model->delays.of_task[task])
        sum_ns += (int)delay->source == culprit ? delay->taken_ns : 0;
    return sum_ns;
}

/* A rank that spins in a call keeps the CPU from the one that it waits for. So where it took turns,
 * its own turns were lost too. */
static void charge_spinning(Baseline *baseline, int index)
{
    for (int number = 0; number < trace_task_count(baseline->trace); number++) {
        const Task *task = trace_task(baseline->trace, number);
        uint32_t last = 0;
        SPARSE_EACH (Delay, delay, &baseline->model->delays.of_task[number]) {
            const Event *event = task_event(task, delay->event);
            if ((int)delay->source != index || delay->event <= MAX(last, task->ready) ||
                !(activity_is_messaging(event->activity) || event->activity == ACTIVITY_MANAGE))
                continue;
            last = delay->event;
            delay->taken_ns += task_on_cpu_ns(task, last);
            baseline_culprit(baseline, index)->taken_ns += task_on_cpu_ns(task, last);
        }
    }
}

/* With too few CPUs for all, the work must still be done, and only the rest of the delay goes. */
static void keep_what_could_be_saved(Baseline *baseline, int index, const CpuLayout *layout)
{
    double needed_ns = layout->work_ns / fmax(round(layout->free_cpus), 1) - layout->longest_ns,
           most_ns = 1;
    if (layout->threads <= round(layout->free_cpus) || needed_ns <= 0)
        return;
    Culprit *culprit = baseline_culprit(baseline, index);
    for (int task = 0; task < trace_task_count(baseline->trace); task++)
        if (trace_task(baseline->trace, task)->host == culprit->host)
            most_ns = fmax(most_ns, (double)taken_from(baseline, task, index));
    double share = fmax(1 - needed_ns / most_ns, 0);
    culprit->taken_ns = (int64_t)(share * (double)culprit->taken_ns);
    for (int task = 0; task < trace_task_count(baseline->trace); task++)
        ARRAY_EACH (Delay, delay, &baseline->model->delays.of_task[task])
            if ((int)delay->source == index)
                delay->taken_ns = (int64_t)(share * (double)delay->taken_ns);
}

static void charge_siblings(Baseline *baseline, int host, int step, const CpuLayout *layout)
{
    double doubled = fmin(layout->held_cpus, layout->free_cores) - layout->held_cores,
           share = (1 - sibling_gain) * doubled / (layout->held_cores + doubled);
    int index = NOBODY;
    for (int i = 0; i < (int)baseline->culprits->len; i++) {
        const Culprit *known = baseline_culprit(baseline, i);
        index = known->cause == &cause_binding && known->host == host && known->step == step
                    ? i
                    : index;
    }
    index = index != NOBODY ? index : baseline_add_culprit(baseline, &cause_binding, host, NOBODY);
    baseline_culprit(baseline, index)->step = step;
    for (int number = 0; number < trace_task_count(baseline->trace); number++) {
        const Task *task = trace_task(baseline->trace, number);
        if (task->host != host || task->step != step)
            continue;
        g_autoptr(GArray) delays = ARRAY_OF(Delay);
        for (uint32_t i = task->ready + 1; i < task->events->len; i++)
            if (task_event(task, i)->activity == ACTIVITY_COMPUTE &&
                !task_event(task, i)->is_polling)
                slowness_add(delays, task, i, index, share);
        baseline_add_slowness(baseline, number, delays);
    }
}

void crowding_judge(Baseline *baseline)
{
    const Trace *trace = baseline->trace;
    for (int i = 0; i < (int)baseline->culprits->len; i++) {
        Culprit *culprit = baseline_culprit(baseline, i);
        if (culprit->cause != &cause_oversubscription || culprit->taken_ns < trace->wall_ns / 200)
            continue;
        CpuLayout layout = cpu_layout_of(trace, culprit->host, culprit->step);
        culprit->cause = is_confined(&layout) ? &cause_binding : culprit->cause;
        if (!is_confined(&layout) && !has_too_many_threads(&layout))
            continue;
        charge_spinning(baseline, i);
        keep_what_could_be_saved(baseline, i, &layout);
    }
    g_auto(OrderedMap) seen = ORDERED_MAP_OF(uint64_t);
    ARRAY_EACH (const Task, task, trace->tasks) {
        if (ordered_map_find(&seen, key_of_pair(task->host, task->step)))
            continue;
        ordered_map_add(&seen, key_of_pair(task->host, task->step));
        CpuLayout layout = host_cpus_per_core(trace_host(trace, task->host)) > 1
                               ? cpu_layout_of(trace, task->host, task->step)
                               : (CpuLayout){.free_cores = NAN};
        if (shares_cores(&layout))
            charge_siblings(baseline, task->host, task->step, &layout);
    }
}

/* What gives each rank so many cores to itself; or with 0, lets all share what there is. */
static char *option_for(Launcher launcher, int cores, double cpus_per_core)
{
    switch (launcher) {
    case LAUNCHER_OPEN_MPI:
        return cores > 1 ? g_strdup_printf("mpirun --map-by slot:PE=%d --bind-to core", cores)
                         : g_strdup(cores ? "mpirun --map-by core --bind-to core"
                                          : "mpirun --bind-to none");
    case LAUNCHER_HYDRA:
        return cores > 1 ? g_strdup_printf("mpiexec -bind-to core:%d", cores)
                         : g_strdup(cores ? "mpiexec -bind-to core" : "mpiexec -bind-to none");
    case LAUNCHER_SRUN:
        return cores ? g_strdup_printf("srun --cpus-per-task=%d %s", cores,
                                       cpus_per_core > 1 ? "--hint=nomultithread"
                                                         : "--cpu-bind=cores")
                     : g_strdup("srun --cpu-bind=none");
    default:
        return NULL;
    }
}

void crowding_add_facts(const Baseline *baseline, const Finding *finding, json_t *facts)
{
    const Culprit *culprit = NULL;
    for (int i = (int)baseline->culprits->len; i--;)
        if (culprit_covers(baseline, finding->culprit, i) &&
            baseline_culprit(baseline, i)->host != NOBODY)
            culprit = baseline_culprit(baseline, i);
    if (!culprit)
        return;
    CpuLayout layout = cpu_layout_of(baseline->trace, culprit->host, culprit->step);
    json_object_set_new(facts, "may_be_bound", json_boolean(isnan(layout.free_cpus)));
    if (!(layout.free_cpus > 0))
        return;
    int fitting = MIN((int)fmax(round(layout.free_cpus), 1) / layout.ranks, layout.most_threads),
        cores = MIN((int)fmax(round(layout.free_cores), 0) / layout.ranks, layout.most_threads);
    g_autofree char *held = cpus_text(&layout.held),
                    *option =
                        option_for(layout.launcher, cores < fitting ? 0 : cores,
                                   host_cpus_per_core(trace_host(baseline->trace, culprit->host)));
    const char *const variables[THREAD_KINDS] = {
        [THREAD_OPENMP] = "OMP_NUM_THREADS", [THREAD_BLAS] = "OPENBLAS_NUM_THREADS"};
    json_object_update_new(
        facts,
        json_pack("{si so si so si so so sb sb so so sb}", "ranks", layout.ranks, "threads",
                  json_measure(layout.threads > layout.ranks ? (double)layout.threads : NAN),
                  "held_count", CPU_COUNT(&layout.held), "held", json_text(held), "free_cpus",
                  (int)round(layout.free_cpus), "idle_cpus",
                  json_measure(fmax(round(layout.free_cpus - layout.held_cpus), 1)), "option",
                  json_text(option), "by_siblings", !is_confined(&layout) && shares_cores(&layout),
                  "by_threads", has_too_many_threads(&layout), "fitting_threads",
                  json_measure(fitting && fitting < layout.most_threads ? (double)fitting : NAN),
                  "thread_variable", json_text(variables[layout.kind]), "by_blas",
                  layout.kind == THREAD_BLAS));
    json_object_set_new(facts, "in_openmp", json_boolean(layout.kind == THREAD_OPENMP));
}
