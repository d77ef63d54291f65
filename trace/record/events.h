/* What the wrappers of any runtime write. While the thread is paused, only its board changes. */
#pragma once

#include "trace/record/thread_metrics.h"
#include "trace/record/writer/board_writer.h"
#include "trace/record/writer/definitions.h"

SELDOM void events_tell_unseen(Recorder *recorder, MessageChannel *channel, MessageRecord message,
                               int64_t posted_ns);
SELDOM void events_flush_channel(Recorder *recorder, MessageChannel *channel);
void events_flush_unseen(Recorder *recorder);

/* Writes the state of recording, if it is a gap or has changed. */
void events_gap(Recorder *recorder, Gap gap, int64_t time_ns);

/* Counts a message. Returns its channel if it is to be written, and otherwise NULL. */
INLINE MessageChannel *events_admit(Recorder *recorder, const MessageRecord *message,
                                    int64_t posted_ns)
{
    MessageChannel *channel = board_message(recorder, message);
    if (__builtin_expect(!recorder->is_paused, 1)) {
        if (__builtin_expect(channel->unseen != 0, 0))
            events_flush_channel(recorder, channel);
        return channel;
    }
    if (recorder->is_counting && message->head.subject == MESSAGE_OF_PROGRAM) {
        channel->counted.messages++;
        channel->counted.bytes += message->bytes;
    }
    if (__builtin_expect(channel->unseen && channel->unseen < UINT32_MAX - 1, 1))
        channel->unseen++;
    else
        events_tell_unseen(recorder, channel, *message, posted_ns);
    return NULL;
}

/* A time of 0 is that of the record before. */
#define EVENTS_WRITE(recorder, record, time_ns)                                                    \
    ((recorder)->is_paused ? (void)0 : RECORDER_WRITE(recorder, record, time_ns))

/* For what a code cannot hold. */
SELDOM void events_write_head(Recorder *recorder, RecordType type, unsigned subject,
                              int64_t time_ns);
SELDOM void events_write_message(Recorder *recorder, MessageRecord message, int64_t time_ns);

INLINE bool events_code(Recorder *recorder, Code code, uint64_t fields, int64_t time_ns)
{
    return stream_write_code(&recorder->stream, code, fields, 0, time_ns);
}

/* Enters or leaves a call or a region. */
INLINE void events_boundary(Recorder *recorder, RecordType type, unsigned subject, int64_t time_ns)
{
    if (subject >> CODE_SITE_BITS ||
        !events_code(recorder, type == RECORD_CALL ? CODE_CALL : CODE_LEAVE, subject, time_ns))
        events_write_head(recorder, type, subject, time_ns);
    thread_metrics_note(recorder, time_ns);
}

INLINE void events_enter(Recorder *recorder, const Region *region, Site site, int64_t time_ns)
{
    uint16_t id = site_id(recorder, region, site);
    board_enter(recorder, id, time_ns);
    if (!recorder->is_paused)
        events_boundary(recorder, RECORD_CALL, id, time_ns);
}

INLINE void events_leave(Recorder *recorder, int64_t time_ns)
{
    const BoardState *state = board_state(recorder);
    if (__builtin_expect(recorder->is_counting, 0))
        board_add_total(recorder, state->site, time_ns, time_ns - state->changed_ns,
                        time_ns - state->changed_ns);
    board_leave(recorder, time_ns);
    if (!recorder->is_paused)
        events_boundary(recorder, RECORD_LEAVE, 0, time_ns);
}

INLINE bool message_fits_code(const MessageChannel *channel, const MessageRecord *message)
{
    return __builtin_expect(channel->tag != LUMPED && !(message->bytes >> CODE_MESSAGE_BYTES_BITS),
                            1);
}

INLINE uint64_t message_fields(const Recorder *recorder, const MessageChannel *channel,
                               const MessageRecord *message)
{
    return (uint64_t)(channel - recorder->board->channels) | message->bytes << CODE_CHANNEL_BITS;
}

INLINE void events_enter_sending(Recorder *recorder, const Region *region, Site site,
                                 MessageRecord message, int64_t time_ns)
{
    uint16_t id = site_id(recorder, region, site);
    board_add_operation(recorder, operation_for(&message));
    board_enter(recorder, id, time_ns);
    const MessageChannel *channel = events_admit(recorder, &message, 0);
    if (!channel)
        return;
    if (!message_fits_code(channel, &message) ||
        !events_code(recorder, CODE_CALL_SENDING + message.flags,
                     id | message_fields(recorder, channel, &message) << CODE_SITE_BITS, time_ns)) {
        events_write_head(recorder, RECORD_CALL, id, time_ns);
        events_write_message(recorder, message, 0);
    }
    thread_metrics_note(recorder, time_ns);
}

SELDOM void events_await(Recorder *recorder, int peer, int tag);

