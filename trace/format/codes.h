/* A fresh page of a stream costs more than all else in recording. So until a stream is packed, the
 * commonest records are codes of a few bytes, with no alignment. Zeros fill the way from a code to
 * the next whole record.
 *
 * A code's first byte is its kind, and the next two are the time since the record before, in
 * grains. Then come the fields below, from the lowest bit. A channel is one on the thread's board.
 */
#pragma once

#include "trace/format/records.h"

typedef enum {
    CODE_LEAVE = 128,
    CODE_CALL,            /* site */
    CODE_CALL_AWAITING,   /* site, peer plus one; the tag is not kept */
    CODE_CALL_COLLECTING, /* site, bytes: the collective that follows the last, and is like it */
    CODE_LEAVE_COLLECTED, /* the last collective has ended */
    CODE_LEAVE_RECEIVING, /* channel, bytes */
    CODE_COMPLETED,       /* channel, bytes; then 24 bits of grains since it was posted */
    CODE_CALL_SENDING,    /* site, channel, bytes. The message's flags are added to the kind */
    CODE_END = CODE_CALL_SENDING + 2 * MESSAGE_DEFERRED
} Code;

enum {
    /* Reading the clock takes longer than this, so lower bits are noise, which would not compress.
     */
    GRAIN_NS = 8,
    CODE_TIME_BITS = 16,
    CODE_SITE_BITS = 10,
    CODE_CHANNEL_BITS = 11,
    CODE_MESSAGE_BYTES_BITS = 19,
    CODE_REST_BITS = 30, /* after a site */
    CODE_POSTED_BITS = 24,
    CODE_MOST_BYTES = 10,
};

static inline size_t code_size(Code code)
{
    return code == CODE_LEAVE || code == CODE_LEAVE_COLLECTED ? 3
           : code == CODE_CALL                                ? 5
           : code == CODE_LEAVE_RECEIVING                     ? 7
           : code == CODE_COMPLETED                           ? CODE_MOST_BYTES
                                                              : 8;
}

static inline bool is_whole_grains(int64_t length_ns, int bits)
{
    return !((uint64_t)length_ns & ~(((UINT64_C(1) << bits) - 1) * GRAIN_NS));
}
