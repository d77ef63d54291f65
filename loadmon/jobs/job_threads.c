#include "loadmon/jobs/job_threads.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Of a look's span: a thread that wanted less of a CPU is a helper, which nobody waits for. */
static const double working_share = 0.2;

typedef struct {
    double cpu_s, delay_s;
} Totals;

JobThreads job_threads_new(void)
{
    return (JobThreads){g_hash_table_new_full(NULL, NULL, NULL, g_free),
                        g_hash_table_new_full(NULL, NULL, NULL, g_free), .has_read_any = false};
}

void job_threads_clear(JobThreads *threads)
{
    g_hash_table_unref(threads->before);
    g_hash_table_unref(threads->now);
}

void job_threads_begin(JobThreads *threads)
{
    GHashTable *spare = threads->before;
    threads->before = threads->now;
    threads->now = spare;
    g_hash_table_remove_all(spare);
    CPU_ZERO(&threads->held);
}

cpu_set_t allowed_cpus_of(const ProcessTable *table, int thread)
{
    cpu_set_t cpus;
    if (!table->is_live || sched_getaffinity(thread, sizeof cpus, &cpus) != 0)
        memset(&cpus, 0xff, sizeof cpus);
    return cpus;
}

static bool read_totals(const ProcessTable *table, int pid, int thread, Totals *totals)
{
    char text[PATH_MAX], *rest;
    g_snprintf(text, sizeof text, "%s/%d/task/%d/schedstat", table->proc, pid, thread);
    AUTO_FD int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text - 1);
    text[MAX(size, 0)] = '\0';
    totals->cpu_s = seconds_of(strtoll(text, &rest, 10));
    totals->delay_s = seconds_of(strtoll(rest, NULL, 10));
    return totals->cpu_s > 0;
}

static double add_thread(JobThreads *threads, const ProcessTable *table, int pid, int thread,
                         JobLook *look)
{
    Totals now;
    if (!read_totals(table, pid, thread, &now))
        return 0;
    threads->has_read_any = true;
    g_hash_table_insert(threads->now, GINT_TO_POINTER(thread), g_memdup2(&now, sizeof now));
    const Totals *before = g_hash_table_lookup(threads->before, GINT_TO_POINTER(thread));
    Totals gain = before ? (Totals){now.cpu_s - before->cpu_s, now.delay_s - before->delay_s} : now;
    double wanted_s = gain.cpu_s + gain.delay_s;
    /* One that was not read before may have a longer past than this look's. */
    if (gain.cpu_s < 0 || wanted_s > (before ? 2 : 1.1) * look->span_s)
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
