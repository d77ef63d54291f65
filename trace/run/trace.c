#include "trace/run/trace.h"

#include "common/text.h"
#include "trace/run/collectives.h"
#include "trace/run/drift.h"
#include "trace/run/endings.h"
#include "trace/run/implied_waits.h"
#include "trace/run/match.h"
#include "trace/run/retime.h"

/* About 100 million calls, which take some 16 GB of memory. */
static const uint64_t max_record_bytes = UINT64_C(4) << 30;

static void task_clear(void *data)
{
    Task *task = data;
    g_free(task->name);
    g_array_unref(task->moments);
}

static void host_clear(void *data)
{
    Host *host = data;
    g_array_unref(host->samples);
    g_array_unref(host->processes);
}

static void region_clear(void *region)
{
    g_free(((TraceRegion *)region)->name);
}

static void site_clear(void *data)
{
    TraceSite *site = data;
    g_free(site->source);
    g_free(site->function);
}

static Trace *trace_new(Run *run)
{
    Trace *trace = g_new(Trace, 1);
    *trace = (Trace){.run = run,
                     .tasks = ARRAY_OF(Task),
                     .hosts = ARRAY_OF(Host),
                     .regions = ARRAY_OF(TraceRegion),
                     .transfers = ARRAY_OF(Transfer),
                     .dependencies = ARRAY_OF(Dependency),
                     .sites = ARRAY_OF(TraceSite),
                     .marks = ARRAY_OF(TraceMark),
                     .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                     .sources = ARRAY_OF(Point),
                     .is_complete = !run->lost_streams && !run->was_interrupted,
                     .problems = g_ptr_array_new_with_free_func(g_free)};
    g_array_set_clear_func(trace->tasks, task_clear);
    g_array_set_clear_func(trace->hosts, host_clear);
    g_array_set_clear_func(trace->regions, region_clear);
    g_array_set_clear_func(trace->sites, site_clear);
    ARRAY_EACH (const RunHost, source, run->hosts) {
        Host host = {source->id,
                     run->topology ? topology_find_host(run->topology, source->id, source->id) : -1,
                     ARRAY_OF(HostSample), ARRAY_OF(ProcessRecord)};
        g_array_append_val(trace->hosts, host);
    }
    POINTERS_EACH (const char, note, run->notes)
        g_ptr_array_add(trace->problems, g_strdup(note));
    return trace;
}

void trace_free(Trace *trace)
{
    GArray *arrays[] = {trace->tasks,        trace->hosts,   trace->regions, trace->transfers,
                        trace->dependencies, trace->sources, trace->sites,   trace->marks};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_ptr_array_unref(trace->problems);
    g_hash_table_unref(trace->names);
    run_free(trace->run);
    g_free(trace->name);
    g_free(trace);
}

void trace_add_problem(Trace *trace, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    trace->is_complete = false;
    g_ptr_array_add(trace->problems, g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

static void add_damage(Trace *trace, const char *damage)
{
    trace->is_damaged = true;
    trace_add_problem(trace, "%s. Its events from there on are missing.", damage);
}

typedef struct {
    const RunStream *stream;
    uint32_t kind, flags;
    int32_t task, parent;
    const char *host;
    int32_t pid;
    int64_t start_ns;
    bool is_mpi;
    uint32_t job_name;
    int job; /* from 1 */
} Entry;

/* Hosts first, so that tasks know whether theirs has samples. Then the tasks that nobody spawned,
 * then the rest by host; and MPI jobs by rank. */
static int compare_entries(const void *first, const void *second)
{
    const Entry *a = first, *b = second;
    if (a->kind != b->kind)
        return COMPARE(b->kind, a->kind);
    if (a->job != b->job)
        return COMPARE(a->job, b->job);
    if (a->job)
        return a->task != b->task ? COMPARE(a->task, b->task) : COMPARE(a->start_ns, b->start_ns);
    if (!a->parent != !b->parent)
        return a->parent ? 1 : -1;
    int order = text_compare_natural(a->host, b->host);
    return order ? order : COMPARE(a->task, b->task);
}

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const Entry *)a)->start_ns, ((const Entry *)b)->start_ns);
}

