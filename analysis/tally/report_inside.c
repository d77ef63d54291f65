/* Sampled lines, and the meters of each region and burst. */
#include "analysis/tally/report.h"

#include "trace/run/unsampled.h"

#include <math.h>

typedef struct {
    uint64_t key;
    int64_t samples, cpu_ns;
} LineTally;

static json_t *line_to_json(const TraceSite *site, const char *function, const LineTally *line,
                            double whole_ns)
{
    return json_pack(
        "{so so so so sI so so}", "source", json_text(site->source), "file", json_text(site->file),
        "line", site->file ? json_integer(site->line) : json_null(), "function",
        json_text(function), "samples", (json_int_t)line->samples, "cpu_s",
        json_seconds(line->cpu_ns), "share", json_measure((double)line->cpu_ns / whole_ns));
}

static json_t *lines_to_json(const Tally *tally)
{
    const Trace *trace = tally->trace;
    g_auto(OrderedMap) lines = ORDERED_MAP_OF(LineTally);
    Unsampled unsampled = unsampled_find(trace, tally->filter);
    int64_t missed_ns = unsampled.missed_ns;
    double whole_ns = (double)unsampled.whole_ns;
    for (int task = 0; task < trace_task_count(trace); task++) {
        ARRAY_EACH (const CodeSample, sample, trace_task(trace, task)->samples) {
            if (!tally->filter->has_task[task] ||
                !filter_has_time(tally->filter, MIN(sample->time_ns, trace->wall_ns)))
                continue;
            LineTally *line = ordered_map_at(&lines, (uint64_t)sample->site);
            line->samples++;
            line->cpu_ns += sample->cpu_ns;
        }
    }
    GPtrArray *rows = g_ptr_array_new();
    ARRAY_EACH (const LineTally, line, lines.rows)
        if (tally->filter->has_place[line->key + 1])
            g_ptr_array_add(rows, line_to_json(trace_site(trace, (int32_t)line->key),
                                               trace_site_region(trace, (int32_t)line->key)->name,
                                               line, whole_ns));
    if (missed_ns && tally->filter->has_place[0])
        g_ptr_array_add(rows, line_to_json(&(TraceSite){.source = "(not sampled)"}, "unknown",
                                           &(LineTally){.cpu_ns = missed_ns}, whole_ns));
    return json_sorted_rows(rows, "cpu_s");
}

/* The values of each kind of meter. */
typedef struct {
    uint64_t key;
    double of[METER_SOFTWARE + 1][METER_VALUES];
    bool has[METER_SOFTWARE + 1];
} MeterTally;

static json_t *with_values(json_t *row, const MeterTally *sums)
{
    const double *hard = sums->of[METER_HARDWARE], *soft = sums->of[METER_SOFTWARE];
    const struct {
        const char *key;
        MeterKind meter;
        double value;
    } values[] = {{"cycles", METER_HARDWARE, round(hard[0])},
                  {"instructions", METER_HARDWARE, round(hard[1])},
                  {"cache_misses", METER_HARDWARE, round(hard[2])},
                  {"instructions_per_cycle", METER_HARDWARE, round(100 * hard[1] / hard[0]) / 100},
                  {"cpu_s", METER_SOFTWARE, round(soft[0]) / 1e9},
                  {"minor_faults", METER_SOFTWARE, round(soft[1])},
                  {"major_faults", METER_SOFTWARE, round(soft[2])}};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++)
        json_object_set_new(row, values[i].key,
                            json_measure(sums->has[values[i].meter] && isfinite(values[i].value)
                                             ? values[i].value
                                             : NAN));
    return row;
}

static void add_reading(MeterTally *sums, MeterKind meter, const MeterReading *reading)
{
    sums->has[meter] = true;
    for (int i = 0; i < METER_VALUES; i++)
        sums->of[meter][i] += reading->values[i];
}

/* A burst is the computing outside any region, and is known by the call that ends it. */
static void add_meters(const Tally *tally, json_t *document)
{
    const Trace *trace = tally->trace;
    g_auto(OrderedMap) places = ORDERED_MAP_OF(MeterTally);
    json_t *tasks = json_array();
    bool has_hardware = false;
    for (int index = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index);
        MeterTally own = {0};
        if (!task->meter || !tally->filter->has_task[index])
            continue;
        has_hardware |= task->meter == METER_HARDWARE;
        ARRAY_EACH (const MeterReading, reading, task->readings) {
            const Event *event = task_event(task, reading->event);
            bool is_burst = !event->place && event->step == STEP_ENTER && event < task_end(task);
            uint32_t place = event[is_burst].place;
            if (!filter_has_time(tally->filter, event->time_ns) || !tally->filter->has_place[place])
                continue;
            add_reading(ordered_map_at(&places, key_of_pair((int32_t)place, is_burst)), task->meter,
                        reading);
            if (event->activity == ACTIVITY_COMPUTE)
                add_reading(&own, task->meter, reading);
        }
        json_array_append_new(tasks,
                              with_values(json_pack("{si so}", "task", index, "host",
                                                    json_text(trace_host(trace, task->host)->id)),
                                          &own));
    }
    GPtrArray *rows = g_ptr_array_new();
    ARRAY_EACH (const MeterTally, sums, places.rows) {
        int32_t site = (int32_t)(sums->key >> 32) - 1;
        g_ptr_array_add(rows, with_values(json_pack("{ss so so}", "doing",
                                                    site == NOBODY  ? "computing"
                                                    : sums->key & 1 ? "computing before"
                                                                    : "in",
                                                    "call", report_call(trace, site), "source",
                                                    report_source(trace, site)),
                                          sums));
    }
    json_object_update_new(document,
                           json_pack("{so so}", "meters",
                                     json_sorted_rows(rows, has_hardware ? "cycles" : "cpu_s"),
                                     "task_meters", tasks));
}

void report_inside(const Tally *tally, json_t *document)
{
    json_object_set_new(document, "lines", lines_to_json(tally));
    add_meters(tally, document);
}
