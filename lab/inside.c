#include "lab/inside.h"

#include "common/files.h"
#include "common/kernel.h"
#include "lab/agent.h"
#include "lab/cgroups.h"
#include "lab/directory.h"
#include "lab/wiring.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <unistd.h>

typedef struct {
    const Lab *lab;
    char *const *cgroups;
    int report;
    pid_t *pids;
    bool shifts_clocks; /* then every host needs its own: a user cannot return to the machine's */
} Builder;

G_NORETURN static void give_up(const Builder *builder, const GError *error)
{
    dprintf(builder->report, "%s\n", error->message);
    _exit(EXIT_FAILURE);
}

/* Found before the lab has its own mounts. After that, a path in a chroot shows with its outer
 * part. */
static char *programs;

static GStrv environment_of(const char *node, bool has_cgroups)
{
    g_autofree char *top = lab_path(NULL, NULL), *home = lab_path(node, NULL),
                    *temporary = lab_path(node, "tmp");
    g_autofree char *rsh = lab_path(NULL, LAB_RSH);
    const char *const pairs[][2] = {
        {"PMON_LAB_DIR", top},
        {"PMON_LAB_HOST", node},
        {"PMON_LAB_HOST_DIR", home},
        {"PMON_LAB_BIN", programs},
        {"PMON_RUN_DIR", "/run/pmon"},
        {"PMON_SCOPE", has_cgroups ? "cgroup" : "processes"},
        {"TMPDIR", temporary},
        {"PVM_TMP", temporary},
        {"PVM_RSH", rsh},
        {"PVM_ALLOW_ROOT", "1"},
        {"PVM_ROOT", g_getenv("PVM_ROOT") ? g_getenv("PVM_ROOT") : "/usr/lib/pvm3"}};
    GStrv environment = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        environment = g_environ_setenv(environment, pairs[i][0], pairs[i][1], TRUE);
    return environment;
}

static int open_agent(const char *node, GError **error)
{
    g_autofree char *temporary = lab_path(node, "tmp");
    g_mkdir_with_parents(temporary, 0755);
    return agent_listen(node, error);
}

static bool mount_own_proc(GError **error)
{
    return mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0 ||
           FAIL_ERRNO(error, "cannot mount /proc");
}

