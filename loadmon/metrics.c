#include "loadmon/metrics.h"

#include <math.h>

#define COUNTER true
#define GAUGE false

static const Field cpu[] = {
    [CPU_BUSY] = {"busy", COUNTER, UNIT_SECONDS, "CPU time in use, by programs and the kernel"},
    [CPU_IOWAIT] = {"iowait", COUNTER, UNIT_SECONDS, "CPU time idle while I/O was awaited"},
    [CPU_STEAL] = {"steal", COUNTER, UNIT_SECONDS, "CPU time taken by the hypervisor"},
    [CPU_USER] = {"user", COUNTER, UNIT_SECONDS, "CPU time in programs, niced ones too"},
    [CPU_SYSTEM] = {"system", COUNTER, UNIT_SECONDS, "CPU time in the kernel and interrupts"},
    [CPU_IDLE] = {"idle", COUNTER, UNIT_SECONDS, "CPU time idle"},
    [CPU_ONLINE] = {"count", GAUGE, UNIT_NONE, "CPUs on line, or allowed to the cgroup"},
};

static const Field load[] = {
    [LOADAVG_1] = {"average1", GAUGE, UNIT_NONE, "Load average over 1 minute"},
    [LOADAVG_5] = {"average5", GAUGE, UNIT_NONE, "Load average over 5 minutes"},
    [LOADAVG_15] = {"average15", GAUGE, UNIT_NONE, "Load average over 15 minutes"},
    [LOADAVG_RUNNING] = {"running", GAUGE, UNIT_NONE, "Runnable threads, without the sampler"},
    [LOADAVG_BLOCKED] = {"blocked", GAUGE, UNIT_NONE, "Threads waiting for I/O"},
};

static const Field memory[] = {
    [MEMORY_TOTAL] = {"total", GAUGE, UNIT_BYTES, "Memory installed, or the cgroup's limit"},
    [MEMORY_AVAILABLE] = {"available", GAUGE, UNIT_BYTES, "Memory to be had without swapping"},
    [MEMORY_USED] = {"used", GAUGE, UNIT_BYTES, "Memory that is not available"},
    [MEMORY_SWAP_TOTAL] = {"swap_total", GAUGE, UNIT_BYTES, "Swap space"},
    [MEMORY_SWAP_FREE] = {"swap_free", GAUGE, UNIT_BYTES, "Swap space not in use"},
};

static const Field paging[] = {
    [PAGING_MAJOR_FAULTS] = {"major_faults", COUNTER, UNIT_NONE, "Page faults that read the disk"},
    [PAGING_SWAP_IN] = {"swap_in_pages", COUNTER, UNIT_NONE, "Pages read from swap"},
    [PAGING_SWAP_OUT] = {"swap_out_pages", COUNTER, UNIT_NONE, "Pages written to swap"},
};

static const Field disk[] = {
    [DISK_READ_BYTES] = {"read", COUNTER, UNIT_BYTES, "Bytes read from disk"},
    [DISK_WRITE_BYTES] = {"write", COUNTER, UNIT_BYTES, "Bytes written to disk"},
    [DISK_READS] = {"reads", COUNTER, UNIT_NONE, "Disk reads completed"},
    [DISK_WRITES] = {"writes", COUNTER, UNIT_NONE, "Disk writes completed"},
    [DISK_BUSY] = {"busy", COUNTER, UNIT_SECONDS, "Time with I/O under way"},
};

static const Field network[] = {
    [NET_RX_BYTES] = {"rx", COUNTER, UNIT_BYTES, "Bytes received"},
    [NET_TX_BYTES] = {"tx", COUNTER, UNIT_BYTES, "Bytes sent"},
    [NET_RX_PACKETS] = {"rx_packets", COUNTER, UNIT_NONE, "Packets received"},
    [NET_TX_PACKETS] = {"tx_packets", COUNTER, UNIT_NONE, "Packets sent"},
    [NET_RX_DROPS] = {"rx_drops", COUNTER, UNIT_NONE, "Incoming packets dropped or missed"},
    [NET_TX_DROPS] = {"tx_drops", COUNTER, UNIT_NONE, "Outgoing packets dropped"},
    [NET_RX_ERRORS] = {"rx_errors", COUNTER, UNIT_NONE, "Errors in receiving"},
    [NET_TX_ERRORS] = {"tx_errors", COUNTER, UNIT_NONE, "Errors in sending"},
    [NET_SPEED] = {"speed", GAUGE, UNIT_BIT_RATE, "The speed that the link reports"},
};

static const Field tcp[] = {
    [TCP_SEGMENTS] = {"segments", COUNTER, UNIT_NONE, "TCP segments sent"},
    [TCP_RETRANSMITS] = {"retransmits", COUNTER, UNIT_NONE, "TCP segments sent again"},
};

static const Field pressure[] = {
    [PRESSURE_CPU] = {"cpu_some", COUNTER, UNIT_SECONDS, "Time some task waited for a CPU"},
    [PRESSURE_MEMORY] = {"memory_some", COUNTER, UNIT_SECONDS, "Time some task waited for memory"},
    [PRESSURE_MEMORY_FULL] = {"memory_full", COUNTER, UNIT_SECONDS,
                              "Time all tasks waited for memory"},
    [PRESSURE_IO] = {"io_some", COUNTER, UNIT_SECONDS, "Time some task waited for I/O"},
    [PRESSURE_IO_FULL] = {"io_full", COUNTER, UNIT_SECONDS, "Time all tasks waited for I/O"},
};

