#include "trace/run/trace.h"

#include "common/text.h"
#include "trace/run/implied_waits.h"
#include "trace/run/match.h"
#include "trace/run/retime.h"

enum { MAX_NAMED_TASKS = 3 };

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

static Trace *trace_new(Run *run)
{
    Trace *trace = g_new(Trace, 1);
    *trace = (Trace){.run = run,
                     .tasks = ARRAY_OF(Task),
                     .hosts = ARRAY_OF(Host),
                     .regions = ARRAY_OF(TraceRegion),
                     .transfers = ARRAY_OF(Transfer),
                     .dependencies = ARRAY_OF(Dependency),
                     .sources = ARRAY_OF(Point),
                     .is_complete = !run->lost_streams,
                     .problems = g_ptr_array_new_with_free_func(g_free)};
    g_array_set_clear_func(trace->tasks, task_clear);
    g_array_set_clear_func(trace->hosts, host_clear);
    g_array_set_clear_func(trace->regions, region_clear);
    ARRAY_EACH (const RunHost, source, run->hosts) {
        Host host = {source->id,
                     run->topology ? topology_find_host(run->topology, source->id, source->id) : -1,
                     ARRAY_OF(HostSample), ARRAY_OF(ProcessRecord)};
        g_array_append_val(trace->hosts, host);
        ARRAY_EACH (const ClockFix, fix, source->fixes)
            trace->clock_error_ns = fix->error_ns < 0 || trace->clock_error_ns < 0
                                        ? -1
                                        : MAX(trace->clock_error_ns, fix->error_ns);
    }
    POINTERS_EACH (const char, note, run->notes)
        g_ptr_array_add(trace->problems, g_strdup(note));
    return trace;
}

void trace_free(Trace *trace)
{
    GArray *arrays[] = {trace->tasks,     trace->hosts,        trace->regions,
                        trace->transfers, trace->dependencies, trace->sources};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_array_unref(arrays[i]);
    g_ptr_array_unref(trace->problems);
    run_free(trace->run);
    g_free(trace->name);
    g_free(trace);
}

static void add_problem(Trace *trace, char *sentence)
{
    trace->is_complete = false;
    g_ptr_array_add(trace->problems, sentence);
}

static void add_damage(Trace *trace, const char *damage)
{
    trace->is_damaged = true;
    add_problem(trace, g_strdup_printf("%s. Its events from there on are missing.", damage));
}

typedef struct {
    const RunStream *stream;
    uint32_t kind, flags;
    int32_t task, parent;
    const char *host;
} Entry;

/* Hosts first, so that tasks know whether theirs has samples. Then the tasks that nobody spawned,
 * then the rest by host. */
static int compare_entries(const void *first, const void *second)
{
    const Entry *a = first, *b = second;
    if (a->kind != b->kind)
        return COMPARE(b->kind, a->kind);
    if (!a->parent != !b->parent)
        return a->parent ? 1 : -1;
    int order = text_compare_natural(a->host, b->host);
    return order ? order : COMPARE(a->task, b->task);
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
        Entry entry = {stream,       header->kind,        header->flags,
                       header->task, header->parent_task, trace_host(trace, stream->host)->id};
        g_array_append_val(entries, entry);
        if ((bytes += MIN(header->record_bytes, max_record_bytes + 1)) > max_record_bytes) {
            error_set(error, "%s holds more than the limit of 4 GiB of records", trace->run->path);
            return NULL;
        }
    }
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
        decode_thread(trace, entry->stream->host, reader, ends);
    if (!reader || stream_reader_damage(reader))
        add_damage(trace, reader ? stream_reader_damage(reader) : fault->message);
    if (entry->flags & STREAM_CUT_SHORT)
        add_problem(trace, g_strdup_printf("Recording on %s stopped early: the disk was nearly "
                                           "full, or a stream reached its limit.",
                                           entry->host));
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
        add_problem(trace, entry->task
                               ? g_strdup_printf(
                                     "The job lost its connection to PVM on %s. Was pvmd stopped?",
                                     entry->host)
                               : g_strdup_printf("The job could not reach PVM on %s. Is pvmd "
                                                 "running? 'pvm HOSTFILE' starts it.",
                                                 entry->host));
        return;
    }
}

static void report_unended_tasks(Trace *trace)
{
    guint count = 0;
    for (int i = 0; i < (int)trace->tasks->len; i++) {
        const Task *task = trace_task(trace, i);
        int32_t region = task_end(task)->step == STEP_NONE ? task_end(task)->region : COMPUTING;
        if (!task->has_ended && count++ < MAX_NAMED_TASKS)
            add_problem(trace,
                        g_strdup_printf("Task %d (%s on %s) did not finish; it was last seen %s%s.",
                                        i, task->name, trace_host(trace, task->host)->id,
                                        region == COMPUTING ? "computing" : "in ",
                                        region == COMPUTING
                                            ? ""
                                            : ARRAY_AT(TraceRegion, trace->regions, region)->name));
    }
    if (count > MAX_NAMED_TASKS)
        add_problem(trace, g_strdup_printf("Nor did %u more task%s.", count - MAX_NAMED_TASKS,
                                           plural(count - MAX_NAMED_TASKS)));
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
    if (unseen)
        add_problem(trace,
                    g_strdup_printf("%u spawned task%s left no trace. Is pmond running on every "
                                    "host, and is pmon installed at the same path there?",
                                    unseen, plural(unseen)));
    recognise_tasks(trace);
    report_runtime_down(trace, entries);
    report_unended_tasks(trace);
    find_waits_for_exits(trace);
    settle_times(trace);
    confirm_polling(trace);
    trace->name = g_strdup(trace_task(trace, 0)->name);
    return g_steal_pointer(&trace);
}
