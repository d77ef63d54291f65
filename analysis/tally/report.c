/* The document's frame: tasks, hosts, marks and totals. */
#include "analysis/tally/report.h"

#include <math.h>

static json_t *traffic_to_json(const Tally *tally, Traffic traffic)
{
    return json_pack("{sI so}", "messages", (json_int_t)traffic.messages, "bytes",
                     report_bytes(tally, traffic.bytes));
}

static void add_sums(const Tally *tally, json_t *row, const TaskTally *sums, bool knows_run_delay)
{
    static const char *const keys[ACTIVITY_COUNT] = {
        [ACTIVITY_COMPUTE] = "busy_s",    [ACTIVITY_SEND] = "send_s",
        [ACTIVITY_RECEIVE] = "receive_s", [ACTIVITY_COLLECTIVE] = "collective_s",
        [ACTIVITY_MANAGE] = "manage_s",   [ACTIVITY_PACK] = "pack_s",
        [ACTIVITY_FILE] = "file_s",       [ACTIVITY_UNKNOWN] = "unrecorded_s"};
    int64_t blocked_ns = 0, all_ns = 0;
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        json_object_set_new(row, keys[activity],
                            json_seconds(sums->in_ns[activity] -
                                         (activity == ACTIVITY_COMPUTE ? sums->asleep_ns : 0)));
        blocked_ns += activity == ACTIVITY_COMPUTE || activity == ACTIVITY_UNKNOWN
                          ? 0
                          : sums->in_ns[activity];
        all_ns += sums->in_ns[activity];
    }
    knows_run_delay &= report_is_read(sums->unread_ns, all_ns);
    bool lacks_stalls = trace_lacks_stalls(tally->trace);
    json_object_update_new(
        row,
        json_pack("{so so so so so so so}", "sleep_s",
                  lacks_stalls || !report_is_read(sums->unread_outside_ns, all_ns)
                      ? json_null()
                      : json_seconds(sums->asleep_ns),
                  "blocked_s", json_seconds(blocked_ns), "waiting_s",
                  json_seconds(sums->waiting_ns), "run_delay_s",
                  knows_run_delay ? json_seconds(sums->run_delay_ns) : json_null(), "major_faults",
                  lacks_stalls ? json_null() : json_integer((json_int_t)sums->major_faults), "sent",
                  traffic_to_json(tally, sums->sent), "received",
                  traffic_to_json(tally, sums->received)));
}

static bool is_listed(const Tally *tally, int index)
{
    return tally->filter->has_task[index] &&
           trace_lists_task(tally->trace, trace_task(tally->trace, index));
}

static json_t *task_to_json(const Tally *tally, int index)
{
    const Task *task = trace_task(tally->trace, index);
    json_t *row = json_pack("{si so so}", "id", index, "name", json_text(task->name), "host",
                            json_text(trace_host(tally->trace, task->host)->id));
    add_sums(tally, row, &tally->tasks[index], task->knows_run_delay);
    json_object_update_new(
        row,
        json_pack("{si so}", "step", task->step, "peak_bytes",
                  task->peak_bytes ? json_integer((json_int_t)task->peak_bytes) : json_null()));
    json_object_update_new(
        row, json_pack("{si si si so sb so so sI so}", "pid", task->pid, "thread", task->thread,
                       "runtime_id", task->runtime_id, "rank",
                       task->runtime == RUNTIME_MPI ? json_integer(task->runtime_id) : json_null(),
                       "finished", task->has_ended, "start_s",
                       json_seconds(task_event(task, 0)->time_ns), "end_s",
                       json_seconds(task_end(task)->time_ns), "load_tags",
                       (json_int_t)task->load_tags, "overhead_s",
                       task->overhead_ns < 0 ? json_null() : json_seconds(task->overhead_ns)));
    return row;
}

typedef struct {
    uint64_t host;
    TaskTally sums;
    int tasks;
    bool lacks_run_delay;
} HostTally;

static json_t *hosts_to_json(const Tally *tally)
{
    g_auto(OrderedMap) hosts = ORDERED_MAP_OF(HostTally);
    for (int index = 0; index < trace_task_count(tally->trace); index++) {
        if (!is_listed(tally, index))
            continue;
        const TaskTally *part = &tally->tasks[index];
        HostTally *host = ordered_map_at(&hosts, (uint64_t)trace_task(tally->trace, index)->host);
        host->tasks++;
        host->lacks_run_delay |= !trace_task(tally->trace, index)->knows_run_delay;
        for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
            host->sums.in_ns[activity] += part->in_ns[activity];
        host->sums.run_delay_ns += part->run_delay_ns;
        host->sums.asleep_ns += part->asleep_ns;
        host->sums.unread_ns += part->unread_ns;
        host->sums.unread_outside_ns += part->unread_outside_ns;
        host->sums.waiting_ns += part->waiting_ns;
        host->sums.major_faults += part->major_faults;
        traffic_add(&host->sums.sent, part->sent);
        traffic_add(&host->sums.received, part->received);
    }
    json_t *rows = json_array();
    ARRAY_EACH (const HostTally, host, hosts.rows) {
        json_t *row =
            json_pack("{so si}", "id", json_text(trace_host(tally->trace, (int)host->host)->id),
                      "tasks", host->tasks);
        add_sums(tally, row, &host->sums, !host->lacks_run_delay);
        json_array_append_new(rows, row);
    }
    return rows;
}

