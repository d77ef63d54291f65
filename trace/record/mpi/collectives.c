/* Collectives, and the calls that make and free communicators. */
#include "trace/record/mpi/call.h"

CollectiveRecord collective_next(Communicator *communicator, Waiting waiting, int root,
                                 uint64_t bytes)
{
    return (CollectiveRecord){RECORD_HEAD(RECORD_COLLECTIVE, CollectiveRecord, waiting),
                              communicator->id,
                              ++communicator->collectives,
                              root,
                              communicator->members,
                              bytes};
}

/* Returns its end. */
static CollectiveRecord note_begun(Recorder *recorder, CollectiveRecord record)
{
    if (record.members) {
        board_add_collective(recorder,
                             (RecentCollective){record.context, record.sequence, record.root, 0,
                                                record.head.subject, record.bytes},
                             record.members);
        board_add_operation(recorder, operation_of_collective(&record));
    }
    if (recorder->is_counting)
        events_amount(recorder, record.bytes);
    record.head.type = RECORD_COLLECTED;
    return record;
}

CollectiveRecord collective_begin(Recorder *recorder, CollectiveRecord record)
{
    record.head.type = RECORD_COLLECTIVE;
    events_write_collective(recorder, record);
    return note_begun(recorder, record);
}

static CollectiveRecord describe(const Call *call, Communicator *communicator)
{
    const Function *function = call->function;
    uint64_t bytes = collective_bytes(call, communicator);
    int root = function->root ? communicator_peer(communicator, INTEGER(call, root)) : ANY;
    /* With nothing to move, nobody need wait. */
    bool is_sure = !communicator->is_inter && (bytes || !function->data.count) && root != NO_PEER;
    return collective_next(communicator, is_sure ? function->flags : MAY_WAIT_FOR_ALL,
                           root < 0 ? ANY : root, bytes);
}

int handle_collective(Call *call)
{
    Communicator *communicator = call_communicator(call);
    if (!communicator) {
        call_enter(call);
        return call_leave(call, call_real(call));
    }
    CollectiveRecord start = describe(call, communicator);
    events_enter_collecting(call->recorder, &call->function->region, call->site, start,
                            call_now(call));
    CollectiveRecord end = note_begun(call->recorder, start);
    int result = call_real(call);
    int64_t now_ns = call_now(call);
    if (!result && call->function->request)
        REQUEST_ADD(call->recorder, ARGUMENT(call, request), .collective = end,
                    .posted_ns = now_ns);
    if (result || call->function->request)
        events_leave(call->recorder, now_ns);
    else
        events_leave_collected(call->recorder, end, now_ns);
    return result;
}

static void write_bridge(Recorder *recorder, BridgeKind kind, const Communicator *communicator,
                         uint32_t context, uint32_t lineage)
{
    BridgeRecord record = {RECORD_HEAD(RECORD_BRIDGE, BridgeRecord, kind),
                           context,
                           lineage,
                           communicator->bridge,
                           communicator->rank,
                           communicator->local.count,
                           communicator->remote.count};
    if (communicator->bridge != NO_BRIDGE)
        RECORDER_WRITE(recorder, record, clock_now(&recorder->clock));
}

static uint32_t context_for_request(uint32_t context, uint32_t sequence)
{
    return record_hash((uint32_t[]){context, sequence}, 2 * sizeof context);
}

/* Members may start their persistent collectives in any order, so each has a context of its own.
 * The first collective there is this call, which tells what the later ones do. */
int handle_collective_init(Call *call)
{
    call_enter(call);
    Communicator *communicator = call_communicator(call);
    if (!communicator)
        return call_leave(call, call_real(call));
    CollectiveRecord each = describe(call, communicator), first;
    each.context = context_for_request(each.context, each.sequence);
    write_bridge(call->recorder, BRIDGE_DERIVED, communicator, each.context,
                 context_for_request(communicator->lineage, each.sequence));
    board_communicator(call->recorder, communicator->id, communicator->members)->sequence =
        each.sequence;
    each.sequence = 1;
    first = each;
    first.head.subject = MAY_WAIT_FOR_ALL;
    first.bytes = 0;
    first = collective_begin(call->recorder, first);
    int result = call_real(call);
    EVENTS_WRITE(call->recorder, first, call_now(call));
    each.head.type = RECORD_COLLECTED;
    if (!result)
        REQUEST_ADD(call->recorder, ARGUMENT(call, request), .collective = each,
                    .is_persistent = true);
    return call_leave(call, result);
}

void communicator_note(Recorder *recorder, Word handle, Birth birth, BridgeKind kind)
{
    const Communicator *made = communicator_add(handle, birth);
    if (!made)
        return;
    board_communicator(recorder, made->id, made->members);
    write_bridge(recorder, birth.origin == ORIGIN_BRIDGE ? kind : BRIDGE_DERIVED, made, made->id,
                 made->lineage);
}

int handle_new_communicator(Call *call)
{
    const Function *function = call->function;
    Birth birth = {function->origin, ARGUMENT(call, communicator),
                   function->communicator ? communicator_of(ARGUMENT(call, communicator)) : NULL,
                   INTEGER(call, colour)};
    int result = birth.parent && birth.origin != ORIGIN_ORPHAN ? handle_collective(call)
                                                               : handle_state(call);
    if (!result)
        communicator_note(call->recorder, handle_at(ARGUMENT(call, result), 0), birth,
                          function->bridge_kind);
    return result;
}

int handle_communicator_end(Call *call)
{
    Word handle = ARGUMENT(call, result) ? handle_at(ARGUMENT(call, result), 0) : 0;
    uint32_t id = handle ? communicator_remove(handle) : 0;
    if (id)
        board_communicator(call->recorder, id, 0)->has_left = true;
    return handle_state(call);
}
