/* A pmon-tally document's tables, for the terminal and as CSV. One list of columns serves both. */
#include "analysis/tally/report.h"

#include "analysis/prose.h"
#include "common/table.h"
#include "common/text.h"
#include "common/units.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { SUMMARY_TASKS = 32, SUMMARY_CALLS = 12, SUMMARY_ROWS = 5 };

typedef struct {
    const char *title; /* NULL if it is only for CSV */
    const char *key;   /* with "_s", "bytes" or "_bps" for a unit; "a.b" is a member of a member */
    bool is_text;
} Column;

/* A terminal shows this column only if some row has such time. */
#define NO_DETAIL "no detail"

#define TIMES                                                                                      \
    {"busy", "busy_s", false}, {"send", "send_s", false}, {"receive", "receive_s", false},         \
        {"collective", "collective_s", false}, {"pack", "pack_s", false},                          \
        {"file", "file_s", false}, {NULL, "manage_s", false}, {NULL, "blocked_s", false},          \
        {NULL, "waiting_s", false}, {"off CPU", "run_delay_s", false},                             \
        {"faults", "major_faults", false}, {"sent", "sent.messages", false},                       \
        {"", "sent.bytes", false}, {NULL, "received.messages", false},                             \
        {NULL, "received.bytes", false}, {NO_DETAIL, "unrecorded_s", false},                       \
        {"asleep", "sleep_s", false},                                                              \
    {                                                                                              \
        0                                                                                          \
    }
#define SUMS                                                                                       \
    {"count", "count", false}, {"inclusive", "inclusive_s", false},                                \
        {"exclusive", "exclusive_s", false}, {"min", "min_s", false}, {"mean", "mean_s", false},   \
        {"max", "max_s", false}, {"spread", "stddev_s", false}, {"off CPU", "run_delay_s", false}, \
        {NULL, "bytes", false}, {NULL, "untimed_count", false},                                    \
    {                                                                                              \
        0                                                                                          \
    }
#define TRAFFIC                                                                                    \
    {"messages", "messages", false}, {"bytes", "bytes", false}, {"latency", "latency_s", false},   \
        {"bandwidth", "bandwidth_bps", false},                                                     \
    {                                                                                              \
        0                                                                                          \
    }

#define METERS                                                                                     \
    {"cycles", "cycles", false}, {"instructions", "instructions", false},                          \
        {"per cycle", "instructions_per_cycle", false}, {"cache misses", "cache_misses", false},   \
        {"CPU", "cpu_s", false}, {"minor faults", "minor_faults", false},                          \
        {"major faults", "major_faults", false},                                                   \
    {                                                                                              \
        0                                                                                          \
    }

