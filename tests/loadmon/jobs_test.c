#include "loadmon/jobs/tracker.h"
#include "tests/support/unit.h"

#include <math.h>

TEST(slurms_and_pbss_cgroups_name_their_job_and_no_other_does)
{
    static const struct {
        const char *text, *id;
        int uid;
    } cases[] = {
        {"4:cpu,cpuacct:/slurm/uid_1000/job_77/step_0/task_1\n3:memory:/slurm_n1/uid_1000/job_77/"
         "step_0\n0::/system.slice/slurmd.service\n",
         "77", 1000},
        {"0::/system.slice/slurmstepd.scope/job_8/step_batch/user/task_0\n", "8", -1},
        {"0::/system.slice/n1_slurmstepd.scope/job_8/step_0/user/slurmstepd.scope/job_9\n", "8",
         -1},
        {"5:memory:/pbs_jobs.service/jobid/123[4].server\n", "123[4].server", -1},
        {"0::/system.slice/slurmstepd.scope/system\n", "", -1},
        {"0::/user.slice/user-1000.slice/user@1000.service/slurmstepd.scope/job_8\n", "", -1}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(JobCgroup) cgroup;
        assert_int_equal(job_cgroup_parse(cases[i].text, &cgroup), *cases[i].id != 0);
        assert_string_equal(cgroup.id, cases[i].id);
        assert_int_equal(cgroup.uid, cases[i].uid);
        if (i == 0)
            assert_string_equal(cgroup.cpuacct, "sys/fs/cgroup/cpu,cpuacct/slurm/uid_1000/job_77");
    }
}

#define GROUP "v2/sys/fs/cgroup/system.slice/slurmstepd.scope/job_8/"

static void put_number(const char *path, const char *before, double number)
{
    g_autofree char *text = g_strdup_printf("%s%.0f\n", before, number);
    put_file(path, text);
}

static void put_process(int pid, const char *name, double cpu_s, double delay_s, int faults)
{
    g_autofree char *stat = g_strdup_printf("v2/proc/%d/stat", pid),
                    *schedstat = g_strdup_printf("v2/proc/%d/task/%d/schedstat", pid, pid),
                    *text = g_strdup_printf(
                        "%d (%s) R 1 0 0 0 0 0 0 0 %d 0 %.0f 0 0 0 20 0 1 0 1 0 100000\n", pid,
                        name, faults, 100 * cpu_s),
                    *times = g_strdup_printf("%.0f %.0f 1\n", 1e9 * cpu_s, 1e9 * delay_s);
    put_file(stat, text);
    put_file(schedstat, times);
}

static double lost_to(const JobPart *part, const char *cause, const char *process)
{
    ARRAY_EACH (const JobLoss, loss, part->losses)
        if (g_str_equal(loss->cause, cause) && g_str_equal(loss->process, process))
            return loss->lost_s;
    return 0;
}

/* A hog for ten seconds, and then ten at its memory limit. */
TEST(a_job_under_cgroup_v2_has_its_use_its_limits_and_its_losses)
{
    put_file("v2/proc/5/cgroup", "0::/system.slice/slurmstepd.scope/job_8/step_0/user/task_0\n");
    put_file(GROUP "cpuset.cpus", "0-2,8\n");
    put_file(GROUP "memory.max", "1000000\n");
    g_autoptr(ProcessTable) table = process_table_new("v2");
    g_autoptr(JobTracker) tracker = job_tracker_new("v2");
    g_autoptr(GPtrArray) ended = g_ptr_array_new();
    for (int second = 0; second <= 20; second++) {
        double early = MIN(second, 10), late = second - early;
        put_process(5, "solver", 1 + early / 2 + late / 4, early / 2, 100 * (int)late);
        put_process(6, "backup", 1 + early / 2, 0, 0);
        put_number(GROUP "cpu.stat", "usage_usec ", 1e6 * (1 + early / 2 + late / 4));
        put_number(GROUP "memory.current", "", late > 0 ? 999000 : 1000);
        put_number(GROUP "memory.pressure", "some avg10=0 total=", 0.75e6 * late);
        put_number(GROUP "memory.events", "oom_kill ", second == 20);
        process_table_scan(table);
        g_autoptr(Sample) rates = sample_new();
        rates->time_s = 1000 + second;
        rates->span_ns = second ? NS_PER_S : 0;
        job_tracker_look(tracker, table, rates, rates, ended);
    }
    const JobPart *part = &((RunningJob *)g_hash_table_lookup(tracker->jobs, "8"))->part;
    assert_string_equal(part->program, "solver");
    assert_true(part->cpus == 4 && part->memory_limit_bytes == 1e6 && part->oom_kills == 1 &&
                tracker->totals.running == 1);
    assert_near(part->to_s - part->from_s, 20, 1e-6);
    assert_near(lost_to(part, "cpu-contention", "backup"), 5, 0.51);
    assert_near(lost_to(part, "paging", ""), 7.5, 1e-3);
    assert_int_equal(part->losses->len, 2);
}

