#include "trace/record/mpi/library.h"

#include "trace/record/symbols.h"

#include <link.h>
#include <pthread.h>

Library mpi;

static pthread_mutex_t tables = PTHREAD_MUTEX_INITIALIZER;

#define FIND(member, name) (mpi.member = symbol_near(name, function))

bool library_recognise(const void *function)
{
    bool is_known = abi_of_standard(function, &mpi.abi);
#ifdef HAVE_OPENMPI
    is_known = is_known || abi_of_openmpi(function, &mpi.abi);
#endif
#ifdef HAVE_MPICH
    is_known = is_known || abi_of_mpich(function, &mpi.abi);
#endif
    FIND(group_from_session_pset, "PMPI_Group_from_session_pset");
    return is_known && FIND(comm_get_parent, "PMPI_Comm_get_parent") &&
           FIND(comm_test_inter, "PMPI_Comm_test_inter") && FIND(comm_group, "PMPI_Comm_group") &&
           FIND(comm_remote_group, "PMPI_Comm_remote_group") &&
           FIND(group_size, "PMPI_Group_size") && FIND(group_rank, "PMPI_Group_rank") &&
           FIND(group_free, "PMPI_Group_free") &&
           FIND(group_translate_ranks, "PMPI_Group_translate_ranks") &&
           FIND(type_size_x, "PMPI_Type_size_x") && FIND(get_count, "PMPI_Get_count") &&
           FIND(get_elements_x, "PMPI_Get_elements_x") &&
           FIND(test_cancelled, "PMPI_Test_cancelled") && FIND(error_class, "PMPI_Error_class") &&
           FIND(query_thread, "PMPI_Query_thread") && FIND(topo_test, "PMPI_Topo_test") &&
           FIND(cartdim_get, "PMPI_Cartdim_get") && FIND(cart_shift, "PMPI_Cart_shift") &&
           FIND(graph_neighbors_count, "PMPI_Graph_neighbors_count") &&
           FIND(dist_graph_neighbors_count, "PMPI_Dist_graph_neighbors_count");
}

static int is_mpi_library(struct dl_phdr_info *module, size_t size, void *unused)
{
    return strstr(module->dlpi_name, "libmpi") != NULL;
}

bool library_was_bypassed(void)
{
    int (*initialized)(int *) = !mpi.was_called && dl_iterate_phdr(is_mpi_library, NULL)
                                    ? symbol_next("PMPI_Initialized", NULL)
                                    : NULL;
    int was_begun = 0;
    return initialized && initialized(&was_begun) == 0 && was_begun;
}

void library_lock(void)
{
    if (__builtin_expect(mpi.has_threads, 0))
        pthread_mutex_lock(&tables);
}

void library_unlock(void)
{
    if (__builtin_expect(mpi.has_threads, 0))
        pthread_mutex_unlock(&tables);
}

/* A bad argument must reach the program's own call first, which has its own error handler. */
uint64_t library_type_bytes(Word type)
{
    long long size = 0;
    if (handle_from(type) && handle_from(type) != mpi.abi.null_type)
        mpi.type_size_x(type, &size);
    return size > 0 ? (uint64_t)size : 0;
}

uint64_t library_ask_received_bytes(const void *status)
{
    int count = 0;
    mpi.get_count(status, mpi.abi.byte_type, &count);
    long long bytes = count;
    if (count < 0) /* too many for an int */
        mpi.get_elements_x(status, mpi.abi.byte_type, &bytes);
    return bytes > 0 ? (uint64_t)bytes : 0;
}

bool library_took_message(int result)
{
    int kind = 0;
    return mpi.error_class(result, &kind) == 0 && kind == mpi.abi.truncated;
}
