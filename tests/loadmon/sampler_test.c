#include "common/card.h"
#include "loadmon/rdma.h"
#include "loadmon/sampler.h"
#include "tests/support/unit.h"

static void put_files(const char *root, const char *const files[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autofree char *path = g_build_filename(root, files[i][0], NULL);
        put_file(path, files[i][1]);
    }
}

static Sample *sample_of(const char *root, Scope scope)
{
    g_autoptr(Sampler) sampler = sampler_new(root, scope, NULL, NULL);
    assert_non_null(sampler);
    return sampler_take(sampler);
}

/* Both layouts describe the same job. */
static void check_cgroup(const char *root)
{
    g_autoptr(Sample) sample = sample_of(root, SCOPE_CGROUP);
    const double *cpu = sample_values(sample, SUBJECT_CPU),
                 *memory = sample_values(sample, SUBJECT_MEMORY),
                 *own = sample_values(sample, SUBJECT_CGROUP);
    assert_true(cpu[CPU_BUSY] == 3 && cpu[CPU_USER] == 2 && cpu[CPU_SYSTEM] == 1 &&
                cpu[CPU_ONLINE] == 0.5 && isnan(cpu[CPU_IDLE]));
    assert_true(own[CGROUP_THROTTLED] == 0.25 && own[CGROUP_THROTTLES] == 7);
    assert_true(memory[MEMORY_TOTAL] == 1000 && memory[MEMORY_AVAILABLE] == 500);
    assert_near(sample_values(sample, SUBJECT_PAGING)[PAGING_MAJOR_FAULTS], 9, 0);
}

