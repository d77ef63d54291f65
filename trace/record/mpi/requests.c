/* Requests, and the calls that start and complete them.
 *
 * A call takes its requests out of the table first, and puts back those that live on. Once MPI has
 * freed a handle, it may give it to another thread at once. */
#include "trace/record/mpi/call.h"
#include "trace/record/mpi/table.h"

#include <stdlib.h>

enum { FEW = 16 };

static Table requests;
static Request *spares;

Request *request_new(void)
{
    library_lock();
    Request *request = spares;
    spares = request ? request->next_spare : NULL;
    library_unlock();
    return __builtin_expect(request != NULL, 1) ? request : malloc(sizeof *request);
}

static void request_free(Request *request)
{
    if (!request)
        return;
    communicator_release(request->communicator);
    library_lock();
    request->next_spare = spares;
    spares = request;
    library_unlock();
}

static void put(Word handle, Request *request)
{
    library_lock();
    Request *displaced = table_put(&requests, handle, request);
    library_unlock();
    request_free(displaced);
}

static Request *take(Word handle)
{
    library_lock();
    Request *request = table_take(&requests, handle);
    library_unlock();
    return request;
}

static bool is_under_way(const Request *request)
{
    return request && request->head.type != RECORD_COLLECTED && request->posted_ns;
}

/* With threads, another may close it, which must count on its own board. */
static void note_opened(Recorder *recorder, Request *request)
{
    if (!is_under_way(request))
        return;
    request->channel = board_request(recorder, &request->message, +1);
    request->opener = recorder->board;
}

static void note_closed(Recorder *recorder, const Request *request)
{
    if (is_under_way(request) &&
        __builtin_expect(request->opener == recorder->board && request->channel->tag != LUMPED, 1))
        request->channel->count--;
    else if (is_under_way(request))
        board_request(recorder, &request->message, -1);
}

void request_keep(Recorder *recorder, Word handle, Request *request)
{
    note_opened(recorder, request);
    put(handle_at(handle, 0), request);
}

static int request_count(const Call *call)
{
    int count = call->function->requests ? INTEGER(call, requests) : 1;
    return ARGUMENT(call, request) && count > 0 ? count : 0;
}

int handle_start(Call *call)
{
    int64_t began_ns = call_enter(call);
    for (int i = 0; i < request_count(call); i++) {
        Word handle = handle_at(ARGUMENT(call, request), i);
        library_lock();
        Request *request = table_get(&requests, handle);
        library_unlock();
        if (!request || !request->is_persistent) {
            partitions_start(handle);
            continue;
        }
        if (request->head.type == RECORD_COLLECTED) {
            request->collective.sequence++;
            request->posted_ns = began_ns;
            collective_begin(call->recorder, request->collective);
        } else if (request->head.type == RECORD_SEND) {
            events_message(call->recorder, request->message, 0);
            request->posted_ns =
                send_may_be_held(&request->message) ? call->recorder->stream.last_ns : 0;
            request->is_unseen = call->recorder->is_paused;
        } else {
            request->posted_ns = began_ns + i; /* keeps their order */
        }
        note_opened(call->recorder, request);
    }
    return call_leave(call, call_real(call));
}

int handle_cancel(Call *call)
{
    mpi.has_cancelled = true;
    board_state(call->recorder)->flags |= BOARD_HAS_CANCELLED;
    Request *request = request_count(call) ? take(handle_at(ARGUMENT(call, request), 0)) : NULL;
    call_enter(call);
    /* A small send's request is not kept, and whether a send was withdrawn shows only later. */
    if (!request || request->head.type != RECORD_RECEIVE)
        events_unmodelled(call->recorder, &call->function->region, UNMODELLED_CANCEL);
    if (request) {
        request->is_cancelled = true;
        put(handle_at(ARGUMENT(call, request), 0), request);
    }
    return call_leave(call, call_real(call));
}

