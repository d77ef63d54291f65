#include "common/cli.h"
#include "common/text.h"
#include "netprobe/changes.h"
#include "netprobe/command/commands.h"

#include <stdio.h>
#include <stdlib.h>

int diff_command(int argc, char **argv)
{
    static const CliHelp help = {.name = "netprobe diff",
                                 .usage = "OLD NEW [--json]",
                                 .about = "Say in words what changed between two maps.\n"
                                          "The exit status is 0 whether or not anything did.",
                                 .examples =
                                     "netprobe diff monday.json topology.json\n"
                                     "netprobe diff fast.run/topology.json slow.run/topology.json"};
    gboolean wants_json = FALSE;
    const GOptionEntry options[] = {CLI_FLAG("json", &wants_json, "print JSON"), CLI_END};
    g_auto(GStrv) paths = cli_parse(&help, options, argc, argv, 2, 2);
    g_autoptr(GError) error = NULL;
    g_autoptr(Topology) old = topology_read(paths[0], &error);
    g_autoptr(Topology) new = old ? topology_read(paths[1], &error) : NULL;
    if (!new)
        return cli_fail(error);
    g_autoptr(GArray) changes = changes_between(old, new);
    if (wants_json) {
        g_autoptr(json_t) document = changes_to_json(changes, new);
        document_print(document);
        return EXIT_SUCCESS;
    }
    if (!changes->len)
        puts("Nothing changed.");
    ARRAY_EACH (const Change, change, changes) {
        g_autofree char *line = text_printable(change->sentence);
        puts(line);
    }
    return EXIT_SUCCESS;
}
