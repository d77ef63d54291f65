/* Messages, collectives and spawns. */
#include "trace/run/decoder.h"

LooseEnds loose_ends_new(void)
{
    return (LooseEnds){ARRAY_OF(MessageEnd), ARRAY_OF(MessageEnd), ARRAY_OF(BarrierPass),
                       ARRAY_OF(Spawn), ARRAY_OF(CollectiveEnd)};
}

void loose_ends_clear(LooseEnds *ends)
{
    g_array_unref(ends->sends);
    g_array_unref(ends->receives);
    g_array_unref(ends->barriers);
    g_array_unref(ends->spawns);
    g_array_unref(ends->collectives);
}

static void add_end(Decoder *decoder, bool is_send, int32_t peer, MessageEnd end)
{
    end.sender = is_send ? decoder->task.runtime_id : peer;
    end.receiver = is_send ? peer : decoder->task.runtime_id;
    end.context ^= decoder->job;
    g_array_append_val(is_send ? decoder->ends->sends : decoder->ends->receives, end);
}

/* The ends of one channel are all of one process, so they are ordered by its own clock. */
static void add_message(Decoder *decoder, int64_t time_ns, const Event *event)
{
    const MessageRecord *record = &event->record->message;
    bool is_send = record->head.type == RECORD_SEND;
    bool was_posted = record->head.words >= sizeof(PostedRecord) / RECORD_WORD;
    Point point = is_send && time_ns <= task_end(&decoder->task)->time_ns
                      ? decoder_last_point(decoder)
                      : decoder_add_moment(decoder, time_ns, STEP_NONE);
    add_end(decoder, is_send, record->peer,
            (MessageEnd){.tag = record->tag,
                         .context = record->context,
                         .order_ns = was_posted ? event->record->posted.posted_ns : event->time_ns,
                         .bytes = record->bytes,
                         .point = point,
                         .flags = (uint8_t)record->flags,
                         .is_programs = record->head.subject == MESSAGE_OF_PROGRAM});
}

static void add_unseen(Decoder *decoder, const UnseenRecord *record)
{
    if (record->count)
        add_end(decoder, record->head.subject == RECORD_SEND, record->peer,
                (MessageEnd){.tag = record->tag,
                             .context = record->context,
                             .order_ns = record->posted_ns,
                             .unseen = record->count});
}

static void add_barrier(Decoder *decoder, int64_t time_ns, const BarrierRecord *record)
{
    BarrierPass pass = {record->group, record->members, {decoder->index, decoder->entered}, {0, 0}};
    pass.left = decoder_add_moment(decoder, time_ns, STEP_NONE);
    g_array_append_val(decoder->ends->barriers, pass);
}

static void add_collective(Decoder *decoder, int64_t time_ns, const CollectiveRecord *record)
{
    bool is_start = record->head.type == RECORD_COLLECTIVE;
    CollectiveEnd end = {.context = record->context ^ decoder->job,
                         .sequence = record->sequence,
                         .waiting = record->head.subject <= MAY_WAIT_FOR_ALL ? record->head.subject
                                                                             : MAY_WAIT_FOR_ALL,
                         .is_start = is_start,
                         .is_root = record->root == decoder->task.runtime_id,
                         .point = is_start ? decoder_last_point(decoder)
                                           : decoder_add_moment(decoder, time_ns, STEP_NONE)};
    g_array_append_val(decoder->ends->collectives, end);
    if (is_start)
        decoder_add_bytes(decoder, record->bytes);
}

void decode_loose_end(Decoder *decoder, int64_t time_ns, const Event *event)
{
    const Record *record = event->record;
    switch (record->head.type) {
    case RECORD_SEND:
    case RECORD_RECEIVE:
        add_message(decoder, time_ns, event);
        break;
    case RECORD_UNSEEN:
        add_unseen(decoder, &record->unseen);
        break;
    case RECORD_SPAWN:
        g_array_append_vals(decoder->ends->spawns,
                            &(Spawn){record->spawn.child, decoder_last_point(decoder)}, 1);
        break;
    case RECORD_BARRIER:
        add_barrier(decoder, time_ns, &record->barrier);
        break;
    case RECORD_COLLECTIVE:
    case RECORD_COLLECTED:
        add_collective(decoder, time_ns, &record->collective);
        break;
    default:
        break;
    }
}
