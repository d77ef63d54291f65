/* A tally as JSON and as text. */
#include "analysis/tally.h"

#include "common/table.h"
#include "common/text.h"
#include "common/units.h"

#include <math.h>

static double run_delay_s(const Task *task, const TaskTally *sums)
{
    return task->knows_run_delay ? seconds_of(sums->run_delay_ns) : NAN;
}

static json_t *traffic_to_json(Traffic traffic)
{
    return json_pack("{sI sI}", "messages", (json_int_t)traffic.messages, "bytes",
                     (json_int_t)traffic.bytes);
}

static json_t *task_to_json(const Tally *tally, const Trace *trace, int index)
{
    const Task *task = trace_task(trace, index);
    const TaskTally *sums = ARRAY_AT(TaskTally, tally->tasks, index);
    return json_pack(
        "{si so so so so so so si si sb so so so sI sI si so so}", "id", index, "name",
        json_text(task->name), "host", json_text(trace_host(trace, task->host)->id), "busy_s",
        json_seconds(sums->busy_ns), "blocked_s", json_seconds(sums->blocked_ns), "sent",
        traffic_to_json(sums->sent), "received", traffic_to_json(sums->received), "pid", task->pid,
        "runtime_id", task->runtime_id, "finished", task->has_ended, "start_s",
        json_seconds(task_moment(task, 0)->time_ns), "end_s", json_seconds(task_end(task)->time_ns),
        "run_delay_s", json_measure(run_delay_s(task, sums)), "major_faults",
        (json_int_t)sums->major_faults, "load_tags", (json_int_t)task->load_tags, "thread",
        task->thread, "rank",
        task->runtime == RUNTIME_MPI ? json_integer(task->runtime_id) : json_null(), "overhead_s",
        task->overhead_ns < 0 ? json_null() : json_seconds(task->overhead_ns));
}

static json_t *sites_to_json(const Tally *tally, const Trace *trace)
{
    json_t *sites = json_array();
    for (int i = 0; i < (int)trace->sites->len; i++) {
        const TraceSite *site = ARRAY_AT(TraceSite, trace->sites, i);
        const CallTally *sums = ARRAY_AT(CallTally, tally->sites, i);
        json_array_append_new(sites,
                              json_pack("{so so so sI so}", "call",
                                        json_text(trace_site_region(trace, i)->name), "source",
                                        json_text(site->source), "function",
                                        json_text(site->function), "count", (json_int_t)sums->count,
                                        "inclusive_s", json_seconds(sums->inclusive_ns)));
    }
    return sites;
}

/* For each name, how often it came and when last, with a counter's last value. */
static json_t *marks_to_json(const Trace *trace, bool wants_counters)
{
    json_t *marks = json_array();
    g_autofree json_t **of_region = g_new0(json_t *, trace->regions->len + 1);
    ARRAY_EACH (const TraceMark, mark, trace->marks) {
        json_t **sums = &of_region[mark->region];
        double time_s = seconds_of(trace_moment(trace, mark->point)->time_ns);
        if (mark->is_counter != wants_counters)
            continue;
        if (!*sums)
            json_array_append_new(
                marks, *sums = json_pack(
                           "{so}", "name",
                           json_text(ARRAY_AT(TraceRegion, trace->regions, mark->region)->name)));
        json_object_set_new(*sums, "count", json_integer(member_integer(*sums, "count") + 1));
        if (time_s < member_number(*sums, "last_s"))
            continue;
        json_object_set_new(*sums, "last_s", json_measure(time_s));
        if (wants_counters)
            json_object_set_new(*sums, "last_value",
                                isfinite(mark->value) ? json_real(mark->value) : json_null());
    }
    return marks;
}

/* That of the task that it cost most; NaN if unknown. */
static double overhead_s(const Trace *trace)
{
    double most_s = NAN;
    ARRAY_EACH (const Task, task, trace->tasks)
        most_s = task->overhead_ns < 0 ? most_s : fmax(most_s, seconds_of(task->overhead_ns));
    return most_s;
}