static int number_for(GHashTable *numbers, char *key, int otherwise)
{
    int known = GPOINTER_TO_INT(g_hash_table_lookup(numbers, key));
    g_hash_table_insert(numbers, key, GINT_TO_POINTER(known ? known : otherwise));
    return known ? known : otherwise;
}

/* One command may start several MPI jobs. Of those with the same name, or with none, the nth
 * process to have some rank belongs to the nth. */
static void number_jobs(GArray *entries)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int jobs = 0;
    g_array_sort(entries, compare_starts);
    ARRAY_EACH (Entry, entry, entries) {
        if (!entry->is_mpi)
            continue;
        char *rank = g_strdup_printf("rank %u %d", entry->job_name, entry->task);
        int before = GPOINTER_TO_INT(g_hash_table_lookup(numbers, rank));
        int nth = number_for(numbers, g_strdup_printf("%s on %s %d", rank, entry->host, entry->pid),
                             before + 1);
        g_hash_table_insert(numbers, rank, GINT_TO_POINTER(MAX(before, nth)));
        entry->job =
            number_for(numbers, g_strdup_printf("job %u %d", entry->job_name, nth), jobs + 1);
        jobs = MAX(jobs, entry->job);
    }
}

static GArray *survey_streams(Trace *trace, GError **error)
{
    g_autoptr(GArray) entries = ARRAY_OF(Entry);
    uint64_t bytes = 0;
    ARRAY_EACH (const RunStream, stream, trace->run->streams) {
        g_autoptr(GError) fault = NULL;
        g_autoptr(StreamReader) reader = run_read_stream(trace->run, stream, &fault);
        if (!reader) {
            add_damage(trace, fault->message);
            continue;
        }
        const StreamHeader *header = stream_reader_header(reader);
        const RunHost *clock = ARRAY_AT(RunHost, trace->run->hosts, stream->host);
        Entry entry = {stream,
                       header->kind,
                       header->flags,
                       header->task,
                       header->parent_task,
                       clock->id,
                       header->pid,
                       run_align(clock, header->start_ns),
                       header->runtime == RUNTIME_MPI,
                       header->job,
                       0};
        g_array_append_val(entries, entry);
        if ((bytes += MIN(header->record_bytes, max_record_bytes + 1)) > max_record_bytes) {
            error_set(error, "%s holds more than the limit of 4 GiB of records", trace->run->path);
            return NULL;
        }
    }
    number_jobs(entries);
    g_array_sort(entries, compare_entries);
    return g_steal_pointer(&entries);
}

static void decode_entry(Trace *trace, const Entry *entry, LooseEnds *ends)
{
    g_autoptr(GError) fault = NULL;
    g_autoptr(StreamReader) reader = run_read_stream(trace->run, entry->stream, &fault);
    if (reader && entry->kind == STREAM_HOST)
        decode_host(trace, entry->stream->host, reader);
    if (reader && entry->kind == STREAM_THREAD)
        decode_thread(trace, entry->stream->host, entry->job, reader, ends);
    if (!reader || stream_reader_damage(reader))
        add_damage(trace, reader ? stream_reader_damage(reader) : fault->message);
    if (entry->flags & STREAM_CUT_SHORT)
        trace_add_problem(trace,
                          "Recording on %s stopped early: the disk was nearly full, or a stream "
                          "reached its limit (--max-size).",
                          entry->host);
}

/* pmond knows a process as a task only from its first traced call on, and only on its own host,
 * though hosts that are containers may see each other's processes. */
