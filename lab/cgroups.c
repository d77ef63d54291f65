#include "lab/cgroups.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOUNT "/sys/fs/cgroup"
#define PREFIX "pmon-lab-"

enum { PERIOD_US = 100000 }; /* the kernel's default */

bool kernel_write(const char *directory, const char *name, const char *value)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    AUTO_FD int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write(fd, value, strlen(value)) > 0;
}

/* Under v1 the lab stays below our own groups, and so within their limits. v2 allows no children
 * with controllers there. */
static GStrv choose_tops(bool is_v2)
{
    g_autofree char *name = g_strdup_printf(PREFIX "%d", getpid()), *own = NULL;
    g_autoptr(GStrvBuilder) tops = g_strv_builder_new();
    g_auto(GStrv) lines = g_strsplit(
        !is_v2 && g_file_get_contents("/proc/self/cgroup", &own, NULL, NULL) ? own : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, ":", 3);
        if (g_strv_length(parts) < 3 ||
            !g_regex_match_simple("\\b(cpu|cpuacct|memory)\\b", parts[1], 0, 0))
            continue;
        g_autofree char *top = g_build_filename(MOUNT, parts[1], parts[2], name, NULL);
        g_strv_builder_add(tops, top);
    }
    g_autofree char *unified = g_build_filename(MOUNT, name, NULL);
    if (is_v2)
        g_strv_builder_add(tops, unified);
    return g_strv_builder_end(tops);
}

/* Counts the hosts that were given a memory limit, or that need none. */
static bool populate(const Lab *lab, const char *top, bool is_v2, int *with_memory)
{
    if (mkdir(top, 0755) != 0 ||
        (is_v2 && !kernel_write(top, "cgroup.subtree_control", "+cpu +memory")))
        return false;
    for (int node = 0; node < (int)lab->wiring->nodes->len; node++) {
        if (topology_node(lab->wiring, node)->kind != NODE_HOST)
            continue;
        double bytes = ARRAY_AT(HostSettings, lab->settings, node)->memory_bytes;
        g_autofree char *group =
            g_strdup_printf("%s/host-%s", top, topology_node(lab->wiring, node)->id);
        g_autofree char *limit =
            bytes > 0 ? g_strdup_printf("%.0f", bytes) : g_strdup(is_v2 ? "max" : "-1");
        if (mkdir(group, 0755) != 0)
            return false;
        *with_memory += kernel_write(group, is_v2 ? "memory.max" : "memory.limit_in_bytes", limit);
    }
    return true;
}

GStrv cgroups_create(const Lab *lab, const char *list_path)
{
    bool is_v2 = access(MOUNT "/cgroup.controllers", F_OK) == 0;
    g_auto(GStrv) tops = choose_tops(is_v2);
    g_autofree char *list = g_strjoinv("\n", tops);
    bool is_made =
        g_file_set_contents_full(list_path, list, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
    int with_memory = 0;
    for (char **top = tops; is_made && *top; top++)
        is_made = populate(lab, *top, is_v2, &with_memory);
    if (is_made && with_memory == topology_count(lab->wiring, NODE_HOST))
        return g_steal_pointer(&tops);
    cgroups_remove(list_path);
    return g_new0(char *, 1);
}

bool cgroups_enter(char *const *tops, const char *host, GError **error)
{
    for (; *tops; tops++) {
        g_autofree char *group = g_strdup_printf("%s/host-%s", *tops, host);
        if (!kernel_write(group, "cgroup.procs", "0"))
            return FAIL_ERRNO(error, "cannot enter the cgroup %s", group);
    }
    return true;
}

static void remove_group(const char *group)
{
    g_autoptr(GDir) listing = g_dir_open(group, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *child = g_build_filename(group, name, NULL);
        if (g_file_test(child, G_FILE_TEST_IS_DIR))
            remove_group(child);
    }
    /* A killed lab's processes may still be on their way out. */
    for (int tries = 0; rmdir(group) != 0 && errno == EBUSY && tries < 100; tries++)
        g_usleep(20000);
}

static GStrv read_tops(const char *list_path)
{
    g_autofree char *list = NULL;
    return g_strsplit(g_file_get_contents(list_path, &list, NULL, NULL) ? list : "", "\n", -1);
}

bool cgroups_set_quota(const char *list_path, const char *host, double share, GError **error)
{
    g_autofree char *quota_us = g_strdup_printf("%.0f", share * PERIOD_US);
    g_auto(GStrv) tops = read_tops(list_path);
    for (char **top = tops; *top; top++) {
        g_autofree char *group = g_strdup_printf("%s/host-%s", *top, host);
        if (kernel_write(group, "cpu.max", share > 0 ? quota_us : "max") ||
            kernel_write(group, "cpu.cfs_quota_us", share > 0 ? quota_us : "-1"))
            return true;
    }
    return FAIL(error, "%s has no cgroup that takes a quota. Start the lab as root.", host);
}

void cgroups_remove(const char *list_path)
{
    g_auto(GStrv) tops = read_tops(list_path);
    for (char **top = tops; *top; top++)
        if (g_str_has_prefix(*top, MOUNT "/") && g_str_has_prefix(strrchr(*top, '/') + 1, PREFIX))
            remove_group(*top);
}