json_t *tally_to_json(const Tally *tally, const Trace *trace)
{
    json_t *tasks = json_array(), *calls = json_array();
    for (int i = 0; i < (int)trace->tasks->len; i++)
        json_array_append_new(tasks, task_to_json(tally, trace, i));
    ARRAY_EACH (const CallTally, call, tally->calls)
        json_array_append_new(calls,
                              json_pack("{so sI sI so so}", "name", json_text(call->name), "bytes",
                                        (json_int_t)call->bytes, "count", (json_int_t)call->count,
                                        "inclusive_s", json_seconds(call->inclusive_ns),
                                        "exclusive_s", json_seconds(call->exclusive_ns)));
    json_t *messages =
        json_pack("{sI sI sI}", "matched", (json_int_t)tally->matched, "unmatched",
                  (json_int_t)tally->unmatched, "backwards", (json_int_t)tally->backwards);

    json_t *efficiency =
        json_pack("{so so so so so}", "parallel", json_measure(tally->parallel), "load_balance",
                  json_measure(tally->load_balance), "communication",
                  json_measure(tally->communication), "serialisation",
                  json_measure(tally->serialisation), "transfer", json_measure(tally->transfer));
    json_t *clock =
        json_pack("{so sI so}", "error_s",
                  trace->clock_error_ns < 0 ? json_null() : json_seconds(trace->clock_error_ns),
                  "corrected", (json_int_t)trace->corrected, "largest_correction_s",
                  json_seconds(trace->largest_correction_ns));
    json_t *document = document_new("pmon-tally", 1);
    json_object_update_new(
        document, json_pack("{so sb so so so so so so}", "wall_s", json_seconds(trace->wall_ns),
                            "complete", trace->is_complete, "tasks", tasks, "calls", calls,
                            "messages", messages, "efficiency", efficiency, "clock", clock, "notes",
                            json_from_strings(trace->problems)));
    json_object_update_new(
        document,
        json_pack("{sI so so so so}", "missized_messages", (json_int_t)trace->missized, "sites",
                  sites_to_json(tally, trace), "marks", marks_to_json(trace, false), "counters",
                  marks_to_json(trace, true), "overhead_s", json_measure(overhead_s(trace))));
    return document;
}

static void print_tasks(const Tally *tally, const Trace *trace)
{
    g_autoptr(Table) table = table_new("rllrrrrrrrr");
    table_cells(table, "task", "name", "host", "busy", "blocked", "off CPU", "faults", "sent", "",
                "received", "", NULL);
    for (int i = 0; i < (int)trace->tasks->len; i++) {
        const Task *task = trace_task(trace, i);
        const TaskTally *sums = ARRAY_AT(TaskTally, tally->tasks, i);
        table_cell(table, "%d", i);
        table_cells(table, task->name, trace_host(trace, task->host)->id,
                    format_ns(sums->busy_ns).text, format_ns(sums->blocked_ns).text,
                    format_seconds(run_delay_s(task, sums)).text, NULL);
        table_cell(table, "%" G_GUINT64_FORMAT, sums->major_faults);
        const Traffic *directions[] = {&sums->sent, &sums->received};
        for (size_t way = 0; way < G_N_ELEMENTS(directions); way++) {
            table_cell(table, "%" G_GUINT64_FORMAT, directions[way]->messages);
            table_cells(table, format_bytes((double)directions[way]->bytes).text, NULL);
        }
    }
    table_print(table);
}

static void print_calls(const Tally *tally)
{
    g_autoptr(Table) table = table_new("lrrr");
    table_cells(table, "call", "count", "time", "mean", NULL);
    ARRAY_EACH (const CallTally, call, tally->calls) {
        table_cells(table, call->name, NULL);
        table_cell(table, "%" G_GUINT64_FORMAT, call->count);
        table_cells(table, format_ns(call->inclusive_ns).text,
                    format_seconds(seconds_of(call->inclusive_ns) / (double)call->count).text,
                    NULL);
    }
    table_print(table);
}

void tally_print(const Tally *tally, const Trace *trace)
{
    g_autofree char *name = text_printable(trace->name);
    printf("%s took %s on %u task%s%s.\n\n", name, format_ns(trace->wall_ns).text,
           trace->tasks->len, plural(trace->tasks->len),
           trace->is_complete ? "" : ", as far as it was recorded");
    print_tasks(tally, trace);
    putchar('\n');
    print_calls(tally);
    printf("\nMessages    %" G_GUINT64_FORMAT " matched, %" G_GUINT64_FORMAT
           " unmatched, %" G_GUINT64_FORMAT " received before they were sent\n",
           tally->matched, tally->unmatched, tally->backwards);
    printf("Efficiency  %s = load balance %s × serialisation %s × transfer %s\n",
           format_percent(tally->parallel).text, format_percent(tally->load_balance).text,
           format_percent(tally->serialisation).text, format_percent(tally->transfer).text);
    if (trace->clock_error_ns < 0)
        printf("Clocks      aligned by the hosts' wall clocks");
    else
        printf("Clocks      aligned%s to within %s",
               trace->is_aligned_by_messages ? " by the messages" : "",
               format_ns(trace->clock_error_ns).text);
    if (trace->corrected)
        printf("; %" G_GUINT64_FORMAT " event%s moved by up to %s", trace->corrected,
               plural(trace->corrected), format_ns(trace->largest_correction_ns).text);
    putchar('\n');
    if (!isnan(overhead_s(trace)))
        printf("Tracing     took about %s of a task's time at most (%.2f%% of the run)\n",
               format_seconds(overhead_s(trace)).text,
               100 * overhead_s(trace) / seconds_of(MAX(trace->wall_ns, 1)));
}
