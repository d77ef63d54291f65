#include "loadmon/jobs/job_threads.h"

#include "loadmon/thread_stat.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of a look's span: a thread that wanted less of a CPU is a helper, which nobody waits for. */
static const double working_share = 0.2;

/* Less than these says nothing of brief threads; and what each look keeps of earlier young ones. */
static const double least_missed_share = 0.02, least_young_s = 0.002, kept_share = 0.7;

typedef struct {
    double cpu_s, delay_s;
    double read_s; /* the end of the look that read them */
    int pid;
} Totals;

JobThreads job_threads_new(void)
{
    return (JobThreads){g_hash_table_new_full(NULL, NULL, NULL, g_free), .has_read_any = false};
}

void job_threads_clear(JobThreads *threads)
{
    g_hash_table_unref(threads->totals);
}

typedef struct {
    const ProcessTable *table;
    double last_s;
} Sifting;

/* A process that has not run is not read, and its threads are kept for when it does. */
static gboolean has_ended(void *thread, void *value, void *data)
{
    const Totals *totals = value;
    const Sifting *sifting = data;
    const Process *process = process_table_find(sifting->table, totals->pid);
    return !process || (process->recent_cpu_ns && totals->read_s < sifting->last_s);
}

/* The kernel keeps no run delay of a thread that has ended, as most of a script's or a build's
 * have. They are taken to have fared like the young ones, and as many at once. */
static void add_missed(JobThreads *threads, double missed_s, JobLook *look)
{
    if (!(missed_s > least_missed_share * look->span_s) || threads->young_cpu_s < least_young_s)
        return;
    int at_once = MAX(threads->young_count, 1);
    double delay_s = fmin(missed_s * threads->young_delay_s / threads->young_cpu_s,
                          fmax(at_once * look->span_s - missed_s - threads->counted_young_s, 0));
    if (missed_s + delay_s < working_share * look->span_s)
        return;
    CPU_OR(&threads->held, &threads->held, &threads->young_cpus);
    look->threads = MAX(look->threads, at_once);
    look->cpu_s += missed_s;
    look->delay_s += delay_s;
    look->worst_delay_s =
        fmax(look->worst_delay_s, (delay_s + threads->counted_young_delay_s) / at_once);
}

void job_threads_end(JobThreads *threads, const ProcessTable *table, double cpu_s, JobLook *look)
{
    add_missed(threads, cpu_s - threads->read_cpu_s, look);
    threads->young_cpu_s *= kept_share;
    threads->young_delay_s *= kept_share;
    threads->read_cpu_s = threads->counted_young_s = threads->counted_young_delay_s = 0;
    threads->young_count = 0;
    g_hash_table_foreach_remove(threads->totals, has_ended,
                                &(Sifting){table, look->from_s + look->span_s});
}

cpu_set_t allowed_cpus_of(const ProcessTable *table, int thread)
{
    cpu_set_t cpus;
    if (!table->is_live || sched_getaffinity(thread, sizeof cpus, &cpus) != 0)
        memset(&cpus, 0xff, sizeof cpus);
    return cpus;
}

static void add_young(JobThreads *threads, const ProcessTable *table, const Process *process,
                      int thread, Totals gain, const JobLook *look)
{
    threads->young_cpu_s += gain.cpu_s;
    threads->young_delay_s += gain.delay_s;
    threads->young_cpus = allowed_cpus_of(table, thread);
    threads->young_count += process->stat.state == 'R' && thread == process->pid;
    if (gain.cpu_s + gain.delay_s < working_share * look->span_s) {
        threads->read_cpu_s -= gain.cpu_s;
        return;
    }
    threads->counted_young_s += gain.cpu_s + gain.delay_s;
    threads->counted_young_delay_s += gain.delay_s;
}

static double add_thread(JobThreads *threads, const ProcessTable *table, const Process *process,
                         int thread, JobLook *look)
{
    int pid = process->pid;
    ThreadStat stat;
    if (!thread_stat_read_times(table->proc, pid, thread, &stat))
        return 0;
    threads->has_read_any = true;
    Totals now = {seconds_of(stat.cpu_ns), seconds_of(stat.run_delay_ns),
                  look->from_s + look->span_s, pid},
           gain = now;
    const Totals *before = g_hash_table_lookup(threads->totals, GINT_TO_POINTER(thread));
    /* One that was not read before may have a longer past than this look's. */
    double most_s = before ? 2 * (now.read_s - before->read_s) : 1.1 * look->span_s;
    gain.cpu_s -= before ? before->cpu_s : 0;
    gain.delay_s -= before ? before->delay_s : 0;
    bool is_young = !before;
    g_hash_table_insert(threads->totals, GINT_TO_POINTER(thread), g_memdup2(&now, sizeof now));
    double wanted_s = gain.cpu_s + gain.delay_s;
    threads->read_cpu_s += fmax(gain.cpu_s, 0);
    if (gain.cpu_s < 0 || wanted_s > most_s)
        return 0;
    if (is_young)
        add_young(threads, table, process, thread, gain, look);
    if (wanted_s < working_share * look->span_s)
        return wanted_s;
    cpu_set_t cpus = allowed_cpus_of(table, thread);
    CPU_OR(&threads->held, &threads->held, &cpus);
    look->threads++;
    look->cpu_s += gain.cpu_s;
    look->delay_s += gain.delay_s;
    look->worst_delay_s = fmax(look->worst_delay_s, gain.delay_s);
    return wanted_s;
}

double job_threads_add(JobThreads *threads, const ProcessTable *table, const Process *process,
                       JobLook *look)
{
    if (process->stat.threads < 2)
        return add_thread(threads, table, process, process->pid, look);
    g_autofree char *tasks = g_strdup_printf("%s/%d/task", table->proc, process->pid);
    g_autoptr(GDir) listing = g_dir_open(tasks, 0, NULL);
    double most_s = 0;
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        most_s =
            fmax(most_s, add_thread(threads, table, process, (int)strtol(name, NULL, 10), look));
    return most_s;
}