typedef struct {
    uint64_t region, count;
    int64_t last_ns;
    double last_value;
} MarkTally;

/* For each name, how often it came and when last, with a counter's last value. */
static json_t *marks_to_json(const Tally *tally, bool wants_counters)
{
    g_auto(OrderedMap) marks = ORDERED_MAP_OF(MarkTally);
    for (int index = 0; index < trace_task_count(tally->trace); index++) {
        const Task *task = trace_task(tally->trace, index);
        ARRAY_EACH (const TraceMark, mark, task->marks) {
            int64_t time_ns = task_event(task, mark->event)->time_ns;
            if (mark->is_counter != wants_counters || !tally->filter->has_task[index] ||
                !filter_has_time(tally->filter, time_ns))
                continue;
            MarkTally *sums = ordered_map_at(&marks, (uint64_t)mark->region);
            sums->count++;
            sums->last_value = time_ns >= sums->last_ns ? mark->value : sums->last_value;
            sums->last_ns = MAX(sums->last_ns, time_ns);
        }
    }
    json_t *rows = json_array();
    ARRAY_EACH (const MarkTally, sums, marks.rows)
        json_array_append_new(
            rows,
            json_pack("{so sI so so*}", "name",
                      json_text(ARRAY_AT(TraceRegion, tally->trace->regions, sums->region)->name),
                      "count", (json_int_t)sums->count, "last_s", json_seconds(sums->last_ns),
                      "last_value",
                      !wants_counters              ? NULL
                      : isfinite(sums->last_value) ? json_real(sums->last_value)
                                                   : json_null()));
    return rows;
}

static json_t *probe_cost_to_json(const Trace *trace)
{
    ARRAY_EACH (const Task, task, trace->tasks)
        if (task->timed_cost_ns > 0)
            return json_pack("{sf sf}", "timed_s", task->timed_cost_ns / 1e9, "counted_s",
                             task->counted_cost_ns / 1e9);
    return json_null();
}

json_t *tally_to_json(const Tally *tally, bool with_pairs)
{
    const Trace *trace = tally->trace;
    json_t *document = document_new("pmon-tally", 1), *tasks = json_array();
    for (int i = 0; i < trace_task_count(trace); i++)
        if (is_listed(tally, i))
            json_array_append_new(tasks, task_to_json(tally, i));
    json_t *efficiency =
        json_pack("{so so so so so so}", "awake", json_measure(tally->awake), "parallel",
                  json_measure(tally->parallel), "load_balance", json_measure(tally->load_balance),
                  "communication", json_measure(tally->communication), "serialisation",
                  json_measure(tally->serialisation), "transfer", json_measure(tally->transfer));
    json_object_update_new(document,
                           json_pack("{so sb so so so so so}", "wall_s",
                                     json_seconds(trace->wall_ns), "complete", trace->is_complete,
                                     "from_s", json_seconds(tally->filter->from_ns), "to_s",
                                     json_seconds(tally->filter->to_ns), "efficiency", efficiency,
                                     "tasks", tasks, "hosts", hosts_to_json(tally)));
    g_autoptr(json_t) remarks = json_from_strings(trace->remarks);
    report_calls(tally, document);
    report_messages(tally, with_pairs, document);
    report_waits(tally, document);
    json_t *clock = json_pack(
        "{so sb sI so}", "error_s",
        trace->clock_error_ns < 0 ? json_null() : json_seconds(trace->clock_error_ns),
        "by_messages", trace->is_aligned_by_messages, "corrected", (json_int_t)trace->corrected,
        "largest_correction_s", json_seconds(trace->largest_correction_ns));
    json_object_update_new(document,
                           json_pack("{so so so so so}", "marks", marks_to_json(tally, false),
                                     "counters", marks_to_json(tally, true), "clock", clock,
                                     "overhead_s", json_measure(trace_overhead_s(trace)), "notes",
                                     json_from_strings(trace->problems)));
    json_array_extend(json_object_get(document, "notes"), remarks);
    json_object_set_new(document, "overhead_subtracted",
                        json_boolean(tally->filter->subtracts_overhead));
    json_object_set_new(document, "slurm_job_id", json_text(trace->run->slurm_job_id));
    json_object_set_new(document, "probe_cost", probe_cost_to_json(trace));
    report_inside(tally, document);
    report_node(tally, document);
    return document;
}