static void pin_to_cpus(const HostSettings *settings)
{
    cpu_set_t allowed, chosen;
    if (settings->first_cpu < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    /* On a smaller machine than the file expects, the numbers wrap around. */
    int count = CPU_COUNT(&allowed), first = settings->first_cpu;
    int last = settings->last_cpu == INT_MAX ? MAX(count - 1, first) : settings->last_cpu;
    CPU_ZERO(&chosen);
    for (int cpu = 0, rank = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && ((rank++ - first) % count + count) % count <= last - first)
            CPU_SET(cpu, &chosen);
    sched_setaffinity(0, sizeof chosen, &chosen);
}

static bool become_node(const Builder *builder, int index, GError **error)
{
    const Node *node = topology_node(builder->lab->wiring, index);
    if (node->kind == NODE_HOST && !cgroups_enter(builder->cgroups, node->id, error))
        return false;
    if (unshare(CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWNS | CLONE_NEWIPC) != 0 ||
        sethostname(node->id, strlen(node->id)) != 0 ||
        mount("tmpfs", "/run", "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") != 0)
        return FAIL_ERRNO(error, "cannot make the namespaces of %s", node->id);
    pin_to_cpus(ARRAY_AT(HostSettings, builder->lab->settings, index));
    return mount_own_proc(error);
}

static bool shift_childrens_clock(double offset_s, GError **error)
{
    g_autofree char *offsets =
        g_strdup_printf("monotonic %.0f %.0f\n", floor(offset_s), floor(fmod(offset_s, 1) * 1e9));
    return (unshare(CLONE_NEWTIME) == 0 && kernel_write("/proc/self", "timens_offsets", offsets)) ||
           FAIL_ERRNO(error, "cannot give a host its own clock");
}

static bool start_node(const Builder *builder, int index, GError **error)
{
    const char *name = topology_node(builder->lab->wiring, index)->id;
    double offset_s = ARRAY_AT(HostSettings, builder->lab->settings, index)->clock_offset_s;
    AUTO_FD int listener = open_agent(name, error);
    if (listener < 0 || (builder->shifts_clocks && !shift_childrens_clock(offset_s, error)))
        return false;
    if (unshare(CLONE_NEWPID) != 0 || (builder->pids[index] = fork()) < 0)
        return FAIL_ERRNO(error, "cannot start %s", name);
    if (builder->pids[index] == 0) {
        if (!become_node(builder, index, error))
            give_up(builder, *error);
        close(builder->report);
        agent_serve(listener, environment_of(name, builder->cgroups[0] != NULL));
    }
    AUTO_FD int own = open("/proc/self/ns/pid", O_RDONLY | O_CLOEXEC);
    return setns(own, CLONE_NEWPID) == 0 ||
           FAIL_ERRNO(error, "cannot return to the lab's own namespace");
}

static bool cover_file(const char *path, const char *name, const char *text, GError **error)
{
    g_autofree char *source = lab_path(NULL, name);
    return file_write(source, text, strlen(text), error) &&
           (mount(source, path, NULL, MS_BIND, NULL) == 0 || errno == ENOENT ||
            FAIL_ERRNO(error, "cannot give the lab its own %s", path));
}

static bool isolate(const Lab *lab, GError **error)
{
    programs = own_directory();
    if (unshare(CLONE_NEWNS | CLONE_NEWNET) != 0)
        return FAIL_ERRNO(error, "cannot make the lab's namespaces");
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0)
        return FAIL_ERRNO(error, "cannot keep the lab's mounts to itself (a chroot must be a mount "
                                 "point: mount --bind DIR DIR)");
    g_autofree char *hosts = wiring_hosts_file(lab);
    if (!mount_own_proc(error) || !cover_file("/etc/hosts", "etc-hosts", hosts, error) ||
        !cover_file("/etc/resolv.conf", "etc-resolv.conf", "", error))
        return false;
    kernel_write("/proc/sys/net/ipv6/conf/default", "disable_ipv6",
                 "1"); /* or the switches would chatter */
    return true;
}

static bool wire(const Builder *builder, GError **error)
{
    const Topology *wiring = builder->lab->wiring;
    /* An agent answers only once it has its namespaces. */
    ARRAY_EACH (const Node, node, wiring->nodes)
        if (node->kind != NODE_SWITCH && !agent_run_script(node->id, ":", error))
            return false;
    g_autofree char *switches = wiring_for_switches(builder->lab, builder->pids);
    if (!agent_run_script(LAB_SWITCHES, switches, error))
        return false;
    for (int node = 0; node < (int)wiring->nodes->len; node++) {
        g_autofree char *script = builder->pids[node] ? wiring_for_node(builder->lab, node) : NULL;
        if (script && !agent_run_script(topology_node(wiring, node)->id, script, error))
            return false;
    }
    /* The kernel may take a second to notice a carrier. */
    return agent_run_script(LAB_SWITCHES,
                            "for i in $(seq 100); do bridge link | grep -qv 'state forwarding' || "
                            "exit 0; sleep 0.05; done\n"
                            "echo some links did not come up; exit 1",
                            error);
}

void lab_run_inside(const Lab *lab, const LabServices *services, char *const *cgroups, int report)
{
    Builder builder = {lab, cgroups, report, g_new0(pid_t, lab->wiring->nodes->len), false};
    ARRAY_EACH (const HostSettings, host, lab->settings)
        builder.shifts_clocks |= host->clock_offset_s > 0;
    GError *error = NULL;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (!isolate(lab, &error))
        give_up(&builder, error);
    for (int node = 0; node < (int)lab->wiring->nodes->len; node++)
        if (topology_node(lab->wiring, node)->kind != NODE_SWITCH &&
            !start_node(&builder, node, &error))
            give_up(&builder, error);
    int listener = open_agent(LAB_SWITCHES, &error);
    if (listener < 0)
        give_up(&builder, error);
    if (fork() == 0) {
        if (!wire(&builder, &error) || !services_start(lab, services, cgroups[0] != NULL, &error))
            give_up(&builder, error);
        dprintf(report, "\n");
        _exit(EXIT_SUCCESS);
    }
    close(report);
    agent_serve(listener, environment_of(LAB_SWITCHES, false));
}
