#include "loadmon/procfs.h"
#include "loadmon/rates.h"
#include "tests/support/unit.h"

/* The rates between two texts that are a second apart. */
static Sample *rates_of(void (*parse)(const char *, Sample *), const char *before,
                        const char *after)
{
    g_autoptr(Sample) earlier = sample_new(), later = sample_new();
    parse(before, earlier);
    parse(after, later);
    later->clock_ns = NS_PER_S;
    return rates_between(earlier, later);
}

static double cpu_share(const char *before, const char *after, int field)
{
    g_autoptr(Sample) rates = rates_of(procfs_parse_stat, before, after);
    return sample_values(rates, SUBJECT_CPU)[field];
}

static double received(const char *before, const char *after)
{
    g_autoptr(Sample) rates = rates_of(procfs_parse_net_dev, before, after);
    return sample_values(rates, SUBJECT_NETWORK)[NET_RX_BYTES];
}

#define CORE "cpu0 1000 0 1000 9000 500 0 0 40\n"

TEST(shares_add_up)
{
    const char *after = "cpu0 1020 10 1005 9050 505 2 3 45\n";
    assert_near(cpu_share(CORE, after, CPU_BUSY), 40, 1e-6);
    assert_near(cpu_share(CORE, after, CPU_USER), 30, 1e-6);
    assert_near(cpu_share(CORE, after, CPU_IOWAIT), 5, 1e-6);
    assert_near(cpu_share(CORE, after, CPU_STEAL), 5, 1e-6);
}

TEST(idle_and_iowait_stepping_back_and_forth_leave_busy_right)
{
    const char *const afters[] = {
        "cpu0 1030 0 1000 8000 500 0 0 40\n", "cpu0 1030 0 1000 9080 490 0 0 40\n",
        "cpu0 1030 0 1000 9270 300 0 0 40\n", "cpu0 1030 0 1000 9070 90500 0 0 40\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(afters); i++) {
        assert_near(cpu_share(CORE, afters[i], CPU_BUSY), 30, 1e-6);
        assert_true(isnan(cpu_share(CORE, afters[i], CPU_IOWAIT)));
    }
}

TEST(cpus_going_off_and_on_line_make_no_spike)
{
    const char *both = "cpu 9000 0 0 9000 0 0 0 0\n" CORE "cpu1 8000 0 0 0 0 0 0 0\n";
    assert_near(
        cpu_share(both, "cpu 9025 0 0 75 0 0 0 0\ncpu0 1025 0 1000 9075 500 0 0 40\n", CPU_BUSY),
        25, 1e-6);
    assert_near(cpu_share("cpu 1 0 0 1 0 0 0 0\ncpu0 975 0 1000 8925 500 0 0 40\n", both, CPU_BUSY),
                25, 1e-6);
}

TEST(a_counter_that_resets_wraps_or_leaps_is_unknown)
{
    assert_true(isnan(cpu_share(CORE, "cpu0 5 0 5 90 0 0 0 0\n", CPU_BUSY)));
    assert_true(isnan(cpu_share(CORE, "cpu0 4294967295 0 1000 9090 500 0 0 40\n", CPU_BUSY)));
    assert_true(isnan(received("a: 4294967290\nb: 0\n", "a: 10\nb: 0\n")));
}

TEST(interfaces_that_come_and_go_do_not_move_the_total)
{
    assert_near(received("lo: 0\na: 100\ngone: 900000\n", "lo: 70\nnew: 5000000\na: 150\n"), 50, 0);
    assert_true(isnan(received("a: 100\n", "")));
}

TEST(an_interface_is_followed_by_its_index_through_a_new_name)
{
    g_autoptr(Sample) earlier = sample_new(), later = sample_new();
    procfs_parse_net_dev("a: 100\nb: 9000\n", earlier);
    procfs_parse_net_dev("b: 110\na: 9020\n", later); /* they swapped names */
    for (int i = 0; i < 2; i++)
        ARRAY_AT(Reading, earlier->readings, SUBJECT_FIRST_PART + i)->identity =
            ARRAY_AT(Reading, later->readings, SUBJECT_FIRST_PART + i)->identity = i + 1;
    later->clock_ns = NS_PER_S;
    g_autoptr(Sample) rates = rates_between(earlier, later);
    assert_near(sample_values(rates, SUBJECT_NETWORK)[NET_RX_BYTES], 30, 0);
}

RUN_TESTS(T(shares_add_up), T(idle_and_iowait_stepping_back_and_forth_leave_busy_right),
          T(cpus_going_off_and_on_line_make_no_spike),
          T(a_counter_that_resets_wraps_or_leaps_is_unknown),
          T(interfaces_that_come_and_go_do_not_move_the_total),
          T(an_interface_is_followed_by_its_index_through_a_new_name))
