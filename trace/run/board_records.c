#include "trace/run/board_records.h"

#define APPEND(records, record)                                                                    \
    g_byte_array_append(records, (const uint8_t *)&(record), sizeof(record))

GByteArray *board_definitions(const Board *board)
{
    GByteArray *records = g_byte_array_new();
    size_t words = board_least(board->state.definition_bytes, BOARD_DEFINITION_BYTES) / RECORD_WORD;
    for (size_t at = 0; at < words;) {
        const RecordHead *head = (const RecordHead *)&board->definitions[at];
        size_t least = head->type == RECORD_SITE   ? sizeof(SiteRecord) / RECORD_WORD
                       : head->type == RECORD_FILE ? sizeof(FileRecord) / RECORD_WORD
                                                   : 2;
        if (head->words < least || head->words > words - at || head->elapsed_ns ||
            (head->type != RECORD_SITE && head->type != RECORD_REGION && head->type != RECORD_FILE))
            break;
        g_byte_array_append(records, (const uint8_t *)head, head->words * RECORD_WORD);
        at += head->words;
    }
    return records;
}

static void append_channels(GByteArray *records, const Board *board)
{
    for (size_t i = 0; i < board_least(board->state.channel_count, BOARD_CHANNELS); i++) {
        const MessageChannel *channel = &board->channels[i];
        UnseenRecord unseen = channel_unseen(channel, RECORD_UNSEEN, channel->unseen);
        VolumeRecord volume = {RECORD_HEAD(RECORD_VOLUME, VolumeRecord, unseen.head.subject),
                               channel->peer, channel->tag, channel->counted.messages,
                               channel->counted.bytes};
        if (unseen.count)
            APPEND(records, unseen);
        if (volume.messages)
            APPEND(records, volume);
    }
}

/* A thread that did not end its stream went on with what it was doing, until it was seen to go. */
static void append_ending(GByteArray *records, const BoardState *state, int64_t last_ns)
{
    TimeRecord time = {RECORD_HEAD(RECORD_TIME, TimeRecord, 0), MAX(state->changed_ns, last_ns)};
    RecordHead gap_end = RECORD_HEAD(RECORD_GAP, RecordHead, GAP_NONE),
               call = RECORD_HEAD(RECORD_CALL, RecordHead, state->site),
               end = RECORD_HEAD(RECORD_END, RecordHead, 0);
    if (state->gap != GAP_NONE && state->call_state == IN_CALL) {
        APPEND(records, time);
        APPEND(records, gap_end);
        APPEND(records, call);
    }
    time.time_ns = MAX(time.time_ns, state->gone_ns);
    if (state->gap != GAP_NONE || (state->gone_ns > last_ns && state->call_state != IN_POLL)) {
        APPEND(records, time);
        APPEND(records, end);
    }
}

GByteArray *board_epilogue(const Board *board, const StreamHeader *header, int64_t last_ns)
{
    const BoardState *state = &board->state;
    GByteArray *records = g_byte_array_new();
    for (size_t i = 0; i < board_least(state->total_count, BOARD_TOTALS); i++) {
        TotalRecord total = board->totals[i];
        total.head = (RecordHead)RECORD_HEAD(RECORD_TOTAL, TotalRecord, total.head.subject);
        APPEND(records, total);
    }
    RecordHead unavailable = RECORD_HEAD(RECORD_UNAVAILABLE, RecordHead, UNAVAILABLE_TOTALS);
    if (state->total_count && state->flags & (BOARD_LOST_TOTALS | BOARD_LOST_CHANNELS))
        APPEND(records, unavailable);
    bool is_cut = header->flags & STREAM_CUT_SHORT;
    if (is_cut && state->gap == GAP_NONE)
        return records;
    RecordHead gap = RECORD_HEAD(RECORD_GAP, RecordHead, state->gap);
    if (is_cut) /* before its own record of that, perhaps */
        APPEND(records, gap);
    append_channels(records, board);
    if ((is_cut || !(header->flags & STREAM_CLOSED)) &&
        (!(header->flags & STREAM_ENDED) || state->gap != GAP_NONE))
        append_ending(records, state, last_ns);
    return records;
}
