#include "loadmon/process_records.h"

#include "loadmon/thread_stat.h"
#include "trace/format/attach.h"

#include <string.h>
#include <unistd.h>

enum {
    MAX_RECORDS = 512,
    MAX_THREADS_READ = 64, /* in a sample; each takes about 10 µs */
    LEAST_CPU_NS = 200000,
    CLOCK_TURNS = 8, /* a task's clock and run delay are read in one sample of so many */
};

/* One pvmd serves all its user's jobs. MPI's and Slurm's daemons each serve the tasks below them.
 */
static bool is_runtime_daemon(const ProcessTable *table, const Process *process,
                              const JobProcesses *job)
{
    static const char *const of_user[] = {"pvmd", "pvmd3", "pvmgs", NULL};
    static const char *const of_job[] = {"orted",           "prted",     "slurmstepd",
                                         "hydra_pmi_proxy", "pmi_proxy", NULL};
    if (!g_strv_contains(of_job, process->stat.name))
        return process->uid == job->uid && g_strv_contains(of_user, process->stat.name);
    GHashTableIter tasks;
    g_hash_table_iter_init(&tasks, job->tasks);
    for (void *task; g_hash_table_iter_next(&tasks, &task, NULL);)
        if (process_table_is_above(table, process->pid, GPOINTER_TO_INT(task)))
            return true;
    return false;
}

static bool is_task(const JobProcesses *job, int pid)
{
    return g_hash_table_contains(job->tasks, GINT_TO_POINTER(pid));
}

static ProcessRole role_of(const ProcessTable *table, const Process *process,
                           const JobProcesses *job)
{
    if (is_task(job, process->pid))
        return ROLE_TASK;
    if (process->pid == getpid() || process->stat.parent == getpid() ||
        process->pid == job->launcher)
        return ROLE_MONITOR;
    if (is_runtime_daemon(table, process, job))
        return ROLE_HELPER;
    for (int i = 0; process && i < MAX_ANCESTORS; i++) {
        int parent = process->stat.parent;
        if (parent && (parent == job->launcher || is_task(job, parent)))
            return ROLE_HELPER;
        process = process_table_find(table, parent);
    }
    return ROLE_OUTSIDER;
}

/* /proc gives a process the CPU of its first thread, which may be asleep. */
static void add_threads(GArray *records, const ProcessTable *table, ProcessRecord record)
{
    int cpus[MAX_THREADS_READ],
        count = process_running_cpus(table, record.pid, cpus, record.threads);
    record.part = count ? PART_THREAD : PART_WHOLE;
    record.cpu_ns /= MAX(count, 1);
    for (int i = 0; i < MAX(count, 1); i++, record.major_faults = 0) {
        record.last_cpu = count ? (uint16_t)cpus[i] : record.last_cpu;
        g_array_append_val(records, record);
    }
}

static char state_of(const Process *process, bool is_of_job, Quotas *quotas)
{
    bool is_frozen = is_of_job && !process->recent_cpu_ns && quotas_is_frozen(quotas, process->pid);
    return (char)(is_frozen ? 'T' : process->stat.state);
}

/* 0 where the kernel has no such file. */
static uint64_t read_of_cpu(const ProcessTable *table, int cpu, const char *name)
{
    g_autofree char *text = NULL, *path = g_strdup_printf("%s/../sys/devices/system/cpu/cpu%d/%s",
                                                          table->proc, cpu, name);
    return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoull(text, NULL, 10) : 0;
}

static void add_clock(const ProcessTable *table, ProcessRecord *record)
{
    uint64_t khz = read_of_cpu(table, record->last_cpu, "cpufreq/scaling_cur_freq");
    record->clock_mhz = (uint16_t)MIN(khz / 1000, UINT16_MAX);
    record->throttles =
        (uint32_t)(read_of_cpu(table, record->last_cpu, "thermal_throttle/core_throttle_count") +
                   read_of_cpu(table, record->last_cpu, "thermal_throttle/package_throttle_count"));
}

/* For the time after its own last reading, if it is killed. */
static void add_run_delay(const ProcessTable *table, const Process *process, ProcessRecord *record)
{
    ThreadStat thread;
    if (process->stat.cpu_ns >= LEAST_WORK_NS && !is_plumbing_name(process->stat.name) &&
        thread_stat_read_times(table->proc, process->pid, process->pid, &thread))
        record->run_delay_ns = MAX(thread.run_delay_ns, 1);
}

