/* One call of an MPI function, and the handlers that trace each kind. */
#pragma once

#include "trace/record/events.h"
#include "trace/record/mpi/communicators.h"
#include "trace/record/recording.h"
#include "trace/record/steering.h"

/* Every wrapper takes as many words as the longest function has, and passes them all on. On the
 * 64-bit ABIs of Linux, reading more arguments than were given is harmless. */
enum { MAX_ARGUMENTS = 14 };
#define WORDS                                                                                      \
    Word w1, Word w2, Word w3, Word w4, Word w5, Word w6, Word w7, Word w8, Word w9, Word w10,     \
        Word w11, Word w12, Word w13, Word w14

typedef int AnyFunction(WORDS);
typedef int FunctionOf6(Word, Word, Word, Word, Word, Word);
typedef int FunctionOf7(Word, Word, Word, Word, Word, Word, Word);
typedef struct Call Call;
typedef int Handler(Call *call);

/* How many elements a count stands for. */
typedef enum {
    SHAPE_ONE,
    SHAPE_EACH,  /* so many for each peer */
    SHAPE_SUM,   /* it is an array, with a count for each peer */
    SHAPE_TYPED, /* so is the type */
    SHAPE_OWN,   /* it is an array, of which the caller's own entry counts */
} Shape;

/* Whom those are for. */
typedef enum { FOR_PEERS, FOR_LOCAL_GROUP, FOR_NEIGHBOURS } Audience;

/* The places of a count and its type. */
typedef struct {
    uint8_t count, type, shape;
} Data;

/* Where a function's arguments are, counted from 1; 0 if it has none such. */
typedef struct {
    Region region;
    Handler *handle;
    Data data, in_place; /* the second stands in if `buffer` is MPI_IN_PLACE */
    uint8_t communicator, buffer, peer, tag, source, source_tag, root, colour, partitions;
    uint8_t request, requests, flag, index, done, status, result;
    uint8_t flags; /* of a message, or the Waiting of a collective */
    uint8_t audience, origin, bridge_kind;
    bool is_persistent, is_poll, takes_message, keeps_requests, is_unmodelled;
} Function;

struct Call {
    Word words[1 + MAX_ARGUMENTS];
    const Function *function;
    AnyFunction *real;
    Recorder *recorder;
    Site site;
    bool has_large_counts;
    int word_count; /* at least as many as the function has */
};

#define ARGUMENT(call, name) ((call)->words[(call)->function->name])
#define INTEGER(call, name) ((int)ARGUMENT(call, name))

INLINE int call_real(const Call *call)
{
    const Word *w = call->words;
    if (call->word_count <= 6)
        return ((FunctionOf6 *)(void *)call->real)(w[1], w[2], w[3], w[4], w[5], w[6]);
    if (call->word_count == 7)
        return ((FunctionOf7 *)(void *)call->real)(w[1], w[2], w[3], w[4], w[5], w[6], w[7]);
    return call->real(w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12],
                      w[13], w[14]);
}

INLINE int64_t call_now(const Call *call)
{
    return clock_now(&call->recorder->clock);
}

INLINE int64_t call_enter(const Call *call)
{
    int64_t now_ns = call_now(call);
    events_enter(call->recorder, &call->function->region, call->site, now_ns);
    return now_ns;
}

INLINE int call_leave(const Call *call, int result)
{
    events_leave(call->recorder, call_now(call));
    return result;
}

INLINE long long call_count(const Call *call, Word count)
{
    return call->has_large_counts ? (long long)count : (int)count;
}

INLINE uint64_t call_bytes_of(const Call *call, long long count, Word type)
{
    if (count <= 0)
        return 0;
    struct KnownType *known =
        &call->recorder->tables->types[hash_slot(handle_from(type), TYPE_BITS)];
    uint64_t freed = atomic_load_explicit(&mpi.freed_types, memory_order_relaxed);
    if (known->handle != handle_from(type) || known->freed_types != freed)
        *known = (struct KnownType){handle_from(type), library_type_bytes(type), freed};
    return (uint64_t)count * known->bytes;
}

