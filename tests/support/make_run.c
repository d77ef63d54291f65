/* make_run PATH TASKS HOSTS HOG: writes the run that script_ring describes. */
#include "tests/support/script.h"

#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    script_ring(argv[1], (int)strtol(argv[2], NULL, 10), (int)strtol(argv[3], NULL, 10), argv[4]);
    return 0;
}
