#include "loadmon/facts.h"

#include "common/files.h"
#include "loadmon/hidepid.h"
#include "loadmon/kernel_files.h"

#include <sys/statvfs.h>

static json_t *setting(KernelFiles *files, const char *directory, const char *name)
{
    g_autofree char *text = g_strstrip(g_strdup(kernel_files_read(files, directory, name)));
    return json_text(*text ? text : NULL);
}

json_t *host_facts(const char *root, const char *spool)
{
    static const struct {
        const char *key, *directory, *name;
    } settings[] = {
        {"kernel", "proc/sys/kernel", "osrelease"},
        {"schedstat", "proc/self", "schedstat"},
        {"pressure", "proc/pressure", "cpu"},
        {"perf_event_paranoid", "proc/sys/kernel", "perf_event_paranoid"},
        {"ptrace_scope", "proc/sys/kernel/yama", "ptrace_scope"},
        {"neighbour_limit", "proc/sys/net/ipv4/neigh/default", "gc_thresh3"},
        {"clock_source", "sys/devices/system/clocksource/clocksource0", "current_clocksource"},
    };
    g_autoptr(KernelFiles) files = kernel_files_new(root);
    g_autofree char *library = own_file_path("libpmon-trace.so");
    struct statvfs disk;
    json_t *facts =
        json_pack("{ss so so sf}", "version", PACKAGE_VERSION, "trace_library", json_text(library),
                  "spool_free_bytes",
                  statvfs(spool && *spool ? spool : "/var/tmp", &disk) == 0
                      ? json_integer((json_int_t)disk.f_bavail * (json_int_t)disk.f_frsize)
                      : json_null(),
                  "wall_s", clock_wall_s());
    json_object_set_new(facts, "is_blind", json_boolean(hidepid_read(root).is_blind));
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        json_object_set_new(facts, settings[i].key,
                            setting(files, settings[i].directory, settings[i].name));
    return facts;
}
