#include "loadmon/history.h"
#include "tests/support/unit.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const int64_t start_s = 1800000000 - 1800000000 % 86400;
static int messages;

static void count_message(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    messages++;
}

static History *open_in(const char *directory)
{
    g_log_set_default_handler(count_message, NULL);
    mkdir(directory, 0755);
    return history_open(directory, NULL);
}

/* Rows of one value that end at from_s + step_s and so on, up to to_s. */
static void add(History *history, int64_t from_s, int64_t to_s, int64_t step_s, double busy)
{
    g_autoptr(Sample) rates = sample_new();
    rates->span_ns = step_s * NS_PER_S;
    sample_values(rates, SUBJECT_CPU)[CPU_BUSY] = busy;
    for (int64_t at = from_s + step_s; at <= to_s; at += step_s) {
        history_add(history, start_s + at, rates);
        if (at / step_s % 1000 == 0)
            history_flush(history);
    }
}

static double read_one(History *history, int64_t from_s, int64_t to_s, bool wants_maximum)
{
    Grid grid = {start_s + from_s, to_s - from_s, 1, wants_maximum, NULL};
    history_read(history, SUBJECT_CPU, "", &grid);
    double value = grid.value[0][CPU_BUSY];
    g_free(grid.value);
    return value;
}

#define MEAN(from_s, to_s) read_one(history, from_s, to_s, false)

static size_t count_files(const char *pattern)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

TEST(a_query_joins_written_and_queued_rows)
{
    g_autoptr(History) history = open_in("join");
    add(history, 0, 10, 1, 20);
    history_flush(history);
    add(history, 10, 20, 1, 40);
    assert_near(MEAN(9, 10), 20, 0);
    assert_near(MEAN(10, 11), 40, 0);
    assert_near(MEAN(0, 20), 30, 1e-9);
    assert_true(isnan(MEAN(-1, 0)) && isnan(MEAN(20, 21)));
}

TEST(a_one_second_peak_is_still_there_after_a_year_in_the_same_space)
{
    g_autoptr(History) history = open_in("year");
    add(history, 0, 99, 1, 10);
    add(history, 99, 100, 1, 90);
    history_flush(history);
    struct stat young, old;
    stat("year/cpu.rrd", &young);
    add(history, 100, INT64_C(365) * 86400, 300, 10);
    history_flush(history);
    stat("year/cpu.rrd", &old);
    assert_int_equal(young.st_size, old.st_size);
    assert_near(read_one(history, 0, 14400, true), 90, 0);
    assert_near(MEAN(0, 14400), 10 + 80.0 / 14400, 1e-6);
}

TEST(a_restart_in_the_same_second_or_with_a_new_interval_goes_on)
{
    History *history = open_in("restart");
    messages = 0;
    add(history, 0, 10, 1, 20);
    history_close(history);
    history = open_in("restart");
    add(history, 9, 15, 1, 30);
    history_close(history);
    history = open_in("restart");
    add(history, 60, 120, 30, 40);
    history_flush(history);
    assert_near(MEAN(0, 10), 20, 1e-9);
    assert_near(MEAN(10, 15), 30, 1e-9);
    assert_true(isnan(MEAN(15, 60))); /* while no daemon ran */
    assert_near(MEAN(70, 71), 40, 1e-9);
    assert_int_equal(messages, 0);
    history_close(history);
}

TEST(the_clock_stepping_back_or_forward_an_hour_loses_nothing)
{
    g_autoptr(History) history = open_in("steps");
    messages = 0;
    add(history, 3600, 3610, 1, 20);
    add(history, 10, 20, 1, 30);
    history_flush(history);
    assert_int_equal(messages, 1);
    assert_near(MEAN(10, 20), 30, 1e-9);
    assert_near(MEAN(3600, 3610), 20, 1e-9);
    add(history, 20, 3700, 1, 30); /* it catches up, with no more said */
    assert_near(MEAN(3600, 3700), 30, 1e-9);
    add(history, 7300, 7310, 1, 50);
    history_flush(history);
    assert_int_equal(messages, 2);
    assert_true(isnan(MEAN(3700, 7300)));
    assert_near(MEAN(3690, 3700), 30, 1e-9);
    assert_near(MEAN(7300, 7310), 50, 1e-9);
}

