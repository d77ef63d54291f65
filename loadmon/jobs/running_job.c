#include "loadmon/jobs/running_job.h"

#include "loadmon/rdma.h"

#include <math.h>
#include <string.h>

/* A job's processes lie in few cgroups, so the quotas of its first busy ones are those of all. */
enum { MOST_WATCHED = 4, MOST_PROGRAMS = 64 };

RunningJob *running_job_new(const char *root, JobCgroup *cgroup, uint32_t uid, double from_s,
                            bool is_new)
{
    RunningJob *job = g_new(RunningJob, 1);
    *job = (RunningJob){{.uid = uid,
                         .from_s = from_s,
                         .to_s = from_s,
                         .is_running = true,
                         .cpus = NAN,
                         .memory_limit_bytes = NAN,
                         .losses = ARRAY_OF(JobLoss)},
                        g_ptr_array_new(),
                        *cgroup,
                        kernel_files_new(root),
                        .quotas = quotas_new(root),
                        .threads = job_threads_new(),
                        .cpu_by_program =
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    *cgroup = (JobCgroup){.uid = -1};
    g_strlcpy(job->part.id, job->cgroup.id, sizeof job->part.id);
    if (!is_new)
        job->counters = job_cgroup_read(&job->cgroup, job->files);
    return job;
}

void running_job_free(RunningJob *job)
{
    g_array_unref(job->part.losses);
    g_ptr_array_unref(job->members);
    job_cgroup_clear(&job->cgroup);
    kernel_files_free(job->files);
    quotas_free(job->quotas);
    job_threads_clear(&job->threads);
    g_hash_table_unref(job->cpu_by_program);
    g_free(job);
}

static double cpu_of_program(const RunningJob *job, const char *name)
{
    const double *cpu_s = g_hash_table_lookup(job->cpu_by_program, name);
    return cpu_s ? *cpu_s : -1;
}

/* A job goes by the program that has used most of its CPU time, with its brief children's. Under
 * cgroup v2 only its processes say whose it is, and the batch system's own are root's. */
static void note_program(RunningJob *job, const Process *process)
{
    const char *name = process->stat.name;
    double cpu_s = fmax(cpu_of_program(job, name), 0) +
                   seconds_of(process->recent_cpu_ns + process->recent_children_ns);
    bool is_slurms = g_str_equal(name, "slurmstepd");
    if (is_slurms ? !*job->part.program : cpu_s > cpu_of_program(job, job->part.program))
        memcpy(job->part.program, name, sizeof job->part.program);
    if (!is_slurms && (g_hash_table_size(job->cpu_by_program) < MOST_PROGRAMS ||
                       cpu_of_program(job, name) >= 0 || g_str_equal(name, job->part.program)))
        g_hash_table_insert(job->cpu_by_program, g_strdup(name), g_memdup2(&cpu_s, sizeof cpu_s));
    if (job->cgroup.uid < 0 && !job->part.uid)
        job->part.uid = process->uid;
}

static void add_members(RunningJob *job, const ProcessTable *table, JobLook *look, double *use)
{
    int64_t most_faults = 0;
    CPU_ZERO(&job->threads.held);
    POINTERS_EACH (const Process, process, job->members) {
        bool has_worked = seconds_of(process->stat.cpu_ns) > look->span_s / 10;
        note_program(job, process);
        use[JOB_CPU] += seconds_of(process->recent_cpu_ns + process->recent_children_ns);
        use[JOB_MEMORY] += (double)process->stat.resident_bytes;
        look->system_s += seconds_of(process->recent_system_ns);
        look->faults += (double)process->recent_major_faults;
        look->is_stopped |= has_worked && process->stat.state == 'T';
        look->is_blocked |= has_worked && process->stat.state == 'D';
        if (!process->recent_cpu_ns)
            continue;
        double wanted_s = job_threads_add(&job->threads, table, process, look);
        if (process->recent_major_faults > most_faults && wanted_s > 0)
            look->asleep_s = fmax(look->span_s - wanted_s, 0);
        most_faults = MAX(most_faults, process->recent_major_faults);
        if ((has_worked || process->recent_children_ns) && job->watched < MOST_WATCHED)
            job->watched += quotas_watch(job->quotas, process->pid);
    }
}

static Rival *rival_like(GArray *rivals, const Process *process)
{
    ARRAY_EACH (Rival, known, rivals)
        if (known->uid == process->uid && g_str_equal(known->name, process->stat.name))
            return known;
    Rival *fresh = ARRAY_AT(Rival, g_array_set_size(rivals, rivals->len + 1), rivals->len - 1);
    memcpy(fresh->name, process->stat.name, sizeof fresh->name);
    fresh->uid = process->uid;
    return fresh;
}

/* One that was last seen elsewhere counts by the share of its allowed CPUs that are the job's. */
static GArray *list_rivals(const RunningJob *job, const HostLook *host)
{
    GArray *rivals = ARRAY_OF(Rival);
    ARRAY_EACH (const Neighbour, other, host->neighbours) {
        const Process *process = other->process;
        if (other->job == job)
            continue;
        cpu_set_t both;
        CPU_AND(&both, &other->cpus, &job->threads.held);
        double cpu_s = seconds_of(process->recent_cpu_ns + process->recent_children_ns),
               share = process->stat.threads < 2 && process->stat.last_cpu < CPU_SETSIZE &&
                               CPU_ISSET(process->stat.last_cpu, &job->threads.held)
                           ? 1
                           : (double)CPU_COUNT(&both) / MAX(CPU_COUNT(&other->cpus), 1);
        /* The kernel's threads write on everybody's behalf. */
        bool is_blocked = process->stat.state == 'D' && process->stat.resident_bytes > 0;
        if (!(share > 0) && !is_blocked && !process->recent_major_faults)
            continue;
        Rival *rival = rival_like(rivals, process);
        rival->cpu_s += cpu_s;
        rival->near_s += share * cpu_s;
        rival->faults += (double)process->recent_major_faults;
        rival->is_blocked |= is_blocked;
    }
    return rivals;
}

static double rise(double before, double now)
{
    return now >= before ? now - before : NAN;
}

static void add_cgroup(RunningJob *job, const HostLook *host, JobLook *look, double *use)
{
    JobCounters before = job->counters,
                now = job->counters = job_cgroup_read(&job->cgroup, job->files);
    JobPart *part = &job->part;
    part->cpus = fmax(part->cpus, now.cpus);
    part->memory_limit_bytes = fmax(part->memory_limit_bytes, now.memory_limit_bytes);
    use[JOB_CPU] = rise(before.cpu_s, now.cpu_s) > 0 ? now.cpu_s - before.cpu_s : use[JOB_CPU];
    use[JOB_DISK] = rise(before.disk_bytes, now.disk_bytes);
    /* The one counts shared pages many times, and the other counts files that were merely read. */
    use[JOB_MEMORY] = fmin(use[JOB_MEMORY], now.memory_bytes);
    use[JOB_THROTTLED] = look->throttled_s = quotas_throttled_s(job->quotas);
    look->system_s = fmax(look->system_s, rise(before.system_s, now.system_s));
    look->memory_stall_s = rise(before.memory_stall_s, now.memory_stall_s);
    look->io_stall_s = rise(before.io_stall_s, now.io_stall_s);
    bool is_at_limit = now.memory_bytes > 0.9 * now.memory_limit_bytes;
    look->lacks_memory |= is_at_limit;
    /* cgroup v1 counts a kill only in the victim's own group, which is then removed. */
    part->oom_kills += (int)(!isnan(now.oom_kills) ? fmax(now.oom_kills - before.oom_kills, 0)
                             : is_at_limit || job->lacked_memory ? fmax(host->oom_kills, 0)
                                                                 : 0);
    job->lacked_memory = is_at_limit;
}

static void add_host(RunningJob *job, const HostLook *host, JobLook *look, double *use)
{
    /* For a job that has just begun, the host's earlier calm says nothing. */
    const Sample *rates =
        look->span_s < 0.8 * seconds_of(host->rates->span_ns) ? host->latest : host->rates;
    const double *cpu = sample_values(rates, SUBJECT_CPU),
                 *memory = sample_values(rates, SUBJECT_MEMORY),
                 *network = sample_values(rates, SUBJECT_NETWORK),
                 *tcp = sample_values(rates, SUBJECT_TCP);
    job->part.host_cpus = cpu[CPU_ONLINE];
    job->part.host_memory_bytes = memory[MEMORY_TOTAL];
    use[JOB_HOST_BUSY] = cpu[CPU_BUSY] / 100 * cpu[CPU_ONLINE] * look->span_s;
    use[JOB_HOST_RX] = network[NET_RX_BYTES] * look->span_s;
    use[JOB_HOST_TX] = network[NET_TX_BYTES] * look->span_s;
    use[JOB_HOST_SEGMENTS] = look->segments = tcp[TCP_SEGMENTS] * look->span_s;
    RDMA_EACH (port, rates)
        job_part_add_port(&job->part, rdma_record_of(port), look->span_s);
    look->resends = host->resends;
    look->timeouts = host->timeouts;
    look->tail_probes = host->tail_probes;
    look->steal_share = cpu[CPU_STEAL] / 100;
    look->idle_cpus = (1 - cpu[CPU_BUSY] / 100) * cpu[CPU_ONLINE];
    look->allowed_cpus = isnan(job->part.cpus) ? cpu[CPU_ONLINE] : job->part.cpus;
    look->lacks_memory |= memory[MEMORY_AVAILABLE] < memory[MEMORY_TOTAL] / 10 ||
                          sample_values(rates, SUBJECT_PAGING)[PAGING_SWAP_IN] > 0;
}

void running_job_look(RunningJob *job, const HostLook *host, GArray *losses)
{
    JobPart *part = &job->part;
    JobLook look = {.from_s = part->to_s, .span_s = host->rates->time_s - part->to_s};
    /* After the clock has stepped, the time between the looks still holds. */
    if (!(look.span_s > 0) || (*part->id && look.span_s > 2 * seconds_of(host->rates->span_ns)))
        look.span_s = seconds_of(host->rates->span_ns);
    double use[JOB_MEASURES] = {[JOB_SPAN] = look.span_s};
    add_members(job, host->table, &look, use);
    add_cgroup(job, host, &look, use);
    job_threads_end(&job->threads, host->table, use[JOB_CPU], &look);
    look.held_cpus =
        CPU_COUNT(&job->threads.held) < CPU_SETSIZE ? CPU_COUNT(&job->threads.held) : 0;
    add_host(job, host, &look, use);
    use[JOB_DELAY] = look.worst_delay_s;
    use[JOB_FAULTS] = look.faults;
    part->knows_delay |= job->threads.has_read_any;
    part->to_s += look.span_s;
    job_part_add_use(part, use);

    g_autoptr(GArray) rivals =
        look.worst_delay_s > 0 || look.faults > 0 || look.is_blocked || look.io_stall_s > 0
            ? list_rivals(job, host)
            : ARRAY_OF(Rival);
    look.rivals = rivals;
    guint first = losses->len;
    job_losses_find(&look, losses);
    for (guint i = first; i < losses->len; i++)
        job_part_add_loss(part, ARRAY_AT(JobLoss, losses, i));
}
