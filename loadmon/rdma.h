/* InfiniBand and RoCE ports, whose RDMA traffic no network interface counts. */
#pragma once

#include "loadmon/kernel_files.h"
#include "loadmon/sample.h"
#include "trace/format/records.h"

/* An array for rdma_sample. Ports have names such as "mlx4_0/1". */
GArray *rdma_find_ports(const KernelFiles *files);

/* Adds two parts for each port: its traffic, and right after that its health. */
void rdma_sample(GArray *ports, KernelFiles *files, Sample *sample);

#define RDMA_EACH(port, sample)                                                                    \
    ARRAY_EACH (const Reading, port, (sample)->readings)                                           \
        if (port->subject == SUBJECT_RDMA)

static inline const Reading *rdma_health_of(const Reading *port)
{
    return port + 1;
}

/* Its values, whether those are totals or rates. */
PortRecord rdma_record_of(const Reading *port);
