#include "analysis/explain/wording.h"
#include "analysis/untraced/diagnosis.h"
#include "common/cli.h"
#include "common/table.h"
#include "common/times.h"
#include "pmon/commands.h"
#include "pmon/untraced/records.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_FROM "-1d"

enum { MOST_JOBS = 200 };

static void add_row(Table *table, const json_t *document, const json_t *diagnosis)
{
    g_autofree char *headline = g_strcmp0(member_text(document, "verdict"), "healthy")
                                    ? words_for_verdict(diagnosis)
                                    : NULL;
    table_cells(table, member_text(document, "id"), member_text(document, "user"),
                member_text(document, "program"),
                format_date((int64_t)member_number(document, "from_s")).text, NULL);
    table_cell(table, "%s%s", format_seconds(member_number(document, "wall_s")).text,
               member_flag(document, "running") ? "+" : "");
    table_cells(table, member_text(json_object_get(diagnosis, "job"), "hosts"),
                member_text(document, "verdict"), headline ? headline : "", NULL);
}

int jobs_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "pmon jobs",
        .usage = "[HOSTS] [--user USER | --all] [--from TIME] [--to TIME] [--json]",
        .about = "List your jobs of the batch system, each with its verdict.\n"
                 "Root and pmond's process_group may list anybody's. A time that ends in + is of a "
                 "job that still runs.",
        .examples = "pmon jobs\npmon jobs --all --from -1w --json"};
    HostOptions chosen = {0};
    g_autofree char *from = NULL, *to = NULL, *user = NULL;
    gboolean as_json = FALSE, wants_all = FALSE;
    const GOptionEntry options[] = {
        HOST_OPTIONS(&chosen),
        CLI_TEXT("user", 0, &user, "USER", "whose jobs (default: yours)"),
        CLI_FLAG("all", &wants_all, "everybody's"),
        CLI_TEXT("from", 0, &from, "TIME",
                 "such as -2h or 'yesterday 02:00' (default: " DEFAULT_FROM ")"),
        CLI_TEXT("to", 0, &to, "TIME", "(default: now)"),
        CLI_FLAG("json", &as_json, "print a pmon-jobs document"),
        CLI_END};
    g_strfreev(cli_parse(&help, options, argc, argv, 0, 0));
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) request = json_pack("{ss so}", "op", "jobs.read", "uid",
                                          wants_all ? json_null() : json_integer(getuid()));
    if (!job_request_narrow(request, from ? from : DEFAULT_FROM, to, user, &error))
        return cli_usage("%s", error->message);
    g_autoptr(JobRecords) records = job_records_ask(&chosen, json_incref(request), &error);
    if (!records)
        return cli_fail(error);
    if (!records->sees_all && (wants_all || member_integer(request, "uid") != getuid())) {
        cli_say("only root and the members of pmond's process_group may see others' jobs.");
        return EXIT_FAILURE;
    }

    g_autoptr(json_t) document = document_new("pmon-jobs", 1), jobs = json_array();
    g_autoptr(Table) table = table_new("llllrlll");
    table_cells(table, "job", "user", "program", "started", "time", "hosts", "verdict", "", NULL);
    for (size_t i = MIN(json_array_size(records->groups), MOST_JOBS); i--;) {
        g_autoptr(UntracedJob) job =
            untraced_job_new(json_incref(json_array_get(records->groups, i)), NAN, NAN);
        job->unheard = records->silent;
        g_autoptr(json_t) diagnosis = job_records_diagnose(records, job);
        json_t *row = untraced_to_document(job, diagnosis);
        add_row(table, row, diagnosis);
        json_array_append_new(jobs, row);
    }
    bool has_more = records->has_more || json_array_size(records->groups) > MOST_JOBS;
    json_object_update_new(document, json_pack("{sO sb sO}", "jobs", jobs, "has_more", has_more,
                                               "unreachable", records->silent));
    if (as_json)
        document_print(document);
    else if (json_array_size(jobs))
        table_print(table);
    else
        printf("No job is on record since %s.\n",
               format_date(member_integer(request, "from_s")).text);
    if (has_more && !as_json)
        cli_say("these are only the latest. --to shows earlier ones.");
    return EXIT_SUCCESS;
}
