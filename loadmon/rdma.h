/* InfiniBand and RoCE ports, whose RDMA traffic no network interface counts. */
#pragma once

#include "loadmon/kernel_files.h"
#include "loadmon/sample.h"

/* Names such as "mlx4_0/1". */
GPtrArray *rdma_find_ports(const KernelFiles *files);

void rdma_sample(const GPtrArray *ports, KernelFiles *files, Sample *sample);
