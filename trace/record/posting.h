/* Keeps the thread's board up to date, whether or not events are being written. */
#pragma once

#include "trace/record/recorder.h"

static inline Glance *posting_glance(const Recorder *recorder)
{
    return &recorder->board->glance;
}

static inline void posting_enter(Recorder *recorder, uint16_t site, int64_t time_ns)
{
    Glance *glance = posting_glance(recorder);
    glance->site = site;
    glance->changed_ns = time_ns;
    glance->posture = POSTURE_CALL;
}

static inline void posting_leave(Recorder *recorder, int64_t time_ns)
{
    Glance *glance = posting_glance(recorder);
    glance->posture = POSTURE_WORK;
    glance->inside_ns += time_ns - glance->changed_ns;
    glance->changed_ns = time_ns;
}

/* A brief call that has returned. Polls in a row are one posture. */
static inline void posting_brief(Recorder *recorder, uint16_t site, bool is_poll, int64_t began_ns,
                                 int64_t ended_ns)
{
    Glance *glance = posting_glance(recorder);
    glance->site = site;
    glance->inside_ns += ended_ns - began_ns;
    glance->changed_ns = is_poll && glance->posture == POSTURE_POLL ? glance->changed_ns : ended_ns;
    glance->polled_ns = ended_ns;
    glance->posture = is_poll ? POSTURE_POLL : POSTURE_WORK;
}

static inline void posting_wish(Recorder *recorder, Wish wish)
{
    Glance *glance = posting_glance(recorder);
    if (glance->wish_count < BOARD_WISHES)
        glance->wishes[glance->wish_count++] = wish;
    else
        glance->call_flags |= CALL_WISHES_MORE;
}

static inline Wish wish_for(const MessageRecord *message)
{
    return (Wish){message->peer,
                  message->tag,
                  message->context,
                  message->head.type == RECORD_SEND ? WISH_SEND : WISH_RECEIVE,
                  (uint16_t)message->flags,
                  message->bytes};
}

/* Never NULL: past the board's limits it is one that nobody reads. */
Lane *posting_find_lane(Recorder *recorder, Way way, const MessageRecord *message);

static inline size_t lane_slot(Way way, int32_t peer, int32_t tag, uint32_t context)
{
    uint64_t key = ((uint64_t)(uint32_t)peer << 32 | (uint32_t)tag) * 31 + context * 4ULL + way;
    return hash_slot(key, LANE_BITS);
}

static inline Lane *posting_lane(Recorder *recorder, Way way, const MessageRecord *message)
{
    uint16_t known =
        recorder->memory->lanes[lane_slot(way, message->peer, message->tag, message->context)];
    Lane *lane = &recorder->board->lanes[known ? known - 1 : 0];
    return __builtin_expect(known && lane->peer == message->peer && lane->tag == message->tag &&
                                lane->context == message->context && lane->way == way,
                            1)
               ? lane
               : posting_find_lane(recorder, way, message);
}

static inline void posting_count(Recorder *recorder, Lane *lane, Way way, uint64_t bytes)
{
    Volume *volume = &posting_glance(recorder)->volumes[way];
    lane->count++;
    volume->messages++;
    volume->bytes += bytes;
}

static inline Lane *posting_message(Recorder *recorder, const MessageRecord *message)
{
    Way way = message->head.type == RECORD_SEND ? WAY_SENT : WAY_RECEIVED;
    Lane *lane = recorder->last_lane = posting_lane(recorder, way, message);
    lane->site = posting_glance(recorder)->site;
    posting_count(recorder, lane, way, message->bytes);
    return lane;
}

/* A request was started, or with -1 has ended. */
static inline void posting_request(Recorder *recorder, const MessageRecord *message, int change)
{
    Lane *lane = posting_lane(
        recorder, message->head.type == RECORD_SEND ? WAY_SENDING : WAY_POSTED, message);
    lane->count += change;
    lane->site = change > 0 ? posting_glance(recorder)->site : lane->site;
}

Team *posting_team(Recorder *recorder, uint32_t context, int members);
void posting_round(Recorder *recorder, Round round, int members);
void posting_define(Recorder *recorder, const RecordHead *record);

/* The sums of a site's calls that were only counted. Never NULL. */
TotalRecord *posting_total(Recorder *recorder, uint16_t site);

void posting_add_total(Recorder *recorder, uint16_t site, int64_t length_ns, int64_t exclusive_ns);
