#include "pmon/watch/rows.h"

#include "analysis/prose.h"
#include "common/text.h"
#include "common/units.h"

#include <math.h>
#include <string.h>

typedef enum { AS_TEXT, AS_RANGES, AS_NUMBER, AS_SECONDS, AS_COUNT, AS_BYTES, AS_PERCENT } Form;

/* A key may be "a.b", and "host.b" is of the task's host. On a narrow screen, the columns that are
 * most spare go first. */
static const struct Column {
    const char *name, *title, *key;
    Form form;
    int spare;
} columns[] = {
    {"task", "TASK", "id", AS_NUMBER, 0},
    {"host", "HOST", "host", AS_TEXT, 0},
    {"state", "STATE", "state", AS_TEXT, 0},
    {"call", "CALL", "last_call", AS_TEXT, 0},
    {"source", "SOURCE", "last_source", AS_TEXT, 0},
    {"time", "FOR", "quiet_s", AS_SECONDS, 0},
    {"awaits", "AWAITS", "waiting_for", AS_RANGES, 1},
    {"sent", "SENT/S", "sent.messages_per_s", AS_COUNT, 0},
    {"received", "RECV/S", "received.messages_per_s", AS_COUNT, 3},
    {"bytes", "BYTES/S", "sent.bytes_per_s", AS_BYTES, 4},
    {"cpu", "CPU", "cpu_share", AS_PERCENT, 2},
    {"delay", "DELAY", "run_delay_share", AS_PERCENT, 5},
    {"recording", "RECORDS", "recording", AS_TEXT, 6},
    {"load", "LOAD", "host.cpu_share", AS_PERCENT, 0},
    {"busiest", "BUSIEST", "host.busiest.name", AS_TEXT, 0},
};

enum { COLUMNS = G_N_ELEMENTS(columns), MOST_SPARE = 6, WIDEST = 28, NARROWEST = 6 };

int rows_column_count(void)
{
    return COLUMNS;
}

const char *rows_column_name(int column)
{
    return columns[column].name;
}

static const json_t *value_of(const json_t *status, const json_t *row, const char *key)
{
    if (g_str_has_prefix(key, "host.")) {
        const json_t *index = json_object_get(row, "host_index");
        row = json_is_integer(index) ? json_array_get(json_object_get(status, "hosts"),
                                                      (size_t)json_integer_value(index))
                                     : NULL;
        key += strlen("host.");
    }
    return member_at_path(row, key);
}

char *ranges_text(const json_t *numbers)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0, last; i < json_array_size(numbers); i = last + 1) {
        json_int_t first = json_integer_value(json_array_get(numbers, i));
        for (last = i; last + 1 < json_array_size(numbers) &&
                       json_integer_value(json_array_get(numbers, last + 1)) ==
                           first + (json_int_t)(last + 1 - i);)
            last++;
        g_string_append_printf(text, "%s%lld", i ? "," : "", first);
        if (last > i)
            g_string_append_printf(text, "-%lld", first + (json_int_t)(last - i));
    }
    return g_string_free(text, FALSE);
}

static char *cell_of(const json_t *status, const json_t *row, const struct Column *column)
{
    const json_t *value = value_of(status, row, column->key);
    double number = measure_of(value);
    if (g_str_equal(column->name, "call") && json_is_string(value) && !member_text(row, "call")) {
        g_autofree char *last = g_strdup_printf("(%s)", json_string_value(value));
        return text_printable(last);
    }
    if (column->form == AS_TEXT)
        return text_printable(json_is_string(value) ? json_string_value(value) : "");
    if (column->form == AS_RANGES)
        return ranges_text(value);
    if (column->form == AS_NUMBER)
        return g_strdup_printf("%.0f", number);
    return g_strdup(isnan(number) ? "-"
                    : column->form == AS_SECONDS
                        ? (number < 0.1 ? "" : format_seconds(round(number * 10) / 10).text)
                    : column->form == AS_COUNT ? format_count(round(number)).text
                    : column->form == AS_BYTES ? format_bytes(round(number)).text
                                               : format_percent(round(number * 100) / 100).text);
}

