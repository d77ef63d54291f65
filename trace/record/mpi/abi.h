/* What differs between MPI libraries. The wrappers include no mpi.h: every argument that they touch
 * travels in one machine word under each library, and is read by these facts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uintptr_t Word;

enum { MAX_STATUS_BYTES = 32 };

typedef struct {
    size_t handle_bytes;
    Word world, null_communicator, null_request, null_type, byte_type;
    Word in_place, no_status, no_statuses;
    int any_source, no_process, undefined, truncated, thread_multiple;
    int cartesian, graph, distributed_graph;
    size_t status_bytes, source_at, tag_at;
    bool has_plain_count; /* a status has the bytes as an integer, at `count_at` */
    size_t count_at;
} Abi;

/* Each returns false unless `library`, an address in an MPI library, is in one of its family. */
bool abi_of_openmpi(const void *library, Abi *abi);
bool abi_of_mpich(const void *library, Abi *abi);
bool abi_of_standard(const void *library, Abi *abi);
