#include "pmon/doctor/checks.h"

#include "trace/format/attach.h"

#include <string.h>

static int64_t number_in(const json_t *facts, const char *key, int64_t otherwise)
{
    return member_text(facts, key) ? g_ascii_strtoll(member_text(facts, key), NULL, 10) : otherwise;
}

static void check_kernel(Verdicts *verdicts, const json_t *facts, guint cluster_size)
{
    size_t before = json_array_size(verdicts->list);
    const char *release = member_text(facts, "kernel"), *clock = member_text(facts, "clock_source");
    if (!release) {
        verdict(verdicts, "kernel", HEALTH_UNKNOWN, "Mount /proc.", "/proc/sys cannot be read.");
        return;
    }
    if (strverscmp(release, "5.3") < 0)
        verdict(verdicts, "kernel", HEALTH_FAULT, "Use Linux 5.3 or later.", "Linux %s is too old.",
                release);
    if (!member_text(facts, "schedstat"))
        verdict(verdicts, "kernel", HEALTH_FAULT, "Use a kernel with CONFIG_SCHED_INFO.",
                "there is no /proc/PID/schedstat, so the time that a task is kept from its CPU is "
                "unknown.");
    if (!member_text(facts, "pressure"))
        verdict(verdicts, "kernel", HEALTH_WARNING, "Boot with psi=1, on a kernel with CONFIG_PSI.",
                "there is no /proc/pressure, so the history lacks stall times.");
    if (number_in(facts, "perf_event_paranoid", 3) > 2)
        verdict(verdicts, "kernel", HEALTH_WARNING, "sysctl kernel.perf_event_paranoid=2",
                "users may not count events, which --counters and --memory need.");
    if (number_in(facts, "ptrace_scope", 0) > 0)
        verdict(verdicts, "kernel", HEALTH_WARNING, "sysctl kernel.yama.ptrace_scope=0",
                "users may not see their own tasks' stacks, which pmon watch --stacks needs.");
    if (number_in(facts, "neighbour_limit", INT64_MAX) <= cluster_size)
        verdict(verdicts, "kernel", HEALTH_WARNING,
                "Raise the sysctl net.ipv4.neigh.default.gc_thresh3 to twice that.",
                "the table of neighbours is too small for %u hosts on one subnet.", cluster_size);
    if (clock &&
        (g_str_equal(clock, "hpet") || g_str_equal(clock, "acpi_pm") || strstr(clock, "jiffies")))
        verdict(verdicts, "kernel", HEALTH_WARNING, "Look in dmesg for why the TSC was given up.",
                "the clock source is %s, which makes each traced call slow or coarse.", clock);
    if (json_array_size(verdicts->list) == before)
        verdict(verdicts, "kernel", HEALTH_OK, NULL, "Linux %s has all that pmon uses.", release);
}

/* Every task is given the path that the library has where the job starts. */
static void check_tracing(Verdicts *verdicts, const json_t *facts, const json_t *own)
{
    const char *library = member_text(facts, "trace_library"),
               *wanted = member_text(own, "trace_library");
    double free_bytes = member_number(facts, "spool_free_bytes");
    if (!library)
        verdict(verdicts, "tracer", HEALTH_WARNING, "Install it, if jobs are to be traced there.",
                "the trace library is not installed.");
    else if (wanted && !g_str_equal(library, wanted))
        verdict(verdicts, "tracer", HEALTH_WARNING, "Install pmon under one prefix on all hosts.",
                "the trace library is %s, but tasks will look for %s.", library, wanted);
    else
        verdict(verdicts, "tracer", HEALTH_OK, NULL, "%s", library);
    if (free_bytes < (double)DEFAULT_MAX_BYTES)
        verdict(verdicts, "disk", HEALTH_WARNING, "Make room, or set spool_dir in pmond.conf.",
                "the spool directory has under 1 GiB free, so the calls of a long job will mostly "
                "be counted, and not recorded.");
}

void check_host(Verdicts *verdicts, const json_t *facts, const json_t *own, guint cluster_size)
{
    check_kernel(verdicts, facts, cluster_size);
    check_tracing(verdicts, facts, own);
}
