#include "loadmon/suspects.h"

#include "common/cli.h"
#include "common/text.h"
#include "common/times.h"
#include "loadmon/command/commands.h"
#include "loadmon/command/sick_links.h"
#include "loadmon/command/span.h"
#include "loadmon/fleet.h"

#include <stdlib.h>

#define DEFAULT_FROM "-1w"

enum { MOST_LISTED = 20, INDENT = 12, WIDTH = 100 };

static void print_suspects(const json_t *document, const Span *span, const Fleet *fleet)
{
    g_autofree char *names = hostlist_format(fleet->names), *hosts = text_printable(names);
    size_t count = json_array_size(json_object_get(document, "suspects"));
    printf("%s %s on %s from %s to %s%s\n",
           count ? "What held up" : "No host, link or process is on record as holding up",
           member_flag(document, "all_users") ? "jobs" : "your jobs", hosts,
           format_date(span->from_s).text, format_date(span->to_s).text, count ? ":\n" : ".");
    MEMBERS_EACH (suspect, document, "suspects") {
        g_autofree char *evidence = text_printable(member_text(suspect, "evidence"));
        g_autoptr(GString) out = g_string_new(NULL);
        g_string_printf(out, "%*s  ", INDENT - 2,
                        format_seconds(member_number(suspect, "lost_s")).text);
        text_append_wrapped(out, evidence, INDENT, WIDTH);
        if (suspect_index < MOST_LISTED)
            puts(g_strchomp(out->str));
    }
    if (count > MOST_LISTED)
        printf("and %zu more: --json\n", count - MOST_LISTED);
}

int suspects_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "loadmon suspects",
        .usage = "[HOSTS] [--from TIME] [--to TIME] [--json]",
        .about =
            "Rank the processes, hosts and links that cost the batch system's jobs the most.\n"
            "Users see what held up their own jobs; root and pmond's process_group see all. The "
            "default is the hosts of the last map.",
        .examples = "loadmon suspects\nloadmon suspects --hosts 'n[1-64]' --from -30d --json"};
    HostOptions chosen = {0};
    SpanOptions when = {0};
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {HOST_OPTIONS(&chosen), SPAN_OPTIONS(&when, DEFAULT_FROM),
                                    CLI_FLAG("json", &as_json, "print a pmon-suspects document"),
                                    CLI_END};
    g_strfreev(cli_parse(&help, options, argc, argv, 0, 0));
    g_autoptr(GError) error = NULL;
    Span span = {0};
    if (!span_take_times(&when, DEFAULT_FROM, &span, &error))
        return cli_usage("%s", error->message);
    g_autoptr(Fleet) fleet = fleet_open(&chosen, true, &error);
    if (!fleet)
        return cli_fail(error);

    g_autoptr(json_t) request =
                          json_pack("{ss sI sI}", "op", "jobs.harm", "from_s",
                                    (json_int_t)span.from_s, "to_s", (json_int_t)span.to_s + 1),
                      silent = json_array(), harms = fleet_ask_all(fleet, request, silent);
    if (!json_object_size(harms))
        return EXIT_FAILURE;
    g_autoptr(json_t) links = sick_links_find(fleet->client, span.from_s, span.to_s),
                      document = document_new("pmon-suspects", 1);
    json_object_update_new(
        document,
        json_pack("{sI sI sb so sO}", "from_s", (json_int_t)span.from_s, "to_s",
                  (json_int_t)span.to_s, "all_users",
                  member_flag(json_object_iter_value(json_object_iter(harms)), "sees_all"),
                  "suspects", suspects_rank(harms, links), "unreachable", silent));
    if (as_json)
        document_print(document);
    else
        print_suspects(document, &span, fleet);
    return EXIT_SUCCESS;
}
