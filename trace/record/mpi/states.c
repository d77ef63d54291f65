/* Calls that are only timed. */
#include "trace/record/mpi/call.h"

int handle_state(Call *call)
{
    const Function *function = call->function;
    call_enter(call);
    if (!function->peer || INTEGER(call, peer) != mpi.abi.no_process)
        events_amount(call->recorder, call_bytes(call));
    if (function->is_unmodelled)
        events_unmodelled(call->recorder, &function->region, UNMODELLED_CALL);
    return call_leave(call, call_real(call));
}

int handle_poll(Call *call)
{
    int64_t began_ns = call_now(call);
    int result = call_real(call);
    events_fold(call->recorder, &call->function->region, call->site, began_ns,
                result ? 0 : call_bytes(call));
    return result;
}

/* An attribute of MPI_COMM_SELF has its callback run by MPI_Finalize. */
int handle_new_key(Call *call)
{
    board_state(call->recorder)->flags |= BOARD_HAS_CALLBACKS;
    return handle_state(call);
}