INLINE uint64_t call_bytes_at(const Call *call, Data data)
{
    return data.count ? call_bytes_of(call, call_count(call, call->words[data.count]),
                                      call->words[data.type])
                      : 0;
}

INLINE uint64_t call_bytes(const Call *call)
{
    return call_bytes_at(call, call->function->data);
}

/* The communicator of a call that communicates, or NULL for a bad handle. */
INLINE Communicator *call_communicator(const Call *call)
{
    Communicator *communicator = communicator_of(ARGUMENT(call, communicator));
    if (__builtin_expect(communicator && communicator->has_unknown_peers, 0))
        events_unmodelled(call->recorder, &call->function->region, UNMODELLED_PEER);
    return communicator;
}

Handler handle_state, handle_poll, handle_new_key;                                /* states.c */
Handler handle_file, handle_file_open, handle_file_close, handle_file_delete;     /* files.c */
Handler handle_init, handle_finalize;                                             /* lifetime.c */
Handler handle_send, handle_send_init, handle_receive, handle_post, handle_probe; /* messages.c */
Handler handle_partitioned_init, handle_ready;                                    /* partitions.c */
Handler handle_start, handle_completion, handle_free, handle_cancel;              /* requests.c */
Handler handle_collective, handle_collective_init, handle_new_communicator,
    handle_communicator_end; /* collectives.c */

/* What a member contributes to a collective. Arguments that MPI ignores are not touched. */
uint64_t collective_bytes(const Call *call, const Communicator *communicator);

/* Adds a communicator that a call has just made. */
void communicator_note(Recorder *recorder, Word handle, Birth birth, BridgeKind kind);

/* The next collective on a communicator. */
CollectiveRecord collective_next(Communicator *communicator, Waiting waiting, int root,
                                 uint64_t bytes);

/* Writes its start, and returns its end. */
CollectiveRecord collective_begin(Recorder *recorder, CollectiveRecord record);

INLINE PendingOperation operation_of_collective(const CollectiveRecord *collective)
{
    return (PendingOperation){ANY, (int32_t)collective->sequence, collective->context,
                              OPERATION_COLLECTIVE, .bytes = collective->bytes};
}

/* A receive as its status tells it. Returns false if no message came. */
bool message_received(const Communicator *communicator, const void *status, MessageRecord *message);

/* The end of any other send is not worth a record. */
INLINE bool send_may_be_held(const MessageRecord *message)
{
    return message->bytes >= HELD_SEND_BYTES || message->flags & MESSAGE_SYNCHRONOUS;
}

/* What must be written when a request is started or completed. */
typedef struct Request {
    Communicator *communicator; /* held */
    union {
        RecordHead head;
        MessageRecord message; /* a persistent send, or what a receive asks for */
        CollectiveRecord collective;
    };
    int64_t posted_ns; /* 0 while a persistent request is not active */
    bool is_persistent, is_cancelled;
    bool is_unseen;    /* its start was not written */
    bool lacks_status; /* so its message is taken to be what it asked for */
    const Board *opener;
    union {
        MessageChannel *channel; /* that counts it there */
        struct Request *next_spare;
    };
} Request;

/* For the caller to fill in, and to pass to request_keep. NULL if there is no memory. */
Request *request_new(void);

/* `handle` points at the handle. */
void request_keep(Recorder *recorder, Word handle, Request *request);

/* A copy of a struct that was just written would stall the CPU, so it is made in its place. */
#define REQUEST_ADD(recorder, handle, ...)                                                         \
    do {                                                                                           \
        Request *added = request_new();                                                            \
        if (added) {                                                                               \
            *added = (Request){__VA_ARGS__};                                                       \
            request_keep(recorder, handle, added);                                                 \
        }                                                                                          \
    } while (0)

/* For a partitioned send: its request is started, or freed. */
void partitions_start(Word handle);
void partitions_forget(Word handle);

/* The message that a call's arguments describe. Returns false if there is none. */
bool message_describe(const Call *call, const Communicator *communicator, MessageRecord *message);
