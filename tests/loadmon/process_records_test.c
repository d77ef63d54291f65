#include "loadmon/process_records.h"
#include "tests/support/unit.h"

#include <glib/gstdio.h>

typedef struct {
    int pid;
    const char *name;
    char state;
    int parent, ticks, children_ticks, threads, cpu;
} Fake;

static void put_stat(const char *directory, Fake fake)
{
    g_autofree char *path = g_build_filename(directory, "stat", NULL);
    g_autofree char *text =
        g_strdup_printf("%d (%s) %c %d 0 0 0 0 0 0 0 0 0 %d 0 %d 0 20 0 %d 0 1 0 10 0 0 0 0 0 0 0 "
                        "0 0 0 0 0 0 17 %d\n",
                        fake.pid, fake.name, fake.state, fake.parent, fake.ticks,
                        fake.children_ticks, MAX(fake.threads, 1), fake.cpu);
    put_file(path, text);
}

static void put_process(const char *root, Fake fake)
{
    g_autofree char *directory = g_strdup_printf("%s/proc/%d", root, fake.pid);
    put_stat(directory, fake);
}

/* The job's one task is process 9. */
static GArray *scan(ProcessTable *table, const char *root)
{
    g_autoptr(GHashTable) tasks = g_hash_table_new(NULL, NULL);
    g_autoptr(Quotas) quotas = quotas_new(root);
    g_hash_table_add(tasks, GINT_TO_POINTER(9));
    quotas_watch(quotas, 9);
    process_table_scan(table);
    process_table_pin(table, 9);
    return process_records(table, &(JobProcesses){.tasks = tasks}, quotas, NS_PER_S);
}

static const ProcessRecord *record_of(const GArray *records, int pid, ProcessPart part)
{
    ARRAY_EACH (const ProcessRecord, record, records)
        if (record->pid == pid && record->part == part)
            return record;
    return NULL;
}

TEST(children_count_only_for_the_time_that_no_scan_saw)
{
    put_process("shell", (Fake){2, "sh", 'S', 1, .children_ticks = 500});
    put_process("shell", (Fake){3, "long", 'R', 2, .ticks = 9000});
    g_autoptr(ProcessTable) table = process_table_new("shell");
    process_table_scan(table);
    assert_true(g_unlink("shell/proc/3/stat") == 0 && g_rmdir("shell/proc/3") == 0);
    put_process("shell", (Fake){2, "sh", 'S', 1, .children_ticks = 500 + 9000 + 80});
    g_autoptr(GArray) records = scan(table, "shell");
    assert_int_equal(records->len, 1);
    assert_int_equal(record_of(records, 2, PART_CHILDREN)->cpu_ns, 800 * NS_PER_MS);
}

TEST(a_grandchild_that_ends_with_its_parent_does_not_count_again)
{
    put_process("chain", (Fake){2, "stepd", 'S', .parent = 1});
    put_process("chain", (Fake){3, "timeout", 'S', .parent = 2});
    put_process("chain", (Fake){4, "script", 'S', 3, .ticks = 10, .children_ticks = 290});
    g_autoptr(ProcessTable) table = process_table_new("chain");
    process_table_scan(table);
    assert_true(g_unlink("chain/proc/3/stat") == 0 && g_rmdir("chain/proc/3") == 0);
    assert_true(g_unlink("chain/proc/4/stat") == 0 && g_rmdir("chain/proc/4") == 0);
    put_process("chain", (Fake){2, "stepd", 'S', 1, .children_ticks = 300 + 20});
    process_table_scan(table);
    assert_int_equal(process_table_find(table, 2)->recent_children_ns, 200 * NS_PER_MS);
}

TEST(a_busy_tasks_clock_and_heat_are_read_now_and_then)
{
    put_file("hot/sys/devices/system/cpu/cpu3/cpufreq/scaling_cur_freq", "1800000\n");
    put_file("hot/sys/devices/system/cpu/cpu3/thermal_throttle/core_throttle_count", "5\n");
    put_file("hot/sys/devices/system/cpu/cpu3/thermal_throttle/package_throttle_count", "7\n");
    put_process("hot", (Fake){9, "solver", 'R', 1, .cpu = 3});
    g_autoptr(ProcessTable) table = process_table_new("hot");
    process_table_scan(table);
    int readings = 0;
    for (int second = 1; second <= 16; second++) {
        put_process("hot", (Fake){9, "solver", 'R', 1, .ticks = 100 * second, .cpu = 3});
        g_autoptr(GArray) records = scan(table, "hot");
        const ProcessRecord *record = record_of(records, 9, PART_WHOLE);
        readings += record && record->clock_mhz == 1800 && record->throttles == 12;
    }
    assert_int_equal(readings, 2);
}

