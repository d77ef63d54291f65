#include "loadmon/quotas.h"
#include "tests/support/unit.h"

TEST(a_quota_above_the_process_counts_under_both_versions)
{
    put_file("v2/proc/7/cgroup", "0::/jobs/mine\n");
    put_file("v2/sys/fs/cgroup/jobs/mine/cpu.stat", "usage_usec 9\n");
    put_file("v2/sys/fs/cgroup/jobs/cpu.stat", "usage_usec 9\nthrottled_usec 1000000\n");
    put_file("v1/proc/7/cgroup", "4:cpu,cpuacct:/mine\n3:memory:/other\n");
    put_file("v1/sys/fs/cgroup/cpu/mine/cpu.stat", "throttled_time 1000000000\n");
    g_autoptr(Quotas) v2 = quotas_new("v2"), v1 = quotas_new("v1");
    assert_true(isnan(quotas_throttled_s(v2)));
    quotas_watch(v2, 7);
    quotas_watch(v2, 8);
    quotas_watch(v1, 7);
    put_file("v2/sys/fs/cgroup/jobs/cpu.stat", "usage_usec 9\nthrottled_usec 1250000\n");
    put_file("v1/sys/fs/cgroup/cpu/mine/cpu.stat", "throttled_time 1500000000\n");
    assert_near(quotas_throttled_s(v2), 0.25, 1e-9);
    assert_near(quotas_throttled_s(v1), 0.5, 1e-9);
    assert_near(quotas_throttled_s(v1), 0, 0);
}

RUN_TESTS(T(a_quota_above_the_process_counts_under_both_versions))