static bool is_selected(const json_t *status, const json_t *row, const Selection *selection)
{
    g_autofree char *wanted = selection->filter ? g_utf8_casefold(selection->filter, -1) : NULL;
    for (int i = 0; wanted && i < COLUMNS; i++) {
        g_autofree char *cell =
                            columns[i].form == AS_TEXT ? cell_of(status, row, &columns[i]) : NULL,
                        *folded = cell ? g_utf8_casefold(cell, -1) : NULL;
        if (folded && strstr(folded, wanted))
            return true;
    }
    return !wanted;
}

typedef struct {
    const json_t *status;
    const Selection *selection;
} Sorting;

/* Measures go from the greatest down. */
static int compare_rows(const void *first, const void *second, void *data)
{
    const Sorting *sorting = data;
    const struct Column *column = &columns[sorting->selection->sorted_by];
    const json_t *a = value_of(sorting->status, *(json_t *const *)first, column->key),
                 *b = value_of(sorting->status, *(json_t *const *)second, column->key);
    int order = column->form == AS_NUMBER   ? COMPARE(measure_of(a), measure_of(b))
                : column->form == AS_RANGES ? COMPARE(json_array_size(b), json_array_size(a))
                : column->form != AS_TEXT
                    ? COMPARE(fmax(measure_of(b), -1), fmax(measure_of(a), -1))
                : json_is_string(a) && json_is_string(b)
                    ? text_compare_natural(json_string_value(a), json_string_value(b))
                    : COMPARE(json_is_string(b), json_is_string(a));
    return sorting->selection->is_reversed ? -order : order;
}

GPtrArray *rows_select(const json_t *status, const Selection *selection)
{
    const json_t *tasks = json_object_get(status, "tasks");
    GPtrArray *rows = g_ptr_array_new();
    for (size_t i = 0; i < (selection->tasks ? selection->tasks->len : json_array_size(tasks));
         i++) {
        json_t *row = json_array_get(
            tasks, selection->tasks ? (size_t)*ARRAY_AT(int, selection->tasks, i) : i);
        if (row && is_selected(status, row, selection))
            g_ptr_array_add(rows, row);
    }
    g_ptr_array_sort_with_data(rows, compare_rows, &(Sorting){status, selection});
    return rows;
}

static int width_of_all(const int *widths)
{
    int width = -1;
    for (int i = 0; i < COLUMNS; i++)
        width += widths[i] ? widths[i] + 1 : 0;
    return width;
}

static void fit(int *widths, int width)
{
    for (int spare = MOST_SPARE; spare > 0 && width_of_all(widths) > width; spare--)
        for (int i = 0; i < COLUMNS; i++)
            widths[i] = columns[i].spare == spare ? 0 : widths[i];
    while (width_of_all(widths) > width) {
        int *widest = NULL;
        for (int i = 0; i < COLUMNS; i++)
            widest = columns[i].form == AS_TEXT && (!widest || widths[i] > *widest) ? &widths[i]
                                                                                    : widest;
        if (!widest || *widest <= NARROWEST)
            return;
        --*widest;
    }
}

/* A source loses its beginning, since its line matters most. */
static void append_cell(GString *line, const char *text, int width, const struct Column *column)
{
    g_autofree char *cut = text_cut(text, width, g_str_equal(column->name, "source"));
    int padding = width - text_columns(cut);
    bool is_left = column->form <= AS_RANGES;
    g_string_append_printf(line, "%s%*s%s%*s", line->len ? " " : "", is_left ? 0 : padding, "", cut,
                           is_left ? padding : 0, "");
}

GPtrArray *rows_lines(const json_t *status, const GPtrArray *rows, int width)
{
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    int widths[COLUMNS] = {0};
    for (guint row = 0; row <= rows->len; row++) {
        for (int i = 0; i < COLUMNS; i++) {
            char *cell = row ? cell_of(status, rows->pdata[row - 1], &columns[i])
                             : g_strdup(columns[i].title);
            widths[i] =
                CLAMP(text_columns(cell),
                      MAX(widths[i], columns[i].form == AS_SECONDS ? NARROWEST : 0), WIDEST);
            g_ptr_array_add(cells, cell);
        }
    }
    fit(widths, width);
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    for (guint row = 0; row <= rows->len; row++) {
        GString *line = g_string_new(NULL);
        for (guint i = 0; i < COLUMNS; i++)
            if (widths[i])
                append_cell(line, cells->pdata[row * COLUMNS + i], widths[i], &columns[i]);
        g_ptr_array_add(lines, g_strchomp(g_string_free(line, FALSE)));
    }
    return lines;
}

