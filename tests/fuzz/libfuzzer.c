/* libFuzzer's entry. PMON_FUZZ names the target; with none, the targets are listed. Its seeds are
 * written to corpus/. See scripts/fuzz. */
#include "tests/fuzz/targets.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const FuzzTarget *target;

int LLVMFuzzerInitialize(int *argc, char ***argv) // NOLINT(readability-non-const-parameter)
{
    for (target = fuzz_targets; g_strcmp0(target->name, getenv("PMON_FUZZ")) != 0; target++)
        if (!target->name)
            exit(2);
    if (!target->name) {
        for (target = fuzz_targets; target->name; target++)
            puts(target->name);
        exit(EXIT_SUCCESS);
    }
    g_autoptr(GPtrArray) seeds = fuzz_seeds(target->name);
    for (guint i = 0; i < seeds->len; i++) {
        g_autofree char *path = g_strdup_printf("corpus/seed-%u", i);
        fuzz_file(path, g_bytes_get_data(seeds->pdata[i], NULL), g_bytes_get_size(seeds->pdata[i]));
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    target->accepts(bytes, size);
    return 0;
}
