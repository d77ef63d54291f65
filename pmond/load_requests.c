#include "pmond/load_requests.h"

#include <math.h>

enum { MAX_PROCESSES = 100 };

/* The year 10000 keeps all arithmetic on times far from overflow. */
static const int64_t latest_time_s = 253402300800;

/* Six digits are plenty, and keep replies small. */
static json_t *json_rounded(double value)
{
    double scale = fabs(value) >= 1e5   ? 1
                   : fabs(value) >= 100 ? 1e2
                   : fabs(value) >= 0.1 ? 1e4
                                        : 1e7;
    return json_measure(round(value * scale) / scale);
}

void handle_load_sample(Request *request)
{
    const Monitor *monitor = request->components->monitor;
    request_reply(request, json_pack("{so sI}", "sample",
                                     sample_to_json(monitor->latest, request->daemon->config->name),
                                     "samples_taken", (json_int_t)monitor->samples));
}

static json_t *processes_to_json(const Request *request, GArray *all)
{
    const Requester *user = &request->requester;
    g_autoptr(GArray) entries =
        !user->sees_all && monitor_hidepid(request->components->monitor).hides
            ? busy_entries_mask(all, user->uid)
            : g_array_ref(all);
    json_t *list = json_array();
    for (guint i = 0; i < MIN(entries->len, MAX_PROCESSES); i++) {
        const BusyEntry *entry = ARRAY_AT(BusyEntry, entries, i);
        const char *hidden = hidden_process_words(entry->uid);
        json_array_append_new(
            list,
            json_pack("{so so so so so so so so sI}", "count",
                      hidden ? json_null() : json_integer(MAX(entry->count, 1)), "name",
                      json_text(hidden ? hidden : entry->name), "pid",
                      hidden ? json_null() : json_integer(entry->pid), "uid",
                      hidden ? json_null() : json_integer(entry->uid), "cpu_s",
                      json_rounded(entry->cpu_s), "seen_s", json_rounded(entry->span_s),
                      "major_faults",
                      json_rounded(entry->uid == UID_UNSEEN ? NAN : entry->major_faults),
                      "resident_bytes", hidden ? json_null() : json_integer(entry->resident_bytes),
                      "last_seen_s", (json_int_t)entry->time_s));
    }
    return list;
}

/* Over all the host's ports. */
static void add_rdma(json_t *now, const Sample *rates)
{
    ARRAY_EACH (const Reading, reading, rates->readings) {
        const Subject *subject = &subjects[reading->subject];
        bool is_port = reading->subject == SUBJECT_RDMA || reading->subject == SUBJECT_RDMA_HEALTH;
        for (int i = 0; is_port && i < subject->field_count; i++) {
            g_autofree char *key = g_strconcat(subject->name, ".", subject->fields[i].name, NULL);
            if (!isnan(reading->value[i]))
                json_object_set_new(
                    now, key, json_rounded(fmax(member_number(now, key), 0) + reading->value[i]));
        }
    }
}

void handle_load_recent(Request *request)
{
    const Monitor *monitor = request->components->monitor;
    json_t *now = json_object(), *cpu = json_array();
    for (SubjectId id = 0; monitor->row_rates && id < SUBJECT_FIRST_PART; id++) {
        for (int i = 0; i < subjects[id].field_count; i++) {
            g_autofree char *key =
                g_strconcat(subjects[id].name, ".", subjects[id].fields[i].name, NULL);
            json_object_set_new(now, key, json_rounded(sample_values(monitor->row_rates, id)[i]));
        }
    }
    if (monitor->row_rates)
        add_rdma(now, monitor->row_rates);
    json_t *network = json_array();
    for (uint64_t row = monitor->rows - MIN(monitor->rows, MONITOR_RECENT); row < monitor->rows;
         row++) {
        const float *value = monitor->recent[row % MONITOR_RECENT].value;
        json_array_append_new(cpu, json_measure(round(100 * (double)value[LOAD_CPU_BUSY])));
        json_array_append_new(network, json_measure(round((double)value[LOAD_RX_BYTES_PER_S] +
                                                          value[LOAD_TX_BYTES_PER_S])));
    }
    request_reply(request, json_pack("{so so so so}", "now", now, "cpu_percent", cpu,
                                     "network_bytes_per_s", network, "processes",
                                     processes_to_json(request, monitor->processes->busiest)));
}

