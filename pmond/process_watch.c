#include "pmond/process_watch.h"

#include "loadmon/rates.h"

#include <math.h>

enum {
    /* Scans take one part in so many of a CPU: while there is something to see, and otherwise. */
    BUSY_PARTS = 600,
    CALM_PARTS = 5000,
    MOST_UNSTORED = 2048,
};

static const double calm_step_s = 5, rarest_step_s = 30, entry_s = 5;

ProcessWatch *process_watch_new(const Config *config)
{
    g_autofree char *log_path = g_build_filename(config->state_directory, "busy.log", NULL),
                    *store_path = g_build_filename(config->state_directory, "jobs.db", NULL);
    ProcessWatch watch = {process_table_new(config->root),
                          .busy_log = busy_log_open(log_path),
                          .busiest = ARRAY_OF(BusyEntry),
                          .tracker = job_tracker_new(config->root),
                          .store = job_store_open(store_path, JOB_STORE_BYTES),
                          .ended =
                              g_ptr_array_new_with_free_func((GDestroyNotify)running_job_free)};
    return g_memdup2(&watch, sizeof watch);
}

void process_watch_free(ProcessWatch *watch)
{
    process_watch_store_jobs(watch);
    process_table_free(watch->table);
    g_clear_pointer(&watch->scanned, sample_unref);
    busy_log_close(watch->busy_log);
    g_clear_pointer(&watch->tally, busy_tally_free);
    g_array_unref(watch->busiest);
    job_tracker_free(watch->tracker);
    job_store_close(watch->store);
    g_ptr_array_unref(watch->ended);
    g_free(watch);
}

static void store_jobs(ProcessWatch *watch, bool with_running)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    POINTERS_EACH (RunningJob, job, watch->ended)
        g_ptr_array_add(parts, &job->part);
    GHashTableIter jobs;
    g_hash_table_iter_init(&jobs, watch->tracker->jobs);
    for (void *job; with_running && g_hash_table_iter_next(&jobs, NULL, &job);)
        if (((RunningJob *)job)->part.step_count)
            g_ptr_array_add(parts, &((RunningJob *)job)->part);
    bool is_stored = !parts->len || job_store_write(watch->store, parts);
    watch->has_news &= !(is_stored && with_running);
    guint kept = is_stored ? 0 : MIN(watch->ended->len, MOST_UNSTORED);
    g_ptr_array_remove_range(watch->ended, 0, watch->ended->len - kept);
}

void process_watch_store_jobs(ProcessWatch *watch)
{
    store_jobs(watch, watch->has_news);
}

bool process_watch_is_running(const ProcessWatch *watch, int64_t key)
{
    GHashTableIter jobs;
    g_hash_table_iter_init(&jobs, watch->tracker->jobs);
    for (void *job; g_hash_table_iter_next(&jobs, NULL, &job);)
        if (((RunningJob *)job)->part.key == key)
            return true;
    return false;
}

/* The first entries are made at once, so that a short burst gets a name too. */
static void log_busy(ProcessWatch *watch, const Sample *rates, bool is_wanted, bool is_blind)
{
    bool is_first = !watch->tally;
    if (is_first && !is_wanted)
        return;
    const double *cpu = sample_values(rates, SUBJECT_CPU);
    double span_s = seconds_of(rates->span_ns);
    watch->tally = is_first ? busy_tally_new() : watch->tally;
    busy_tally_add(watch->tally, watch->table, span_s,
                   is_blind ? fmax(cpu[CPU_BUSY] / 100 * cpu[CPU_ONLINE], 0) * span_s : 0);
    if (!is_first && is_wanted && watch->tally->span_s < entry_s - 0.5)
        return;
    g_array_unref(watch->busiest);
    watch->busiest = busy_tally_take(watch->tally, (int64_t)floor(rates->time_s + 0.01));
    busy_log_append(watch->busy_log, watch->busiest);
    if (!is_wanted) {
        g_clear_pointer(&watch->tally, busy_tally_free);
        g_array_set_size(watch->busiest, 0);
    }
}

/* Half a CPU is at work where nothing was, so a job may have begun. */
static bool has_stirred(const ProcessWatch *watch, const Sample *row)
{
    const double *cpu = row ? sample_values(row, SUBJECT_CPU) : NULL;
    return cpu && cpu[CPU_BUSY] / 100 * cpu[CPU_ONLINE] >= 0.5 &&
           !g_hash_table_size(watch->tracker->jobs);
}

static bool is_due(const ProcessWatch *watch, const Sample *sample, bool is_wanted)
{
    bool is_busy = is_wanted || watch->tally || watch->tracker->totals.running;
    double step_s = fmax(seconds_of(watch->cost_ns) * (is_busy ? BUSY_PARTS : CALM_PARTS),
                         is_busy ? 1 : calm_step_s);
    return !watch->scanned || seconds_of(sample->clock_ns - watch->scanned->clock_ns) >
                                  fmin(step_s, rarest_step_s) - 0.5;
}

void process_watch_tick(ProcessWatch *watch, Sample *sample, const Sample *row, bool is_wanted,
                        bool is_blind)
{
    if (!is_due(watch, sample, is_wanted || has_stirred(watch, row)))
        return;
    int64_t began_ns = process_cpu_ns(0);
    g_autoptr(Sample) before = watch->scanned,
                      rates = rates_between(before ? before : sample, sample);
    watch->scanned = sample_ref(sample);
    process_table_scan(watch->table);
    guint ended = watch->ended->len;
    job_tracker_look(watch->tracker, watch->table, rates, row ? row : rates, watch->ended);
    watch->has_news |= g_hash_table_size(watch->tracker->jobs) > 0;
    if (!before)
        return; /* it read every process's files, and says nothing of what others cost */
    log_busy(watch, rates, is_wanted, is_blind);
    watch->cost_ns = (watch->cost_ns + process_cpu_ns(0) - began_ns) / 2;
    if (watch->ended->len > ended)
        store_jobs(watch, false); /* those that still run can wait for the batch */
}