static const struct Layout {
    const char *name, *key;
    const Column *columns;
} layouts[] = {
    {"task", "tasks",
     (const Column[]){
         {"task", "id", false}, {"name", "name", true}, {"host", "host", true}, TIMES}},
    {"host", "hosts", (const Column[]){{"host", "id", true}, {"tasks", "tasks", false}, TIMES}},
    {"thread", "threads",
     (const Column[]){{"thread", "thread", false},
                      {"of task", "task", false},
                      {"host", "host", true},
                      {"kind", "kind", true},
                      {"CPUs", "cpus", true},
                      {"busy", "busy_s", false},
                      {"spinning", "spin_s", false},
                      {"off CPU", "run_delay_s", false},
                      {0}}},
    {"file", "files",
     (const Column[]){{"file", "name", true},
                      {"on", "file_system", true},
                      {"time", "time_s", false},
                      {"reads", "reads", false},
                      {"", "read_bytes", false},
                      {"writes", "writes", false},
                      {"", "written_bytes", false},
                      {"syncs", "syncs", false},
                      {"metadata", "metadata_calls", false},
                      {"", "metadata_s", false},
                      {"most at", "source", true},
                      {0}}},
    {"call", "calls", (const Column[]){{"call", "name", true}, SUMS}},
    {"site", "sites",
     (const Column[]){
         {"call", "call", true}, {"at", "source", true}, {NULL, "function", true}, SUMS}},
    {"region", "regions", (const Column[]){{"region", "path", true}, SUMS}},
    {"pair", "matrix", (const Column[]){{"from", "from", false}, {"to", "to", false}, TRAFFIC}},
    {"host-pair", "host_pairs",
     (const Column[]){{"from", "from", true}, {"to", "to", true}, TRAFFIC}},
    {"link", "links",
     (const Column[]){{"link", "id", true}, {"capacity", "capacity_bps", false}, TRAFFIC}},
    {"size", "sizes",
     (const Column[]){{"from", "from_bytes", false},
                      {"below", "below_bytes", false},
                      {"messages", "messages", false},
                      {"bytes", "bytes", false},
                      {0}}},
    {"duration", "durations",
     (const Column[]){{"from", "from_s", false},
                      {"below", "below_s", false},
                      {"messages", "messages", false},
                      {"bytes", "bytes", false},
                      {0}}},
    {"wait", "waits",
     (const Column[]){{"wait", "kind", true},
                      {"in", "call", true},
                      {"at", "source", true},
                      {"count", "count", false},
                      {"time", "wait_s", false},
                      {"began with", "origins", true},
                      {0}}},
    {"path", "critical_path",
     (const Column[]){{"task", "task", false},
                      {"host", "host", true},
                      {"critical path", "doing", true},
                      {"", "call", true},
                      {"at", "source", true},
                      {"time", "time_s", false},
                      {0}}},
    {"line", "lines",
     (const Column[]){{"line", "source", true},
                      {"function", "function", true},
                      {"samples", "samples", false},
                      {"CPU", "cpu_s", false},
                      {"share", "share", false},
                      {0}}},
    {"meter", "meters",
     (const Column[]){
         {"counters", "doing", true}, {"", "call", true}, {"at", "source", true}, METERS}},
    {"task-meter", "task_meters",
     (const Column[]){{"task", "task", false}, {"host", "host", true}, METERS}},
    {"data", "data",
     (const Column[]){{"data", "name", true},
                      {"kind", "kind", true},
                      {"at", "source", true},
                      {"size", "bytes", false},
                      {"resident", "resident_bytes", false},
                      {"major faults", "major_faults", false},
                      {"minor", "minor_faults", false},
                      {"reads", "reads", false},
                      {"writes", "writes", false},
                      {0}}},
    {"sharing", "data",
     (const Column[]){{"lines of", "name", true},
                      {"at", "source", true},
                      {"private", "private_lines", false},
                      {"read by several", "read_shared_lines", false},
                      {"written by several", "write_shared_lines", false},
                      {"falsely shared", "falsely_shared_lines", false},
                      {"takeovers", "takeovers", false},
                      {"kept for", "kept_s", false},
                      {0}}},
    {"cache-line", "shared_lines",
     (const Column[]){{"line of", "data", true},
                      {NULL, "source", true},
                      {"byte", "offset", false},
                      {"sharing", "sharing", true},
                      {"task", "task", false},
                      {"and", "other_task", false},
                      {"reads", "reads", false},
                      {"writes", "writes", false},
                      {"takeovers", "takeovers", false},
                      {"kept for", "kept_s", false},
                      {0}}},
    {"working-set", "working_set",
     (const Column[]){{"from", "from_s", false},
                      {"referenced", "referenced_bytes", false},
                      {"resident", "resident_bytes", false},
                      {0}}},
};

static const struct Layout *layout_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
        if (g_ascii_strcasecmp(layouts[i].name, name) == 0 ||
            g_ascii_strcasecmp(layouts[i].key, name) == 0)
            return &layouts[i];
    return NULL;
}

bool tally_has_table(const char *name)
{
    return layout_named(name) != NULL;
}

bool tally_table_needs_pairs(const char *name)
{
    return strstr(layout_named(name)->name, "pair") ||
           g_str_equal(layout_named(name)->name, "link");
}

char *tally_table_names(void)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", layouts[i].name);
    return g_string_free(names, FALSE);
}

static char *origin_text(const json_t *wait)
{
    const json_t *origin = json_array_get(json_object_get(wait, "origins"), 0);
    g_autofree char *where = g_strjoin(" ", member_text(origin, "doing"),
                                       member_text(origin, "call"), NULL),
                    *place = g_strjoin(" at ", where, member_text(origin, "source"), NULL);
    return g_strdup_printf(
        "task %d %s (%s)", (int)member_integer(origin, "task"), place,
        format_percent(member_number(origin, "time_s") / member_number(wait, "wait_s")).text);
}

