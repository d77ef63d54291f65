#include "trace/run/abbreviations.h"

#include <string.h>

static void append(Expansion *expansion, const RecordHead *record)
{
    memcpy(expansion->records + expansion->words, record, (size_t)record->words * RECORD_WORD);
    expansion->words += record->words;
}

static void append_head(Expansion *expansion, RecordType type, uint16_t subject)
{
    append(expansion, &(RecordHead)RECORD_HEAD(type, RecordHead, subject));
}

const Expansion *abbreviations_recall_template(Abbreviations *known, const RecordHead *head)
{
    known->templates = known->templates ? known->templates : g_new0(Expansion, TEMPLATES);
    Expansion *remembered = &known->templates[head->subject % TEMPLATES];
    if (head->type == RECORD_TEMPLATE) {
        remembered->words = MIN(head->words - 1U, TEMPLATE_MAX_WORDS);
        memcpy(remembered->records, head + 1, remembered->words * RECORD_WORD);
    }
    return remembered;
}

static uint64_t take_bits(uint64_t *fields, int count)
{
    uint64_t taken = *fields & ((UINT64_C(1) << count) - 1);
    *fields >>= count;
    return taken;
}

static bool append_message(Expansion *expansion, const uint8_t *code, uint64_t fields,
                           int64_t time_ns, const Board *board)
{
    uint64_t number = take_bits(&fields, CODE_CHANNEL_BITS);
    if (number >= board->state.channel_count)
        return false;
    const MessageChannel *channel = &board->channels[number];
    bool is_send = *code >= CODE_CALL_SENDING;
    PostedRecord record = {.message = {RECORD_HEAD(is_send ? RECORD_SEND : RECORD_RECEIVE,
                                                   MessageRecord, MESSAGE_OF_PROGRAM),
                                       channel->peer, channel->tag, channel->context,
                                       is_send ? *code - CODE_CALL_SENDING : 0,
                                       take_bits(&fields, CODE_MESSAGE_BYTES_BITS)}};
    if (*code == CODE_COMPLETED) {
        int64_t grains = 0;
        memcpy(&grains, code + CODE_MOST_BYTES - CODE_POSTED_BITS / 8, CODE_POSTED_BITS / 8);
        record.posted_ns = time_ns - grains * GRAIN_NS;
        record.message.head.words = sizeof record / RECORD_WORD;
    }
    append(expansion, (const RecordHead *)&record);
    return true;
}

const Expansion *abbreviations_expand_code(Abbreviations *known, const uint8_t *code,
                                           int64_t time_ns, const Board *board)
{
    Expansion *expansion = &known->last;
    Code kind = MIN(*code, CODE_CALL_SENDING);
    uint64_t fields = 0;
    memcpy(&fields, code + 3, MIN(code_size(kind), 8) - 3);
    expansion->words = 0;
    if (kind == CODE_CALL || kind == CODE_CALL_AWAITING || kind == CODE_CALL_COLLECTING ||
        kind == CODE_CALL_SENDING)
        append_head(expansion, RECORD_CALL, (uint16_t)take_bits(&fields, CODE_SITE_BITS));
    if (kind == CODE_CALL_AWAITING)
        append(expansion, (const RecordHead *)&(AwaitRecord){
                              RECORD_HEAD(RECORD_AWAIT, AwaitRecord, 0), (int32_t)fields - 1, ANY});
    if (kind == CODE_CALL_COLLECTING || kind == CODE_LEAVE_COLLECTED) {
        CollectiveRecord *last = &known->collective;
        bool begins = kind == CODE_CALL_COLLECTING;
        last->head = (RecordHead)RECORD_HEAD(begins ? RECORD_COLLECTIVE : RECORD_COLLECTED,
                                             CollectiveRecord, last->head.subject);
        last->sequence += begins;
        last->bytes = begins ? fields : last->bytes;
        append(expansion, (const RecordHead *)last);
    }
    if (kind >= CODE_LEAVE_RECEIVING && !append_message(expansion, code, fields, time_ns, board))
        expansion->words = 0;
    else if (kind == CODE_LEAVE || kind == CODE_LEAVE_COLLECTED || kind == CODE_LEAVE_RECEIVING)
        append_head(expansion, RECORD_LEAVE, 0);
    return expansion;
}
