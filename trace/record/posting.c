#include "trace/record/posting.h"

/* Or NULL, if it is new and there are `most` already. */
static Lane *lane_for(Recorder *recorder, Way way, const MessageRecord *message, int32_t tag,
                      uint32_t most)
{
    Board *board = recorder->board;
    uint16_t *known = recorder->memory->lanes;
    size_t slot = lane_slot(way, message->peer, tag, message->context);
    for (; known[slot]; slot = (slot + 1) % (1 << LANE_BITS)) {
        Lane *lane = &board->lanes[known[slot] - 1];
        if (lane->peer == message->peer && lane->tag == tag && lane->context == message->context &&
            lane->way == way)
            return lane;
    }
    if (board->glance.lane_count >= most)
        return NULL;
    Lane *fresh = &board->lanes[board->glance.lane_count];
    *fresh = (Lane){.peer = message->peer, .tag = tag, .context = message->context, .way = way};
    atomic_thread_fence(memory_order_release);
    known[slot] = (uint16_t)++board->glance.lane_count;
    return fresh;
}

Lane *posting_find_lane(Recorder *recorder, Way way, const MessageRecord *message)
{
    Lane *lane = lane_for(recorder, way, message, message->tag, BOARD_EXACT_LANES);
    if (lane)
        return lane;
    if (!(lane = lane_for(recorder, way, message, LUMPED, BOARD_LANES))) {
        posting_glance(recorder)->flags |= BOARD_LOST_LANES;
        lane = &recorder->memory->spare_lane;
        lane->tag = LUMPED;
    }
    lane->tag_sum += message->tag;
    return lane;
}

/* When there is no room, one that it has left makes way, or else any but the first. */
Team *posting_team(Recorder *recorder, uint32_t context, int members)
{
    Glance *glance = posting_glance(recorder);
    Team *teams = recorder->board->teams, *end = teams + glance->team_count, *spare = NULL;
    for (Team *team = teams; team < end; team++) {
        if (team->context == context)
            return team;
        spare = team->has_left ? team : spare;
    }
    Team *team = glance->team_count < BOARD_TEAMS ? end
                 : spare                          ? spare
                                                  : &teams[1 + context % (BOARD_TEAMS - 1)];
    *team = (Team){context, 0, members, false};
    glance->team_count += team == end;
    return team;
}

void posting_round(Recorder *recorder, Round round, int members)
{
    Glance *glance = posting_glance(recorder);
    round.site = glance->site;
    posting_team(recorder, round.context, members)->sequence = round.sequence;
    recorder->board->rounds[glance->round_count % BOARD_ROUNDS] = round;
    glance->round_count += glance->round_count == UINT32_MAX ? 1 + BOARD_ROUNDS : 1;
}

/* Half of the room is kept for the program's calls, which a watcher needs. */
void posting_define(Recorder *recorder, const RecordHead *record)
{
    Glance *glance = posting_glance(recorder);
    size_t size = (size_t)record->words * RECORD_WORD;
    bool is_sampled = record->type == RECORD_SITE && record->subject >= FIRST_SAMPLE_SITE &&
                      record->subject < FIRST_PROBE_SITE;
    if (glance->definition_bytes + size > BOARD_DEFINITION_BYTES / (is_sampled ? 2 : 1))
        return;
    memcpy((char *)recorder->board->definitions + glance->definition_bytes, record, size);
    atomic_thread_fence(memory_order_release);
    glance->definition_bytes += (uint32_t)size;
}

TotalRecord *posting_total(Recorder *recorder, uint16_t site)
{
    Glance *glance = posting_glance(recorder);
    uint16_t *known = &recorder->memory->totals[site];
    if (!*known && glance->total_count == BOARD_TOTALS) {
        glance->flags |= BOARD_LOST_TOTALS;
        return &recorder->memory->spare_total;
    }
    if (!*known) {
        recorder->board->totals[glance->total_count] =
            (TotalRecord){.head = RECORD_HEAD(RECORD_TOTAL, TotalRecord, site)};
        *known = (uint16_t)++glance->total_count;
    }
    return &recorder->board->totals[*known - 1];
}

void posting_add_total(Recorder *recorder, uint16_t site, int64_t length_ns, int64_t exclusive_ns)
{
    TotalRecord *total = posting_total(recorder, site);
    total->calls++;
    total->inclusive_ns += length_ns;
    total->exclusive_ns += exclusive_ns;
}
