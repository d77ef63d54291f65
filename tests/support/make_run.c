/* make_run PATH TASKS HOSTS HOG: writes the run that script_ring describes.
 * make_run PATH TASKS HOSTS NAME|- ROUNDS [crash|ticks]: or that of script_solver. */
#include "tests/support/solver_script.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc < 5)
        return 2;
    int tasks = (int)strtol(argv[2], NULL, 10), hosts = (int)strtol(argv[3], NULL, 10);
    if (argc == 5)
        script_ring(argv[1], tasks, hosts, argv[4]);
    else
        script_solver(argv[1], (SolverScript){tasks, hosts, (int)strtol(argv[5], NULL, 10),
                                              g_str_equal(argv[4], "-") ? NULL : argv[4],
                                              g_strcmp0(argv[6], "crash") == 0,
                                              g_strcmp0(argv[6], "ticks") == 0});
    return 0;
}
