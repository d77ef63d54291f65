#include "common/cli.h"
#include "loadmon/command/commands.h"

int main(int argc, char **argv)
{
    static const CliHelp help = {.name = "loadmon",
                                 .usage = "COMMAND ...",
                                 .about = "Show hosts' load, now and in the past.",
                                 .examples = "loadmon sample"};
    static const CliCommand commands[] = {
        {"sample", "print this host's counters, with no daemon", sample_command},
        {NULL, NULL, NULL}};
    return cli_finish(cli_dispatch(&help, commands, argc, argv));
}
