#include "common/cli.h"
#include "pmon/commands.h"

#include <sodium.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    static const CliHelp help = {
        .name = "pmon",
        .usage = "COMMAND ...",
        .about = "Trace a parallel job beside its hosts' load, and say why it was slow.\n"
                 "See also pmond, netprobe, loadmon, configview and loadview.",
        .examples = "pmon run -o cg.run -- ./cg\npmon explain cg.run\nloadview cg.run -o cg.gif"};
    static const CliCommand commands[] = {
        {"run", "run a job and record it", run_command},
        {"watch", "watch a job while it runs, and say why it hangs", watch_command},
        {"stack", "show the stacks of processes on this host", stack_command},
        {"instrument", "build a program so that its functions and loops are recorded",
         instrument_command},
        {"gather", "fetch what a run still lacks", gather_command},
        {"spool", "list or drop the runs that daemons hold", spool_command},
        {"explain", "name what held a run up, and the seconds it cost", explain_command},
        {"job", "say what held up a job that nobody traced", job_command},
        {"jobs", "list such jobs, each with its verdict", jobs_command},
        {"tally", "sum up a run's time, messages and waits", tally_command},
        {"predict", "say how long a run would take under other conditions", predict_command},
        {"compare", "say why one run was slower than another", compare_command},
        {"export", "write a run as OTF2, Perfetto, Pajé, SDDF or CSV", export_command},
        {"import", "make a run of an OTF2, Pajé or SDDF trace", import_command},
        {"doctor", "check a host or a cluster, and say how to mend each fault", doctor_command},
        {"keygen", "make or rotate the cluster key", keygen_command},
        {"lab", "try it all on a cluster of namespaces on this machine", lab_command},
        {NULL, NULL, NULL}};
    return sodium_init() < 0 ? EXIT_FAILURE : cli_finish(cli_dispatch(&help, commands, argc, argv));
}
