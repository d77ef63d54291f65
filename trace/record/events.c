#include "trace/record/events.h"

enum { LONGEST_FOLD_NS = 100000000 };

void events_write_head(Recorder *recorder, RecordType type, unsigned subject, int64_t time_ns)
{
    recorder_write_head(recorder, type, subject, time_ns);
}

void events_write_message(Recorder *recorder, MessageRecord message, int64_t time_ns)
{
    RECORDER_WRITE(recorder, message, time_ns);
}

void events_write_collective(Recorder *recorder, CollectiveRecord record)
{
    if (recorder->is_paused)
        return;
    recorder->collective = record;
    RECORDER_WRITE(recorder, record, 0);
}

void events_await(Recorder *recorder, int peer, int tag)
{
    AwaitRecord record = {RECORD_HEAD(RECORD_AWAIT, AwaitRecord, 0), peer, tag};
    EVENTS_WRITE(recorder, record, 0);
}

void events_flush_channel(Recorder *recorder, MessageChannel *channel)
{
    UnseenRecord record = channel_unseen(channel, RECORD_UNSEEN, channel->unseen);
    RECORDER_WRITE(recorder, record, 0);
    channel->unseen = 0;
}

void events_flush_unseen(Recorder *recorder)
{
    Board *board = recorder->board;
    if (recorder->stream.is_last) /* they may not fit, and the board keeps them */
        return;
    for (uint32_t i = 0; recorder->has_unseen && i < board->state.channel_count; i++)
        if (board->channels[i].unseen)
            events_flush_channel(recorder, &board->channels[i]);
    recorder->has_unseen = false;
}

/* A channel that is lumped cannot keep count of each tag. Its messages are told of at once, unless
 * the stream is not to grow. */
void events_tell_unseen(Recorder *recorder, MessageChannel *channel, MessageRecord message,
                        int64_t posted_ns)
{
    if (!channel->unseen)
        channel->unseen_ns = posted_ns ? posted_ns : clock_now(&recorder->clock);
    if (channel->tag != LUMPED) {
        recorder->has_unseen = true;
        if (++channel->unseen == UINT32_MAX)
            events_flush_channel(recorder, channel);
    } else if (board_state(recorder)->gap != GAP_COUNTED) {
        UnseenRecord record = {RECORD_HEAD(RECORD_UNSEEN, UnseenRecord, message.head.type),
                               message.peer,
                               message.tag,
                               message.context,
                               1,
                               channel->unseen_ns};
        RECORDER_WRITE(recorder, record, 0);
    }
}

void events_gap(Recorder *recorder, Gap gap, int64_t time_ns)
{
    if (gap != GAP_NONE || gap != board_state(recorder)->gap)
        recorder_write_head(recorder, RECORD_GAP, gap, time_ns);
    board_state(recorder)->gap = (uint16_t)gap;
}

/* Any other record closes the folds, and so does moving the window that they lie in. */
static FoldRecord *open_fold(Recorder *recorder, uint16_t site, int64_t began_ns)
{
    Stream *stream = &recorder->stream;
    if (stream_size(stream) != recorder->folded_bytes || !stream->window)
        recorder->fold_count = 0;
    for (int i = 0; i < recorder->fold_count; i++)
        if (recorder->folds[i]->head.subject == site)
            return recorder->folds[i];
    uint64_t window = stream->window_offset;
    FoldRecord record = {.head = RECORD_HEAD(RECORD_FOLD, FoldRecord, site)};
    RECORDER_WRITE(recorder, record, began_ns);
    if (!stream->window)
        return NULL;
    if (stream->window_offset != window || recorder->fold_count == OPEN_FOLDS)
        recorder->fold_count = 0;
    recorder->folded_bytes = stream_size(stream);
    recorder->boundary_ns = began_ns;
    return recorder->folds[recorder->fold_count++] = (FoldRecord *)(void *)stream->next - 1;
}

FoldRecord *events_fold(Recorder *recorder, const Region *region, Site site, int64_t began_ns,
                        uint64_t bytes)
{
    int64_t ended_ns = clock_now(&recorder->clock);
    uint16_t id = site_id(recorder, region, site);
    const BoardState *state = board_state(recorder);
    int64_t length_ns = ended_ns - began_ns, gap_ns = began_ns - state->polled_ns;
    if (recorder->is_counting && state->call_state == IN_POLL && is_spin(1, length_ns, gap_ns))
        recorder->spun_ns += gap_ns;
    board_brief(recorder, id, region->activity == ACTIVITY_RECEIVE, began_ns, ended_ns);
    if (recorder->is_counting) {
        board_add_total(recorder, id, ended_ns, length_ns, length_ns);
        events_amount(recorder, bytes);
    }
    if (recorder->is_paused)
        return NULL;
    /* A call of its own now and then brings the counters and the load up to date. */
    if (ended_ns - recorder->boundary_ns >= LONG_INTERVAL_NS ||
        ended_ns - recorder->counted_ns >= LONGEST_FOLD_NS) {
        events_boundary(recorder, RECORD_CALL, id, began_ns);
        events_amount(recorder, bytes);
        events_boundary(recorder, RECORD_LEAVE, 0, ended_ns);
        return NULL;
    }
    FoldRecord *fold = open_fold(recorder, id, began_ns);
    if (fold)
        fold_add(recorder, fold, began_ns, ended_ns, bytes);
    recorder->boundary_ns = ended_ns;
    return fold;
}

void events_unmodelled(Recorder *recorder, const Region *region, Unmodelled why)
{
    uint8_t *told = &recorder->tables->unmodelled[region->id];
    if (*told >> why & 1)
        return;
    *told |= 1U << why;
    if (!recorder->tables->is_named[region->id])
        define_region(recorder, region, strlen(region->name));
    AmountRecord record = {RECORD_HEAD(RECORD_UNMODELLED, AmountRecord, region->id), why};
    RECORDER_WRITE(recorder, record, 0);
}