GArray *process_records(const ProcessTable *table, const JobProcesses *job, Quotas *quotas,
                        int64_t span_ns)
{
    GArray *records = ARRAY_OF(ProcessRecord);
    int threads_left = MAX_THREADS_READ;
    POINTERS_EACH (const Process, process, table->watched) {
        bool is_of_job = is_task(job, process->pid);
        char state = state_of(process, is_of_job, quotas);
        bool is_active = process->recent_cpu_ns >= LEAST_CPU_NS || process->recent_major_faults ||
                         (is_of_job && (state == 'T' || process_is_held(process)));
        if (!is_active && !process->recent_children_ns)
            continue;
        ProcessRecord record = {
            RECORD_HEAD(RECORD_PROCESS, ProcessRecord, role_of(table, process, job)),
            process->pid,
            process->uid,
            process->recent_cpu_ns,
            (uint32_t)process->recent_major_faults,
            (uint16_t)process->stat.last_cpu,
            (uint16_t)MIN(process->stat.threads, UINT16_MAX),
            .parent = process->stat.parent,
            .state = state,
            .resident_kib = (uint32_t)MIN(process->stat.resident_bytes >> 10, UINT32_MAX)};
        memcpy(record.name, process->stat.name, sizeof record.name);
        bool has_turn = (table->scans + (unsigned)record.last_cpu) % CLOCK_TURNS == 0;
        if (is_of_job && record.cpu_ns >= span_ns / 2 && has_turn)
            add_clock(table, &record);
        if (is_active && (is_of_job ? has_turn : record.head.subject == ROLE_HELPER))
            add_run_delay(table, process, &record);
        /* One that took under a twentieth of a CPU is not worth the reads. */
        if (record.head.subject == ROLE_OUTSIDER && record.threads > 1 &&
            record.threads <= threads_left && record.cpu_ns >= span_ns / 20) {
            threads_left -= record.threads;
            add_threads(records, table, record);
        } else if (is_active) {
            g_array_append_val(records, record);
        }
        record.head.subject =
            is_of_job || process->pid == job->launcher ? ROLE_HELPER : record.head.subject;
        record.part = PART_CHILDREN;
        record.cpu_ns = process->recent_children_ns;
        record.run_delay_ns = record.major_faults = record.resident_kib = 0;
        g_array_append_vals(records, &record, record.cpu_ns > 0);
    }
    process_records_limit(records);
    return records;
}

void process_record_add(ProcessRecord *sum, const ProcessRecord *part)
{
    sum->cpu_ns = (int64_t)((uint64_t)sum->cpu_ns + (uint64_t)part->cpu_ns);
    sum->major_faults += part->major_faults;
    sum->throttles = MAX(sum->throttles, part->throttles);
    sum->resident_kib = MAX(sum->resident_kib, part->resident_kib);
    sum->run_delay_ns = MAX(sum->run_delay_ns, part->run_delay_ns);
}

void process_records_merge(GArray *records, GHashTable *places, const ProcessRecord *process)
{
    char *key = g_strdup_printf(
        "%u %d %u %u %u %.*s", process->head.subject,
        process->head.subject == ROLE_TASK || process->run_delay_ns ? process->pid : 0,
        process->uid, process->part, process->last_cpu, (int)sizeof process->name, process->name);
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, key));
    if (!place) {
        g_array_append_vals(records, process, 1);
        g_hash_table_insert(places, key, GUINT_TO_POINTER(records->len));
        return;
    }
    g_free(key);
    ProcessRecord *sum = ARRAY_AT(ProcessRecord, records, place - 1);
    process_record_add(sum, process);
    sum->state = process->state;
    sum->clock_mhz = process->clock_mhz ? process->clock_mhz : sum->clock_mhz;
}

static int compare_weights(const void *first, const void *second)
{
    const ProcessRecord *a = first, *b = second;
    int order = COMPARE(b->head.subject == ROLE_TASK, a->head.subject == ROLE_TASK);
    return order ? order : COMPARE(b->cpu_ns, a->cpu_ns);
}

/* Those past the first `named` that are not tasks lose their names. */
static void merge_alike(GArray *records, guint named)
{
    g_autoptr(GArray) all = g_array_copy(records);
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_array_sort(all, compare_weights);
    g_array_set_size(records, 0);
    guint others = 0;
    ARRAY_EACH (ProcessRecord, process, all) {
        if (process->head.subject != ROLE_TASK && others++ >= named)
            *process = (ProcessRecord){process->head,
                                       0,
                                       UID_MANY,
                                       process->cpu_ns,
                                       process->major_faults,
                                       process->last_cpu,
                                       .threads = 1,
                                       .part = process->part};
        process_records_merge(records, places, process);
    }
}

void process_records_limit(GArray *records)
{
    if (records->len > MAX_RECORDS)
        merge_alike(records, G_MAXUINT);
    if (records->len > MAX_RECORDS)
        merge_alike(records, MAX_RECORDS);
}