static bool read_span(Request *request, int64_t *from_s, int64_t *to_s)
{
    *from_s = member_integer(request->head, "from_s");
    *to_s = member_integer(request->head, "to_s");
    if (*from_s >= 0 && *from_s <= *to_s && *to_s < latest_time_s)
        return true;
    request_refuse(request, "the span of time makes no sense.");
    return false;
}

void handle_load_history(Request *request)
{
    int64_t from_s, to_s;
    int subject = subject_find(member_text(request->head, "subject"));
    if (subject < 0) {
        request_refuse(request, "no such subject.");
        return;
    }
    if (!read_span(request, &from_s, &to_s))
        return;
    int64_t step_s = member_integer(request->head, "step_s");
    if (step_s < 1 || step_s > latest_time_s || (to_s - from_s) / step_s > RRD_MAX_POINTS) {
        request_refuse(request, "more than the limit of %d points. Take a longer step.",
                       RRD_MAX_POINTS);
        return;
    }
    const char *part = member_text(request->head, "part"),
               *only = member_text(request->head, "field");
    Grid grid = {from_s, step_s, (size_t)((to_s - from_s) / step_s),
                 member_flag(request->head, "maximum"), NULL};
    bool is_kept = history_read(request->components->monitor->history, (SubjectId)subject,
                                part ? part : "", &grid);
    if (!is_kept && subjects[subject].list_name) {
        g_auto(GStrv) parts =
            history_parts(request->components->monitor->history, (SubjectId)subject);
        g_autofree char *list = g_strjoinv(", ", parts);
        g_free(grid.value);
        request_refuse(request,
                       "there is no history of the %s \"%.72s\". This host has that of: %s.",
                       subjects[subject].name, part ? part : "", *list ? list : "none");
        return;
    }
    json_t *columns = json_object();
    for (int i = 0; i < subjects[subject].kept_count; i++) {
        if (only && field_find(&subjects[subject], only) != i)
            continue;
        json_t *column = json_array();
        for (size_t point = 0; point < grid.count; point++)
            json_array_append_new(column, json_rounded(grid.value[point][i]));
        json_object_set_new(columns, subjects[subject].fields[i].name, column);
    }
    g_free(grid.value);
    request_reply(request, json_pack("{so}", "columns", columns));
}

/* Of all its CPUs, as far as the history knows. */
static double busy_between(const Monitor *monitor, int64_t from_s, int64_t to_s)
{
    int64_t step_s = (to_s - from_s) / RRD_MAX_POINTS + 1;
    Grid grid = {from_s, step_s, (size_t)((to_s - from_s) / step_s), false, NULL};
    history_read(monitor->history, SUBJECT_CPU, "", &grid);
    double sum_s = 0;
    for (size_t i = 0; i < grid.count; i++)
        sum_s +=
            fmax(grid.value[i][CPU_BUSY] / 100 * grid.value[i][CPU_ONLINE], 0) * (double)step_s;
    g_free(grid.value);
    return sum_s;
}

void handle_load_who(Request *request)
{
    int64_t from_s, to_s;
    if (!read_span(request, &from_s, &to_s))
        return;
    g_autoptr(GArray) entries =
        busy_log_read(request->components->monitor->processes->busy_log, from_s, to_s);
    request_reply(
        request, json_pack("{so so}", "processes", processes_to_json(request, entries), "busy_s",
                           json_rounded(busy_between(request->components->monitor, from_s, to_s))));
}
