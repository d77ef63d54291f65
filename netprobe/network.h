/* What inference may do to a network. Daemons provide this for a real one, tests for a simulated
 * one. Hosts are numbered from 0. */
#pragma once

#include "netprobe/packet.h"

typedef struct {
    int from, to;
    /* Results. Times are on one clock, to within clock_error_ns. */
    int64_t sending_ns;                /* how long the sender took to hand it to the kernel */
    int64_t arrived_ns[TRAIN_PACKETS]; /* 0 for a lost packet */
    int64_t clock_error_ns;
    int frame_bytes; /* a packet's size with all its headers */
} Train;

enum { FRAME_LISTENERS = 3 };

typedef struct {
    int from;
    int source, destination; /* in the pool of MAC addresses, or -1 for own and broadcast */
    int listeners[FRAME_LISTENERS];
    int expected; /* how many of the listeners to wait for */
    /* Result. */
    bool heard[FRAME_LISTENERS];
} Frame;

typedef struct Network Network;

/* Each fails only if the mapping cannot go on; loss is a result. */
struct Network {
    int host_count;
    /* Sends the trains at the same moment. */
    bool (*send_trains)(Network *network, Train *trains, int count, GError **error);
    bool (*send_frame)(Network *network, Frame *frame, GError **error);
};

/* Four hosts, and the question whether some link has a and b on one side, c and d on the other. */
typedef struct {
    int a, b, c, d;
} Quartet;

typedef enum { ANSWER_NO, ANSWER_YES, ANSWER_UNKNOWN, ANSWER_FAILED } Answer;
