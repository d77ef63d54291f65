/* A seeded list of messages that every task of a job works out alike. */
#pragma once

#include <stdint.h>

enum { RANDOM_MESSAGES = 400, RANDOM_MAX_INTS = 20000 };

typedef struct {
    int from, to, tag, ints;
    unsigned send_style, receive_style, channel;
} RandomMessage;

static inline unsigned random_below(uint64_t *state, unsigned limit)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (unsigned)(*state >> 33) % limit;
}

/* Few tags, so that only their order tells messages apart. */
static inline RandomMessage random_message(uint64_t *state, int tasks)
{
    RandomMessage message = {.from = (int)random_below(state, (unsigned)tasks)};
    message.to = (message.from + 1 + (int)random_below(state, (unsigned)tasks - 1)) % tasks;
    message.tag = (int)random_below(state, 3);
    message.ints = (int)random_below(state, random_below(state, 10) ? 50 : RANDOM_MAX_INTS);
    message.send_style = random_below(state, 1000);
    message.receive_style = random_below(state, 1000);
    message.channel = random_below(state, 1000);
    return message;
}

/* What each task prints, for a test to compare with the tally. */
typedef struct {
    long sent, sent_bytes, received, received_bytes;
} RandomTotals;

static inline void random_count(RandomTotals *totals, RandomMessage message, int self)
{
    totals->sent += message.from == self;
    totals->sent_bytes += message.from == self ? 4L * message.ints : 0;
    totals->received += message.to == self;
    totals->received_bytes += message.to == self ? 4L * message.ints : 0;
}
