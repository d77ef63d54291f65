/* Keeps the thread's board up to date, whether or not events are being written. */
#pragma once

#include "trace/record/writer/recorder.h"

INLINE BoardState *board_state(const Recorder *recorder)
{
    return &recorder->board->state;
}

INLINE void board_enter(Recorder *recorder, uint16_t site, int64_t time_ns)
{
    BoardState *state = board_state(recorder);
    state->site = site;
    state->changed_ns = time_ns;
    state->call_state = IN_CALL;
}

INLINE void board_leave(Recorder *recorder, int64_t time_ns)
{
    BoardState *state = board_state(recorder);
    state->call_state = IN_PROGRAM;
    state->inside_ns += time_ns - state->changed_ns;
    state->changed_ns = time_ns;
}

/* A brief call that has returned. Polls in a row are one call state. */
INLINE void board_brief(Recorder *recorder, uint16_t site, bool is_poll, int64_t began_ns,
                        int64_t ended_ns)
{
    BoardState *state = board_state(recorder);
    state->site = site;
    state->inside_ns += ended_ns - began_ns;
    state->changed_ns = is_poll && state->call_state == IN_POLL ? state->changed_ns : ended_ns;
    state->polled_ns = ended_ns;
    state->call_state = is_poll ? IN_POLL : IN_PROGRAM;
}

INLINE void board_add_operation(Recorder *recorder, PendingOperation operation)
{
    BoardState *state = board_state(recorder);
    if (state->operation_count < BOARD_OPERATIONS)
        state->operations[state->operation_count++] = operation;
    else
        state->call_flags |= CALL_HAS_MORE_OPERATIONS;
}

INLINE PendingOperation operation_for(const MessageRecord *message)
{
    return (PendingOperation){message->peer,
                              message->tag,
                              message->context,
                              message->head.type == RECORD_SEND ? OPERATION_SEND
                                                                : OPERATION_RECEIVE,
                              (uint16_t)message->flags,
                              message->bytes};
}

/* Never NULL: past the board's limits it is one that nobody reads. */
__attribute__((noinline)) MessageChannel *board_find_channel(Recorder *recorder, ChannelKind kind,
                                                             MessageRecord message);

INLINE size_t channel_slot(ChannelKind kind, int32_t peer, int32_t tag, uint32_t context)
{
    return hash_slot(((uint64_t)(uint32_t)peer << 32 | (uint32_t)tag) +
                         ((uint64_t)(context + kind) << 20),
                     CHANNEL_BITS);
}

INLINE MessageChannel *board_channel(Recorder *recorder, ChannelKind kind,
                                     const MessageRecord *message)
{
    MessageChannel *channel =
        recorder->tables
            ->channels[channel_slot(kind, message->peer, message->tag, message->context)];
    return __builtin_expect(channel && PAIRS_ARE_EQUAL(channel, message, peer, tag) &&
                                channel->context == message->context && channel->kind == kind,
                            1)
               ? channel
               : board_find_channel(recorder, kind, *message);
}

INLINE MessageChannel *board_message(Recorder *recorder, const MessageRecord *message)
{
    ChannelKind kind = message->head.type == RECORD_SEND ? CHANNEL_SENT : CHANNEL_RECEIVED;
    MessageChannel *channel = board_channel(recorder, kind, message);
    Volume *volume = &board_state(recorder)->volumes[kind];
    channel->site = board_state(recorder)->site;
    channel->count++;
    volume->messages++;
    volume->bytes += message->bytes;
    return channel;
}

/* A request was started, or with -1 has ended. */
INLINE MessageChannel *board_request(Recorder *recorder, const MessageRecord *message, int change)
{
    MessageChannel *channel = board_channel(
        recorder, message->head.type == RECORD_SEND ? CHANNEL_SENDING : CHANNEL_POSTED, message);
    channel->count += change;
    channel->site = change > 0 ? board_state(recorder)->site : channel->site;
    return channel;
}

BoardCommunicator *board_communicator(Recorder *recorder, uint32_t context, int members);
void board_add_collective(Recorder *recorder, RecentCollective collective, int members);
void board_define(Recorder *recorder, const RecordHead *record);

SELDOM TotalRecord *board_new_total(Recorder *recorder, uint16_t site);

/* The sums of a site's calls that were only counted. Never NULL. */
INLINE TotalRecord *board_total(Recorder *recorder, uint16_t site)
{
    uint16_t known = recorder->tables->totals[site];
    return known ? &recorder->board->totals[known - 1] : board_new_total(recorder, site);
}

/* For one that has just ended. */
INLINE void board_add_total(Recorder *recorder, uint16_t site, int64_t ended_ns, int64_t length_ns,
                            int64_t exclusive_ns)
{
    TotalRecord *total = board_total(recorder, site);
    total->calls++;
    total->inclusive_ns += length_ns;
    total->exclusive_ns += exclusive_ns;
    recorder_alert_if_due(recorder, ended_ns);
}
