#include "loadmon/procfs.h"
#include "tests/support/unit.h"

TEST(a_process_name_may_hold_brackets_spaces_and_newlines)
{
    const char *const names[] = {"a) R 9 (b", "two\nlines", ")", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *text =
            g_strdup_printf("7 (%s) S 3 0 0 0 -1 0 0 0 12 0 100 50 0 0 20 0 4 0 999 0 10 "
                            "18446744073709551615 0 0 0 0 0 0 0 0 0 0 0 0 17 5 0\n",
                            names[i]);
        ProcessStat process;
        assert_true(procfs_parse_process(text, &process));
        assert_string_equal(process.name, names[i]);
        assert_true(process.parent == 3 && process.major_faults == 12 &&
                    process.cpu_ns == 1500 * NS_PER_MS && process.threads == 4 &&
                    process.last_cpu == 5);
    }
    assert_false(procfs_parse_process("7 (cut) S 3 0", &(ProcessStat){0}));
}

TEST(missing_fields_are_unknown_and_not_zero)
{
    g_autoptr(Sample) sample = sample_new();
    procfs_parse_stat("cpu 100 20 30 400\n", sample);
    procfs_parse_meminfo("MemTotal: 8 kB\nNotMemAvailable: 1 kB\n", sample);
    procfs_parse_vmstat("pgmajfault_other 3\npswpin 4", sample);
    const double *cpu = sample_values(sample, SUBJECT_CPU),
                 *paging = sample_values(sample, SUBJECT_PAGING);
    assert_near(cpu[CPU_BUSY], 1.5, 1e-9);
    assert_true(isnan(cpu[CPU_STEAL]) && isnan(cpu[CPU_ONLINE]) &&
                isnan(sample_values(sample, SUBJECT_MEMORY)[MEMORY_USED]));
    assert_true(isnan(paging[PAGING_MAJOR_FAULTS]) && paging[PAGING_SWAP_IN] == 4);
}

TEST(no_disk_is_counted_twice)
{
    const char *const names[] = {"loop0",    "sda",     "sda1",      "sdaa", "nvme0n1", "nvme0n1p1",
                                 "nvme0n10", "nvme1n1", "nvme1c1n1", "zd0",  "dm-0",    "md0"};
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_string_append_printf(text, "   8 %zu %s 1 0 2 0 3 0 4 0 0 500 0\n", i, names[i]);
    g_autoptr(Sample) sample = sample_new();
    procfs_parse_diskstats(text->str, sample);
    sample_total_parts(sample, SUBJECT_DISK, SUBJECT_DEVICE);
    assert_near(sample_values(sample, SUBJECT_DISK)[DISK_WRITE_BYTES], 5 * 4 * 512, 0);
}

TEST(tcp_and_pressure_come_from_the_right_columns)
{
    g_autoptr(Sample) sample = sample_new();
    procfs_parse_snmp(
        "Ip: A\nIp: 1\nTcp: RtoAlgorithm RtoMin RtoMax MaxConn ActiveOpens PassiveOpens "
        "AttemptFails EstabResets "
        "CurrEstab InSegs OutSegs RetransSegs\nTcp: 1 200 120000 -1 5 6 7 8 9 10 11 12\n",
        sample);
    assert_near(sample_values(sample, SUBJECT_TCP)[TCP_RETRANSMITS], 12, 0);
    assert_near(
        procfs_pressure("some avg10=0.10 total=1500000\nfull avg10=0.00 total=500000\n", "full"),
        0.5, 0);
    assert_true(isnan(procfs_pressure("some avg10=0.10 total=1\n", "full")));
}

TEST(text_cut_anywhere_is_safe)
{
    const char text[] =
        "cpu 1 2 3 4\ncpu0 1 2\n 8 0 sda 1 2\n eth0: 1 2 3\n1 (a) S 1\nTcp: a\nTcp: 1\nsome total=";
    void (*const parsers[])(const char *, Sample *) = {procfs_parse_stat, procfs_parse_loadavg,
                                                       procfs_parse_diskstats, procfs_parse_net_dev,
                                                       procfs_parse_snmp};
    for (size_t length = 0; length < sizeof text; length++) {
        g_autofree char *cut = g_strndup(text, length);
        g_autoptr(Sample) sample = sample_new();
        for (size_t i = 0; i < G_N_ELEMENTS(parsers); i++)
            parsers[i](cut, sample);
        assert_false(procfs_parse_process(cut, &(ProcessStat){0}));
    }
}

RUN_TESTS(T(a_process_name_may_hold_brackets_spaces_and_newlines),
          T(missing_fields_are_unknown_and_not_zero), T(no_disk_is_counted_twice),
          T(tcp_and_pressure_come_from_the_right_columns), T(text_cut_anywhere_is_safe))
