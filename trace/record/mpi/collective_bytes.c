/* A member's bytes are those that it contributes, as if it had not said MPI_IN_PLACE. Where only
 * the root contributes, they are those that the member ends up with. */
#include "trace/record/mpi/call.h"

typedef struct {
    int count;
    uint64_t absent; /* a bit for each neighbour beyond the edge of a grid */
} Recipients;

static Recipients find_neighbours(Word handle, const Communicator *communicator)
{
    Recipients all = {0};
    int kind = mpi.abi.undefined, unused;
    mpi.topo_test(handle, &kind);
    if (kind == mpi.abi.graph)
        mpi.graph_neighbors_count(handle, communicator->rank, &all.count);
    else if (kind == mpi.abi.distributed_graph)
        mpi.dist_graph_neighbors_count(handle, &unused, &all.count, &unused);
    else if (kind == mpi.abi.cartesian && mpi.cartdim_get(handle, &all.count) == 0)
        all.count *= 2;
    for (int i = 0; kind == mpi.abi.cartesian && i < all.count && i < 64; i += 2) {
        int sides[2];
        mpi.cart_shift(handle, i / 2, 1, &sides[0], &sides[1]);
        all.absent |= (uint64_t)(sides[0] == mpi.abi.no_process) << i |
                      (uint64_t)(sides[1] == mpi.abi.no_process) << (i + 1);
    }
    return all;
}

static long long count_at(const Call *call, Word counts, int index)
{
    return call->has_large_counts ? ((long long *)counts)[index] : ((int *)counts)[index];
}

uint64_t collective_bytes(const Call *call, const Communicator *communicator)
{
    const Function *function = call->function;
    /* On the root's side of an inter-communicator, most arguments may hold anything. */
    if (function->root && communicator_peer(communicator, INTEGER(call, root)) == NO_PEER)
        return 0;
    bool is_in_place = function->buffer && ARGUMENT(call, buffer) == mpi.abi.in_place;
    Data data = is_in_place ? function->in_place : function->data;
    Word counts = call->words[data.count], types = call->words[data.type];
    if (data.shape == SHAPE_ONE)
        return call_bytes_at(call, data);
    if (data.shape == SHAPE_OWN)
        return counts ? call_bytes_of(call, count_at(call, counts, communicator->rank), types) : 0;
    Recipients all = function->audience == FOR_NEIGHBOURS
                         ? find_neighbours(ARGUMENT(call, communicator), communicator)
                     : function->audience == FOR_LOCAL_GROUP
                         ? (Recipients){communicator->local.count, 0}
                         : (Recipients){communicator_peers(communicator)->count, 0};
    if (data.shape == SHAPE_EACH)
        return call_bytes_at(call, data) * (uint64_t)(all.count - __builtin_popcountll(all.absent));
    long long elements = 0;
    uint64_t bytes = 0;
    for (int i = 0; counts && types && i < all.count; i++) {
        long long count = i < 64 && all.absent >> i & 1 ? 0 : count_at(call, counts, i);
        elements += count;
        bytes += data.shape == SHAPE_TYPED && count
                     ? call_bytes_of(call, count, handle_at(types, i))
                     : 0;
    }
    return data.shape == SHAPE_TYPED ? bytes : call_bytes_of(call, elements, types);
}
