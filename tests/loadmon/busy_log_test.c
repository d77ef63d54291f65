#include "loadmon/busy_log.h"
#include "tests/support/unit.h"

#include <sys/stat.h>

static void put_process(int pid, const char *name, int ticks, int started)
{
    g_autofree char *path = g_strdup_printf("root/proc/%d/stat", pid);
    g_autofree char *text = g_strdup_printf(
        "%d (%s) R 1 0 0 0 0 0 0 0 0 0 %d 0 0 0 20 0 1 0 %d 0 10\n", pid, name, ticks, started);
    put_file(path, text);
}

TEST(a_scan_counts_only_what_is_new_even_under_an_old_pid)
{
    put_process(1, "old", 90000, 1);
    put_process(2, "first", 500, 1);
    g_autoptr(ProcessTable) table = process_table_new("root");
    process_table_scan(table);
    put_process(1, "old", 90001, 1);
    put_process(2, "second", 100, 2);
    put_process(3, "born", 300, 2);
    process_table_scan(table);
    g_autoptr(BusyTally) tally = busy_tally_new();
    busy_tally_add(tally, table, 5, 0);
    g_autoptr(GArray) entries = busy_tally_take(tally, 100);
    assert_int_equal(entries->len, 2);
    assert_string_equal(ARRAY_AT(BusyEntry, entries, 0)->name, "born");
    assert_near(ARRAY_AT(BusyEntry, entries, 1)->cpu_s, 1, 0);
}

TEST(equal_workers_are_one_entry_with_all_their_time)
{
    g_autoptr(ProcessTable) table = process_table_new("root");
    g_autoptr(BusyTally) tally = busy_tally_new();
    for (int second = 0; second <= 5; second++) {
        for (int pid = 100; pid < 112; pid++)
            put_process(pid, "worker", 25 * second, 1);
        process_table_scan(table);
        busy_tally_add(tally, table, second > 0, 0);
    }
    g_autoptr(GArray) entries = busy_tally_take(tally, 100);
    assert_int_equal(entries->len, 1);
    assert_int_equal(ARRAY_AT(BusyEntry, entries, 0)->count, 12);
    assert_near(ARRAY_AT(BusyEntry, entries, 0)->cpu_s, 15, 1e-3);
}

TEST(the_newest_replace_the_oldest_in_a_fixed_space_across_restarts)
{
    for (int start = 0; start < 2; start++) {
        g_autoptr(BusyLog) log = busy_log_open("log");
        g_autoptr(GArray) entries = ARRAY_OF(BusyEntry);
        for (int i = 1; i <= 70000; i++)
            g_array_append_vals(entries,
                                &(BusyEntry){.time_s = start * 70000 + i,
                                             .span_s = 0.5F,
                                             .cpu_s = 1,
                                             .uid = (uint32_t)start,
                                             .name = "job"},
                                1);
        busy_log_append(log, entries);
    }
    struct stat status;
    assert_true(stat("log", &status) == 0 && status.st_size == 8 << 20);
    g_autoptr(BusyLog) log = busy_log_open("log");
    g_autoptr(GArray) oldest = busy_log_read(log, 0, 100),
                      across = busy_log_read(log, 69990, 70020);
    assert_int_equal(oldest->len, 0);
    assert_int_equal(across->len, 2);
    assert_true(ARRAY_AT(BusyEntry, across, 0)->cpu_s == 20 &&
                ARRAY_AT(BusyEntry, across, 1)->cpu_s == 10);
}

TEST(a_process_that_stays_busy_takes_one_entry_a_minute)
{
    g_autoptr(BusyLog) log = busy_log_open("steady");
    g_autoptr(GArray) entries = g_array_set_size(ARRAY_OF(BusyEntry), 1);
    for (int time_s = 5; time_s <= 600; time_s += 5) {
        *ARRAY_AT(BusyEntry, entries, 0) =
            (BusyEntry){.time_s = time_s, .span_s = 5, .cpu_s = 4, .pid = 7, .name = "job"};
        busy_log_append(log, entries);
    }
    struct stat status;
    assert_true(stat("steady", &status) == 0 && status.st_size == 12 * sizeof(BusyEntry));
    g_autoptr(GArray) all = busy_log_read(log, 0, 600);
    assert_near(ARRAY_AT(BusyEntry, all, 0)->cpu_s, 480, 0);
}

RUN_TESTS(T(equal_workers_are_one_entry_with_all_their_time),
          T(a_process_that_stays_busy_takes_one_entry_a_minute),
          T(a_scan_counts_only_what_is_new_even_under_an_old_pid),
          T(the_newest_replace_the_oldest_in_a_fixed_space_across_restarts))