char *rows_summary(const json_t *status)
{
    const json_t *tasks = json_object_get(status, "tasks");
    size_t count = json_array_size(tasks),
           hosts = json_array_size(json_object_get(status, "hosts")), steered = 0;
    double rate = 0;
    for (size_t i = 0; i < count; i++) {
        const char *recording = member_text(json_array_get(tasks, i), "recording");
        rate +=
            fmax(measure_of(value_of(status, json_array_get(tasks, i), "sent.messages_per_s")), 0);
        steered += recording && !g_str_equal(recording, "full");
    }
    g_autofree char *name = g_path_get_basename(member_text(status, "run"));
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s: %s. %zu task%s on %zu host%s", name, member_text(status, "state"),
                    count, plural(count), hosts, plural(hosts));
    if (rate > 0)
        g_string_append_printf(text, ", %s messages/s", format_count(ceil(rate)).text);
    if (steered)
        g_string_append_printf(text, "; %zu not fully recorded", steered);
    return text_printable(text->str);
}

void rows_append_pending(GString *out, const json_t *row)
{
    const json_t *pending = json_object_get(row, "pending");
    for (size_t i = 0; i < json_array_size(pending); i++) {
        const json_t *item = json_array_get(pending, i);
        bool is_message = g_strcmp0(member_text(item, "kind"), "message") == 0,
             is_send = g_strcmp0(member_text(item, "kind"), "send") == 0;
        int64_t count = member_integer(item, "count");
        g_autofree char *peer = isnan(member_number(item, "peer"))
                                    ? g_strdup("any task")
                                    : g_strdup_printf("task %d", (int)member_integer(item, "peer")),
                        *tag = isnan(member_number(item, "tag"))
                                   ? g_strdup("any tag")
                                   : g_strdup_printf("tag %d", (int)member_integer(item, "tag")),
                        *site = g_strjoin(" at ", member_text(item, "call"),
                                          member_text(item, "source"), NULL);
        prose_add(out, "  -", 4,
                  g_strdup_printf("%" G_GINT64_FORMAT " %s%s %s %s, %s (%s)", count,
                                  is_message ? "unreceived message"
                                  : is_send  ? "open send"
                                             : "open receive",
                                  plural((uint64_t)count), is_send ? "to" : "from", peer, tag,
                                  site));
    }
    if (pending && !json_array_size(pending))
        prose_add(out, "  -", 4, g_strdup("no pending message or request"));
}

void rows_append_details(GString *out, const json_t *status, const json_t *row)
{
    prose_add(out, "", 0, g_strdup(member_text(row, "text")));
    rows_append_pending(out, row);
    g_string_append_c(out, '\n');
    if (member_text(row, "name"))
        prose_add(out, "program", 12,
                  g_strdup_printf("%s, process %d", member_text(row, "name"),
                                  (int)member_integer(row, "pid")));
    for (int i = 1; i < COLUMNS; i++) {
        g_autofree char *cell = cell_of(status, row, &columns[i]);
        if (*cell)
            prose_add(out, columns[i].name, 12,
                      g_strconcat(cell, strstr(columns[i].title, "/S") ? " a second" : "", NULL));
    }
}

void rows_append_csv(GString *out, const json_t *status, const GPtrArray *rows, bool has_heading)
{
    for (int i = 0; has_heading && i < COLUMNS; i++)
        g_string_append_printf(out, "%s,%s%s", i ? "" : "time_s,job_state", columns[i].key,
                               i + 1 == COLUMNS ? "\n" : "");
    POINTERS_EACH (const json_t, row, rows) {
        g_string_append_printf(out, "%.3f,%s", member_number(status, "time_s"),
                               member_text(status, "state"));
        for (int i = 0; i < COLUMNS; i++) {
            const json_t *value = value_of(status, row, columns[i].key);
            g_autofree char *text = columns[i].form == AS_RANGES
                                        ? ranges_text(value)
                                        : g_strdup(json_string_value(value)),
                            *cell = text ? text_for_csv(text)
                                    : json_is_number(value)
                                        ? g_strdup_printf("%.6g", measure_of(value))
                                        : g_strdup("");
            g_string_append_printf(out, ",%s", cell);
        }
        g_string_append_c(out, '\n');
    }
}
