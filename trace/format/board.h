/* A thread's status board: what it is doing now, and what it has done in all, in a fixed size. It
 * lies between the header and the records of a stream that is not yet packed, so a watcher need not
 * read the records, and it outlives the thread. The thread alone writes it, but for `orders`,
 * `serial` and `gone_ns`. */
#pragma once

#include "trace/format/codes.h"

enum {
    BOARD_OPERATIONS = 64,
    BOARD_COMMUNICATORS = 128,
    BOARD_COLLECTIVES = 32,
    /* Past the first, new tags are lumped together by peer. Past the second, nothing is known. */
    BOARD_EXACT_CHANNELS = 1 << CODE_CHANNEL_BITS,
    BOARD_CHANNELS = 4096,
    BOARD_TOTALS = 2048,
    BOARD_SOCKETS = 1024,
    BOARD_STEPS = 512,
    BOARD_DEFINITION_BYTES = 256 << 10,
    ORDER_NAMES_BYTES = 256,
    LUMPED = -3, /* a tag */
    NO_SITE = UINT16_MAX,
};

typedef enum { RECORDING_FULL, RECORDING_COUNTS, RECORDING_PAUSED } Recording;

/* How a watcher steers the thread. Names are patterns, separated by commas. */
typedef struct {
    uint32_t recording;
    uint32_t kinds_off; /* a bit for each Activity: those are only counted */
    uint32_t releases;  /* a thread at a break goes on when this changes */
    uint32_t reserved;
    char names_off[ORDER_NAMES_BYTES], breaks[ORDER_NAMES_BYTES];
} Orders;

typedef enum { IN_PROGRAM, IN_CALL, IN_POLL, AT_BREAK } CallState;

typedef enum {
    OPERATION_SEND,
    OPERATION_RECEIVE,
    OPERATION_COLLECTIVE,
    OPERATION_BARRIER
} OperationKind;

/* One thing that the current call waits for. */
typedef struct {
    int32_t peer, tag; /* of a collective: nothing, and its sequence; of a barrier, the count */
    uint32_t context;
    uint16_t kind, flags; /* those of a message */
    uint64_t bytes;
} PendingOperation;

enum {
    CALL_TAKES_ANY = 1 << 0,           /* one of its operations is enough */
    CALL_MAY_GIVE_UP = 1 << 1,         /* it has a time limit */
    CALL_HAS_MORE_OPERATIONS = 1 << 2, /* than are listed */
};

enum {
    BOARD_HAS_THREADS = 1 << 0, /* other threads of the process may communicate at any time */
    BOARD_LOST_CHANNELS = 1 << 1,
    BOARD_LOST_TOTALS = 1 << 2,
    BOARD_IS_LEAVING = 1 << 3,    /* it has begun MPI_Finalize, or pvm_exit */
    BOARD_HAS_CALLBACKS = 1 << 4, /* MPI_Finalize may run the program's code */
    BOARD_HAS_CANCELLED = 1 << 5, /* an open receive may take no message */
    BOARD_GETS_NOTICES = 1 << 6,  /* PVM's daemon may send it a message */
};

typedef struct {
    uint64_t messages, bytes;
} Volume;

/* The part that a watcher reads for each snapshot. */
typedef struct {
    _Atomic uint32_t serial; /* of the orders, stored after them */
    uint16_t site;           /* of the current or the last call */
    uint8_t call_state, call_flags;
    uint32_t operation_count, flags;
    int64_t changed_ns; /* when it entered that call state */
    int64_t inside_ns;  /* in calls that have returned */
    Volume volumes[2];  /* sent and received */
    PendingOperation operations[BOARD_OPERATIONS];
    int64_t polled_ns; /* its last poll, or the last receive within a call */
    int64_t gone_ns;   /* when pmond or the job's sampler saw the thread go, or 0 */
    /* Under --last, the records before this offset among them are gone. */
    uint64_t first_byte;
    int64_t first_ns;
    uint32_t communicator_count, collective_count, channel_count, total_count;
    uint32_t definition_bytes;
    uint16_t gap;        /* a Gap: the thread's state of recording, as it last obeyed */
    uint16_t window_kib; /* only so many of the last records may still change; 0 if none may go */
    Orders orders;
} BoardState;

/* A communicator or a PVM group that the thread is in. */
typedef struct {
    uint32_t context, sequence; /* of the last collective that it began */
    int32_t members;            /* or 0 if unknown */
    uint32_t has_left;
} BoardCommunicator;