/* A receive that is freed still takes a message, though nobody learns when. */
static void note_freed_receive(Recorder *recorder, const Request *request)
{
    const MessageRecord *message = &request->message;
    UnseenRecord record = {RECORD_HEAD(RECORD_FREED, UnseenRecord, RECORD_RECEIVE),
                           message->peer,
                           message->tag,
                           message->context,
                           1,
                           request->posted_ns};
    if (!request->is_cancelled && message->peer != ANY && message->tag != ANY &&
        events_admit(recorder, message, request->posted_ns))
        RECORDER_WRITE(recorder, record, 0);
}

int handle_free(Call *call)
{
    call_enter(call);
    Word handle = request_count(call) ? handle_at(ARGUMENT(call, request), 0) : 0;
    Request *request = take(handle);
    partitions_forget(handle);
    if (is_under_way(request) && request->head.type == RECORD_RECEIVE)
        note_freed_receive(call->recorder, request);
    note_closed(call->recorder, request);
    request_free(request);
    return call_leave(call, call_real(call));
}

typedef struct {
    Request *request;
    Word handle;
    int index;          /* among the call's */
    const void *status; /* once it is complete */
} Awaited;

/* Has only the requests that are known, in the call's order. */
typedef struct {
    int count;
    Awaited *all, *end;
    const Request *last_receive; /* or NULL */
    char *statuses;
} Completion;

static bool gives_one_status(const Function *function)
{
    return !function->requests || (function->index && !function->done);
}

SELDOM static void *room_for_many(int count)
{
    KEEP_ERRNO;
    return malloc((size_t)count * (sizeof(Awaited) + MAX_STATUS_BYTES));
}

/* Only MPI_Request_get_status is given a handle itself. */
static Word awaited_handle(const Call *call, int index)
{
    return call->function->keeps_requests && !call->function->requests
               ? handle_from(ARGUMENT(call, request))
               : handle_at(ARGUMENT(call, request), index);
}

static void note_operation(const Call *call, const Request *request)
{
    if (request && request->posted_ns && !request->is_cancelled)
        board_add_operation(call->recorder, request->head.type == RECORD_COLLECTED
                                                ? operation_of_collective(&request->collective)
                                                : operation_for(&request->message));
    else if (call->function->index && (!request || request->is_cancelled))
        board_state(call->recorder)->call_flags |= CALL_HAS_MORE_OPERATIONS;
}

/* Returns whether any of the call's requests is not null. */
static bool prepare(Call *call, Completion *completion)
{
    bool has_any = false;
    board_state(call->recorder)->call_flags = call->function->index ? CALL_TAKES_ANY : 0;
    for (int i = 0; i < completion->count; i++) {
        Word handle = awaited_handle(call, i);
        if (handle == mpi.abi.null_request)
            continue;
        Request *request = take(handle);
        has_any = true;
        note_operation(call, request);
        if (!request)
            continue;
        *completion->end++ = (Awaited){request, handle, i, NULL};
        if (request->head.type == RECORD_RECEIVE && request->posted_ns)
            completion->last_receive = request;
    }
    Word none = gives_one_status(call->function) ? mpi.abi.no_status : mpi.abi.no_statuses;
    if (completion->end > completion->all && ARGUMENT(call, status) == none)
        ARGUMENT(call, status) = (Word)completion->statuses;
    completion->statuses = (char *)ARGUMENT(call, status);
    return has_any;
}

/* After an error, only a handle that has been cleared is sure to be complete. */
static void give_status(const Call *call, const Completion *completion, Awaited *awaited, int place,
                        int result)
{
    if (__builtin_expect(!result, 1) ||
        awaited_handle(call, awaited->index) == mpi.abi.null_request)
        awaited->status = completion->statuses + (size_t)place * mpi.abi.status_bytes;
}

static int compare_indices(const void *index, const void *awaited)
{
    return *(const int *)index - ((const Awaited *)awaited)->index;
}

