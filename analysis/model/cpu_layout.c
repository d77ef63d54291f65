#include "analysis/model/cpu_layout.h"

#include <math.h>

double task_computing_ns(const Task *task)
{
    double sum_ns = 0;
    for (const Event *event = task_event(task, task->ready) + 1; event <= task_end(task); event++)
        if (event->activity == ACTIVITY_COMPUTE && !event->is_polling)
            sum_ns += (double)(event->time_ns - event[-1].time_ns);
    ARRAY_EACH (const CountedStep, step, task->steps)
        sum_ns += (double)(task_event(task, step->event)->time_ns -
                           task_event(task, step->first)->time_ns - step->inside_ns);
    SPARSE_EACH (const Stall, stall, task->stalls) {
        const Event *event = task_event(task, stall->event);
        if (stall->event > task->ready && !event->is_polling &&
            (event->activity == ACTIVITY_COMPUTE || event->activity == ACTIVITY_UNKNOWN))
            sum_ns -= (double)(stall->run_delay_ns + stall->absent_ns);
    }
    return fmax(sum_ns, 0);
}

static cpu_set_t cores_of(const Host *host, const cpu_set_t *cpus)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    for (int cpu = 0, left = CPU_COUNT(cpus); left; cpu++) {
        if (!CPU_ISSET(cpu, cpus))
            continue;
        left--;
        CPU_SET(host_place(host, cpu) ? host_place(host, cpu)->core : cpu, &cores);
    }
    return cores;
}

double host_cpus_per_core(const Host *host)
{
    int cpus = 0, cores = 0;
    ARRAY_EACH (const PlaceRecord, place, host->places) {
        cpus += place->head.type != 0;
        cores += place->head.type && place->core == place->head.subject;
    }
    return cores ? (double)cpus / cores : 1;
}

/* Threads share a set evenly with all that have nowhere else to go. */
static double count_at_once(const GArray *sets)
{
    double sum = 0;
    ARRAY_EACH (const cpu_set_t, set, sets) {
        int sharers = 0;
        ARRAY_EACH (const cpu_set_t, other, sets)
            sharers += cpus_lie_within(other, set);
        sum += fmin((double)CPU_COUNT(set) / sharers, 1);
    }
    return sum;
}

/* srun can be asked for more than the job's cpuset has. */
static double count_free_cpus(const Host *host, const TraceStep *step, const cpu_set_t *usable,
                              Launcher launcher)
{
    double span_ns = 0, cpus_ns = 0, others_ns = 0;
    ARRAY_EACH (const HostSample, sample, host->samples) {
        if (sample->time_ns < step->from_ns || sample_start_ns(sample) > step->to_ns ||
            !(sample->load.value[LOAD_CPU_COUNT] > 0))
            continue;
        span_ns += (double)sample->load.span_ns;
        cpus_ns += (double)sample->load.span_ns * sample->load.value[LOAD_CPU_COUNT];
        for (guint i = 0; i < sample->process_count; i++) {
            const ProcessRecord *process = sample_process(host, sample, i);
            if (process->head.subject == ROLE_OUTSIDER &&
                (launcher == LAUNCHER_SRUN || CPU_ISSET(process->last_cpu, usable)))
                others_ns += (double)process->cpu_ns;
        }
    }
    return (launcher == LAUNCHER_SRUN ? cpus_ns : fmin(cpus_ns, CPU_COUNT(usable) * span_ns)) /
               span_ns -
           others_ns / span_ns;
}

static void add_rank(CpuLayout *layout, const Task *task, GArray *sets)
{
    const Team *team = &task->team;
    double computing_ns = task_computing_ns(task);
    layout->ranks++;
    layout->launcher = team->launcher;
    layout->longest_ns = fmax(layout->longest_ns, computing_ns);
    layout->work_ns += task_work_ns(task, computing_ns);
    int count = 0;
    ThreadKind kind = THREAD_PLAIN;
    for (guint lane = 0; lane < team->threads->len; lane++) {
        const TeamThread *thread = team_thread(team, lane);
        if (!team_is_active(team, lane))
            continue;
        count++;
        kind = lane ? thread->totals.kind : kind;
        /* One that ended before it was read had its leader's. */
        const cpu_set_t *cpus =
            CPU_COUNT(&thread->cpus) ? &thread->cpus : &team_thread(team, 0)->cpus;
        g_array_append_vals(sets, cpus, CPU_COUNT(cpus) > 0);
        CPU_OR(&layout->held, &layout->held, cpus);
    }
    layout->threads += MAX(count, 1);
    layout->kind = count > layout->most_threads ? kind : layout->kind;
    layout->most_threads = MAX(layout->most_threads, MAX(count, 1));
}

CpuLayout cpu_layout_of(const Trace *trace, int index, int step)
{
    const Host *host = trace_host(trace, index);
    CpuLayout layout = {.held_cpus = NAN, .held_cores = NAN, .free_cpus = NAN, .free_cores = NAN};
    g_autoptr(GArray) sets = ARRAY_OF(cpu_set_t);
    cpu_set_t usable;
    CPU_ZERO(&usable);
    ARRAY_EACH (const Task, task, trace->tasks) {
        if (task->host != index || task->step != step || !task->leads)
            continue;
        add_rank(&layout, task, sets);
        CPU_OR(&usable, &usable, &task->team.usable);
    }
    if ((int)sets->len < layout.threads || !CPU_COUNT(&usable))
        return layout;
    CPU_OR(&usable, &usable, &layout.held);
    layout.free_cpus =
        count_free_cpus(host, ARRAY_AT(TraceStep, trace->steps, step), &usable, layout.launcher);
    cpu_set_t cores = cores_of(host, &usable);
    layout.free_cores = layout.launcher == LAUNCHER_SRUN
                            ? layout.free_cpus / host_cpus_per_core(host)
                            : layout.free_cpus - (CPU_COUNT(&usable) - CPU_COUNT(&cores));
    layout.held_cpus = count_at_once(sets);
    ARRAY_EACH (cpu_set_t, set, sets)
        *set = cores_of(host, set);
    layout.held_cores = count_at_once(sets);
    return layout;
}
