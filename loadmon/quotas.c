#include "loadmon/quotas.h"

#include "loadmon/cgroup.h"
#include "loadmon/procfs.h"

#include <math.h>
#include <string.h>

/* Each takes a descriptor, and a read for every sample. */
enum { MAX_GROUPS = 32 };

struct Quotas {
    KernelFiles *files;
    GHashTable *pids;   /* to the directory that says whether it is frozen, or NULL */
    GHashTable *groups; /* a directory to its last reading, a double */
};

Quotas *quotas_new(const char *root)
{
    Quotas quotas = {kernel_files_new(root), g_hash_table_new_full(NULL, NULL, NULL, g_free),
                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return g_memdup2(&quotas, sizeof quotas);
}

void quotas_free(Quotas *quotas)
{
    kernel_files_free(quotas->files);
    g_hash_table_unref(quotas->pids);
    g_hash_table_unref(quotas->groups);
    g_free(quotas);
}

static double read_throttled_s(Quotas *quotas, const char *directory)
{
    const char *text = kernel_files_read(quotas->files, directory, "cpu.stat");
    return fmax(procfs_keyed(text, "throttled_usec") / 1e6,
                procfs_keyed(text, "throttled_time") / 1e9);
}

static void add_groups(Quotas *quotas, const char *process, const char *controller)
{
    g_autofree char *path = cgroup_path_of(quotas->files, process, controller);
    /* A group outside our cgroup namespace is named with "..", and cannot be reached. */
    for (char *end; path && !strstr(path, "/..") && (end = strrchr(path, '/')); *end = '\0') {
        g_autofree char *directory = g_build_filename("sys/fs/cgroup", controller, path, NULL);
        double throttled_s = read_throttled_s(quotas, directory);
        if (!isnan(throttled_s) && g_hash_table_size(quotas->groups) < MAX_GROUPS &&
            !g_hash_table_contains(quotas->groups, directory))
            g_hash_table_insert(quotas->groups, g_steal_pointer(&directory),
                                g_memdup2(&throttled_s, sizeof throttled_s));
    }
}

bool quotas_watch(Quotas *quotas, int pid)
{
    if (g_hash_table_contains(quotas->pids, GINT_TO_POINTER(pid)))
        return false;
    g_autofree char *process = g_strdup_printf("proc/%d", pid),
                    *v1 = cgroup_path_of(quotas->files, process, "freezer"),
                    *v2 = cgroup_path_of(quotas->files, process, "");
    g_hash_table_insert(quotas->pids, GINT_TO_POINTER(pid),
                        v1   ? g_build_filename("sys/fs/cgroup/freezer", v1, NULL)
                        : v2 ? g_build_filename("sys/fs/cgroup", v2, NULL)
                             : NULL);
    add_groups(quotas, process, "");
    add_groups(quotas, process, "cpu");
    kernel_files_forget(quotas->files);
    return true;
}

double quotas_throttled_s(Quotas *quotas)
{
    double longest_s = NAN;
    GHashTableIter groups;
    g_hash_table_iter_init(&groups, quotas->groups);
    for (void *directory, *value; g_hash_table_iter_next(&groups, &directory, &value);) {
        double *before_s = value, now_s = read_throttled_s(quotas, directory);
        longest_s = fmax(longest_s, now_s - *before_s);
        *before_s = now_s;
    }
    return longest_s;
}

/* Both files also show a freeze that a group above has ordered. */
bool quotas_is_frozen(Quotas *quotas, int pid)
{
    const char *directory = g_hash_table_lookup(quotas->pids, GINT_TO_POINTER(pid));
    if (!directory)
        return false;
    if (!g_str_has_prefix(directory, "sys/fs/cgroup/freezer"))
        return procfs_keyed(kernel_files_read(quotas->files, directory, "cgroup.events"),
                            "frozen") > 0;
    return g_strcmp0(kernel_files_read(quotas->files, directory, "freezer.state"), "FROZEN\n") == 0;
}
