#include "loadmon/jobs/job_threads.h"

#include "loadmon/thread_stat.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of a look's span: a thread that wanted less of a CPU is a helper, which nobody waits for. */
static const double working_share = 0.2;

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

void job_threads_end(JobThreads *threads, const ProcessTable *table, const JobLook *look)
{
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

static double add_thread(JobThreads *threads, const ProcessTable *table, int pid, int thread,
                         JobLook *look)
{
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
    g_hash_table_insert(threads->totals, GINT_TO_POINTER(thread), g_memdup2(&now, sizeof now));
    double wanted_s = gain.cpu_s + gain.delay_s;
    if (gain.cpu_s < 0 || wanted_s > most_s)
        return 0;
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
        return add_thread(threads, table, process->pid, process->pid, look);
    g_autofree char *tasks = g_strdup_printf("%s/%d/task", table->proc, process->pid);
    g_autoptr(GDir) listing = g_dir_open(tasks, 0, NULL);
    double most_s = 0;
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        most_s = fmax(most_s,
                      add_thread(threads, table, process->pid, (int)strtol(name, NULL, 10), look));
    return most_s;
}
