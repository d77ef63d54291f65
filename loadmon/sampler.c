#include "loadmon/sampler.h"

#include "loadmon/cgroup.h"
#include "loadmon/links.h"
#include "loadmon/processes.h"
#include "loadmon/rdma.h"

#include <math.h>
#include <sched.h>

/* How often to look for hardware and files that were not there before. */
static const int64_t rediscovery_ns = 60 * NS_PER_S;

struct Sampler {
    Scope scope;
    KernelFiles *files;
    Links *links; /* NULL under a copied root */
    Cgroup *cgroup;
    char *awaited_cgroup; /* one beside the host may come and go */
    GArray *rdma_ports;
    int64_t discovered_ns;
    ProcessTable *processes;
    int64_t process_cpu_ns, process_faults;
};

bool scope_parse(const char *text, Scope *scope, GError **error)
{
    static const char *const names[] = {"host", "cgroup", "processes"};
    for (Scope i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_ascii_strcasecmp(text, names[i]) == 0) {
            *scope = i;
            return true;
        }
    }
    return FAIL(error, "\"%s\" is not a scope: host, cgroup or processes", text);
}

Sampler *sampler_new(const char *root, Scope scope, const char *cgroup, GError **error)
{
    g_autoptr(Sampler) sampler = g_new(Sampler, 1);
    *sampler = (Sampler){.scope = scope, .files = kernel_files_new(root)};
    g_autofree char *proc = kernel_files_path(sampler->files, "proc");
    if (!g_file_test(proc, G_FILE_TEST_IS_DIR))
        return FAIL_NULL(error, "%s is not a directory. The root must hold proc/ and sys/.", proc);
    sampler->awaited_cgroup = scope == SCOPE_CGROUP ? NULL : g_strdup(cgroup);
    if (scope == SCOPE_CGROUP && !(sampler->cgroup = cgroup_find(sampler->files, cgroup)))
        return FAIL_NULL(error, "cannot find the cgroup %s under /sys/fs/cgroup",
                         cgroup ? cgroup : "of this process");
    if (kernel_files_are_live(sampler->files) && !(sampler->links = links_open(error)))
        return NULL;
    if (scope == SCOPE_PROCESSES)
        sampler->processes = process_table_new(root);
    return g_steal_pointer(&sampler);
}

void sampler_free(Sampler *sampler)
{
    kernel_files_free(sampler->files);
    g_clear_pointer(&sampler->links, links_close);
    g_clear_pointer(&sampler->cgroup, cgroup_free);
    g_clear_pointer(&sampler->rdma_ports, g_array_unref);
    g_clear_pointer(&sampler->processes, process_table_free);
    g_free(sampler->awaited_cgroup);
    g_free(sampler);
}

static void sample_pressure(KernelFiles *files, const char *directory, const char *const names[3],
                            Sample *sample)
{
    double *pressure = sample_values(sample, SUBJECT_PRESSURE);
    pressure[PRESSURE_CPU] = procfs_pressure(kernel_files_read(files, directory, names[0]), "some");
    const char *text = kernel_files_read(files, directory, names[1]);
    pressure[PRESSURE_MEMORY] = procfs_pressure(text, "some");
    pressure[PRESSURE_MEMORY_FULL] = procfs_pressure(text, "full");
    text = kernel_files_read(files, directory, names[2]);
    pressure[PRESSURE_IO] = procfs_pressure(text, "some");
    pressure[PRESSURE_IO_FULL] = procfs_pressure(text, "full");
}

static void sample_whole_host(KernelFiles *files, Sample *sample)
{
    procfs_parse_stat(kernel_files_read(files, "proc", "stat"), sample);
    procfs_parse_loadavg(kernel_files_read(files, "proc", "loadavg"), sample);
    procfs_parse_vmstat(kernel_files_read(files, "proc", "vmstat"), sample);
    procfs_parse_diskstats(kernel_files_read(files, "proc", "diskstats"), sample);
    sample_pressure(files, "proc/pressure", (const char *[]){"cpu", "memory", "io"}, sample);
}

static void sum_processes(Sampler *sampler, Sample *sample)
{
    process_table_scan_lightly(sampler->processes, 0);
    double *memory = sample_values(sample, SUBJECT_MEMORY), resident = 0;
    POINTERS_EACH (const Process, process, sampler->processes->all) {
        sampler->process_cpu_ns += process->recent_cpu_ns;
        sampler->process_faults += process->recent_major_faults;
        resident += (double)process->stat.resident_bytes;
    }
    sample_values(sample, SUBJECT_CPU)[CPU_BUSY] = seconds_of(sampler->process_cpu_ns);
    sample_values(sample, SUBJECT_PAGING)[PAGING_MAJOR_FAULTS] = (double)sampler->process_faults;
    memory[MEMORY_USED] = fmin(resident, memory[MEMORY_TOTAL]);
    memory[MEMORY_AVAILABLE] = memory[MEMORY_TOTAL] - memory[MEMORY_USED];
}

static double allowed_cpus(const KernelFiles *files)
{
    cpu_set_t allowed;
    bool is_known =
        kernel_files_are_live(files) && sched_getaffinity(0, sizeof allowed, &allowed) == 0;
    return is_known ? (double)CPU_COUNT_S(sizeof allowed, &allowed) : NAN;
}

Sample *sampler_take(Sampler *sampler)
{
    KernelFiles *files = sampler->files;
    Sample *sample = sample_new();
    sample->time_s = clock_wall_s();
    sample->clock_ns = clock_now_ns();
    if (!sampler->rdma_ports || sample->clock_ns - sampler->discovered_ns > rediscovery_ns) {
        kernel_files_forget(files);
        g_clear_pointer(&sampler->rdma_ports, g_array_unref);
        sampler->rdma_ports = rdma_find_ports(files);
        if (sampler->awaited_cgroup && !sampler->cgroup)
            sampler->cgroup = cgroup_find(files, sampler->awaited_cgroup);
        sampler->discovered_ns = sample->clock_ns;
    }

    if (sampler->scope == SCOPE_HOST)
        sample_whole_host(files, sample);
    else
        sample_values(sample, SUBJECT_CPU)[CPU_ONLINE] = allowed_cpus(files);
    procfs_parse_meminfo(kernel_files_read(files, "proc", "meminfo"), sample);
    if (sampler->cgroup)
        cgroup_sample(sampler->cgroup, files, sample);
    if (sampler->scope == SCOPE_CGROUP && sampler->cgroup) {
        cgroup_stand_for_host(sampler->cgroup, files, sample);
        sample_pressure(files, sampler->cgroup->unified,
                        (const char *[]){"cpu.pressure", "memory.pressure", "io.pressure"}, sample);
    }
    if (sampler->scope == SCOPE_PROCESSES)
        sum_processes(sampler, sample);

    procfs_parse_snmp(kernel_files_read(files, "proc/net", "snmp"), sample);
    if (sampler->links)
        links_sample(sampler->links, sample);
    else
        procfs_parse_net_dev(kernel_files_read(files, "proc/net", "dev"), sample);
    rdma_sample(sampler->rdma_ports, files, sample);
    sample_total_parts(sample, SUBJECT_NETWORK, SUBJECT_INTERFACE);
    sample_total_parts(sample, SUBJECT_DISK, SUBJECT_DEVICE);
    return sample;
}
