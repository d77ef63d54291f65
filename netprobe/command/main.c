#include "common/cli.h"
#include "netprobe/command/commands.h"

#include <sodium.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    static const CliHelp help = {.name = "netprobe",
                                 .usage = "COMMAND ...",
                                 .about = "Map the physical network, and its load.",
                                 .examples = "netprobe map --hosts 'n[1-8]' -o topology.json\n"
                                             "netprobe import -o fabric.json\n"
                                             "netprobe load\n"
                                             "netprobe diff monday.json topology.json"};
    static const CliCommand commands[] = {
        {"map", "find the switches, routers and links between hosts", map_command},
        {"import", "make a map from ibnetdiscover, ibroute or topology.conf", import_command},
        {"load", "show the load on each link, and who causes it", load_command},
        {"diff", "say what changed between two maps", diff_command},
        {NULL, NULL, NULL}};
    return sodium_init() < 0 ? EXIT_FAILURE : cli_finish(cli_dispatch(&help, commands, argc, argv));
}
