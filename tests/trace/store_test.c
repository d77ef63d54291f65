#include "tests/support/unit.h"
#include "trace/run/store.h"

#include <stdlib.h>

static long mapped_mib(void)
{
    g_autofree char *status = NULL;
    assert_true(g_file_get_contents("/proc/self/status", &status, NULL, NULL));
    return (strtol(strstr(status, "RssFile:") + 8, NULL, 10) +
            strtol(strstr(status, "RssAnon:") + 8, NULL, 10)) /
           1024;
}

TEST(a_store_that_spills_keeps_its_content_out_of_memory)
{
    const size_t bytes = 700 << 20;
    g_autoptr(Store) store = store_new(bytes, bytes);
    uint32_t *words = store_take(store, bytes, true);
    for (uint32_t i = 0; i < bytes / sizeof *words; i += 1024)
        words[i] = i;
    for (int tries = 0; mapped_mib() > 650 && tries < 1000; tries++)
        g_usleep(10000);
    assert_true(mapped_mib() <= 650);
    for (uint32_t i = 0; i < bytes / sizeof *words; i += 1024)
        assert_int_equal(words[i], i);
}

TEST(a_loop_that_skips_through_a_store_keeps_to_the_limit)
{
    const size_t bytes = 300 << 20, huge_page = 2 << 20, usual_limit = store_residence_limit();
    long before_mib = mapped_mib();
    store_limit_residence(32 << 20);
    Store *store = store_new(bytes, bytes);
    char *text = memset(store_take(store, bytes, true), 'x', bytes);
    g_autoptr(GArray) places = ARRAY_OF(size_t);
    for (size_t at = 0; at < bytes; at += huge_page)
        g_array_append_val(places, at);
    SPARSE_EACH (const size_t, at, places) {
        assert_int_equal(text[*at], 'x');
        assert_true(mapped_mib() - before_mib <= 112); /* the limit, 32 skips, and slack */
    }
    store_free(store);
    store_limit_residence(usual_limit);
}

TEST(with_no_disk_for_it_a_store_stays_in_memory)
{
    g_setenv("TMPDIR", "missing", TRUE);
    g_autoptr(Store) store = store_new(128, 128);
    char *first = store_take(store, 1, false), *second = store_take(store, 64, false);
    assert_true(second == first + 64 && !*first && !second[63]);
}

RUN_TESTS(T(a_store_that_spills_keeps_its_content_out_of_memory),
          T(a_loop_that_skips_through_a_store_keeps_to_the_limit),
          T(with_no_disk_for_it_a_store_stays_in_memory))
