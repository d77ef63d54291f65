#include "trace/record/thinning.h"

#include "trace/record/writer/budget.h"

/* At level n one window in 2^n is kept, so each level lasts twice as long as the one before. A
 * host at a higher level keeps a part of the windows that the others do. */
enum { LEVELS = 20 };

static unsigned level_of(uint64_t used, uint64_t room)
{
    uint64_t detailed = room / 16 * DETAILED_SIXTEENTHS, thinned = room / 16 * THINNED_SIXTEENTHS;
    return used < detailed   ? 0
           : used >= thinned ? LEVELS + 1
                             : 1 + (unsigned)((used - detailed) * LEVELS / (thinned - detailed));
}

static void write_limit(Recorder *recorder, Limit limit, uint64_t bytes, int64_t now_ns)
{
    AmountRecord record = {RECORD_HEAD(RECORD_LIMIT, AmountRecord, limit), bytes};
    if (!recorder->has_told_limit)
        RECORDER_WRITE(recorder, record, now_ns);
    recorder->has_told_limit = true;
}

bool thinning_admits(Recorder *recorder, int64_t now_ns)
{
    const Stream *stream = &recorder->stream;
    Limit limit = LIMIT_USUAL;
    uint64_t room = budget_bytes(budget_get(), &limit);
    unsigned level = level_of(budget_used_bytes(budget_get()), room),
             own = level_of(stream_kept_bytes(stream), stream->room);
    if (stream->is_rolling) /* it makes room by itself */
        level = level > LEVELS ? level : 0;
    if ((stream->is_rolling ? stream_kept_bytes(stream) >= stream->room : own > level)) {
        level = own;
        limit = LIMIT_STREAM;
        room = stream->room + STREAM_HEADER_BYTES;
    }
    if (stream->is_last && level <= LEVELS) {
        level = LEVELS + 1;
        limit = LIMIT_FILE;
        room = stream_size(stream);
    }
    if (!level)
        return true;
    unsigned bits = budget_window_bits(now_ns);
    uint64_t window = (uint64_t)(now_ns + stream->header->wall_offset_ns) >> bits;
    recorder->steering_due_ns = (int64_t)((window + 1) << bits) - stream->header->wall_offset_ns;
    if (level <= LEVELS && window % (UINT64_C(1) << level) == 0)
        return true;
    write_limit(recorder, limit, room, now_ns);
    return false;
}
