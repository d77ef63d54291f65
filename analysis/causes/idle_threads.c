/* A rank's OpenMP threads, or CPUs that it had asked for, had nothing to do. */
#include "analysis/causes/baseline.h"
#include "analysis/causes/table.h"
#include "analysis/model/cpu_layout.h"

/* What twice the threads or ranks gain: as a rule, and where they scale poorly. */
static const double usual_gain = 1.8, poor_gain = 1.5;

typedef struct {
    int threads, cores; /* the second, that it asked for */
    double cpus;        /* that it could have kept busy */
    double computing_ns, saved_ns;
    double sure_share; /* of that saving */
} Idleness;

/* Other threads may be idle by design, as a library's pool is. */
static Idleness idleness_of(const Trace *trace, const Task *task)
{
    const Team *team = &task->team;
    Idleness idle = {0, (int)(team->asked_cpus / host_cpus_per_core(trace_host(trace, task->host))),
                     .sure_share = 1};
    int in_openmp = 0;
    cpu_set_t held;
    CPU_ZERO(&held);
    for (guint lane = 0; lane < team->threads->len; lane++) {
        idle.threads += team_is_active(team, lane);
        in_openmp += team_thread(team, lane)->totals.kind == THREAD_OPENMP;
        CPU_OR(&held, &held, &team_thread(team, lane)->cpus);
    }
    if (!idle.threads || (in_openmp < 2 && idle.cores <= idle.threads))
        return idle;
    idle.computing_ns = task_computing_ns(task);
    if (idle.cores > idle.threads) {
        double parallel_ns = (double)team_thread(team, 0)->totals.parallel_ns;
        idle.cpus = idle.cores;
        double doublings = log2(idle.cpus / idle.threads), share = 1 - pow(usual_gain, -doublings);
        idle.saved_ns =
            (in_openmp ? fmin(parallel_ns, idle.computing_ns) : idle.computing_ns) * share;
        idle.sure_share = (1 - pow(poor_gain, -doublings)) / share;
    } else {
        idle.cpus = MIN(in_openmp, MAX(CPU_COUNT(&held), 1));
        idle.saved_ns = idle.computing_ns - task_work_ns(task, idle.computing_ns) / idle.cpus;
    }
    return idle;
}

/* Threads that had to take turns anyway left no CPU idle. */
static bool has_cpus_to_spare(const Trace *trace, const Task *task, OrderedMap *known)
{
    struct Spare {
        uint64_t key;
        int answer;
    } *spare = ordered_map_at(known, key_of_pair(task->host, task->step));
    if (!spare->answer) {
        CpuLayout layout = cpu_layout_of(trace, task->host, task->step);
        spare->answer = layout.threads > round(layout.free_cpus) ? -1 : 1;
    }
    return spare->answer > 0;
}

static int64_t price(const Baseline *baseline, const OwnReplays *replays, Finding *finding)
{
    const Trace *trace = baseline->trace;
    g_autofree double *work = g_new(double, trace->tasks->len);
    g_auto(OrderedMap) known = ordered_map_new(2 * sizeof(uint64_t));
    double sure_share = 1;
    for (int index = 0; index < trace_task_count(trace); index++) {
        Idleness idle = idleness_of(trace, trace_task(trace, index));
        double saved_ns = idle.saved_ns;
        bool counts = saved_ns >= (double)replays->least_ns / 2 &&
                      has_cpus_to_spare(trace, trace_task(trace, index), &known);
        work[index] =
            counts ? fmax(1 - saved_ns / fmax(replays->quiet->tasks[index].busy_ns, 1), 0) : 1;
        g_array_append_vals(finding->victims, &index, counts);
        sure_share = counts ? fmin(sure_share, idle.sure_share) : sure_share;
    }
    if (!finding->victims->len)
        return 0;
    g_auto(Replay) busy =
        baseline_replay_without(baseline, replays->is_not_own, (Conditions){.work = work});
    int64_t lost_ns = replays->quiet->wall_ns - busy.wall_ns;
    finding->lost_low_ns = (int64_t)(sure_share * (double)lost_ns);
    return lost_ns;
}

static void add_facts(const Baseline *baseline, const Finding *finding, json_t *facts)
{
    const Task *task = trace_task(baseline->trace, *ARRAY_AT(int, finding->victims, 0));
    Idleness idle = idleness_of(baseline->trace, task);
    double parallel_ns = (double)team_thread(&task->team, 0)->totals.parallel_ns,
           serial_share = fmax(1 - parallel_ns / idle.computing_ns, 0),
           idle_share = idle.saved_ns / idle.computing_ns;
    json_object_update_new(
        facts,
        json_pack(
            "{si si so so so sb sb}", "threads", idle.threads, "factor",
            MAX(idle.cores / MAX(idle.threads, 1), 2), "asked",
            json_measure(idle.cores > idle.threads ? (double)idle.cores : NAN), "idle_share",
            json_measure(idle_share), "serial_share",
            json_measure(serial_share * (1 - 1 / idle.cpus) > idle_share / 2 ? serial_share : NAN),
            "has_openmp", parallel_ns > 0, "by_srun", task->team.launcher != LAUNCHER_OPEN_MPI));
}

const Cause cause_idle_threads = {
    .name = "idle-threads",
    .kind = KIND_OWN,
    .price = price,
    .add_facts = add_facts,
    .subject = "idle [{asked:if}CPUs|threads]",
    .evidence = "[The job asked for {asked} cores a {noun}, and {tasks:tasks} ran only {threads} "
                "thread{threads:s}|The {threads} OpenMP threads of {tasks:tasks} were idle for "
                "{idle_share:percent} of the computing: [{serial_share:percent} of it lay outside "
                "parallel regions|their shares of the parallel regions were uneven]].",
    .advice = "[{has_openmp:if}run it with OMP_NUM_THREADS={asked}|run {factor} times as many "
              "{noun}s, with '[{by_srun:if}srun --cpus-per-task={threads}|mpirun --map-by "
              "slot:PE={threads}]'|run more {noun}s with fewer threads each, or "
              "[{serial_share:if}put more of the work in parallel regions|try "
              "schedule(dynamic)]]" PREDICTED,
};