static void recognise_tasks(Trace *trace)
{
    g_autoptr(GHashTable) tasks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    ARRAY_EACH (const Task, task, trace->tasks)
        g_hash_table_add(tasks, g_strdup_printf("%d %.15s", task->pid, task->name));
    ARRAY_EACH (Host, host, trace->hosts) {
        g_autoptr(GHashTable) own_pids = g_hash_table_new(NULL, NULL);
        ARRAY_EACH (const ProcessRecord, process, host->processes)
            if (process->head.subject == ROLE_TASK)
                g_hash_table_add(own_pids, GINT_TO_POINTER(process->pid));
        ARRAY_EACH (ProcessRecord, process, host->processes) {
            char key[32];
            g_snprintf(key, sizeof key, "%d %s", process->pid, process->name);
            if (g_hash_table_contains(own_pids, GINT_TO_POINTER(process->pid)) ||
                g_hash_table_contains(tasks, key))
                process->head.subject = ROLE_TASK;
        }
    }
}

static void report_runtime_down(Trace *trace, const GArray *entries)
{
    ARRAY_EACH (const Entry, entry, entries) {
        if (!(entry->flags & STREAM_RUNTIME_DOWN))
            continue;
        if (entry->task)
            trace_add_problem(trace, "The job lost its connection to PVM on %s. Was pvmd stopped?",
                              entry->host);
        else
            trace_add_problem(
                trace,
                "The job could not reach PVM on %s. Is pvmd running? 'pvm HOSTFILE' starts it.",
                entry->host);
        return;
    }
}

/* A moment that the clocks put before its cause moves to just after it. The shift then fades by
 * 1% of each later interval, so that one correction does not displace the rest of the task. */
static int64_t after_its_cause(void *data, const RetimeStep *step)
{
    Trace *trace = data;
    int64_t time_ns = step->moment->time_ns;
    if (step->previous_ns != NO_TIME) {
        int64_t interval_ns = time_ns - step->moment[-1].time_ns;
        time_ns = MAX(time_ns, step->previous_ns + interval_ns - interval_ns / 100);
    }
    if (step->ready_ns <= time_ns)
        return time_ns;
    trace->corrected++;
    trace->largest_correction_ns =
        MAX(trace->largest_correction_ns, step->ready_ns - step->moment->time_ns);
    return step->ready_ns;
}

static void settle_times(Trace *trace)
{
    g_autoptr(MomentTable) times = trace_retime(trace, after_its_cause, trace);
    int64_t origin_ns = INT64_MAX;
    for (guint task = 0; task < trace->tasks->len; task++)
        origin_ns = MIN(origin_ns, times->of_task[task][0]);
    for (int index = 0; index < (int)trace->tasks->len; index++) {
        const Task *task = trace_task(trace, index);
        for (guint i = 0; i < task->moments->len; i++) {
            Moment *moment = task_moment(task, i);
            moment->time_ns = times->of_task[index][i] - origin_ns;
            moment->run_delay_ns =
                i ? MIN(moment->run_delay_ns, moment->time_ns - moment[-1].time_ns) : 0;
        }
        trace->wall_ns = MAX(trace->wall_ns, task_end(task)->time_ns);
    }
    ARRAY_EACH (Host, host, trace->hosts)
        ARRAY_EACH (HostSample, sample, host->samples)
            sample->time_ns -= origin_ns;
}

Trace *trace_load(const char *path, GError **error)
{
    Run *run = run_open(path, error);
    if (!run)
        return NULL;
    g_autoptr(Trace) trace = trace_new(run);
    g_autoptr(GArray) entries = survey_streams(trace, error);
    if (!entries)
        return NULL;
    g_auto(LooseEnds) ends = loose_ends_new();
    ARRAY_EACH (const Entry, entry, entries)
        decode_entry(trace, entry, &ends);
    if (!trace->tasks->len) {
        error_set(error, "%s holds no task that can be read. %s", path,
                  trace->problems->len ? (char *)trace->problems->pdata[trace->problems->len - 1]
                                       : "");
        return NULL;
    }
    guint unseen = match_ends(trace, &ends);
    collectives_match_sure(trace, &ends);
    drift_correct(trace);
    collectives_match_by_time(trace, &ends);
    recognise_tasks(trace);
    report_runtime_down(trace, entries);
    endings_report(trace, unseen);
    find_waits_for_exits(trace);
    settle_times(trace);
    confirm_polling(trace);
    trace->name = g_strdup(trace_task(trace, 0)->name);
    return g_steal_pointer(&trace);
}
