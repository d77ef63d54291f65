#include "tests/fuzz/targets.h"
#include "tests/support/unit.h"

#include <zlib.h>

enum { MAX_FINDING_BYTES = 1 << 20 };

__attribute__((constructor)) static void find_source_tree(void)
{
    fuzz_source_tree();
}

/* Inputs that once broke it are kept as findings/TARGET.WHAT.gz. */
static void replay_findings(const FuzzTarget *target)
{
    g_autofree char *directory = g_build_filename(fuzz_source_tree(), "tests/fuzz/findings", NULL),
                    *prefix = g_strconcat(target->name, ".", NULL);
    g_autoptr(GDir) findings = g_dir_open(directory, 0, NULL);
    g_autofree uint8_t *buffer = g_malloc(MAX_FINDING_BYTES);
    for (const char *name; findings && (name = g_dir_read_name(findings));) {
        if (!g_str_has_prefix(name, prefix))
            continue;
        g_autofree char *path = g_build_filename(directory, name, NULL);
        gzFile file = gzopen(path, "rb");
        int size = gzread(file, buffer, MAX_FINDING_BYTES);
        gzclose(file);
        assert_in_range(size, 1, MAX_FINDING_BYTES - 1);
        g_autofree uint8_t *exact = g_memdup2(buffer, (size_t)size);
        target->accepts(exact, (size_t)size);
    }
}

TEST(every_target_survives_its_findings_and_accepts_its_seeds)
{
    for (const FuzzTarget *target = fuzz_targets; target->name; target++) {
        replay_findings(target);
        g_autoptr(GPtrArray) seeds = fuzz_seeds(target->name);
        assert_true(seeds->len > 0);
        POINTERS_EACH (GBytes, seed, seeds)
            if (!target->accepts(g_bytes_get_data(seed, NULL), g_bytes_get_size(seed)))
                fail_msg("%s refuses a seed of %zu bytes", target->name, g_bytes_get_size(seed));
    }
}

RUN_TESTS(T(every_target_survives_its_findings_and_accepts_its_seeds))