/* It gets its CPU only in every other second. */
TEST(a_job_that_had_no_cpu_at_one_look_keeps_its_delay)
{
    put_file("v2/proc/5/cgroup", "0::/system.slice/slurmstepd.scope/job_8/step_0/user/task_0\n");
    g_autoptr(ProcessTable) table = process_table_new("v2");
    g_autoptr(JobTracker) tracker = job_tracker_new("v2");
    g_autoptr(GPtrArray) ended = g_ptr_array_new();
    for (int second = 0; second <= 10; second++) {
        int turns = second / 2;
        put_process(5, "solver", 9 + turns, turns, 0);
        process_table_scan(table);
        g_autoptr(Sample) rates = sample_new();
        rates->time_s = 1000 + second;
        rates->span_ns = second ? NS_PER_S : 0;
        job_tracker_look(tracker, table, rates, rates, ended);
    }
    const JobPart *part = &((RunningJob *)g_hash_table_lookup(tracker->jobs, "8"))->part;
    double delay_s = 0;
    for (int i = 0; i < part->step_count; i++)
        delay_s += part->steps[i][JOB_DELAY];
    assert_near(delay_s, 4, 1e-6);
}

TEST(a_week_of_steps_and_of_culprits_keeps_its_sums_in_a_fixed_space)
{
    g_autoptr(GArray) losses = ARRAY_OF(JobLoss);
    JobPart part = {.losses = losses};
    for (int minute = 0; minute < 10080; minute++) {
        JobLoss loss = {"cpu-contention", .from_s = part.to_s, .to_s = part.to_s + 60, .lost_s = 2};
        g_snprintf(loss.process, sizeof loss.process, "p%d", minute % 2 ? 0 : minute);
        part.to_s += 60;
        job_part_add_use(&part,
                         (double[JOB_MEASURES]){60, 30, [JOB_DISK] = NAN, [JOB_MEMORY] = minute});
        job_part_add_loss(&part, &loss);
    }
    double cpu_s = 0, lost_s = 0;
    for (int i = 0; i < part.step_count; i++) {
        cpu_s += part.steps[i][JOB_CPU];
        assert_true(part.steps[i][JOB_SPAN] < part.to_s / 8);
    }
    ARRAY_EACH (const JobLoss, loss, losses)
        lost_s += loss->lost_s;
    assert_true(cpu_s == 302400 && lost_s == 20160 && losses->len <= JOB_MOST_LOSSES &&
                lost_to(&part, "cpu-contention", "p0") >= 10080);
}

RUN_TESTS(T(slurms_and_pbss_cgroups_name_their_job_and_no_other_does),
          T(a_job_under_cgroup_v2_has_its_use_its_limits_and_its_losses),
          T(a_job_that_had_no_cpu_at_one_look_keeps_its_delay),
          T(a_week_of_steps_and_of_culprits_keeps_its_sums_in_a_fixed_space))
