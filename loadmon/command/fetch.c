#include "common/text.h"
#include "common/times.h"
#include "loadmon/command/commands.h"
#include "loadmon/command/query.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_FROM "-5min"

enum { MOST_POINTS = 360, LEAST_COLUMN_WIDTH = 11 };

static void print_cell(const char *text, int width, bool aligns_right)
{
    g_autofree char *printable = text_printable(text);
    int padding = MAX(width - text_columns(printable), 0);
    printf("%*s%s%*s", aligns_right ? padding + 2 : 0, "", printable,
           aligns_right ? 0 : padding + 2, "");
}

/* Widths are fixed beforehand, so that each host is printed as soon as it has answered. */
static void print_table(Query *query)
{
    int host_width = 4;
    for (guint host = 0; host < query->fleet->count; host++)
        host_width = MAX(host_width, (int)strlen(query->fleet->names[host]));
    g_autofree int *widths = g_new0(int, query->series->len);
    print_cell("host", host_width, false);
    printf("%-19s", "time");
    for (guint i = 0; i < query->series->len; i++) {
        g_autofree char *name = series_name(ARRAY_AT(Series, query->series, i));
        widths[i] = MAX((int)strlen(name), LEAST_COLUMN_WIDTH);
        print_cell(name, widths[i], true);
    }
    putchar('\n');
    for (int host; (host = query_next_host(query)) >= 0; fflush(stdout)) {
        for (size_t point = 0; point < query->span.points; point++) {
            print_cell(query->fleet->names[host], host_width, false);
            fputs(format_date(span_time_s(&query->span, point)).text, stdout);
            for (guint i = 0; i < query->series->len; i++)
                print_cell(field_format_rate(ARRAY_AT(Series, query->series, i)->field,
                                             query_value(query, (guint)host, i, point))
                               .text,
                           widths[i], true);
            putchar('\n');
        }
    }
}

static void print_csv_text(const char *text)
{
    g_autofree char *cell = text_for_csv(text);
    fputs(cell, stdout);
}

static void print_csv(Query *query)
{
    fputs("host,time,time_s", stdout);
    ARRAY_EACH (const Series, series, query->series) {
        g_autofree char *key = series_key(series);
        putchar(',');
        print_csv_text(key);
    }
    putchar('\n');
    for (int host; (host = query_next_host(query)) >= 0; fflush(stdout)) {
        for (size_t point = 0; point < query->span.points; point++) {
            int64_t time_s = span_time_s(&query->span, point);
            print_csv_text(query->fleet->names[host]);
            printf(",%s,%" G_GINT64_FORMAT, format_date_iso(time_s).text, time_s);
            for (guint i = 0; i < query->series->len; i++) {
                double value = query_value(query, (guint)host, i, point);
                putchar(',');
                if (!isnan(value))
                    printf("%.15g", value);
            }
            putchar('\n');
        }
    }
}

static void print_json(Query *query, bool wants_maximum)
{
    while (query_next_host(query) >= 0)
        continue;
    json_t *times = json_array(), *hosts = json_array(), *unreachable = json_array();
    for (size_t point = 0; point < query->span.points; point++)
        json_array_append_new(times, json_integer(span_time_s(&query->span, point)));
    for (guint host = 0; host < query->fleet->count; host++) {
        if (query->failures[host]) {
            json_array_append_new(unreachable, json_text(query->fleet->names[host]));
            continue;
        }
        json_t *columns = json_object();
        for (guint i = 0; i < query->series->len; i++) {
            json_t *values = json_array();
            for (size_t point = 0; point < query->span.points; point++)
                json_array_append_new(values, json_measure(query_value(query, host, i, point)));
            g_autofree char *key = series_key(ARRAY_AT(Series, query->series, i));
            json_object_set_new(columns, key, values);
        }
        json_array_append_new(
            hosts,
            json_pack("{so so}", "host", json_text(query->fleet->names[host]), "series", columns));
    }
    g_autoptr(json_t) document = document_new("pmon-history", 1);
    json_object_update_new(document,
                           json_pack("{sI ss so so so}", "step_s", (json_int_t)query->span.step_s,
                                     "consolidation", wants_maximum ? "maximum" : "average",
                                     "time_s", times, "hosts", hosts, "unreachable", unreachable));
    document_print(document);
}

int fetch_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "loadmon fetch",
        .usage = "[HOSTS] [SERIES]... [--from TIME] [--to TIME] [--csv | --json]",
        .about = "Print hosts' history. Each row covers the step that ends at its time.\n"
                 "A series is SUBJECT or SUBJECT.FIELD, with :NAME for a core, an interface, an "
                 "RDMA port or a link of the map. "
                 "The subjects are cpu, queue, memory, paging, disk, network, tcp, pressure, "
                 "cgroup, core, interface, rdma, rdma_health and link.",
        .examples = "loadmon fetch --hosts n3 --from -2h\n"
                    "loadmon fetch cpu.busy interface.rx:eth0 --from 'yesterday 02:00' --to "
                    "'yesterday 03:00' --max --csv"};
    HostOptions chosen = {0};
    SpanOptions when = {0};
    gboolean wants_maximum = FALSE, as_csv = FALSE, as_json = FALSE;
    const GOptionEntry options[] = {
        HOST_OPTIONS(&chosen),
        SPAN_OPTIONS(&when, DEFAULT_FROM),
        CLI_TEXT("step", 0, &when.step, "TIME", "of a row (default: for 360 rows at most)"),
        CLI_FLAG("max", &wants_maximum, "the greatest value in each step, not the mean"),
        CLI_FLAG("csv", &as_csv, "print CSV"),
        CLI_FLAG("json", &as_json, "print a pmon-history document"),
        CLI_END};
    g_auto(GStrv) words = cli_parse(&help, options, argc, argv, 0, INT_MAX);
    g_autoptr(GError) error = NULL;
    Span span;
    g_autoptr(GArray) series = span_take(&when, DEFAULT_FROM, MOST_POINTS, &span, &error)
                                   ? series_parse(words, &error)
                                   : NULL;
    if (!series || (as_csv && as_json))
        return cli_usage("%s", error ? error->message : "give --csv or --json, not both");
    g_autoptr(Fleet) fleet = fleet_open(&chosen, false, &error);
    if (!fleet)
        return cli_fail(error);
    series_go_to_watcher(series, fleet);
    g_autoptr(Query) query = query_start(fleet, series, &span, wants_maximum);
    if (as_json)
        print_json(query, wants_maximum);
    else
        (as_csv ? print_csv : print_table)(query);
    return query_finish(query) ? EXIT_SUCCESS : EXIT_FAILURE;
}
