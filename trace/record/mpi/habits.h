/* A shortcut for MPI_Send and MPI_Recv, which lie on the path of every round trip. One that is made
 * from the same place with the same arguments as before is written as the same phrase, unexamined.
 */
#pragma once

#include "trace/record/mpi/call.h"

static inline Habit *habit_at(const Recorder *recorder, const void *caller)
{
    return &recorder->memory->habits[hash_slot((uintptr_t)caller, HABIT_BITS)];
}

/* Changes whenever a phrase, a site, a communicator or a type may have come to mean something else.
 */
static inline uint64_t habit_era(const Recorder *recorder)
{
    return recorder->definitions + atomic_load_explicit(&mpi.freed_handles, memory_order_relaxed);
}

/* Just after the call's first phrase was written. */
static inline void habit_learn(const Call *call, const Communicator *communicator)
{
    const Word *w = call->words;
    const Recorder *recorder = call->recorder;
    const Glance *glance = posting_glance(recorder);
    bool is_lumped = glance->wishes[0].kind == WISH_SEND && recorder->last_lane->tag == LUMPED;
    if (call->function->has_habit && !call->has_large_counts && !recorder->is_paused && !is_lumped)
        *habit_at(recorder, call->site.address) = (Habit){call->site.address,
                                                          call->function,
                                                          {w[2], w[3], w[4], w[5], w[6]},
                                                          habit_era(recorder),
                                                          communicator,
                                                          .wish = glance->wishes[0],
                                                          .lane = recorder->last_lane,
                                                          .site = glance->site,
                                                          .first_phrase = recorder->last_phrase};
}

/* NULL unless this call is the same. */
__attribute__((always_inline)) static inline Habit *habit_find(const Function *function,
                                                               const void *caller, Word count,
                                                               Word type, Word peer, Word tag,
                                                               Word communicator)
{
    if (!own_recorder.stream.header || own_recorder.depth || !steering_is_idle(&own_recorder))
        return NULL;
    Habit *habit = habit_at(&own_recorder, caller);
    const uintptr_t *known = habit->arguments;
    return habit->caller == caller && habit->function == function &&
                   habit->era == habit_era(&own_recorder) &&
                   !((uint32_t)(known[0] ^ count) | (known[1] ^ type) |
                     (uint32_t)(known[2] ^ peer) | (uint32_t)(known[3] ^ tag) |
                     (known[4] ^ communicator))
               ? habit
               : NULL;
}

__attribute__((always_inline)) static inline void habit_enter(const Habit *habit)
{
    Glance *glance = posting_glance(&own_recorder);
    recorder_hold(&own_recorder);
    int64_t now_ns = clock_now(&own_recorder.clock);
    glance->wishes[0] = habit->wish;
    glance->wish_count = 1;
    glance->call_flags = 0;
    posting_enter(&own_recorder, habit->site, now_ns);
    events_again(&own_recorder, habit->first_phrase, now_ns);
}

typedef int SendFunction(Word, Word, Word, Word, Word, Word);
typedef int ReceiveFunction(Word, Word, Word, Word, Word, Word, Word);

__attribute__((always_inline)) static inline int habit_send(const Habit *habit, SendFunction *real,
                                                            Word buffer)
{
    const uintptr_t *known = habit->arguments;
    habit_enter(habit);
    posting_count(&own_recorder, habit->lane, WAY_SENT, habit->wish.bytes);
    int result = real(buffer, known[0], known[1], known[2], known[3], known[4]);
    events_leave(&own_recorder, clock_now(&own_recorder.clock));
    recorder_let_go(&own_recorder);
    return result;
}

/* A receive leaves the error's field unset. */
static inline bool status_is(const void *status, const uint32_t *known)
{
    uint32_t differences = 0;
#pragma GCC unroll 8
    for (size_t at = 0; at < MAX_STATUS_BYTES; at += sizeof(int))
        if (at < mpi.abi.status_bytes && at != mpi.abi.error_at)
            differences |= known[at / sizeof(int)] ^ (uint32_t)status_field(status, at);
    return !differences;
}

static inline void habit_learn_status(Habit *habit, const void *status, int result, int64_t now_ns)
{
    const Volume *received = &posting_glance(&own_recorder)->volumes[WAY_RECEIVED];
    uint64_t bytes_before = received->bytes;
    habit->has_status = receive_finish(&own_recorder, habit->context, status, result, now_ns) &&
                        !result && own_recorder.last_lane->tag != LUMPED;
    memcpy(habit->status, status, mpi.abi.status_bytes);
    habit->last_phrase = own_recorder.last_phrase;
    habit->lane = own_recorder.last_lane;
    habit->bytes = received->bytes - bytes_before;
}

/* The same status means the same message. */
__attribute__((always_inline)) static inline int habit_receive(Habit *habit, ReceiveFunction *real,
                                                               Word buffer, Word status)
{
    const uintptr_t *known = habit->arguments;
    uint64_t own[MAX_STATUS_BYTES / sizeof(uint64_t)] = {0};
    const void *given = status == mpi.abi.no_status ? own : (void *)status;
    habit_enter(habit);
    int result = real(buffer, known[0], known[1], known[2], known[3], known[4], (Word)given);
    int64_t now_ns = clock_now(&own_recorder.clock);
    if (habit->has_status && !result && status_is(given, habit->status)) {
        posting_count(&own_recorder, habit->lane, WAY_RECEIVED, habit->bytes);
        posting_leave(&own_recorder, now_ns);
        events_again(&own_recorder, habit->last_phrase, now_ns);
    } else {
        habit_learn_status(habit, given, result, now_ns);
    }
    recorder_let_go(&own_recorder);
    return result;
}