static char *path_text(const json_t *path, bool as_csv)
{
    GString *out = g_string_new(NULL);
    for (size_t i = 0; i + 1 < json_array_size(path); i++)
        g_string_append_printf(out, "%s%s",
                               as_csv ? json_string_value(json_array_get(path, i)) : "",
                               as_csv ? " > " : "  ");
    return g_string_free(
        g_string_append(out, json_string_value(json_array_get(path, json_array_size(path) - 1))),
        FALSE);
}

/* A C++ signature can fill several screens' width. CSV and JSON have it whole. */
enum { WIDEST_FUNCTION = 48 };

static char *cell_text(const json_t *row, const Column *column, bool as_csv)
{
    const json_t *value = member_at_path(row, column->key);
    if (json_is_array(value))
        return g_str_equal(column->key, "path") ? path_text(value, as_csv) : origin_text(row);
    bool is_function =
        g_str_equal(column->key, "function") ||
        (g_str_equal(column->key, "source") && json_is_null(json_object_get(row, "file")));
    if (!as_csv && is_function && json_is_string(value))
        return text_cut(json_string_value(value), WIDEST_FUNCTION, false);
    if (column->is_text || (as_csv && json_is_null(value)))
        return g_strdup(json_is_string(value) ? json_string_value(value) : "");
    if (!as_csv && g_str_has_suffix(column->key, "_s"))
        return g_strdup(format_seconds(measure_of(value)).text);
    if (!as_csv && g_str_has_suffix(column->key, "_bps"))
        return g_strdup(format_bit_rate(measure_of(value)).text);
    if (!as_csv && g_str_has_suffix(column->key, "bytes"))
        return g_strdup(format_bytes(measure_of(value)).text);
    if (!as_csv && g_str_equal(column->key, "share"))
        return g_strdup(format_percent(measure_of(value)).text);
    if (json_is_null(value))
        return g_strdup("unknown");
    if (json_is_integer(value))
        return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return g_strdup(g_ascii_formatd((char[G_ASCII_DTOSTR_BUF_SIZE]){0}, G_ASCII_DTOSTR_BUF_SIZE,
                                    "%.15g", measure_of(value)));
}

static void print_csv(const json_t *rows, const Column *columns)
{
    for (const Column *column = columns; column->key; column++) {
        g_autofree char *title = g_strdelimit(g_strdup(column->key), ".", '_');
        printf("%s%c", title, column[1].key ? ',' : '\n');
    }
    const json_t *row;
    size_t i;
    json_array_foreach (rows, i, row) {
        for (const Column *column = columns; column->key; column++) {
            g_autofree char *text = cell_text(row, column, true),
                            *cell = column->is_text ? text_for_csv(text) : NULL;
            printf("%s%c", cell ? cell : text, column[1].key ? ',' : '\n');
        }
    }
}

static bool lacks_detail(const json_t *document)
{
    MEMBERS_EACH (task, document, "tasks")
        if (member_number(task, "unrecorded_s") > 0)
            return true;
    return false;
}

static bool is_shown(const Column *column, bool shows_gaps)
{
    return column->title && (shows_gaps || !g_str_equal(column->title, NO_DETAIL));
}

static void print_text(const json_t *document, const struct Layout *layout, size_t most_rows)
{
    const json_t *rows = json_object_get(document, layout->key);
    bool shows_gaps = lacks_detail(document);
    g_autoptr(GString) alignment = g_string_new(NULL);
    for (const Column *column = layout->columns; column->key; column++)
        if (is_shown(column, shows_gaps))
            g_string_append(alignment, column->is_text ? "l" : "r");
    g_autoptr(Table) table = table_new(alignment->str);
    for (size_t i = 0; i <= MIN(json_array_size(rows), most_rows); i++) {
        for (const Column *column = layout->columns; column->key; column++) {
            if (!is_shown(column, shows_gaps))
                continue;
            g_autofree char *text =
                i ? cell_text(json_array_get(rows, i - 1), column, false) : g_strdup(column->title);
            table_cells(table, text, NULL);
        }
    }
    table_print(table);
    if (json_array_size(rows) > most_rows)
        printf("and %zu more: --by %s\n", json_array_size(rows) - most_rows, layout->name);
}

