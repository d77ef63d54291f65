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
        "{si so so so so so so si si sb so so so sI sI}", "id", index, "name",
        json_text(task->name), "host", json_text(trace_host(trace, task->host)->id), "busy_s",
        json_seconds(sums->busy_ns), "blocked_s", json_seconds(sums->blocked_ns), "sent",
        traffic_to_json(sums->sent), "received", traffic_to_json(sums->received), "pid", task->pid,
        "runtime_id", task->runtime_id, "finished", task->has_ended, "start_s",
        json_seconds(task_moment(task, 0)->time_ns), "end_s", json_seconds(task_end(task)->time_ns),
        "run_delay_s", json_measure(run_delay_s(task, sums)), "major_faults",
        (json_int_t)sums->major_faults, "load_tags", (json_int_t)task->load_tags);
}

json_t *tally_to_json(const Tally *tally, const Trace *trace)
{
    json_t *tasks = json_array(), *calls = json_array();
    for (int i = 0; i < (int)trace->tasks->len; i++)
        json_array_append_new(tasks, task_to_json(tally, trace, i));
    ARRAY_EACH (const CallTally, call, tally->calls)
        json_array_append_new(calls, json_pack("{so sI so so}", "name", json_text(call->name),
                                               "count", (json_int_t)call->count, "inclusive_s",
                                               json_seconds(call->inclusive_ns), "exclusive_s",
                                               json_seconds(call->exclusive_ns)));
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
        printf("Clocks      aligned to within %s", format_ns(trace->clock_error_ns).text);
    if (trace->corrected)
        printf("; %" G_GUINT64_FORMAT " event%s moved by up to %s", trace->corrected,
               plural(trace->corrected), format_ns(trace->largest_correction_ns).text);
    putchar('\n');
}
