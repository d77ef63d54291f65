#include "common/cli.h"
#include "common/text.h"
#include "netprobe/changes.h"
#include "netprobe/command/commands.h"
#include "netprobe/parts.h"

#include <stdio.h>
#include <stdlib.h>

/* Those of each network that both have, as a pmon-topology-diff; NULL if they share none. */
static json_t *compare(const Topology *old, const Topology *new)
{
    json_t *document = NULL;
    for (NetworkKind kind = 0; kind < NETWORK_KINDS; kind++) {
        g_autoptr(Topology) before = topology_network(old, kind),
                            after = topology_network(new, kind);
        if (!before->nodes->len != !after->nodes->len)
            cli_say("only the %s map has %s, which is not compared.",
                    after->nodes->len ? "new" : "old", network_names[kind]);
        if (!before->nodes->len || !after->nodes->len)
            continue;
        g_autoptr(GArray) changes = changes_between(before, after);
        g_autoptr(json_t) own = changes_to_json(changes, after);
        if (document)
            json_array_extend(json_object_get(document, "changes"),
                              json_object_get(own, "changes"));
        else
            document = g_steal_pointer(&own);
    }
    return document;
}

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
    g_autoptr(json_t) document = compare(old, new);
    if (!document) {
        cli_say("the maps have no network in common.");
        return EXIT_FAILURE;
    }
    if (wants_json) {
        document_print(document);
        return EXIT_SUCCESS;
    }
    if (!json_array_size(json_object_get(document, "changes")))
        puts("Nothing changed.");
    MEMBERS_EACH (change, document, "changes") {
        g_autofree char *line = text_printable(member_text(change, "text"));
        puts(line);
    }
    return EXIT_SUCCESS;
}