static const Field cgroup[] = {
    [CGROUP_CPU] = {"cpu", COUNTER, UNIT_SECONDS, "CPU time used by the cgroup"},
    [CGROUP_THROTTLED] = {"throttled", COUNTER, UNIT_SECONDS, "Time held back by its CPU quota"},
    [CGROUP_THROTTLES] = {"throttles", COUNTER, UNIT_NONE, "Periods in which it was held back"},
    [CGROUP_CPU_LIMIT] = {"cpu_limit", GAUGE, UNIT_NONE, "Its quota, in CPUs"},
    [CGROUP_MEMORY] = {"memory", GAUGE, UNIT_BYTES, "Memory charged to it"},
    [CGROUP_MEMORY_LIMIT] = {"memory_limit", GAUGE, UNIT_BYTES, "Its memory limit"},
};

static const Field rdma[] = {
    [RDMA_RX_BYTES] = {"rx", COUNTER, UNIT_BYTES, "Bytes received by the RDMA port"},
    [RDMA_TX_BYTES] = {"tx", COUNTER, UNIT_BYTES, "Bytes sent by the RDMA port"},
    [RDMA_RX_PACKETS] = {"rx_packets", COUNTER, UNIT_NONE, "Packets received by the RDMA port"},
    [RDMA_TX_PACKETS] = {"tx_packets", COUNTER, UNIT_NONE, "Packets sent by the RDMA port"},
    [RDMA_SPEED] = {"speed", GAUGE, UNIT_BIT_RATE, "The speed that the port reports"},
};

static const Field rdma_health[] = {
    [RDMA_TX_WAIT] = {"tx_wait", COUNTER, UNIT_NONE,
                      "Ticks in which the port had data but no credit to send it"},
    [RDMA_ERRORS] = {"errors", COUNTER, UNIT_NONE,
                     "Bad symbols, and packets received damaged or discarded"},
    [RDMA_FLAPS] = {"flaps", COUNTER, UNIT_NONE, "Times that the link went down or had to recover"},
    [RDMA_RESENDS] = {"resends", COUNTER, UNIT_NONE, "Times that the port had to send again"},
    [RDMA_CONGESTION] = {"congestion", COUNTER, UNIT_NONE,
                         "Congestion notices for which it slowed down"},
};

static const Field mapped_link[] = {
    [LINK_DELAY] = {"delay", GAUGE, UNIT_SECONDS, "Time that a small packet takes over the link"},
    [LINK_LOSS] = {"loss", GAUGE, UNIT_PERCENTAGE, "Small packets lost, over about a minute"},
};

#define ALL(fields) fields, G_N_ELEMENTS(fields), G_N_ELEMENTS(fields)

const Subject subjects[SUBJECT_COUNT] = {
    [SUBJECT_CPU] = {"cpu", NULL, ALL(cpu)},
    [SUBJECT_LOAD] = {"queue", NULL, ALL(load)},
    [SUBJECT_MEMORY] = {"memory", NULL, ALL(memory)},
    [SUBJECT_PAGING] = {"paging", NULL, ALL(paging)},
    [SUBJECT_DISK] = {"disk", NULL, disk, DISK_BUSY, DISK_BUSY},
    [SUBJECT_NETWORK] = {"network", NULL, network, NET_SPEED, NET_SPEED},
    [SUBJECT_TCP] = {"tcp", NULL, ALL(tcp)},
    [SUBJECT_PRESSURE] = {"pressure", NULL, ALL(pressure)},
    [SUBJECT_CGROUP] = {"cgroup", NULL, ALL(cgroup)},
    [SUBJECT_CORE] = {"core", "cores", cpu, CPU_ONLINE, CPU_USER},
    [SUBJECT_DEVICE] = {"device", "devices", disk, G_N_ELEMENTS(disk), 0},
    [SUBJECT_INTERFACE] = {"interface", "interfaces", ALL(network)},
    [SUBJECT_RDMA] = {"rdma", "rdma_ports", ALL(rdma)},
    [SUBJECT_LINK] = {"link", "links", ALL(mapped_link)},
    [SUBJECT_RDMA_HEALTH] = {"rdma_health", "rdma_health", ALL(rdma_health)},
};

int subject_find(const char *name)
{
    for (int i = 0; name && i < SUBJECT_COUNT; i++)
        if (g_ascii_strcasecmp(subjects[i].name, name) == 0)
            return i;
    return -1;
}

int field_find(const Subject *subject, const char *name)
{
    for (int i = 0; i < subject->field_count; i++)
        if (g_ascii_strcasecmp(subject->fields[i].name, name) == 0)
            return i;
    return -1;
}

static ShortText joined(const char *start, const char *end)
{
    ShortText out;
    g_snprintf(out.text, sizeof out.text, "%s%s", start, end);
    return out;
}

ShortText field_key(const Field *field)
{
    static const char *const suffixes[] = {"", "_s", "_bytes", "_bps", "_percent"};
    return joined(field->name, suffixes[field->unit]);
}

ShortText field_rate_key(const Field *field)
{
    if (!field->is_counter)
        return field_key(field);
    return field->unit == UNIT_SECONDS ? joined(field->name, "_percent")
                                       : joined(field_key(field).text, "_per_s");
}

ShortText field_format_rate(const Field *field, double rate)
{
    const char *per = field->is_counter && isfinite(rate) ? "/s" : "";
    switch (field->unit) {
    case UNIT_SECONDS:
        return field->is_counter ? format_percent(rate / 100) : format_seconds(rate);
    case UNIT_PERCENTAGE:
        return format_small_percent(rate / 100);
    case UNIT_BYTES:
        return joined(format_bytes(rate).text, per);
    case UNIT_BIT_RATE:
        return format_bit_rate(rate);
    default:
        return joined(format_count(rate).text, per);
    }
}
