#include "common/table.h"
#include "common/times.h"
#include "loadmon/command/commands.h"
#include "loadmon/command/span.h"
#include "loadmon/fleet.h"

#include <stdlib.h>

#define DEFAULT_FROM "-5min"

enum { AROUND_S = 30, MOST_LISTED = 10 };

/* The host's busy time that the first so many do not account for. */
static double remainder_of(const json_t *reply, size_t listed)
{
    double rest_s = member_number(reply, "busy_s");
    MEMBERS_EACH (process, reply, "processes")
        rest_s -= process_index < listed ? member_number(process, "cpu_s") : 0;
    return rest_s < 0 ? 0 : rest_s;
}

static void add_row(Table *table, const char *host, const json_t *process)
{
    g_autofree char *user = process_user(process);
    double cpu_s = member_number(process, "cpu_s");
    table_cells(table, host, member_text(process, "name"), NULL);
    if (member_integer(process, "count") > 1)
        table_cell(table, "%d of them", (int)member_integer(process, "count"));
    else if (user)
        table_cell(table, "%d", (int)member_integer(process, "pid"));
    else
        table_cell(table, "–");
    table_cells(
        table, user ? user : "–", format_percent(cpu_s / member_number(process, "seen_s")).text,
        format_seconds(cpu_s).text, format_bytes(member_number(process, "resident_bytes")).text,
        format_count(member_number(process, "major_faults")).text,
        format_date(member_integer(process, "last_seen_s")).text, NULL);
}

static void print_table(json_t *replies, int64_t from_s, int64_t to_s)
{
    g_autoptr(Table) table = table_new("llrlrrrrl");
    table_cells(table, "host", "process", "pid", "user", "CPU", "CPU time", "memory", "faults",
                "last seen", NULL);
    size_t rows = 0;
    const char *host;
    json_t *reply;
    json_object_foreach (replies, host, reply) {
        const json_t *processes = json_object_get(reply, "processes");
        for (size_t i = 0; i < MIN(json_array_size(processes), MOST_LISTED); i++, rows++)
            add_row(table, host, json_array_get(processes, i));
        if (json_array_size(processes) && remainder_of(reply, MOST_LISTED) > 0)
            table_cells(table, host, "(all else)", "", "", "",
                        format_seconds(remainder_of(reply, MOST_LISTED)).text, "", "", "", NULL);
    }
    if (rows)
        table_print(table);
    else
        printf("No busy process is on record from %s to %s.\n", format_date(from_s).text,
               format_date(to_s).text);
}

static void print_json(json_t *replies, json_t *silent, int64_t from_s, int64_t to_s)
{
    json_t *hosts = json_array(), *reply;
    const char *host;
    json_object_foreach (replies, host, reply) {
        MEMBERS_EACH (process, reply, "processes") {
            g_autofree char *user = process_user(process);
            json_object_set_new((json_t *)process, "user", json_text(user));
        }
        json_array_append_new(hosts,
                              json_pack("{so sO so so}", "host", json_text(host), "processes",
                                        json_object_get(reply, "processes"), "busy_s",
                                        json_measure(member_number(reply, "busy_s")), "other_cpu_s",
                                        json_measure(remainder_of(reply, SIZE_MAX))));
    }
    g_autoptr(json_t) document = document_new("pmon-who", 1);
    json_object_update_new(document,
                           json_pack("{sI sI so sO}", "from_s", (json_int_t)from_s, "to_s",
                                     (json_int_t)to_s, "hosts", hosts, "unreachable", silent));
    document_print(document);
}

static bool read_times(const char *at, const SpanOptions *when, int64_t *from_s, int64_t *to_s,
                       GError **error)
{
    int64_t now_s = (int64_t)clock_wall_s();
    if (at && (when->from || when->to))
        return FAIL(error, "give --at, or --from and --to");
    const char *from = at ? at : when->from, *to = at ? at : when->to;
    if (!cli_option_is(at ? "at" : "to", parse_date(to ? to : "now", now_s, to_s, error), error) ||
        !cli_option_is("from",
                       parse_date(from ? from : DEFAULT_FROM, from ? now_s : *to_s, from_s, error),
                       error))
        return false;
    *from_s = MAX(*from_s - (at ? AROUND_S : 0), 0);
    *to_s += at ? AROUND_S : 0;
    return *from_s <= *to_s || FAIL(error, "--from is after --to");
}

int who_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "loadmon who",
        .usage = "[HOSTS] [--at TIME | --from TIME --to TIME] [--json]",
        .about = "Name the programs that used the most CPU, memory and paging.\n"
                 "pmond notes them every 5 s while the host is under pressure or a job is traced. "
                 "CPU is "
                 "the share of one CPU while the program was seen. The last row has the rest of "
                 "the host's CPU time.",
        .examples =
            "loadmon who --hosts n3 --at 02:00\nloadmon who --hosts 'n[1-8]' --from -1h --json"};
    HostOptions chosen = {0};
    SpanOptions when = {0};
    g_autofree char *at = NULL;
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {
        HOST_OPTIONS(&chosen), CLI_TEXT("at", 0, &at, "TIME", "the minute around this time"),
        SPAN_OPTIONS(&when, DEFAULT_FROM), CLI_FLAG("json", &as_json, "print a pmon-who document"),
        CLI_END};
    g_strfreev(cli_parse(&help, options, argc, argv, 0, 0));
    g_autoptr(GError) error = NULL;
    int64_t from_s, to_s;
    bool has_times = read_times(at, &when, &from_s, &to_s, &error);
    g_free(when.from);
    g_free(when.to);
    if (!has_times)
        return cli_usage("%s", error->message);
    g_autoptr(Fleet) fleet = fleet_open(&chosen, false, &error);
    if (!fleet)
        return cli_fail(error);
    g_autoptr(json_t) request = json_pack("{ss sI sI}", "op", "load.who", "from_s",
                                          (json_int_t)from_s, "to_s", (json_int_t)to_s),
                      silent = json_array(), replies = fleet_ask_all(fleet, request, silent);
    if (!json_object_size(replies))
        return EXIT_FAILURE;
    if (as_json)
        print_json(replies, silent, from_s, to_s);
    else
        print_table(replies, from_s, to_s);
    return EXIT_SUCCESS;
}
