#include "loadmon/jobs/tracker.h"

#include "loadmon/procfs.h"

#include <math.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_JOBS = 4096,
    MOST_PROGRAMS = 256,
    /* A process is put into its job just after it starts. One that came by ssh is adopted later. */
    EAGER_LOOKS = 3,
    LOOKS_BETWEEN = 30,
    MOST_DOUBTED = 2,
};

/* Outside the batch system, a program counts from this share of a CPU, until it has been idle for
 * so long. One that was briefer is not kept. */
static const double busy_share = 0.25, longest_idle_s = 30, briefest_s = 3;

typedef struct {
    int64_t start_ticks;
    unsigned looks;
    char id[JOB_ID_BYTES];
} Member;

JobTracker *job_tracker_new(const char *root)
{
    JobTracker tracker = {
        g_strdup(root),
        kernel_files_new(root),
        g_hash_table_new_full(NULL, NULL, NULL, g_free),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)running_job_free),
        NAN,
        NAN,
        NAN,
        NAN,
        .totals.lost_s = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
    return g_memdup2(&tracker, sizeof tracker);
}

void job_tracker_free(JobTracker *tracker)
{
    g_free(tracker->root);
    kernel_files_free(tracker->files);
    g_hash_table_unref(tracker->members);
    g_hash_table_unref(tracker->jobs);
    g_hash_table_unref(tracker->totals.lost_s);
    g_free(tracker);
}

/* Not before the last look, since nothing is known of that time. */
static double start_of(const Process *process, const HostLook *host)
{
    struct timespec up;
    clock_gettime(CLOCK_BOOTTIME, &up);
    double age_s = (double)up.tv_sec + 1e-9 * (double)up.tv_nsec -
                   (double)process->stat.start_ticks / (double)sysconf(_SC_CLK_TCK);
    return host->rates->time_s - CLAMP(age_s, 0, seconds_of(host->rates->span_ns));
}

static void read_cgroup(JobTracker *tracker, const Process *process, const HostLook *host,
                        Member *member)
{
    g_autofree char *path = g_strdup_printf("%s/%d/cgroup", host->table->proc, process->pid),
                    *text = NULL;
    g_auto(JobCgroup) cgroup = {.uid = -1};
    if (!g_file_get_contents(path, &text, NULL, NULL) || !job_cgroup_parse(text, &cgroup))
        return;
    g_strlcpy(member->id, cgroup.id, sizeof member->id);
    RunningJob *known = g_hash_table_lookup(tracker->jobs, member->id);
    if (known && !known->part.step_count) {
        known->part.from_s = known->part.to_s = fmin(known->part.from_s, start_of(process, host));
    } else if (!known && g_hash_table_size(tracker->jobs) < MOST_JOBS) {
        uint32_t uid = (uint32_t)MAX(cgroup.uid, 0);
        g_hash_table_insert(tracker->jobs, g_strdup(member->id),
                            running_job_new(tracker->root, &cgroup, uid, start_of(process, host),
                                            host->rates->span_ns > 0));
    }
}

static RunningJob *batch_job_of(JobTracker *tracker, const Process *process, const HostLook *host)
{
    Member *member = g_hash_table_lookup(tracker->members, GINT_TO_POINTER(process->pid));
    if (!member || member->start_ticks != process->stat.start_ticks) {
        member = g_new0(Member, 1);
        member->start_ticks = process->stat.start_ticks;
        g_hash_table_insert(tracker->members, GINT_TO_POINTER(process->pid), member);
    }
    if (!*member->id && (!member->looks || process->recent_cpu_ns) &&
        (member->looks++ < EAGER_LOOKS || member->looks % LOOKS_BETWEEN == 0))
        read_cgroup(tracker, process, host, member);
    return *member->id ? g_hash_table_lookup(tracker->jobs, member->id) : NULL;
}

/* Its key has a slash, which no id has. */
static RunningJob *program_of(JobTracker *tracker, const Process *process, const HostLook *host)
{
    g_autofree char *key = g_strdup_printf("%u/%s", process->uid, process->stat.name);
    RunningJob *job = g_hash_table_lookup(tracker->jobs, key);
    if (job || (double)process->recent_cpu_ns < busy_share * (double)host->rates->span_ns ||
        g_hash_table_size(tracker->jobs) >= (guint)tracker->totals.running + MOST_PROGRAMS)
        return job;
    job = running_job_new(tracker->root, &(JobCgroup){.uid = process->uid}, process->uid,
                          start_of(process, host), true);
    g_hash_table_insert(tracker->jobs, g_steal_pointer(&key), job);
    return job;
}