/* Gives each request that has completed its status. Returns whether the call found anything. */
static bool find_completed(const Call *call, const Completion *completion, int result)
{
    const Function *function = call->function;
    if (function->flag && (!ARGUMENT(call, flag) || !*(int *)ARGUMENT(call, flag)))
        return false;
    if (!function->index) {
        for (Awaited *awaited = completion->all; awaited < completion->end; awaited++)
            give_status(call, completion, awaited, awaited->index, result);
        return true;
    }
    const int *indices = (int *)ARGUMENT(call, index);
    if (result && (!indices || (function->done && !ARGUMENT(call, done))))
        return true;
    int done = function->done ? *(int *)ARGUMENT(call, done) : 1;
    for (int i = 0; i < done && i < completion->count; i++) {
        Awaited *awaited =
            bsearch(&indices[i], completion->all, (size_t)(completion->end - completion->all),
                    sizeof *awaited, compare_indices);
        if (awaited)
            give_status(call, completion, awaited, i, result);
    }
    return done > 0;
}

/* Libraries leave the status of MPI_Isendrecv empty, and that of a partitioned receive vague. */
static bool find_message(const Request *request, const void *status, MessageRecord *message)
{
    if (!request->lacks_status)
        return message_received(request->communicator, status, message);
    *message = request->message;
    message->flags = request->is_persistent ? 0 : MESSAGE_UNSIZED;
    return !request->is_cancelled && message->peer != ANY && message->tag != ANY;
}

static void note_completion(Recorder *recorder, Request *request, const void *status,
                            int64_t now_ns)
{
    MessageRecord message;
    note_closed(recorder, request);
    if (request->head.type == RECORD_COLLECTED && request->posted_ns) {
        EVENTS_WRITE(recorder, request->collective, now_ns);
    } else if (request->head.type == RECORD_SEND && request->posted_ns && !request->is_unseen) {
        PostedRecord record = {request->message, request->posted_ns};
        record.message.head = (RecordHead)RECORD_HEAD(RECORD_SENT, PostedRecord, 0);
        EVENTS_WRITE(recorder, record, now_ns);
    } else if (request->head.type == RECORD_RECEIVE && request->posted_ns &&
               find_message(request, status, &message)) {
        events_completed(recorder, message, request->posted_ns, now_ns);
    }
    request->posted_ns = 0;
    request->is_cancelled = false;
}

int handle_completion(Call *call)
{
    const Function *function = call->function;
    bool blocks = !function->flag && !function->is_poll;
    int64_t began_ns = call_now(call);
    Awaited few[FEW];
    _Alignas(8) char few_statuses[FEW * MAX_STATUS_BYTES];
    Completion completion = {request_count(call), few, few, NULL, few_statuses};
    Awaited *many =
        __builtin_expect(completion.count > FEW, 0) ? room_for_many(completion.count) : NULL;
    if (many)
        completion =
            (Completion){completion.count, many, many, NULL, (char *)(many + completion.count)};
    else if (completion.count > FEW)
        completion.count = 0;
    bool has_any = prepare(call, &completion);
    /* The stream names only the last receive. The board has them all. */
    if (blocks && completion.last_receive)
        events_enter_awaiting(call->recorder, &function->region, call->site,
                              completion.last_receive->message.peer,
                              completion.last_receive->message.tag, began_ns);
    else if (blocks)
        events_enter(call->recorder, &function->region, call->site, began_ns);
    int result = call_real(call);
    bool is_event = (has_any && find_completed(call, &completion, result)) || blocks;
    if (!is_event)
        events_fold(call->recorder, &function->region, call->site, began_ns, 0);
    else if (!blocks)
        events_enter(call->recorder, &function->region, call->site, began_ns);
    int64_t now_ns = is_event ? call_now(call) : 0;
    for (const Awaited *awaited = completion.all; awaited < completion.end; awaited++) {
        if (awaited->status)
            note_completion(call->recorder, awaited->request, awaited->status, now_ns);
        if (!awaited->status || awaited->request->is_persistent || function->keeps_requests)
            put(awaited->handle, awaited->request);
        else
            request_free(awaited->request);
    }
    if (is_event)
        events_leave(call->recorder, now_ns);
    if (many)
        free(many);
    return result;
}
