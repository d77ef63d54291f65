#include "tests/support/unit.h"
#include "trace/format/load_page.h"

enum { SAMPLES = 200000 };

static void *publish(void *page)
{
    for (int i = 1; i <= SAMPLES; i++) {
        HostLoad load = {i, {0}};
        for (int measure = 0; measure < LOAD_COUNT; measure++)
            load.value[measure] = (float)i;
        load_page_write(page, &load);
    }
    return NULL;
}

TEST(a_reader_never_sees_half_a_sample)
{
    LoadPage page = {.sequence = 7}; /* as a killed writer leaves it */
    HostLoad load = {0};
    uint32_t seen = 0;
    assert_false(load_page_read(&page, &seen, &load));
    GThread *writer = g_thread_new("writer", publish, &page);
    while (load.span_ns < SAMPLES)
        if (load_page_read(&page, &seen, &load))
            assert_true(load.value[0] == (float)load.span_ns &&
                        load.value[LOAD_COUNT - 1] == (float)load.span_ns);
    g_thread_join(writer);
    assert_false(load_page_read(&page, &seen, &load));
}

RUN_TESTS(T(a_reader_never_sees_half_a_sample))
