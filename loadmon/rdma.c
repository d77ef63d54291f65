#include "loadmon/rdma.h"

#include "loadmon/procfs.h"

#include <math.h>
#include <string.h>

#define CLASS "sys/class/infiniband"

GPtrArray *rdma_find_ports(const KernelFiles *files)
{
    GPtrArray *ports = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) devices = kernel_files_list(files, CLASS);
    POINTERS_EACH (const char, device, devices) {
        g_autofree char *directory = g_strdup_printf(CLASS "/%s/ports", device);
        g_autoptr(GPtrArray) numbers = kernel_files_list(files, directory);
        POINTERS_EACH (const char, number, numbers)
            g_ptr_array_add(ports, g_strdup_printf("%s/%s", device, number));
    }
    return ports;
}

void rdma_sample(const GPtrArray *ports, KernelFiles *files, Sample *sample)
{
    static const struct {
        const char *file;
        double factor; /* data is counted in words of 4 bytes */
    } counters[] = {[RDMA_RX_BYTES] = {"counters/port_rcv_data", 4},
                    [RDMA_TX_BYTES] = {"counters/port_xmit_data", 4},
                    [RDMA_RX_PACKETS] = {"counters/port_rcv_packets", 1},
                    [RDMA_TX_PACKETS] = {"counters/port_xmit_packets", 1}};
    POINTERS_EACH (const char, port, ports) {
        int device_length = (int)strcspn(port, "/");
        g_autofree char *directory =
            g_strdup_printf(CLASS "/%.*s/ports%s", device_length, port, port + device_length);
        Reading *reading = sample_add_part(sample, SUBJECT_RDMA, port);
        for (size_t i = 0; i < G_N_ELEMENTS(counters); i++) {
            double count = procfs_number(kernel_files_read(files, directory, counters[i].file));
            /* An old adapter's 32-bit counter stops at its top, which would look like silence. */
            reading->value[i] = count == UINT32_MAX ? NAN : count * counters[i].factor;
        }
        double gigabits = g_ascii_strtod(kernel_files_read(files, directory, "rate"), NULL);
        reading->value[RDMA_SPEED] = gigabits > 0 ? gigabits * 1e9 : NAN;
    }
}