void tally_print_table(const json_t *document, const char *name, bool as_csv)
{
    const struct Layout *layout = layout_named(name);
    if (as_csv)
        print_csv(json_object_get(document, layout->key), layout->columns);
    else
        print_text(document, layout, SIZE_MAX);
}

static void print_totals(const json_t *document, const Trace *trace)
{
    const json_t *messages = json_object_get(document, "messages"),
                 *efficiency = json_object_get(document, "efficiency");
    printf("\nMessages    %" G_GINT64_FORMAT " matched, %" G_GINT64_FORMAT
           " unmatched, %" G_GINT64_FORMAT " received before they were sent\n",
           member_integer(messages, "matched"), member_integer(messages, "unmatched"),
           member_integer(messages, "backwards"));
    printf("Efficiency  %s = ", format_percent(member_number(efficiency, "parallel")).text);
    if (member_number(efficiency, "awake") < 0.995)
        printf("awake %s × ", format_percent(member_number(efficiency, "awake")).text);
    printf("load balance %s × serialisation %s × transfer %s\n",
           format_percent(member_number(efficiency, "load_balance")).text,
           format_percent(member_number(efficiency, "serialisation")).text,
           format_percent(member_number(efficiency, "transfer")).text);
    if (trace->clock_error_ns < 0 && trace->run->source)
        printf("Clocks      as its source has them");
    else if (trace->clock_error_ns < 0)
        printf("Clocks      aligned by the hosts' wall clocks");
    else
        printf("Clocks      aligned%s to within %s",
               trace->is_aligned_by_messages ? " by the messages" : "",
               format_ns(trace->clock_error_ns).text);
    if (trace->corrected)
        printf("; %" G_GUINT64_FORMAT " event%s moved by up to %s", trace->corrected,
               plural(trace->corrected), format_ns(trace->largest_correction_ns).text);
    putchar('\n');
    double overhead_s = member_number(document, "overhead_s");
    if (!isnan(overhead_s))
        printf("Tracing     took about %s inside the task that it cost most (%.2f%% of the run)\n",
               format_seconds(overhead_s).text,
               100 * overhead_s / seconds_of(MAX(trace->wall_ns, 1)));
    const json_t *cost = json_object_get(document, "probe_cost");
    if (json_is_object(cost))
        printf("Probes      cost %s for a timed entry and exit, and %s if only counted; %s\n",
               format_seconds(member_number(cost, "timed_s")).text,
               format_seconds(member_number(cost, "counted_s")).text,
               member_flag(document, "overhead_subtracted") ? "that is subtracted"
                                                            : "--subtract-overhead takes it off");
}

void tally_print_summary(const json_t *document, const Trace *trace)
{
    static const struct {
        const char *name;
        size_t most_rows;
    } parts[] = {{"task", SUMMARY_TASKS},     {"thread", SUMMARY_CALLS}, {"file", SUMMARY_ROWS},
                 {"call", SUMMARY_CALLS},     {"wait", SUMMARY_ROWS},    {"path", SUMMARY_ROWS},
                 {"line", SUMMARY_ROWS},      {"meter", SUMMARY_ROWS},   {"data", SUMMARY_ROWS},
                 {"cache-line", SUMMARY_ROWS}};
    g_autofree char *took = prose_for_run(trace), *printable = text_printable(took);
    double from_s = member_number(document, "from_s"), to_s = member_number(document, "to_s");
    fputs(printable, stdout);
    bool is_part = from_s > 0 || to_s < member_number(document, "wall_s");
    if (is_part)
        printf(" This is the part from %s to %s.", format_seconds(from_s).text,
               format_seconds(to_s).text);
    if (is_part && lacks_detail(document) && !trace->run->source)
        printf("\nWhere it has no detail, its calls and messages are unknown, and are left out.");
    putchar('\n');
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (!json_array_size(json_object_get(document, layout_named(parts[i].name)->key)))
            continue;
        putchar('\n');
        print_text(document, layout_named(parts[i].name), parts[i].most_rows);
    }
    print_totals(document, trace);
}
