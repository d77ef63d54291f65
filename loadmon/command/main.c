#include "common/cli.h"
#include "loadmon/command/commands.h"

int main(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "loadmon",
        .usage = "COMMAND ...",
        .about = "Show hosts' load, now and in the past.\n"
                 "A TIME is now, -2h, 02:00, 'yesterday 02:00', ISO 8601, or seconds since 1970.",
        .examples = "loadmon top --hosts 'n[1-64]'\nloadmon who --hosts n3 --at 02:00\n"
                    "loadmon graph --hosts 'n[1-64]' --from -1d -o day.png"};
    static const CliCommand commands[] = {
        {"top", "watch the whole cluster, live", top_command},
        {"who", "name the processes that kept hosts busy", who_command},
        {"suspects", "rank the processes, hosts and links that cost jobs the most",
         suspects_command},
        {"fetch", "print history as a table, CSV or JSON", fetch_command},
        {"graph", "draw a host's history, or a heat map of many", graph_command},
        {"sample", "print this host's counters, with no daemon", sample_command},
        {NULL, NULL, NULL}};
    return cli_finish(cli_dispatch(&help, commands, argc, argv));
}
