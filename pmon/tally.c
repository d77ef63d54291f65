#include "analysis/tally.h"
#include "analysis/open.h"
#include "common/cli.h"
#include "pmon/commands.h"
#include "pmon/launch/resume.h"

#include <stdlib.h>

int tally_command(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "pmon tally",
        .usage = "RUN [--json]",
        .about =
            "Sum up a run's time and messages, by task and by call.\n"
            "A task is busy outside traced calls and blocked inside them. Off CPU is the part of "
            "either in which it could have run but had no CPU. Faults are major page faults.",
        .examples = "pmon tally cg.run\npmon tally cg.run --json | jq .efficiency"};
    gboolean as_json = FALSE;
    const GOptionEntry options[] = {CLI_FLAG("json", &as_json, "print a pmon-tally document"),
                                    CLI_END};
    g_auto(GStrv) words = cli_parse(&help, options, argc, argv, 1, 1);
    resume_if_abandoned(words[0]);
    g_autoptr(Trace) trace = open_and_report(words[0]);
    if (!trace)
        return EXIT_FAILURE;
    g_autoptr(Tally) tally = tally_new(trace);
    g_autoptr(json_t) document = as_json ? tally_to_json(tally, trace) : NULL;
    if (document)
        document_print(document);
    else
        tally_print(tally, trace);
    return exit_status_for(trace);
}
