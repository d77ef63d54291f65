/* The ABI of MPI 5.0, chapter 20. Its values are the same in every library, so it needs no mpi.h.
 */
#include "trace/record/mpi/abi.h"
#include "trace/record/symbols.h"

bool abi_of_standard(const void *library, Abi *abi)
{
    int (*get_version)(int *, int *) = symbol_near("PMPI_Abi_get_version", library);
    int major = 0, minor = 0;
    if (!get_version || get_version(&major, &minor) != 0 || major != 1)
        return false;
    *abi = (Abi){.handle_bytes = sizeof(Word),
                 .world = 0x101,
                 .null_communicator = 0x100,
                 .null_request = 0x180,
                 .null_type = 0x200,
                 .byte_type = 0x247,
                 .in_place = 1,
                 .any_source = -1,
                 .no_process = -3,
                 .undefined = -32766,
                 .truncated = 15,
                 .thread_multiple = 4096,
                 .cartesian = 211,
                 .graph = 212,
                 .distributed_graph = 213,
                 .status_bytes = 8 * sizeof(int),
                 .source_at = 0,
                 .tag_at = sizeof(int)};
    return true;
}
