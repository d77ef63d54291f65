#include "trace/record/launch.h"

#include "trace/record/inside/team.h"
#include "trace/record/symbols.h"
#include "trace/record/writer/kernel_text.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

/* mpirun's daemons are often started by srun, so its variables come last. */
static Launcher find_launcher(void)
{
    return getenv("OMPI_COMM_WORLD_SIZE") ? LAUNCHER_OPEN_MPI
           : getenv("MPI_LOCALNRANKS")    ? LAUNCHER_HYDRA
           : getenv("SLURM_STEP_ID")      ? LAUNCHER_SRUN
                                          : LAUNCHER_NONE;
}

/* Its first line, up to any comma, with single spaces. */
static void name_library(char *name, size_t room, const void *function)
{
    enum { MOST_BYTES = 8192 }; /* the greatest MPI_MAX_LIBRARY_VERSION_STRING */
    int (*get_version)(char *, int *) = symbol_near("PMPI_Get_library_version", function);
    char *text = calloc(1, MOST_BYTES + 1);
    size_t length = 0;
    if (text && get_version && get_version(text, &(int){0}) == 0)
        for (const char *at = text; !strchr(",\n", *at) && length + 1 < room; at++)
            if (!strchr(" \t", *at) || !strchr(" \t", at[1]))
                name[length++] = (char)(*at == '\t' ? ' ' : *at);
    free(text);
}

/* "0-3,8" */
static void keep_listed(uint64_t *cpus, char *list)
{
    uint64_t listed[MOST_CPUS / 64] = {0};
    if (!*list)
        return;
    for (; *list >= '0' && *list <= '9'; list += *list == ',') {
        long first = strtol(list, &list, 10),
             last = *list == '-' ? strtol(list + 1, &list, 10) : first;
        for (long cpu = first; cpu <= last && cpu < MOST_CPUS; cpu++)
            listed[cpu / 64] |= UINT64_C(1) << cpu % 64;
    }
    for (size_t i = 0; i < MOST_CPUS / 64; i++)
        cpus[i] &= listed[i];
}

/* The CPUs of the host's first process, as far as the job's cpuset has them. */
static void write_usable(Recorder *recorder)
{
    AffinityRecord record = {RECORD_HEAD(RECORD_AFFINITY, AffinityRecord, LANE_OF_USABLE), {0}};
    char group[1024], path[PATH_MAX], list[1024];
    if (syscall(SYS_sched_getaffinity, 1, sizeof record.cpus, record.cpus) <= 0)
        return;
    group[strcspn(kernel_text("/proc/self/cpuset", group, sizeof group), "\n")] = '\0';
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/cpuset.cpus.effective", group);
    keep_listed(record.cpus, kernel_text(path, list, sizeof list));
    snprintf(path, sizeof path, "/sys/fs/cgroup/cpuset%s/cpuset.effective_cpus", group);
    keep_listed(record.cpus, kernel_text(path, list, sizeof list));
    affinity_write(recorder, &record);
}

static LaunchRecord describe(void)
{
    const char *mapping = getenv("OMPI_MCA_rmaps_base_mapping_policy"),
               *each = mapping ? strcasestr(mapping, "PE=") : NULL,
               *asked = each ? each + strlen("PE=") : getenv("SLURM_CPUS_PER_TASK");
    return (LaunchRecord){RECORD_HEAD(RECORD_LAUNCH, LaunchRecord, find_launcher()),
                          .asked_cpus = asked ? (uint32_t)strtoul(asked, NULL, 10) : 0};
}

void launch_write(Recorder *recorder)
{
    LaunchRecord record = describe();
    RECORDER_WRITE(recorder, record, 0);
    write_usable(recorder);
}

void launch_write_library(Recorder *recorder, const void *function)
{
    KEEP_ERRNO;
    LaunchRecord record = describe();
    name_library(record.library, sizeof record.library, function);
    RECORDER_WRITE(recorder, record, 0);
}