TEST(a_v1_cgroup_stands_for_the_host)
{
    const char *const files[][2] = {
        {"proc/self/cgroup", "4:memory:/job\n2:cpu,cpuacct:/job\n0::/\n"},
        {"proc/meminfo", "MemTotal: 64 kB\n"},
        {"sys/fs/cgroup/cpu/job/cpu.stat", "nr_throttled 7\nthrottled_time 250000000\n"},
        {"sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "50000\n"},
        {"sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n"},
        {"sys/fs/cgroup/cpuacct/job/cpuacct.usage", "3000000000\n"},
        {"sys/fs/cgroup/cpuacct/job/cpuacct.stat", "user 200\nsystem 100\n"},
        {"sys/fs/cgroup/memory/job/memory.usage_in_bytes", "600\n"},
        {"sys/fs/cgroup/memory/job/memory.limit_in_bytes", "1000\n"},
        {"sys/fs/cgroup/memory/job/memory.stat",
         "inactive_file 1\ntotal_inactive_file 100\ntotal_pgmajfault 9\n"}};
    put_files("v1", files, G_N_ELEMENTS(files));
    check_cgroup("v1");
}

TEST(so_does_a_v2_cgroup)
{
    const char *const files[][2] = {
        {"proc/self/cgroup", "0::/job\n"},
        {"proc/meminfo", "MemTotal: 64 kB\n"},
        {"sys/fs/cgroup/job/cpu.stat", "usage_usec 3000000\nuser_usec 2000000\nsystem_usec "
                                       "1000000\nnr_throttled 7\nthrottled_usec 250000\n"},
        {"sys/fs/cgroup/job/cpu.max", "50000 100000\n"},
        {"sys/fs/cgroup/job/cpu.pressure", "some avg10=0.00 total=4000000\n"},
        {"sys/fs/cgroup/job/io.stat",
         "8:0 rbytes=10 wbytes=20 rios=1 wios=2\n8:16 rbytes=5 wbytes=0 rios=1 wios=0\n"},
        {"sys/fs/cgroup/job/memory.current", "600\n"},
        {"sys/fs/cgroup/job/memory.max", "1000\n"},
        {"sys/fs/cgroup/job/memory.stat", "inactive_file 100\npgmajfault 9\n"}};
    put_files("v2", files, G_N_ELEMENTS(files));
    check_cgroup("v2");
    put_file("v2/sys/fs/cgroup/job/memory.max", "max\n");
    g_autoptr(Sample) sample = sample_of("v2", SCOPE_CGROUP);
    assert_near(sample_values(sample, SUBJECT_MEMORY)[MEMORY_TOTAL], 65536, 0);
    assert_near(sample_values(sample, SUBJECT_DISK)[DISK_READ_BYTES], 15, 0);
    assert_near(sample_values(sample, SUBJECT_PRESSURE)[PRESSURE_CPU], 4, 0);
}

TEST(an_rdma_counter_stuck_at_its_top_is_unknown)
{
    const char *const files[][2] = {
        {"proc/stat", ""},
        {"sys/class/infiniband/hca/ports/1/counters/port_rcv_data", "4294967295\n"},
        {"sys/class/infiniband/hca/ports/1/counters/port_xmit_data", "10\n"},
        {"sys/class/infiniband/hca/ports/1/rate", "2.5 Gb/sec (1X SDR)\n"}};
    put_files("rdma", files, G_N_ELEMENTS(files));
    g_autoptr(Sample) sample = sample_of("rdma", SCOPE_HOST);
    const Reading *port = ARRAY_AT(Reading, sample->readings, SUBJECT_FIRST_PART);
    assert_string_equal(port->name, "hca/1");
    assert_true(isnan(port->value[RDMA_RX_BYTES]) && port->value[RDMA_TX_BYTES] == 40 &&
                port->value[RDMA_SPEED] == 2.5e9);
}

TEST(a_port_has_the_rate_of_its_data_and_sums_its_kinds_of_fault)
{
    const char *const files[][2] = {
        {"proc/stat", ""},
        {"sys/class/infiniband/a/ports/1/lid", "0x1f\n"},
        {"sys/class/infiniband/a/ports/1/rate", "40 Gb/sec (4X QDR)\n"},
        {"sys/class/infiniband/a/ports/1/counters/port_xmit_wait", "900\n"},
        {"sys/class/infiniband/a/ports/1/counters/symbol_error", "65535\n"},
        {"sys/class/infiniband/a/ports/1/counters/port_rcv_errors", "3\n"},
        {"sys/class/infiniband/a/ports/1/counters/link_downed", "1\n"},
        {"sys/class/infiniband/a/ports/1/counters/link_error_recovery", "4\n"},
        {"sys/class/infiniband/b/ports/1/lid", "0x0\n"},
        {"sys/class/infiniband/b/ports/1/rate", "40 Gb/sec (4X QDR)\n"},
        {"sys/class/infiniband/b/ports/1/hw_counters/packet_seq_err", "6\n"},
        {"sys/class/infiniband/b/ports/1/hw_counters/roce_adp_retrans", "1\n"},
        {"sys/class/infiniband/b/ports/1/hw_counters/rp_cnp_handled", "20\n"}};
    put_files("ports", files, G_N_ELEMENTS(files));
    g_autoptr(Sample) sample = sample_of("ports", SCOPE_HOST);
    PortRecord infiniband = rdma_record_of(ARRAY_AT(Reading, sample->readings, SUBJECT_FIRST_PART)),
               roce = rdma_record_of(ARRAY_AT(Reading, sample->readings, SUBJECT_FIRST_PART + 2));
    assert_int_equal(infiniband.head.subject, 31);
    assert_near(infiniband.speed_bps, 32e9, 0);
    assert_near(roce.speed_bps, 40e9, 0);
    assert_true(infiniband.totals[PORT_TX_WAIT] == 900 && infiniband.totals[PORT_ERRORS] == 3 &&
                infiniband.totals[PORT_FLAPS] == 5 && isnan(infiniband.totals[PORT_RESENDS]));
    assert_true(roce.totals[PORT_RESENDS] == 7 && roce.totals[PORT_CONGESTION] == 20);
}

TEST(only_a_physical_cards_speed_is_believed)
{
    assert_true(card_judge("mlx5_core", "0000:3b:00.0", 1e11).is_physical);
    assert_false(card_judge("virtio_net", "0000:00:03.0", 1e10).is_physical);
    assert_false(card_judge("bonding", "", 5e10).is_physical ||
                 card_judge("bridge", "N/A", 1e10).is_physical);
    assert_false(card_judge("veth", "", 1e10).may_bunch || card_describe("lo").may_bunch);
}

TEST(with_no_files_nothing_is_known)
{
    put_file("empty/proc/version", "");
    g_autoptr(Sample) sample = sample_of("empty", SCOPE_HOST);
    ARRAY_EACH (const Reading, reading, sample->readings)
        assert_false(reading_is_known(reading));
    GError *error = NULL;
    assert_null(sampler_new("empty", SCOPE_CGROUP, "/nope", &error));
    assert_error(error, "cannot find the cgroup /nope");
}

RUN_TESTS(T(a_port_has_the_rate_of_its_data_and_sums_its_kinds_of_fault),
          T(only_a_physical_cards_speed_is_believed), T(a_v1_cgroup_stands_for_the_host),
          T(so_does_a_v2_cgroup), T(an_rdma_counter_stuck_at_its_top_is_unknown),
          T(with_no_files_nothing_is_known))