TEST(a_damaged_file_is_set_aside_and_never_deleted)
{
    History *history = open_in("damage");
    add(history, 0, 10, 1, 20);
    history_close(history);
    assert_int_equal(truncate("damage/cpu.rrd", 5000), 0);
    history = open_in("damage");
    add(history, 10, 20, 1, 30);
    history_flush(history);
    assert_near(MEAN(10, 20), 30, 1e-9);
    put_file("damage/cpu.rrd", "junk, while it runs");
    add(history, 20, 30, 1, 40);
    history_flush(history);
    assert_near(MEAN(21, 30), 40, 1e-9);
    assert_int_equal(count_files("damage/cpu.rrd.damaged-*"), 2);
    history_close(history);
}

TEST(a_thousand_interfaces_get_a_bounded_number_of_files)
{
    History *history = open_in("many");
    g_autoptr(Sample) rates = sample_new();
    for (int i = 0; i < 1000; i++) {
        g_autofree char *name = g_strdup_printf("../%d", i);
        Reading *interface = sample_add_part(rates, SUBJECT_INTERFACE, name);
        interface->in_total = true;
        interface->value[NET_RX_BYTES] = 1;
    }
    history_add(history, start_s, rates);
    history_close(history);
    assert_int_equal(count_files("many/interface-..%2F*.rrd"), HISTORY_MAX_PORTS);
}

TEST(a_second_step_back_deletes_nothing)
{
    g_autoptr(History) history = open_in("twice");
    add(history, 90000, 90010, 1, 20);
    add(history, 5000, 5010, 1, 30);
    add(history, 4990, 5020, 1, 30);
    assert_near(MEAN(5000, 5020), 30, 1e-9);
    add(history, 0, 10, 1, 40);
    assert_near(MEAN(0, 10), 40, 1e-9);
    assert_int_equal(count_files("twice/rewound-until-*/cpu.rrd"), 1);
}

TEST(a_lack_of_descriptors_is_not_damage)
{
    g_autoptr(History) history = open_in("starved");
    add(history, 0, 10, 1, 20);
    history_flush(history);
    add(history, 10, 20, 1, 20);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    history_flush(history);
    setrlimit(RLIMIT_NOFILE, &limit);
    history_flush(history);
    assert_int_equal(count_files("starved/*.damaged-*"), 0);
    assert_near(MEAN(0, 20), 20, 1e-9);
}

TEST(a_reader_that_keeps_its_lock_cannot_stop_the_history)
{
    History *history = open_in("locked");
    add(history, 0, 10, 1, 20);
    history_flush(history);
    AUTO_FD int reader = open("locked/cpu.rrd", O_RDONLY);
    assert_int_equal(fcntl(reader, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK}), 0);
    add(history, 10, 20, 1, 40);
    history_flush(history);
    history_close(history);
    history = open_in("locked");
    assert_near(MEAN(0, 20), 30, 1e-9);
    history_close(history);
}

RUN_TESTS(T(a_second_step_back_deletes_nothing), T(a_lack_of_descriptors_is_not_damage),
          T(a_reader_that_keeps_its_lock_cannot_stop_the_history),
          T(a_query_joins_written_and_queued_rows),
          T(a_one_second_peak_is_still_there_after_a_year_in_the_same_space),
          T(a_restart_in_the_same_second_or_with_a_new_interval_goes_on),
          T(the_clock_stepping_back_or_forward_an_hour_loses_nothing),
          T(a_damaged_file_is_set_aside_and_never_deleted),
          T(a_thousand_interfaces_get_a_bounded_number_of_files))
