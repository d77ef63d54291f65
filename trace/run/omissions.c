#include "trace/run/omissions.h"

#include "common/text.h"
#include "common/units.h"
#include "trace/format/attach.h"

#include <math.h>

enum { MOST_NAMED = 5 };

static void report_calls(Trace *trace, const Unmatched *unmatched, Unmodelled why)
{
    static const char *const sentences[UNMODELLED_COUNT] = {
        [UNMODELLED_CALL] = "pmon times these calls, but does not know whom they waited for",
        [UNMODELLED_CALLBACK] = "These calls were made by a callback, inside another MPI call, and "
                                "are not recorded",
        [UNMODELLED_CANCEL] =
            "These calls may have withdrawn a send, after which messages may be paired wrongly",
        [UNMODELLED_PEER] = "These calls reached processes of another job that cannot be named, so "
                            "their messages are unmatched"};
    g_autofree bool *is_named = g_new0(bool, trace->regions->len + 1);
    g_autoptr(GString) names = g_string_new(NULL);
    guint count = 0;
    for (int task = 0; task < trace_task_count(trace); task++) {
        ARRAY_EACH (const UnmodelledCall, call, unmatched[task].unmodelled) {
            if (call->why != why || is_named[call->region])
                continue;
            is_named[call->region] = true;
            ARRAY_AT(TraceRegion, trace->regions, call->region)->is_unmodelled |=
                why == UNMODELLED_CALL;
            if (count++ < MOST_NAMED)
                g_string_append_printf(names, "%s%s", count > 1 ? ", " : "",
                                       ARRAY_AT(TraceRegion, trace->regions, call->region)->name);
        }
    }
    if (count > MOST_NAMED)
        g_string_append_printf(names, " and %u more", count - MOST_NAMED);
    if (count)
        trace_add_omission(trace, "%s: %s.", sentences[why], names->str);
}

static void report_limit(Trace *trace, Limit limit)
{
    static const char *const reasons[LIMIT_COUNT] = {
        [LIMIT_USUAL] = "the most that pmon holds for a job on one host",
        [LIMIT_SPACE] = "a sixteenth of the free space where streams are kept",
        [LIMIT_MEMORY] = "the share that pmon takes of the job's memory",
        [LIMIT_HOST] = "what pmond allowed it; see spool_cap",
        [LIMIT_STREAM] = "a thread's share of the run, or its --max-size",
        [LIMIT_FILE] = "where a file could not grow, as for a full disk, a quota or ulimit -f"};
    const Task *first = NULL;
    guint count = 0;
    ARRAY_EACH (const Task, task, trace->tasks) {
        if (!task->limit_bytes || task->limit != limit)
            continue;
        first = first && first->limited_ns <= task->limited_ns ? first : task;
        count++;
    }
    if (!first)
        return;
    trace->is_complete = false;
    g_ptr_array_add(
        trace->problems,
        g_strdup_printf("From %s on, most calls of %u task%s were only counted. On %s the "
                        "recording neared %s, which is %s.",
                        format_ns(MAX(first->limited_ns, 0)).text, count, plural(count),
                        trace_host(trace, first->host)->id,
                        format_bytes((double)first->limit_bytes).text, reasons[limit]));
}

void omissions_report(Trace *trace, const Unmatched *unmatched)
{
    for (Unmodelled why = 0; why < UNMODELLED_COUNT; why++)
        report_calls(trace, unmatched, why);
    for (Limit limit = 0; limit < LIMIT_COUNT; limit++)
        report_limit(trace, limit);
}

void omissions_report_lone_receipts(Trace *trace)
{
    uint64_t count = 0;
    ARRAY_EACH (const Task, task, trace->tasks)
        for (guint i = 0; task->runtime == RUNTIME_MPI && i < task->receipts->len; i++)
            count += task_receipt(task, i)->kind == END_OF_PROGRAM &&
                     task_receipt(task, i)->send.task == NOBODY;
    if (count && trace->is_complete && !trace->run->source)
        trace_add_omission(trace,
                           "%s message%s received whose send is not in the run, or was not found "
                           "there. The program may reach MPI past the tracer, or connect "
                           "jobs faster than pmon can tell them apart.",
                           format_count((double)count).text, count == 1 ? " was" : "s were");
}

/* One with PVM or MPI is said not to have finished. */
static void report_silent_ends(Trace *trace)
{
    const char *name = NULL;
    guint count = 0;
    for (int i = 0; i < trace_task_count(trace); i++) {
        const Task *task = trace_task(trace, i);
        if (task->ends_unrecorded &&
            task_end(task)->time_ns - task_event(task, task->last_read)->time_ns >= LEAST_WORK_NS)
            name = count++ ? name : task->name;
    }
    if (count)
        trace_add_omission(trace,
                           "%u task%s (%s%s) %s killed, or could not be traced. What %s lack%s is "
                           "taken from the host's samples, which show no threads or files.",
                           count, plural(count), count > 1 ? "first " : "", name,
                           count > 1 ? "were" : "was", count > 1 ? "their records" : "its record",
                           count > 1 ? "" : "s");
}

/* Processes that are too brief to be recorded have no counters, so others may have held them up
 * unseen. */
static void report_brief_work(Trace *trace)
{
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    ARRAY_EACH (const Task, task, trace->tasks)
        g_hash_table_add(pids, GINT_TO_POINTER(task->pid));
    double brief_ns = 0, outside_ns = 0;
    ARRAY_EACH (const ProcessRecord, process,
                trace_host(trace, trace_task(trace, 0)->host)->processes) {
        bool is_brief = process->head.subject == ROLE_HELPER && !is_plumbing_name(process->name) &&
                        (process->part == PART_CHILDREN ||
                         !g_hash_table_contains(pids, GINT_TO_POINTER(process->pid)));
        brief_ns += is_brief ? (double)process->cpu_ns : 0;
        outside_ns += process->head.subject == ROLE_OUTSIDER ? (double)process->cpu_ns : 0;
    }
    if (fmin(brief_ns, outside_ns) >=
        fmax(MOST_UNRECORDED_SHARE * (double)trace->wall_ns, 2.0 * LEAST_WORK_NS))
        trace_add_omission(
            trace,
            "The job did %s of its work in processes that were too brief to be recorded. Others "
            "used the host too, and what that cost them is unknown.",
            format_seconds(brief_ns / 1e9).text);
}

void omissions_report_unasked(Trace *trace)
{
    if (trace->run->is_snapshot)
        return;
    report_silent_ends(trace);
    if (trace_task(trace, 0)->is_unasked)
        report_brief_work(trace);
}
