#include "loadmon/rdma.h"

#include "loadmon/procfs.h"
#include "netprobe/infiniband.h"

#include <math.h>
#include <string.h>

#define CLASS "sys/class/infiniband"

/* Each counter is a question to the adapter's firmware. */
static const int64_t health_step_ns = 950 * NS_PER_MS;

typedef struct {
    char name[PART_NAME_BYTES];
    char *directory;
    int64_t due_ns;
    double health[RDMA_HEALTH_FIELDS];
    double signal_bps, data_bps;
    int lid;
} Port;

static void port_clear(void *port)
{
    g_free(((Port *)port)->directory);
}

GArray *rdma_find_ports(const KernelFiles *files)
{
    GArray *ports = ARRAY_OWNING(Port, port_clear);
    g_autoptr(GPtrArray) devices = kernel_files_list(files, CLASS);
    POINTERS_EACH (const char, device, devices) {
        g_autofree char *directory = g_strdup_printf(CLASS "/%s/ports", device);
        g_autoptr(GPtrArray) numbers = kernel_files_list(files, directory);
        POINTERS_EACH (const char, number, numbers) {
            Port port = {.directory = g_build_filename(directory, number, NULL)};
            g_snprintf(port.name, sizeof port.name, "%s/%s", device, number);
            g_array_append_val(ports, port);
        }
    }
    return ports;
}

/* InfiniBand's narrow counters stop at their top, which would look like silence. */
static double read_counter(KernelFiles *files, const Port *port, const char *name, double top)
{
    double count = procfs_number(kernel_files_read(files, port->directory, name));
    return count == top ? NAN : count;
}

/* Those under hw_counters are the driver's own, and have mlx5's names. */
static void read_health(KernelFiles *files, Port *port)
{
    static const struct {
        int field;
        const char *file;
        double top;
    } counters[] = {{RDMA_TX_WAIT, "counters/port_xmit_wait", UINT32_MAX},
                    {RDMA_ERRORS, "counters/symbol_error", UINT16_MAX},
                    {RDMA_ERRORS, "counters/port_rcv_errors", UINT16_MAX},
                    {RDMA_ERRORS, "counters/port_xmit_discards", UINT16_MAX},
                    {RDMA_FLAPS, "counters/link_downed", UINT8_MAX},
                    {RDMA_FLAPS, "counters/link_error_recovery", UINT8_MAX},
                    {RDMA_RESENDS, "hw_counters/packet_seq_err", NAN},
                    {RDMA_RESENDS, "hw_counters/local_ack_timeout_err", NAN},
                    {RDMA_RESENDS, "hw_counters/roce_adp_retrans", NAN},
                    {RDMA_CONGESTION, "hw_counters/rp_cnp_handled", NAN}};
    for (int field = 0; field < RDMA_HEALTH_FIELDS; field++)
        port->health[field] = NAN;
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++) {
        double count = read_counter(files, port, counters[i].file, counters[i].top),
               *sum = &port->health[counters[i].field];
        *sum = isnan(count) ? *sum : fmax(*sum, 0) + count;
    }
}

/* "40 Gb/sec (4X QDR)". On InfiniBand that figure includes the line's coding. RoCE has no LID. */
static void read_rate(KernelFiles *files, Port *port)
{
    port->lid = (int)(g_ascii_strtoull(kernel_files_read(files, port->directory, "lid"), NULL, 0) &
                      UINT16_MAX);
    char *rest;
    double gigabits = g_ascii_strtod(kernel_files_read(files, port->directory, "rate"), &rest);
    port->signal_bps = port->data_bps = gigabits > 0 ? gigabits * 1e9 : NAN;
    if (!port->lid || !(rest = strchr(rest, '(')))
        return;
    int lanes = (uint8_t)g_ascii_strtoull(rest + 1, &rest, 10);
    rest += strspn(rest, "X ");
    g_autofree char *speed = g_strndup(rest, strcspn(rest, ")"));
    port->data_bps = fmin(infiniband_rate_bps(lanes, *speed ? speed : "SDR"), port->signal_bps);
}

void rdma_sample(GArray *ports, KernelFiles *files, Sample *sample)
{
    static const struct {
        const char *file;
        double factor; /* data is counted in words of 4 bytes */
    } counters[] = {[RDMA_RX_BYTES] = {"counters/port_rcv_data", 4},
                    [RDMA_TX_BYTES] = {"counters/port_xmit_data", 4},
                    [RDMA_RX_PACKETS] = {"counters/port_rcv_packets", 1},
                    [RDMA_TX_PACKETS] = {"counters/port_xmit_packets", 1}};
    ARRAY_EACH (Port, port, ports) {
        bool is_due = sample->clock_ns >= port->due_ns;
        if (is_due) {
            port->due_ns = sample->clock_ns + health_step_ns;
            read_health(files, port);
            read_rate(files, port);
        }
        Reading *reading = sample_add_part(sample, SUBJECT_RDMA, port->name);
        for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
            reading->value[i] =
                read_counter(files, port, counters[i].file, UINT32_MAX) * counters[i].factor;
        reading->value[RDMA_SPEED] = port->signal_bps;
        reading->limit_bps = fmax(port->data_bps, 0);
        reading->lid = port->lid;
        reading = sample_add_part(sample, SUBJECT_RDMA_HEALTH, port->name);
        memcpy(reading->value, port->health, sizeof port->health);
        reading->is_stale = !is_due;
    }
}

PortRecord rdma_record_of(const Reading *port)
{
    PortRecord record = {RECORD_HEAD(RECORD_PORT, PortRecord, port->lid),
                         .speed_bps = port->limit_bps > 0 ? port->limit_bps : NAN,
                         {port->value[RDMA_RX_BYTES], port->value[RDMA_TX_BYTES]}};
    g_strlcpy(record.name, port->name, sizeof record.name);
    memcpy(&record.totals[PORT_TX_WAIT], rdma_health_of(port)->value,
           RDMA_HEALTH_FIELDS * sizeof(double));
    return record;
}