INLINE void events_enter_awaiting(Recorder *recorder, const Region *region, Site site, int peer,
                                  int tag, int64_t time_ns)
{
    uint16_t id = site_id(recorder, region, site);
    uint64_t field = (uint32_t)peer + 1U;
    board_enter(recorder, id, time_ns);
    if (recorder->is_paused)
        return;
    if (field >> CODE_REST_BITS ||
        !events_code(recorder, CODE_CALL_AWAITING, id | field << CODE_SITE_BITS, time_ns)) {
        events_write_head(recorder, RECORD_CALL, id, time_ns);
        events_await(recorder, peer, tag);
    }
    thread_metrics_note(recorder, time_ns);
}

INLINE void events_leave_receiving(Recorder *recorder, MessageRecord message, int64_t time_ns)
{
    const MessageChannel *channel = events_admit(recorder, &message, 0);
    if (channel && message_fits_code(channel, &message) &&
        events_code(recorder, CODE_LEAVE_RECEIVING, message_fields(recorder, channel, &message),
                    time_ns)) {
        board_leave(recorder, time_ns);
        thread_metrics_note(recorder, time_ns);
        return;
    }
    if (channel)
        events_write_message(recorder, message, time_ns);
    events_leave(recorder, time_ns);
}

/* A receive that an earlier call began. */
INLINE void events_completed(Recorder *recorder, MessageRecord message, int64_t posted_ns,
                             int64_t time_ns)
{
    const MessageChannel *channel = events_admit(recorder, &message, posted_ns);
    if (!channel || __builtin_expect(message_fits_code(channel, &message) && !message.flags &&
                                         is_whole_grains(time_ns - posted_ns, CODE_POSTED_BITS) &&
                                         stream_write_code(
                                             &recorder->stream, CODE_COMPLETED,
                                             message_fields(recorder, channel, &message),
                                             (uint32_t)((time_ns - posted_ns) / GRAIN_NS), time_ns),
                                     1))
        return;
    PostedRecord record = {message, posted_ns};
    record.message.head.words = sizeof record / RECORD_WORD;
    RECORDER_WRITE(recorder, record, time_ns);
}

/* The start of one, in a call that has been entered. */
SELDOM void events_write_collective(Recorder *recorder, CollectiveRecord record);

INLINE void events_enter_collecting(Recorder *recorder, const Region *region, Site site,
                                    CollectiveRecord record, int64_t time_ns)
{
    uint16_t id = site_id(recorder, region, site);
    CollectiveRecord *last = &recorder->collective;
    board_enter(recorder, id, time_ns);
    if (recorder->is_paused)
        return;
    if (last->context == record.context && last->sequence + 1 == record.sequence &&
        PAIRS_ARE_EQUAL(last, &record, root, members) &&
        last->head.subject == record.head.subject && !(record.bytes >> CODE_REST_BITS) &&
        events_code(recorder, CODE_CALL_COLLECTING, id | record.bytes << CODE_SITE_BITS, time_ns)) {
        last->sequence++;
    } else {
        events_write_head(recorder, RECORD_CALL, id, time_ns);
        events_write_collective(recorder, record);
    }
    thread_metrics_note(recorder, time_ns);
}

/* `record` is the end of the collective that the call began. */
INLINE void events_leave_collected(Recorder *recorder, CollectiveRecord record, int64_t time_ns)
{
    if (!recorder->is_paused && events_code(recorder, CODE_LEAVE_COLLECTED, 0, time_ns)) {
        board_leave(recorder, time_ns);
        thread_metrics_note(recorder, time_ns);
        return;
    }
    EVENTS_WRITE(recorder, record, time_ns);
    events_leave(recorder, time_ns);
}

INLINE void events_message(Recorder *recorder, MessageRecord message, int64_t time_ns)
{
    if (events_admit(recorder, &message, 0))
        events_write_message(recorder, message, time_ns);
}

INLINE void events_amount(Recorder *recorder, uint64_t bytes)
{
    AmountRecord record = {RECORD_HEAD(RECORD_AMOUNT, AmountRecord, 0), bytes};
    if (bytes && recorder->is_counting)
        board_total(recorder, board_state(recorder)->site)->bytes += bytes;
    else if (bytes)
        EVENTS_WRITE(recorder, record, 0);
}

INLINE void fold_add(Recorder *recorder, FoldRecord *fold, int64_t began_ns, int64_t ended_ns,
                     uint64_t bytes)
{
    if (ended_ns > began_ns && ended_ns > recorder->boundary_ns) {
        fold->inside_ns += (uint32_t)(ended_ns - began_ns);
        fold->span_ns += (uint32_t)(ended_ns - recorder->boundary_ns);
    }
    fold->count++;
    fold->bytes += bytes;
    recorder->boundary_ns = ended_ns;
}

/* A whole call that has just returned, of a kind that programs make in tight loops. Those that
 * follow each other closely become one record, which it returns; else NULL. */
__attribute__((noinline)) FoldRecord *events_fold(Recorder *recorder, const Region *region,
                                                  Site site, int64_t began_ns, uint64_t bytes);

/* Says, once for each call and reason, that the stream lacks its messages or waits. */
SELDOM void events_unmodelled(Recorder *recorder, const Region *region, Unmodelled why);
