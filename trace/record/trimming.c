#include "trace/record/trimming.h"

#include "trace/record/events.h"
#include "trace/record/writer/budget.h"

enum { SPANS_IN_TIME = 8, SPANS_IN_SIZE = 16 };

/* The threads share half of the budget evenly, which leaves room for those that come later. */
static uint64_t room_of(const Stream *stream)
{
    int threads = budget_get()->threads;
    uint64_t share = budget_bytes(budget_get(), NULL) / 2 / (uint64_t)(threads > 1 ? threads : 1);
    return share < stream->room ? share : stream->room;
}

static void add_checkpoint(Recorder *recorder, struct Checkpoint checkpoint)
{
    recorder->tables->checkpoints[recorder->checkpoint_count++] = checkpoint;
    recorder->checkpoint_due =
        (struct Checkpoint){checkpoint.byte + room_of(&recorder->stream) / SPANS_IN_SIZE,
                            checkpoint.time_ns + run_options.kept_ns / SPANS_IN_TIME};
}

void trimming_begin(Recorder *recorder, int64_t start_ns)
{
    if (run_options.kept_ns > 0)
        add_checkpoint(recorder, (struct Checkpoint){0, start_ns});
}

static void write_earlier_messages(Recorder *recorder)
{
    const MessageChannel *channels = recorder->board->channels;
    for (const MessageChannel *channel = channels;
         channel < channels + board_state(recorder)->channel_count; channel++) {
        for (uint64_t left = (uint64_t)channel->count, part;
             channel->kind <= CHANNEL_RECEIVED && channel->tag != LUMPED && left; left -= part) {
            part = left < UINT32_MAX ? left : UINT32_MAX;
            UnseenRecord record = channel_unseen(channel, RECORD_EARLIER, part);
            RECORDER_WRITE(recorder, record, 0);
        }
    }
}

static struct Checkpoint write_checkpoint(Recorder *recorder)
{
    Tables *tables = recorder->tables;
    Stream *stream = &recorder->stream;
    events_flush_unseen(recorder);
    int64_t now_ns = clock_now(&recorder->clock);
    stream->last_ns = now_ns > stream->last_ns ? now_ns : stream->last_ns;
    stream_align(stream, sizeof(TimeRecord));
    struct Checkpoint checkpoint = {stream_size(stream), stream->last_ns};
    stream_set_time(stream, stream->last_ns);
    stream->generation++;
    recorder->collective.members = 0; /* so that the next is written whole */
    memset(tables->sampled, 0, sizeof tables->sampled);
    memset(tables->unmodelled, 0, sizeof tables->unmodelled);
    write_earlier_messages(recorder);
    for (unsigned i = 0; i < tables->open_count; i++)
        if (!tables->open[i].is_counted)
            recorder_write_head(recorder, RECORD_STILL_OPEN, tables->open[i].site, 0);
    events_gap(recorder, board_state(recorder)->gap, 0);
    recorder->counters = thread_metrics_read_counters(recorder->schedstat.fd);
    RECORDER_WRITE(recorder, recorder->counters, 0);
    return checkpoint;
}

void trimming_trim(Recorder *recorder)
{
    struct Checkpoint *all = recorder->tables->checkpoints, fresh = write_checkpoint(recorder);
    BoardState *state = board_state(recorder);
    Stream *stream = &recorder->stream;
    recorder->is_trim_due = false;
    if (!stream->window)
        return;
    /* What was given up last time goes only now, so that a `pmon watch --snapshot` under way can
     * finish. */
    stream_drop_before(stream, state->first_byte);
    add_checkpoint(recorder, fresh);
    while (recorder->checkpoint_count > 1 &&
           (recorder->checkpoint_count == MOST_CHECKPOINTS ||
            fresh.time_ns - all[1].time_ns >= run_options.kept_ns ||
            fresh.byte - all[0].byte > room_of(stream) / 4 * 3))
        memmove(all, all + 1, --recorder->checkpoint_count * sizeof *all);
    state->first_byte = all[0].byte;
    atomic_thread_fence(memory_order_release);
    state->first_ns = all[0].time_ns;
}
