#include "loadmon/cgroup.h"

#include "loadmon/procfs.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

char *cgroup_path_of(KernelFiles *files, const char *process, const char *controller)
{
    g_auto(GStrv) lines = g_strsplit(kernel_files_read(files, process, "cgroup"), "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, ":", 3);
        if (g_strv_length(parts) < 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(parts[1], ",", -1);
        if (*controller ? g_strv_contains((const char **)controllers, controller) : !controllers[0])
            return g_strdup(parts[2]);
    }
    return NULL;
}

static char *find_directory(KernelFiles *files, const char *controller, const char *path,
                            const char *witness)
{
    g_autofree char *own = path ? NULL : cgroup_path_of(files, "proc/self", controller);
    /* A container often has its own cgroup mounted as the top. */
    const char *candidates[] = {path ? path : own, own ? "" : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(candidates) && candidates[i]; i++) {
        g_autofree char *directory =
            g_build_filename("sys/fs/cgroup", controller, candidates[i], NULL);
        if (*kernel_files_read(files, directory, witness))
            return g_steal_pointer(&directory);
    }
    return NULL;
}

Cgroup *cgroup_find(KernelFiles *files, const char *path)
{
    Cgroup found = {find_directory(files, "", path, "cpu.stat"),
                    find_directory(files, "cpu", path, "cpu.stat"),
                    find_directory(files, "cpuacct", path, "cpuacct.usage"),
                    find_directory(files, "memory", path, "memory.usage_in_bytes")};
    return found.unified || found.cpu || found.cpuacct || found.memory
               ? g_memdup2(&found, sizeof found)
               : NULL;
}

void cgroup_free(Cgroup *cgroup)
{
    g_free(cgroup->unified);
    g_free(cgroup->cpu);
    g_free(cgroup->cpuacct);
    g_free(cgroup->memory);
    g_free(cgroup);
}

static double read_number(KernelFiles *files, const char *directory, const char *name)
{
    return procfs_number(kernel_files_read(files, directory, name));
}

static void sample_v2(const char *directory, KernelFiles *files, double *value)
{
    const char *text = kernel_files_read(files, directory, "cpu.stat");
    value[CGROUP_CPU] = procfs_keyed(text, "usage_usec") / 1e6;
    value[CGROUP_THROTTLED] = procfs_keyed(text, "throttled_usec") / 1e6;
    value[CGROUP_THROTTLES] = procfs_keyed(text, "nr_throttled");
    text = kernel_files_read(files, directory, "cpu.max");
    value[CGROUP_CPU_LIMIT] = procfs_number(text) / procfs_number(text + strcspn(text, " "));
    value[CGROUP_MEMORY] = read_number(files, directory, "memory.current");
    value[CGROUP_MEMORY_LIMIT] = read_number(files, directory, "memory.max");
}

static void sample_v1(const Cgroup *cgroup, KernelFiles *files, double *value)
{
    value[CGROUP_CPU] = read_number(files, cgroup->cpuacct, "cpuacct.usage") / 1e9;
    const char *text = kernel_files_read(files, cgroup->cpu, "cpu.stat");
    value[CGROUP_THROTTLED] = procfs_keyed(text, "throttled_time") / 1e9;
    value[CGROUP_THROTTLES] = procfs_keyed(text, "nr_throttled");
    /* v1 writes "no limit" as -1 for the CPU, and as nearly 2^63 for memory. */
    double quota = read_number(files, cgroup->cpu, "cpu.cfs_quota_us");
    value[CGROUP_CPU_LIMIT] =
        quota > 0 ? quota / read_number(files, cgroup->cpu, "cpu.cfs_period_us") : NAN;
    value[CGROUP_MEMORY] = read_number(files, cgroup->memory, "memory.usage_in_bytes");
    double limit = read_number(files, cgroup->memory, "memory.limit_in_bytes");
    value[CGROUP_MEMORY_LIMIT] = limit < 0x1p62 ? limit : NAN;
}

void cgroup_sample(const Cgroup *cgroup, KernelFiles *files, Sample *sample)
{
    if (cgroup->unified)
        sample_v2(cgroup->unified, files, sample_values(sample, SUBJECT_CGROUP));
    else
        sample_v1(cgroup, files, sample_values(sample, SUBJECT_CGROUP));
}

static void take_cpu(const Cgroup *cgroup, KernelFiles *files, Sample *sample)
{
    double *cpu = sample_values(sample, SUBJECT_CPU);
    const double *own = sample_values(sample, SUBJECT_CGROUP);
    bool is_v2 = cgroup->unified != NULL;
    const char *text = is_v2 ? kernel_files_read(files, cgroup->unified, "cpu.stat")
                             : kernel_files_read(files, cgroup->cpuacct, "cpuacct.stat");
    double per_second = is_v2 ? 1e6 : (double)sysconf(_SC_CLK_TCK);
    cpu[CPU_USER] = procfs_keyed(text, is_v2 ? "user_usec" : "user") / per_second;
    cpu[CPU_SYSTEM] = procfs_keyed(text, is_v2 ? "system_usec" : "system") / per_second;
    cpu[CPU_BUSY] = own[CGROUP_CPU];
    cpu[CPU_ONLINE] = fmin(cpu[CPU_ONLINE], own[CGROUP_CPU_LIMIT]);
}

static void take_memory(const Cgroup *cgroup, KernelFiles *files, Sample *sample)
{
    double *memory = sample_values(sample, SUBJECT_MEMORY),
           *paging = sample_values(sample, SUBJECT_PAGING);
    const double *own = sample_values(sample, SUBJECT_CGROUP);
    bool is_v2 = cgroup->unified != NULL;
    const char *text =
        kernel_files_read(files, is_v2 ? cgroup->unified : cgroup->memory, "memory.stat");
    /* Inactive file pages are given back first, so they count as available. */
    double used =
        own[CGROUP_MEMORY] - procfs_keyed(text, is_v2 ? "inactive_file" : "total_inactive_file");
    memory[MEMORY_TOTAL] = fmin(memory[MEMORY_TOTAL], own[CGROUP_MEMORY_LIMIT]);
    memory[MEMORY_USED] = used < 0 ? 0 : used > memory[MEMORY_TOTAL] ? memory[MEMORY_TOTAL] : used;
    memory[MEMORY_AVAILABLE] = memory[MEMORY_TOTAL] - memory[MEMORY_USED];
    paging[PAGING_MAJOR_FAULTS] = procfs_keyed(text, is_v2 ? "pgmajfault" : "total_pgmajfault");
    paging[PAGING_SWAP_IN] = procfs_keyed(text, is_v2 ? "pswpin" : "total_pswpin");
    paging[PAGING_SWAP_OUT] = procfs_keyed(text, is_v2 ? "pswpout" : "total_pswpout");
}

static void take_disks(const Cgroup *cgroup, KernelFiles *files, Sample *sample)
{
    static const char *const keys[] = {[DISK_READ_BYTES] = " rbytes=",
                                       [DISK_WRITE_BYTES] = " wbytes=",
                                       [DISK_READS] = " rios=",
                                       [DISK_WRITES] = " wios="};
    g_auto(GStrv) lines =
        g_strsplit(kernel_files_read(files, cgroup->unified, "io.stat"), "\n", -1);
    for (char **line = lines; *line && **line; line++) {
        g_autofree char *number = g_strndup(*line, strcspn(*line, " "));
        Reading *device = sample_add_part(sample, SUBJECT_DEVICE, number);
        for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
            const char *found = strstr(*line, keys[i]);
            device->value[i] = found ? procfs_number(found + strlen(keys[i])) : NAN;
        }
        g_autofree char *about = g_strconcat("sys/dev/block/", number, NULL);
        bool is_stacked = *kernel_files_read(files, about, "dm/name") ||
                          *kernel_files_read(files, about, "md/level");
        device->in_total = reading_is_known(device) && !is_stacked;
    }
}

void cgroup_stand_for_host(const Cgroup *cgroup, KernelFiles *files, Sample *sample)
{
    take_cpu(cgroup, files, sample);
    take_memory(cgroup, files, sample);
    take_disks(cgroup, files, sample);
}
