#include "trace/record/progress.h"

#include "trace/record/connections.h"
#include "trace/record/thread_metrics.h"
#include "trace/record/writer/board_writer.h"

enum { FIRST_STEP_BITS = 24 }; /* 17 ms: several of the scheduler's turns */

static ProgressRecord read_progress(const Recorder *recorder, int64_t now_ns)
{
    const Board *board = recorder->board;
    const Volume *sent = &board->state.volumes[CHANNEL_SENT];
    ProgressRecord record = {RECORD_HEAD(RECORD_PROGRESS, ProgressRecord, 0),
                             board->state.inside_ns + recorder->spun_ns, recorder->spun_ns,
                             sent->messages, sent->bytes};
    record.inside_ns += recorder->unbooked_from_ns ? now_ns - recorder->unbooked_from_ns : 0;
    for (const TotalRecord *total = board->totals; total < board->totals + board->state.total_count;
         total++) {
        Activity activity = total->head.subject < FIRST_SAMPLE_SITE
                                ? recorder->tables->sites[total->head.subject].activity
                                : ACTIVITY_COMPUTE;
        record.messaging_ns += activity_is_messaging(activity) ? total->inclusive_ns : 0;
        record.exchanges += activity == ACTIVITY_COLLECTIVE ? total->calls : 0;
        record.bytes += activity == ACTIVITY_COLLECTIVE ? total->bytes : 0;
    }
    return record;
}

void progress_write(Recorder *recorder, int64_t now_ns)
{
    ProgressRecord record = read_progress(recorder, now_ns);
    RECORDER_WRITE(recorder, record, now_ns);
}

/* By the wall clock, so that all ranks share the steps. */
static int64_t step_of(const Recorder *recorder, int64_t time_ns)
{
    return (time_ns + recorder->stream.header->wall_offset_ns) >>
           (FIRST_STEP_BITS + recorder->board->progress.doublings);
}

static void widen_steps(Recorder *recorder)
{
    BoardProgress *progress = &recorder->board->progress;
    uint32_t kept = 1;
    progress->doublings++;
    for (uint32_t i = 1; i < progress->count; i++)
        if (step_of(recorder, progress->steps[i].time_ns) !=
            step_of(recorder, progress->steps[kept - 1].time_ns))
            progress->steps[kept++] = progress->steps[i];
    progress->count = kept;
}

static void add_step(Recorder *recorder, int64_t now_ns)
{
    BoardProgress *progress = &recorder->board->progress;
    ProgressStep *step = &progress->steps[progress->count];
    if (!stream_back(&recorder->stream, step, sizeof *step))
        return;
    *step = (ProgressStep){now_ns, read_progress(recorder, now_ns),
                           recorder_is_at_start(recorder, now_ns)
                               ? recorder->counters
                               : thread_metrics_read_counters(recorder->schedstat.fd)};
    atomic_thread_fence(memory_order_release);
    progress->count++;
    while (progress->count == BOARD_STEPS)
        widen_steps(recorder);
}

int64_t progress_step(Recorder *recorder, int64_t now_ns)
{
    const BoardProgress *progress = &recorder->board->progress;
    if (!stream_back(&recorder->stream, progress, offsetof(BoardProgress, steps)))
        return INT64_MAX;
    if (!progress->count || step_of(recorder, now_ns) !=
                                step_of(recorder, progress->steps[progress->count - 1].time_ns))
        add_step(recorder, now_ns);
    if (!recorder_is_at_start(recorder, now_ns))
        thread_metrics_write_team(recorder, now_ns);
    connections_list(recorder, now_ns);
    handoff_listen(&recorder->stream, &recorder->handoff, now_ns);
    return ((step_of(recorder, now_ns) + 1) << (FIRST_STEP_BITS + progress->doublings)) -
           recorder->stream.header->wall_offset_ns;
}
