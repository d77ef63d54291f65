#include "tests/support/unit.h"
#include "trace/record/inside/held_samples.h"

/* Ticks of 4 ms for ten hours, of which the first quarter are on one line. */
TEST(a_long_run_keeps_each_lines_share_and_time)
{
    enum { TICKS = 9000000, TICK_NS = 4000000 };
    static HeldSamples held;
    static const char lines[2];
    for (int64_t tick = 1; tick <= TICKS; tick++)
        held_samples_add(&held,
                         (SiteSample){{&lines[tick > TICKS / 4], NULL}, tick * TICK_NS, TICK_NS});
    assert_in_range(held.count, MOST_HELD_SAMPLES / 2, MOST_HELD_SAMPLES - 1);
    int64_t whole_ns = 0, first_ns = 0;
    for (const SiteSample *sample = held.samples; sample < held.samples + held.count; sample++) {
        whole_ns += sample->cpu_ns;
        first_ns += sample->site.address == lines ? sample->cpu_ns : 0;
        assert_int_equal(sample->time_ns, whole_ns);
    }
    assert_near((double)whole_ns / TICK_NS / TICKS, 1, 1e-3);
    assert_near((double)first_ns / (double)whole_ns, 0.25, 1e-3);
}

RUN_TESTS(T(a_long_run_keeps_each_lines_share_and_time))
