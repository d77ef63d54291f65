/* Partitioned communication. All the partitions are one message, which leaves when the last is
 * ready. That may be on any thread, and while another waits for the request. */
#include "trace/record/mpi/call.h"
#include "trace/record/mpi/table.h"

#include <stdlib.h>

typedef struct {
    MessageRecord message;
    int partitions;
    _Atomic int unready;
} PartitionedSend;

static Table sends;

static PartitionedSend *find(Word handle)
{
    library_lock();
    PartitionedSend *send = table_get(&sends, handle);
    library_unlock();
    return send;
}

static void add_send(Word handle, MessageRecord message, int partitions)
{
    PartitionedSend *send = malloc(sizeof *send);
    if (!send)
        return;
    *send = (PartitionedSend){message, partitions, 0};
    library_lock();
    free(table_put(&sends, handle, send));
    library_unlock();
}

int handle_partitioned_init(Call *call)
{
    call_enter(call);
    int result = call_real(call);
    MessageRecord message;
    if (result || !message_describe(call, call_communicator(call), &message))
        return call_leave(call, result);
    message.bytes *= (uint64_t)INTEGER(call, partitions);
    message.context = ~message.context; /* they never match ordinary messages */
    if (call->function->takes_message) {
        message.head.type = RECORD_RECEIVE;
        REQUEST_ADD(call->recorder, ARGUMENT(call, request), .message = message,
                    .is_persistent = true, .lacks_status = true);
    } else {
        add_send(handle_at(ARGUMENT(call, request), 0), message, INTEGER(call, partitions));
    }
    return call_leave(call, result);
}

void partitions_start(Word handle)
{
    PartitionedSend *send = find(handle);
    if (send)
        send->unready = send->partitions;
}

void partitions_forget(Word handle)
{
    library_lock();
    free(table_take(&sends, handle));
    library_unlock();
}

/* A range has its ends in `index` and `done`, and a list its length in `partitions`. */
int handle_ready(Call *call)
{
    const Function *function = call->function;
    int count = function->done         ? INTEGER(call, done) - INTEGER(call, index) + 1
                : function->partitions ? INTEGER(call, partitions)
                                       : 1;
    Word handle = handle_from(ARGUMENT(call, request));
    PartitionedSend *send = find(handle);
    if (!send || count <= 0 || atomic_fetch_sub(&send->unready, count) != count)
        return handle_poll(call);
    events_enter_sending(call->recorder, &function->region, call->site, send->message,
                         call_now(call));
    REQUEST_ADD(call->recorder, (Word)&handle, .message = send->message,
                .posted_ns = call->recorder->stream.last_ns,
                .is_unseen = call->recorder->is_paused);
    return call_leave(call, call_real(call));
}
