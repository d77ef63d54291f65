#include "loadmon/jobs/job_cgroup.h"

#include "loadmon/procfs.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

/* Slurm's cgroup v1 and v2 plug-ins, and the cgroups hook of PBS. The first in a path counts, so
 * that a job cannot pose as another by the groups that it makes. A user's own systemd cannot. */
static const char pattern[] =
    "^\\d+:(?<controllers>[^:\\n]*):(?!/user\\.slice/)(?<path>[^\\n]*?/(?J:"
    "slurm[^/\\n]*/uid_(?<uid>\\d{1,10})/job_(?<id>\\d{1,20})|"
    "[^/\\n]*slurmstepd\\.scope/job_(?<id>\\d{1,20})|"
    "(?:pbs_jobs|pbspro)[^/\\n]*/jobid/(?<id>[^/\\n]{1,63})))(?:/|$)";

static void take_line(JobCgroup *cgroup, const GMatchInfo *match)
{
    g_autofree char *list = g_match_info_fetch_named(match, "controllers"),
                    *path = g_match_info_fetch_named(match, "path"),
                    *id = g_match_info_fetch_named(match, "id"),
                    *uid = g_match_info_fetch_named(match, "uid");
    g_auto(GStrv) controllers = g_strsplit(list, ",", -1);
    const struct {
        const char *name;
        char **directory;
    } wanted[] = {{"", &cgroup->unified},
                  {"cpuacct", &cgroup->cpuacct},
                  {"memory", &cgroup->memory},
                  {"cpuset", &cgroup->cpuset},
                  {"blkio", &cgroup->blkio}};
    g_strlcpy(cgroup->id, id, sizeof cgroup->id);
    cgroup->uid = uid && *uid ? g_ascii_strtoll(uid, NULL, 10) : cgroup->uid;
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        if (!*wanted[i].directory &&
            (*list ? g_strv_contains((const char **)controllers, wanted[i].name) : i == 0))
            *wanted[i].directory = g_build_filename("sys/fs/cgroup", list, path, NULL);
}

bool job_cgroup_parse(const char *text, JobCgroup *cgroup)
{
    static GRegex *regex;
    regex = regex
                ? regex
                : g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW | G_REGEX_DUPNAMES, 0, NULL);
    *cgroup = (JobCgroup){.uid = -1};
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(regex, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        take_line(cgroup, match);
    return *cgroup->id;
}

void job_cgroup_clear(JobCgroup *cgroup)
{
    g_free(cgroup->unified);
    g_free(cgroup->cpuacct);
    g_free(cgroup->memory);
    g_free(cgroup->cpuset);
    g_free(cgroup->blkio);
}

static double count_cpus(const char *list)
{
    enum { MOST_LISTED = 8192 };
    g_autoptr(GArray) cpus = parse_indices(list, MOST_LISTED, NULL);
    return cpus ? (double)cpus->len : NAN;
}

static double sum_of(const char *text, const char *key)
{
    double sum = *text ? 0 : NAN;
    for (; (text = strstr(text, key)); text++)
        sum += procfs_number(text + strlen(key));
    return sum;
}

static JobCounters read_v2(const char *directory, KernelFiles *files)
{
    JobCounters counters;
    const char *text = kernel_files_read(files, directory, "cpu.stat");
    counters.cpu_s = procfs_keyed(text, "usage_usec") / 1e6;
    counters.system_s = procfs_keyed(text, "system_usec") / 1e6;
    text = kernel_files_read(files, directory, "io.stat");
    counters.disk_bytes = sum_of(text, " rbytes=") + sum_of(text, " wbytes=");
    counters.memory_stall_s =
        procfs_pressure(kernel_files_read(files, directory, "memory.pressure"), "some");
    counters.io_stall_s =
        procfs_pressure(kernel_files_read(files, directory, "io.pressure"), "some");
    counters.oom_kills =
        procfs_keyed(kernel_files_read(files, directory, "memory.events"), "oom_kill");
    counters.memory_bytes = procfs_number(kernel_files_read(files, directory, "memory.current"));
    counters.memory_limit_bytes = procfs_number(kernel_files_read(files, directory, "memory.max"));
    counters.cpus = count_cpus(kernel_files_read(files, directory, "cpuset.cpus"));
    return counters;
}

JobCounters job_cgroup_read(const JobCgroup *cgroup, KernelFiles *files)
{
    if (cgroup->unified)
        return read_v2(cgroup->unified, files);
    JobCounters counters = {.memory_stall_s = NAN, .io_stall_s = NAN, .oom_kills = NAN};
    counters.cpu_s =
        procfs_number(kernel_files_read(files, cgroup->cpuacct, "cpuacct.usage")) / 1e9;
    counters.system_s =
        procfs_keyed(kernel_files_read(files, cgroup->cpuacct, "cpuacct.stat"), "system") /
        (double)sysconf(_SC_CLK_TCK);
    counters.disk_bytes = procfs_keyed(
        kernel_files_read(files, cgroup->blkio, "blkio.throttle.io_service_bytes_recursive"),
        "Total");
    counters.memory_bytes =
        procfs_number(kernel_files_read(files, cgroup->memory, "memory.usage_in_bytes"));
    double limit = procfs_number(kernel_files_read(files, cgroup->memory, "memory.limit_in_bytes"));
    counters.memory_limit_bytes = limit < 0x1p62 ? limit : NAN;
    counters.cpus = count_cpus(kernel_files_read(files, cgroup->cpuset, "cpuset.cpus"));
    return counters;
}
