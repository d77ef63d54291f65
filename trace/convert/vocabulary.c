#include "trace/convert/vocabulary.h"

const MeasureName load_names[LOAD_COUNT] = {
    [LOAD_CPU_COUNT] = {"host_cpu_count", "CPUs"},
    [LOAD_CPU_BUSY] = {"host_cpu_busy_share", "share"},
    [LOAD_CPU_IOWAIT] = {"host_cpu_iowait_share", "share"},
    [LOAD_CPU_STEAL] = {"host_cpu_steal_share", "share"},
    [LOAD_MEMORY_USED_BYTES] = {"host_memory_used_bytes", "bytes"},
    [LOAD_MEMORY_TOTAL_BYTES] = {"host_memory_total_bytes", "bytes"},
    [LOAD_MAJOR_FAULTS_PER_S] = {"host_major_faults_per_s", "faults/s"},
    [LOAD_SWAP_PAGES_PER_S] = {"host_swap_pages_per_s", "pages/s"},
    [LOAD_RX_BYTES_PER_S] = {"host_rx_bytes_per_s", "bytes/s"},
    [LOAD_TX_BYTES_PER_S] = {"host_tx_bytes_per_s", "bytes/s"},
    [LOAD_DISK_BYTES_PER_S] = {"host_disk_bytes_per_s", "bytes/s"},
    [LOAD_CPU_THROTTLED] = {"host_cpu_throttled_share", "share"},
};

const char *const lone_context_names[4] = {"unmatched sends", "unmatched receives",
                                           "sends whose receive is left out",
                                           "receives whose send is left out"};

int load_measure_named(const char *name)
{
    for (int i = 0; i < LOAD_COUNT; i++)
        if (g_str_equal(name, load_names[i].name))
            return i;
    return -1;
}

bool name_matches(const char *pattern, const char *name)
{
    return g_regex_match_simple(pattern, name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

Activity activity_named(const char *name)
{
    static const struct {
        const char *pattern;
        Activity activity;
    } kinds[] = {
        {"^file_", ACTIVITY_FILE},
        {"^((un)?packf?(_|$)|u?pk)", ACTIVITY_PACK},
        {"_init(_c)?_*$|^im?recv|^recv(f|info)|^sendsig|^start_|^get(_(?!accumulate|c$|$)|[a-z])|^"
         "putinfo|^reduce_local",
         ACTIVITY_MANAGE},
        {"recv|probe|^wait|^test|^r?get|^request_get|^fetch|^compare|^win_(wait|lock|start|test)",
         ACTIVITY_RECEIVE},
        {"^[a-z]{0,2}send|^mcast|^start|^r?put|^r?accumulate|^buffer_detach|^win_(post|complete|"
         "unlock|flush)",
         ACTIVITY_SEND},
        {"barrier|bcast|reduce|gather|scatter|alltoall|scan|^win_fence", ACTIVITY_COLLECTIVE},
    };
    if (g_str_equal(name, "pvm_bcast"))
        return ACTIVITY_SEND;
    size_t prefix =
        g_ascii_strncasecmp(name, "mpi_", 4) == 0 || g_ascii_strncasecmp(name, "pvm_", 4) == 0 ? 4
        : g_ascii_strncasecmp(name, "pmpi_", 5) == 0                                           ? 5
                                                                                               : 0;
    for (size_t i = 0; prefix && i < G_N_ELEMENTS(kinds); i++)
        if (name_matches(kinds[i].pattern, name + prefix))
            return kinds[i].activity;
    return prefix ? ACTIVITY_MANAGE : ACTIVITY_COMPUTE;
}

uint32_t send_flags_named(const char *name)
{
    if (activity_named(name) != ACTIVITY_SEND)
        return 0;
    return (name_matches("mpi_(i[bsr]?send|start)", name) ? MESSAGE_DEFERRED : 0) |
           (name_matches("mpi_i?ssend", name) ? MESSAGE_SYNCHRONOUS : 0);
}
