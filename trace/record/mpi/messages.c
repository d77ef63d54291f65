/* Point-to-point calls. */
#include "trace/record/mpi/call.h"

typedef struct {
    _Alignas(8) char bytes[MAX_STATUS_BYTES];
} Status;

bool message_received(const Communicator *communicator, const void *status, MessageRecord *message)
{
    int peer = communicator_peer(communicator, status_field(status, mpi.abi.source_at));
    int is_cancelled = 0;
    if (mpi.has_cancelled)
        mpi.test_cancelled(status, &is_cancelled);
    if (peer == NO_PEER || is_cancelled)
        return false;
    *message = (MessageRecord){RECORD_HEAD(RECORD_RECEIVE, MessageRecord, MESSAGE_OF_PROGRAM),
                               peer,
                               status_field(status, mpi.abi.tag_at),
                               communicator->id,
                               0,
                               library_received_bytes(status)};
    return true;
}

bool message_describe(const Call *call, const Communicator *communicator, MessageRecord *message)
{
    int peer = communicator ? communicator_peer(communicator, INTEGER(call, peer)) : NO_PEER;
    int64_t count = call_count(call, ARGUMENT(call, data.count));
    /* MPICH lets an empty message have no type. */
    if (peer == NO_PEER || INTEGER(call, tag) < 0 || count < 0 ||
        (count && handle_from(ARGUMENT(call, data.type)) == mpi.abi.null_type))
        return false;
    *message = (MessageRecord){RECORD_HEAD(RECORD_SEND, MessageRecord, MESSAGE_OF_PROGRAM),
                               peer,
                               INTEGER(call, tag),
                               communicator->id,
                               call->function->flags,
                               count ? call_bytes(call) : 0};
    return true;
}

/* Noted before the call, so that a task that dies in it has still sent. Returns false if there is
 * no message. */
static inline bool enter_sending(const Call *call, const Communicator *communicator,
                                 MessageRecord *message)
{
    bool is_message = message_describe(call, communicator, message);
    if (is_message)
        events_enter_sending(call->recorder, &call->function->region, call->site, *message,
                             call_now(call));
    else
        call_enter(call);
    return is_message;
}

int handle_send(Call *call)
{
    MessageRecord message;
    bool is_message = enter_sending(call, call_communicator(call), &message);
    int64_t written_ns = call->recorder->stream.last_ns;
    int result = call_real(call);
    if (call->function->request && is_message && !result && send_may_be_held(&message))
        REQUEST_ADD(call->recorder, ARGUMENT(call, request), .message = message,
                    .posted_ns = written_ns, .is_unseen = call->recorder->is_paused);
    return call_leave(call, result);
}

int handle_send_init(Call *call)
{
    call_enter(call);
    int result = call_real(call);
    MessageRecord message;
    if (!result && message_describe(call, call_communicator(call), &message)) {
        message.flags |= MESSAGE_DEFERRED;
        REQUEST_ADD(call->recorder, ARGUMENT(call, request), .message = message,
                    .is_persistent = true);
    }
    return call_leave(call, result);
}

static int wanted_peer(const Call *call, const Communicator *communicator)
{
    int source = INTEGER(call, source);
    return !communicator                  ? NO_PEER
           : source == mpi.abi.any_source ? ANY
                                          : communicator_peer(communicator, source);
}

static int wanted_tag(const Call *call)
{
    return INTEGER(call, source_tag) < 0 ? ANY : INTEGER(call, source_tag);
}

static PendingOperation operation_of(const Call *call, const Communicator *communicator)
{
    return (PendingOperation){wanted_peer(call, communicator), wanted_tag(call),
                              communicator ? communicator->id : 0, .kind = OPERATION_RECEIVE};
}

/* Only a status tells whom a wildcard heard from, so the call gets one if the program wants none.
 */
static void *lend_status(Call *call, Status *own)
{
    if (ARGUMENT(call, status) == mpi.abi.no_status)
        ARGUMENT(call, status) = (Word)own;
    return (void *)ARGUMENT(call, status);
}

static int leave_receiving(const Call *call, const Communicator *communicator, const void *status,
                           int result)
{
    int64_t now_ns = call_now(call);
    MessageRecord message;
    if (call->function->takes_message && communicator &&
        (!result || library_took_message(result)) &&
        message_received(communicator, status, &message))
        events_leave_receiving(call->recorder, message, now_ns);
    else
        events_leave(call->recorder, now_ns);
    return result;
}

/* Also for the probes that block, and for MPI_Sendrecv. A matched probe is where its message counts
 * as received. */
int handle_receive(Call *call)
{
    const Communicator *communicator = call_communicator(call);
    PendingOperation operation = operation_of(call, communicator);
    if (call->function->peer) {
        enter_sending(call, communicator, &(MessageRecord){0});
        events_await(call->recorder, operation.peer, operation.tag);
    } else {
        events_enter_awaiting(call->recorder, &call->function->region, call->site, operation.peer,
                              operation.tag, call_now(call));
    }
    board_add_operation(call->recorder, operation);
    Status own;
    const void *status = lend_status(call, &own);
    return leave_receiving(call, communicator, status, call_real(call));
}

int handle_probe(Call *call)
{
    int64_t began_ns = call_now(call);
    board_add_operation(call->recorder, operation_of(call, call_communicator(call)));
    Status own;
    const void *status = lend_status(call, &own);
    int result = call_real(call);
    if (result || !*(int *)ARGUMENT(call, flag)) {
        events_fold(call->recorder, &call->function->region, call->site, began_ns, 0);
        return result;
    }
    events_enter(call->recorder, &call->function->region, call->site, began_ns);
    return leave_receiving(call, call_communicator(call), status, result);
}

/* Also for MPI_Isendrecv, whose request is taken to be its receive's. */
int handle_post(Call *call)
{
    const Function *function = call->function;
    if (function->peer)
        enter_sending(call, call_communicator(call), &(MessageRecord){0});
    else
        call_enter(call);
    int64_t began_ns = board_state(call->recorder)->changed_ns;
    int result = call_real(call);
    Communicator *communicator = result ? NULL : call_communicator(call);
    int peer = wanted_peer(call, communicator);
    if (peer == NO_PEER)
        return call_leave(call, result);
    if (function->peer && (peer == ANY || wanted_tag(call) == ANY)) /* no status will tell */
        events_unmodelled(call->recorder, &function->region, UNMODELLED_CALL);
    REQUEST_ADD(call->recorder, ARGUMENT(call, request),
                .communicator = communicator_hold(communicator),
                .message = {RECORD_HEAD(RECORD_RECEIVE, MessageRecord, MESSAGE_OF_PROGRAM), peer,
                            wanted_tag(call), communicator->id, 0, 0},
                .posted_ns = function->is_persistent ? 0 : began_ns,
                .is_persistent = function->is_persistent, .lacks_status = function->peer);
    return call_leave(call, result);
}