static void sort_processes(JobTracker *tracker, HostLook *host)
{
    POINTERS_EACH (const Process, process, host->table->all) {
        bool is_the_kernels = !process->stat.resident_bytes;
        RunningJob *job = is_the_kernels ? NULL : batch_job_of(tracker, process, host);
        if (!job && !is_the_kernels && process->recent_cpu_ns)
            job = program_of(tracker, process, host);
        if (job)
            g_ptr_array_add(job->members, (void *)process);
        if (process->recent_cpu_ns + process->recent_children_ns > host->rates->span_ns / 500 ||
            process->recent_major_faults || process->stat.state == 'D')
            g_array_append_vals(
                host->neighbours,
                &(Neighbour){process, job, allowed_cpus_of(host->table, process->pid)}, 1);
    }
}

static double rise_of(double *before, double now)
{
    double gain = now - *before;
    *before = now;
    return gain;
}

/* A receiver that is off its CPU answers late, and then reports the resend as needless. That may
 * come a look later, so the first few count only at the next. */
static void keep_needed(JobTracker *tracker, HostLook *host, double needless)
{
    double resends = fmax(sample_values(host->rates, SUBJECT_TCP)[TCP_RETRANSMITS], 0) *
                     seconds_of(host->rates->span_ns),
           open = fmax(tracker->doubted + resends - fmax(needless, 0), 0);
    tracker->doubted = fmin(fmin(open, resends), MOST_DOUBTED);
    host->resends = open - tracker->doubted;
    host->timeouts *= fmin(open / resends, 1) * (host->resends > 0);
    host->tail_probes *= fmin(open / resends, 1) * (host->resends > 0);
}

/* These are read only while there are jobs. */
static void count_events(JobTracker *tracker, HostLook *host)
{
    bool is_wanted = g_hash_table_size(tracker->jobs) > 0;
    const char *text = is_wanted ? kernel_files_read(tracker->files, "proc/net", "netstat") : "";
    host->timeouts = rise_of(&tracker->timeouts, procfs_column(text, "TcpExt:", "TCPTimeouts"));
    host->tail_probes =
        rise_of(&tracker->tail_probes, procfs_column(text, "TcpExt:", "TCPLossProbes"));
    keep_needed(tracker, host,
                rise_of(&tracker->needless, procfs_column(text, "TcpExt:", "TCPDSACKRecv")));
    text = tracker->totals.running ? kernel_files_read(tracker->files, "proc", "vmstat") : "";
    host->oom_kills = rise_of(&tracker->oom_kills, procfs_keyed(text, "oom_kill"));
}

static void look_at(JobTracker *tracker, RunningJob *job, const HostLook *host)
{
    g_autoptr(GArray) losses = ARRAY_OF(JobLoss);
    double before_s = job->part.to_s;
    int kills = job->part.oom_kills;
    running_job_look(job, host, losses);
    if (!*job->part.id)
        return;
    tracker->totals.run_s += job->part.to_s - before_s;
    tracker->totals.killed += (uint64_t)(job->part.oom_kills - kills);
    ARRAY_EACH (const JobLoss, loss, losses) {
        double *sum_s = g_hash_table_lookup(tracker->totals.lost_s, loss->cause);
        if (!sum_s)
            g_hash_table_insert(tracker->totals.lost_s, (void *)loss->cause,
                                sum_s = g_new0(double, 1));
        *sum_s += loss->lost_s;
    }
}

static gboolean is_gone(void *pid, void *member, void *table)
{
    return !process_table_find(table, GPOINTER_TO_INT(pid));
}

void job_tracker_look(JobTracker *tracker, const ProcessTable *table, const Sample *rates,
                      const Sample *latest, GPtrArray *ended)
{
    g_autoptr(GArray) neighbours = ARRAY_OF(Neighbour);
    HostLook host = {table, rates, latest, .neighbours = neighbours};
    g_hash_table_foreach_remove(tracker->members, is_gone, (void *)table);
    sort_processes(tracker, &host);
    count_events(tracker, &host);
    tracker->totals.running = 0;
    GHashTableIter jobs;
    g_hash_table_iter_init(&jobs, tracker->jobs);
    for (void *key, *value; g_hash_table_iter_next(&jobs, &key, &value);) {
        RunningJob *job = value;
        JobPart *part = &job->part;
        bool lives =
            job->members->len || (!*part->id && rates->time_s - part->to_s < longest_idle_s);
        if (job->members->len && rates->span_ns > 0)
            look_at(tracker, job, &host);
        g_ptr_array_set_size(job->members, 0);
        tracker->totals.running += lives && *part->id;
        if (lives)
            continue;
        part->is_running = false;
        part->oom_kills += job->lacked_memory && host.oom_kills > 0;
        tracker->totals.killed += job->lacked_memory && host.oom_kills > 0;
        if (!*part->id && !part->key && part->to_s - part->from_s < briefest_s) {
            g_hash_table_iter_remove(&jobs);
            continue;
        }
        g_hash_table_iter_steal(&jobs);
        g_free(key);
        g_ptr_array_add(ended, job);
    }
}