TEST(a_runtimes_daemon_is_the_jobs_only_above_its_tasks)
{
    g_autoptr(ProcessTable) table = process_table_new("mpi");
    process_table_scan(table);
    put_process("mpi", (Fake){4, "slurmstepd", 'S', 1, .ticks = 5});
    put_process("mpi", (Fake){5, "prted", 'S', 4, .ticks = 5});
    put_process("mpi", (Fake){6, "orted", 'S', 1, .ticks = 5});
    put_process("mpi", (Fake){9, "solver", 'R', 5, .ticks = 5});
    g_autoptr(GArray) records = scan(table, "mpi");
    assert_int_equal(record_of(records, 4, PART_WHOLE)->head.subject, ROLE_HELPER);
    assert_int_equal(record_of(records, 5, PART_WHOLE)->head.subject, ROLE_HELPER);
    assert_int_equal(record_of(records, 6, PART_WHOLE)->head.subject, ROLE_OUTSIDER);
}

TEST(a_neighbours_time_goes_to_the_cpus_of_its_running_threads)
{
    g_autoptr(ProcessTable) table = process_table_new("threads");
    process_table_scan(table);
    put_process("threads", (Fake){2, "java", 'S', 1, 100, .threads = 3});
    put_stat("threads/proc/2/task/2", (Fake){2, "java", 'S', .cpu = 0});
    put_stat("threads/proc/2/task/3", (Fake){3, "worker", 'R', .cpu = 5});
    put_stat("threads/proc/2/task/4", (Fake){4, "worker", 'R', .cpu = 5});
    g_autoptr(GArray) records = scan(table, "threads");
    assert_int_equal(records->len, 2);
    assert_int_equal(record_of(records, 2, PART_THREAD)->last_cpu, 5);
    assert_int_equal(record_of(records, 2, PART_THREAD)->cpu_ns, 500 * NS_PER_MS);
}

TEST(an_idle_task_is_recorded_only_if_it_is_stopped_or_frozen)
{
    const struct {
        const char *root;
        int state, count;
        const char *cgroup, *file, *text;
    } cases[] = {{"asleep", 'S', 0, "0::/job\n", "job/cgroup.events", "populated 1\nfrozen 0\n"},
                 {"signal", 'T', 1, "0::/job\n", "job/cgroup.events", "populated 1\nfrozen 0\n"},
                 {"v2", 'S', 1, "0::/job\n", "job/cgroup.events", "populated 1\nfrozen 1\n"},
                 {"v1", 'D', 1, "7:freezer:/job\n", "freezer/job/freezer.state", "FROZEN\n"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *cgroup = g_build_filename(cases[i].root, "proc/9/cgroup", NULL),
                        *file =
                            g_build_filename(cases[i].root, "sys/fs/cgroup", cases[i].file, NULL);
        put_process(cases[i].root, (Fake){9, "solver", (char)cases[i].state, .parent = 1});
        put_file(cgroup, cases[i].cgroup);
        put_file(file, cases[i].text);
        g_autoptr(ProcessTable) table = process_table_new(cases[i].root);
        g_autoptr(GArray) records = scan(table, cases[i].root);
        assert_int_equal(records->len, cases[i].count);
        ARRAY_EACH (const ProcessRecord, record, records)
            assert_int_equal(record->state, 'T');
    }
}

TEST(thousands_of_neighbours_lose_no_time_and_the_busiest_keeps_its_name)
{
    g_autoptr(GArray) records = ARRAY_OF(ProcessRecord);
    for (int pid = 1; pid <= 3000; pid++) {
        ProcessRecord record = {
            RECORD_HEAD(RECORD_PROCESS, ProcessRecord, pid > 600 ? ROLE_OUTSIDER : ROLE_TASK),
            .pid = pid, .cpu_ns = pid};
        g_snprintf(record.name, sizeof record.name, "program%d", pid);
        g_array_append_val(records, record);
    }
    process_records_limit(records);
    int64_t sum_ns = 0;
    ARRAY_EACH (const ProcessRecord, record, records)
        sum_ns += record->cpu_ns;
    assert_int_equal(sum_ns, 3000 * 3001 / 2);
    assert_in_range(records->len, 600, 600 + 513);
    assert_string_equal(record_of(records, 3000, PART_WHOLE)->name, "program3000");
    assert_int_equal(record_of(records, 1, PART_WHOLE)->cpu_ns, 1);
}

RUN_TESTS(T(thousands_of_neighbours_lose_no_time_and_the_busiest_keeps_its_name),
          T(children_count_only_for_the_time_that_no_scan_saw),
          T(a_grandchild_that_ends_with_its_parent_does_not_count_again),
          T(a_busy_tasks_clock_and_heat_are_read_now_and_then),
          T(a_runtimes_daemon_is_the_jobs_only_above_its_tasks),
          T(a_neighbours_time_goes_to_the_cpus_of_its_running_threads),
          T(an_idle_task_is_recorded_only_if_it_is_stopped_or_frozen))