/* One of the last collectives that it began. */
typedef struct {
    uint32_t context, sequence;
    int32_t root; /* or ANY; of a PVM barrier, the count */
    uint16_t site, waiting;
    uint64_t bytes;
} RecentCollective;

/* The last two count requests that are open. Another thread may close one, so only the sum over a
 * process means anything. */
typedef enum { CHANNEL_SENT, CHANNEL_RECEIVED, CHANNEL_SENDING, CHANNEL_POSTED } ChannelKind;

/* Counts the messages of one kind, peer, tag and communicator. */
typedef struct {
    int32_t peer, tag;
    uint32_t context;
    uint16_t kind, site; /* of the last */
    int64_t count;
    int64_t tag_sum; /* if it is lumped */
    Volume counted;  /* of that count, while only counts were kept */
    uint64_t unseen; /* neither written, nor yet told of by an UnseenRecord */
    int64_t unseen_ns;
} MessageChannel;

/* `type` is RECORD_UNSEEN or RECORD_EARLIER. */
static inline UnseenRecord channel_unseen(const MessageChannel *channel, RecordType type,
                                          uint64_t count)
{
    return (UnseenRecord){RECORD_HEAD(type, UnseenRecord,
                                      channel->kind == CHANNEL_SENT ? RECORD_SEND : RECORD_RECEIVE),
                          channel->peer,
                          channel->tag,
                          channel->context,
                          (uint32_t)count,
                          type == RECORD_UNSEEN ? channel->unseen_ns : 0};
}

/* One of the process's sockets, named as sock_diag wants it. */
typedef struct {
    uint64_t cookie;  /* SO_COOKIE, which no other socket has */
    int64_t since_ns; /* the process did not have it yet */
    uint8_t local[16], remote[16];
    uint16_t local_port, remote_port; /* big-endian */
    uint32_t family;                  /* 0 unless it is a TCP connection to another host */
} BoardSocket;

typedef struct {
    uint32_t serial; /* stored after each change to the list */
    uint32_t count;
    int64_t listed_ns, due_ns;
    BoardSocket by_descriptor[BOARD_SOCKETS];
} BoardSockets;

typedef struct {
    int64_t time_ns;
    ProgressRecord progress;
    CountersRecord counters;
} ProgressStep;

/* While the thread only counts, its totals at the first call of each step of the wall clock. When
 * there is no room, the steps become twice as long. */
typedef struct {
    uint32_t count, doublings;
    ProgressStep steps[BOARD_STEPS];
} BoardProgress;

typedef struct {
    BoardState state;
    BoardCommunicator communicators[BOARD_COMMUNICATORS];
    RecentCollective collectives[BOARD_COLLECTIVES]; /* a ring */
    MessageChannel channels[BOARD_CHANNELS];
    TotalRecord totals[BOARD_TOTALS];
    /* Copies of the records that named regions and sites. */
    uint64_t definitions[BOARD_DEFINITION_BYTES / RECORD_WORD];
    BoardSockets sockets; /* a board of version 1 ends before these */
    BoardProgress progress;
} Board;

enum { BOARD_PARTS = 5 };

typedef struct {
    size_t offset, size;
} BoardPart;

static inline size_t board_least(uint64_t count, size_t most)
{
    return count < most ? (size_t)count : most;
}

/* What is in use beyond the state. The definitions are last. */
static inline void board_parts(const BoardState *state, BoardPart parts[BOARD_PARTS])
{
    parts[0] = (BoardPart){offsetof(Board, communicators),
                           board_least(state->communicator_count, BOARD_COMMUNICATORS) *
                               sizeof(BoardCommunicator)};
    parts[1] = (BoardPart){offsetof(Board, collectives),
                           board_least(state->collective_count, BOARD_COLLECTIVES) *
                               sizeof(RecentCollective)};
    parts[2] =
        (BoardPart){offsetof(Board, channels),
                    board_least(state->channel_count, BOARD_CHANNELS) * sizeof(MessageChannel)};
    parts[3] = (BoardPart){offsetof(Board, totals),
                           board_least(state->total_count, BOARD_TOTALS) * sizeof(TotalRecord)};
    parts[4] = (BoardPart){offsetof(Board, definitions),
                           board_least(state->definition_bytes, BOARD_DEFINITION_BYTES)};
}

static inline bool stream_has_board(const StreamHeader *header)
{
    return (header->board_bytes == sizeof(Board) ||
            header->board_bytes == offsetof(Board, sockets)) &&
           !(header->flags & STREAM_PACKED);
}

#define BOARD_OFFSET_OF(member) (STREAM_HEADER_BYTES + offsetof(Board, state.member))
