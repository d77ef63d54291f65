/* Compiled once with each library's mpi.h. */
#include "trace/record/mpi/abi.h"

#include "trace/record/symbols.h"

#include <mpi.h>

_Static_assert(sizeof(MPI_Status) <= MAX_STATUS_BYTES && sizeof(MPI_Request) == sizeof(MPI_Comm),
               "the wrappers rely on these");

#ifdef OPEN_MPI
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global) symbol_near(#global, library)
#define HANDLE(constant) ((Word)(constant))
#define FAMILY_SYMBOL "ompi_mpi_comm_world"
#define COUNT_FIELD _ucount
#define abi_of_family abi_of_openmpi
#else
#define HANDLE(constant) ((Word)(uint32_t)(constant))
#define FAMILY_SYMBOL "MPIR_Dup_fn"
#define COUNT_FIELD count_lo
#define abi_of_family abi_of_mpich
#endif

bool abi_of_family(const void *library, Abi *abi)
{
    if (!symbol_near(FAMILY_SYMBOL, library))
        return false;
    *abi = (Abi){.handle_bytes = sizeof(MPI_Comm),
                 .world = HANDLE(MPI_COMM_WORLD),
                 .null_communicator = HANDLE(MPI_COMM_NULL),
                 .null_request = HANDLE(MPI_REQUEST_NULL),
                 .null_type = HANDLE(MPI_DATATYPE_NULL),
                 .byte_type = HANDLE(MPI_BYTE),
                 .in_place = (Word)MPI_IN_PLACE,
                 .no_status = (Word)MPI_STATUS_IGNORE,
                 .no_statuses = (Word)MPI_STATUSES_IGNORE,
                 .any_source = MPI_ANY_SOURCE,
                 .no_process = MPI_PROC_NULL,
                 .undefined = MPI_UNDEFINED,
                 .truncated = MPI_ERR_TRUNCATE,
                 .thread_multiple = MPI_THREAD_MULTIPLE,
                 .cartesian = MPI_CART,
                 .graph = MPI_GRAPH,
                 .distributed_graph = MPI_DIST_GRAPH,
                 .status_bytes = sizeof(MPI_Status),
                 .source_at = offsetof(MPI_Status, MPI_SOURCE),
                 .tag_at = offsetof(MPI_Status, MPI_TAG),
                 .has_plain_count = true,
                 .count_at = offsetof(MPI_Status, COUNT_FIELD)};
    return true;
}
