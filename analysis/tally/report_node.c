/* Threads that are no tasks, and files. */
#include "analysis/model/file_use.h"
#include "analysis/tally/report.h"

static json_t *thread_to_json(const Tally *tally, int index, guint lane, const double sums_ns[3])
{
    static const char *const kinds[THREAD_KINDS] = {"pthread", "openmp", "blas"};
    const Task *task = trace_task(tally->trace, index);
    const TeamThread *thread = team_thread(&task->team, lane);
    g_autofree char *cpus = CPU_COUNT(&thread->cpus) ? cpus_text(&thread->cpus) : NULL;
    return json_pack(
        "{si so so si so ss so so so so so}", "task", index, "name", json_text(task->name), "host",
        json_text(trace_host(tally->trace, task->host)->id), "pid", task->pid, "thread",
        !lane                   ? json_integer(task->thread)
        : thread->totals.thread ? json_integer(thread->totals.thread)
                                : json_null(),
        "kind", lane ? kinds[thread->totals.kind] : "main", "cpus", json_text(cpus), "cpu_s",
        json_seconds((int64_t)(sums_ns[0] + sums_ns[1])), "busy_s",
        json_seconds((int64_t)sums_ns[0]), "spin_s", json_seconds((int64_t)sums_ns[1]),
        "run_delay_s", json_seconds((int64_t)sums_ns[2]));
}

static void add_threads(const Tally *tally, int index, json_t *rows)
{
    const Task *task = trace_task(tally->trace, index);
    const Team *team = &task->team;
    g_autofree double(*sums_ns)[3] = g_malloc0_n(team->threads->len + 1, sizeof *sums_ns);
    ARRAY_EACH (const ThreadSpan, span, team->spans) {
        double share = (double)filter_overlap_ns(tally->filter, span->from_ns, span->to_ns) /
                       (double)MAX(span->to_ns - span->from_ns, 1);
        sums_ns[span->lane][0] += share * span->work_ns;
        sums_ns[span->lane][1] += share * span->spun_ns;
        sums_ns[span->lane][2] += share * span->delay_ns;
    }
    if (!trace_lists_task(tally->trace, task) && team->threads->len) {
        const TaskTally *own = &tally->tasks[index];
        double busy_ns =
            (double)(own->in_ns[ACTIVITY_COMPUTE] - own->asleep_ns - own->run_delay_ns);
        json_array_append_new(
            rows, thread_to_json(tally, index, 0,
                                 (double[]){MAX(busy_ns, 0), 0, (double)own->run_delay_ns}));
    }
    for (guint lane = 1; lane < team->threads->len; lane++)
        if (sums_ns[lane][0] + sums_ns[lane][1] > 0 &&
            !trace_has_thread(tally->trace, index, team_thread(team, lane)->totals.thread))
            json_array_append_new(rows, thread_to_json(tally, index, lane, sums_ns[lane]));
}

static json_t *file_to_json(const Trace *trace, const FileUse *use)
{
    const TraceFile *file = trace_site_file(trace, use->site);
    return json_pack(
        "{so so si so sI sI sI sI sI so sI so so}", "name", json_text(file ? file->name : NULL),
        "file_system", json_text(file ? file_system_name(file->system) : NULL), "tasks", use->tasks,
        "time_s", json_seconds((int64_t)use->all_ns), "reads", (json_int_t)use->calls[USE_READ],
        "read_bytes", (json_int_t)MIN(use->bytes[USE_READ], 0x1p62), "writes",
        (json_int_t)use->calls[USE_WRITE], "written_bytes",
        (json_int_t)MIN(use->bytes[USE_WRITE], 0x1p62), "syncs", (json_int_t)use->calls[USE_SYNC],
        "metadata_s", json_seconds((int64_t)use->time_ns[USE_METADATA]), "metadata_calls",
        (json_int_t)use->calls[USE_METADATA], "call", report_call(trace, use->site), "source",
        report_source(trace, use->site));
}

void report_node(const Tally *tally, json_t *document)
{
    const Trace *trace = tally->trace;
    json_t *threads = json_array();
    for (int index = 0; index < trace_task_count(trace); index++)
        if (tally->filter->has_task[index])
            add_threads(tally, index, threads);
    g_autofree FileUse *uses = file_uses_of(trace, tally->filter);
    GPtrArray *files = g_ptr_array_new();
    for (guint i = 0; i <= trace->files->len; i++)
        if (uses[i].all_ns > 0)
            g_ptr_array_add(files, file_to_json(trace, &uses[i]));
    json_object_update_new(document, json_pack("{so so}", "threads", threads, "files",
                                               json_sorted_rows(files, "time_s")));
}
