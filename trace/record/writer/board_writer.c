#include "trace/record/writer/board_writer.h"

/* Or NULL, if it is new and there are `most` already. */
static MessageChannel *channel_for(Recorder *recorder, ChannelKind kind,
                                   const MessageRecord *message, int32_t tag, uint32_t most)
{
    Board *board = recorder->board;
    MessageChannel **known = recorder->tables->channels;
    size_t slot = channel_slot(kind, message->peer, tag, message->context);
    for (; known[slot]; slot = (slot + 1) % (1 << CHANNEL_BITS)) {
        MessageChannel *channel = known[slot];
        if (channel->peer == message->peer && channel->tag == tag &&
            channel->context == message->context && channel->kind == kind)
            return channel;
    }
    MessageChannel *fresh = &board->channels[board->state.channel_count];
    if (board->state.channel_count >= most || !stream_back(&recorder->stream, fresh, sizeof *fresh))
        return NULL;
    *fresh = (MessageChannel){
        .peer = message->peer, .tag = tag, .context = message->context, .kind = kind};
    atomic_thread_fence(memory_order_release);
    board->state.channel_count++;
    return known[slot] = fresh;
}

MessageChannel *board_find_channel(Recorder *recorder, ChannelKind kind, MessageRecord message)
{
    MessageChannel *channel =
        channel_for(recorder, kind, &message, message.tag, BOARD_EXACT_CHANNELS);
    if (channel)
        return channel;
    if (!(channel = channel_for(recorder, kind, &message, LUMPED, BOARD_CHANNELS))) {
        board_state(recorder)->flags |= BOARD_LOST_CHANNELS;
        channel = &recorder->tables->spare_channel;
        channel->tag = LUMPED;
    }
    channel->tag_sum += message.tag;
    return channel;
}

/* When there is no room, one that it has left makes way, or else any but the first. */
BoardCommunicator *board_communicator(Recorder *recorder, uint32_t context, int members)
{
    BoardState *state = board_state(recorder);
    BoardCommunicator *communicators = recorder->board->communicators,
                      *end = communicators + state->communicator_count, *spare = NULL;
    for (BoardCommunicator *communicator = communicators; communicator < end; communicator++) {
        if (communicator->context == context)
            return communicator;
        spare = communicator->has_left ? communicator : spare;
    }
    BoardCommunicator *communicator = state->communicator_count < BOARD_COMMUNICATORS ? end
                                      : spare
                                          ? spare
                                          : &communicators[1 + context % (BOARD_COMMUNICATORS - 1)];
    *communicator = (BoardCommunicator){context, 0, members, false};
    state->communicator_count += communicator == end;
    return communicator;
}

void board_add_collective(Recorder *recorder, RecentCollective collective, int members)
{
    BoardState *state = board_state(recorder);
    collective.site = state->site;
    board_communicator(recorder, collective.context, members)->sequence = collective.sequence;
    recorder->board->collectives[state->collective_count % BOARD_COLLECTIVES] = collective;
    state->collective_count += state->collective_count == UINT32_MAX ? 1 + BOARD_COLLECTIVES : 1;
}

/* Half of the room is kept for the program's calls, which a watcher needs. */
void board_define(Recorder *recorder, const RecordHead *record)
{
    BoardState *state = board_state(recorder);
    size_t size = (size_t)record->words * RECORD_WORD;
    bool is_sampled = record->type == RECORD_SITE && record->subject >= FIRST_SAMPLE_SITE &&
                      record->subject < FIRST_PROBE_SITE;
    char *place = (char *)recorder->board->definitions + state->definition_bytes;
    if (state->definition_bytes + size > BOARD_DEFINITION_BYTES / (is_sampled ? 2 : 1) ||
        !stream_back(&recorder->stream, place, size))
        return;
    memcpy(place, record, size);
    atomic_thread_fence(memory_order_release);
    state->definition_bytes += (uint32_t)size;
}

TotalRecord *board_new_total(Recorder *recorder, uint16_t site)
{
    BoardState *state = board_state(recorder);
    TotalRecord *total = &recorder->board->totals[state->total_count];
    if (state->total_count == BOARD_TOTALS ||
        !stream_back(&recorder->stream, total, sizeof *total)) {
        state->flags |= BOARD_LOST_TOTALS;
        return &recorder->tables->spare_total;
    }
    *total = (TotalRecord){.head = RECORD_HEAD(RECORD_TOTAL, TotalRecord, site)};
    recorder->tables->totals[site] = (uint16_t)++state->total_count;
    return total;
}
