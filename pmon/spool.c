#include "common/address.h"
#include "common/client.h"
#include "common/hostlist.h"
#include "common/table.h"
#include "common/text.h"
#include "common/units.h"
#include "pmon/commands.h"

#include <pwd.h>
#include <stdlib.h>

enum { SHOWN_ID_LENGTH = 12 };

/* Each row is a run on one host. Returns false if a host did not answer. */
static bool list_runs(Client *client, GArray *calls, json_t *rows)
{
    bool is_whole = client_call_all(client, calls);
    ARRAY_EACH (const Call, call, calls) {
        if (call->failure)
            cli_say("%s", call->failure);
        MEMBERS_EACH (run, call->reply.head, "runs") {
            const struct passwd *user = getpwuid((uid_t)member_integer(run, "owner"));
            json_array_append_new(
                rows,
                json_pack(
                    "{so so sI so so sI sI sI so ss*}", "host",
                    json_text(call->host ? call->host : member_text(client_hello(client), "host")),
                    "id", json_text(member_text(run, "run")), "uid",
                    (json_int_t)member_integer(run, "owner"), "user",
                    json_text(user ? user->pw_name : NULL), "path",
                    json_text(member_text(run, "path")), "streams",
                    (json_int_t)member_integer(run, "streams"), "live",
                    (json_int_t)member_integer(run, "live"), "bytes",
                    (json_int_t)member_integer(run, "bytes"), "idle_s",
                    json_measure(member_number(run, "idle_s")), "address", call->address));
        }
    }
    return is_whole;
}

static void print_runs(const json_t *document)
{
    g_autoptr(Table) table = table_new("lllrrll");
    table_cells(table, "host", "id", "user", "streams", "size", "state", "run", NULL);
    MEMBERS_EACH (row, document, "runs") {
        table_cells(table, member_text(row, "host"), NULL);
        table_cell(table, "%.*s", SHOWN_ID_LENGTH, member_text(row, "id"));
        if (member_text(row, "user"))
            table_cells(table, member_text(row, "user"), NULL);
        else
            table_cell(table, "%u", (unsigned)member_integer(row, "uid"));
        table_cells(table, format_count(member_number(row, "streams")).text,
                    format_bytes(member_number(row, "bytes")).text, NULL);
        if (member_integer(row, "live"))
            table_cells(table, "running", NULL);
        else
            table_cell(table, "idle for %s", format_seconds(member_number(row, "idle_s")).text);
        table_cells(table, member_text(row, "path") ? member_text(row, "path") : "", NULL);
    }
    if (json_array_size(json_object_get(document, "runs")))
        table_print(table);
    else
        puts("No run of yours is held.");
}

/* A job may have no task on some of its hosts, such as its home. */
static bool is_going(const json_t *document, const char *id)
{
    MEMBERS_EACH (row, document, "runs")
        if (member_integer(row, "live") > 0 && g_strcmp0(member_text(row, "id"), id) == 0)
            return true;
    return false;
}

/* Jobs that are still going are spared. */
static bool drop_runs(Client *client, const json_t *document, const char *wanted)
{
    bool is_all = g_str_equal(wanted, "all");
    const char *first = NULL;
    g_autoptr(GArray) calls = calls_new();
    MEMBERS_EACH (row, document, "runs") {
        const char *id = member_text(row, "id");
        if (!id || (is_all ? is_going(document, id) : !g_str_has_prefix(id, wanted)))
            continue;
        if (!is_all && is_going(document, id)) {
            cli_say("the job of run %s is still running.", wanted);
            return false;
        }
        if (!is_all && first && !g_str_equal(first, id)) {
            cli_say("several runs' ids begin with \"%s\". Give more of it.", wanted);
            return false;
        }
        first = id;
        calls_add(calls, member_text(row, "host"), member_text(row, "address"),
                  json_pack("{ss ss sI sb}", "op", "run.close", "run", id, "owner",
                            (json_int_t)member_integer(row, "uid"), "drop", true));
    }
    if (!calls->len && !is_all) {
        cli_say("no run of yours has the id \"%s\" there.", wanted);
        return false;
    }
    bool is_whole = client_call_all(client, calls);
    guint dropped = 0;
    ARRAY_EACH (const Call, call, calls) {
        dropped += !call->failure;
        if (call->failure)
            cli_say("%s", call->failure);
    }
    cli_say("dropped %u held run%s.", dropped, plural(dropped));
    return is_whole;
}

int spool_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "pmon spool",
        .usage = "[HOSTS] [--json | --drop ID]",
        .about = "List the runs whose streams daemons hold, or drop them.\n"
                 "A daemon holds a run until it is gathered, and for up to a day after its job was "
                 "killed. Users see their own runs, and root all. The default is this host.",
        .examples = "pmon spool --hosts 'n[1-8]'\npmon spool --hosts 'n[1-8]' --drop all"};
    HostOptions chosen = {0};
    g_autofree char *drop = NULL;
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {
        HOST_OPTIONS(&chosen),
        CLI_TEXT("drop", 0, &drop, "ID", "drop that run, or \"all\" that have ended, ungathered"),
        CLI_FLAG("json", &as_json, "print a pmon-spool document"), CLI_END};
    g_strfreev(cli_parse(&help, options, argc, argv, 0, 0));
    g_auto(GStrv) hosts = host_options_take(&chosen), addresses = address_resolve_all(hosts);
    if (drop && (as_json || !*drop))
        return cli_usage("--drop takes a run's id or \"all\", and no --json");
    g_autoptr(GError) error = NULL;
    g_autoptr(Client) client = client_connect(&error);
    if (!client)
        return cli_fail(error);
    g_autoptr(GArray) calls = calls_new();
    for (size_t i = 0; i == 0 || (hosts[0] && hosts[i]); i++)
        calls_add(calls, hosts[i], hosts[i] ? addresses[i] : NULL,
                  json_pack("{ss}", "op", "run.list"));
    g_autoptr(json_t) document = document_new("pmon-spool", 1), rows = json_array();
    json_object_set(document, "runs", rows);
    bool is_whole = list_runs(client, calls, rows);
    if (drop)
        is_whole &= drop_runs(client, document, drop);
    else
        (as_json ? document_print : print_runs)(document);
    return is_whole ? EXIT_SUCCESS : EXIT_FAILURE;
}
