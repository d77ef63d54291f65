#include "analysis/replay.h"

typedef struct {
    const Trace *trace;
    const Conditions *conditions;
    int64_t usual_transit_ns;
} Replay;

static int compare_times(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* Only a message that was waited for shows how long it travelled. This is the median of those. */
static int64_t usual_transit_ns(const Trace *trace)
{
    g_autoptr(GArray) transits = ARRAY_OF(int64_t);
    guint stride = 1 + trace->transfers->len / 10000;
    for (guint i = 0; i < trace->transfers->len; i += stride) {
        const Transfer *transfer = ARRAY_AT(Transfer, trace->transfers, i);
        if (!transfer_is_matched(transfer))
            continue;
        const Moment *received = trace_moment(trace, transfer->received);
        int64_t sent_ns = trace_moment(trace, transfer->sent)->time_ns,
                transit_ns = received->time_ns - sent_ns;
        if (sent_ns >= received[-1].time_ns)
            g_array_append_val(transits, transit_ns);
    }
    g_array_sort(transits, compare_times);
    return transits->len ? *ARRAY_AT(int64_t, transits, transits->len / 2) : 0;
}

static int64_t new_time(void *data, const RetimeStep *step)
{
    const Replay *replay = data;
    const Moment *moment = step->moment;
    if (step->previous_ns == NO_TIME)
        return step->ready_ns == NO_TIME ? moment->time_ns
                                         : step->ready_ns + moment->time_ns - step->old_ready_ns;

    if (moment->is_polling)
        return step->previous_ns;
    Activity activity = trace_activity(replay->trace, moment);
    if (replay->conditions->has_ideal_network &&
        (activity == ACTIVITY_SEND || activity == ACTIVITY_RECEIVE ||
         activity == ACTIVITY_COLLECTIVE))
        return MAX(step->previous_ns, step->ready_ns);

    int64_t saved_ns = replay->conditions->saved_ns
                           ? *moment_table_at(replay->conditions->saved_ns, step->point)
                           : 0;
    int64_t length_ns = moment->time_ns - moment[-1].time_ns;
    if (step->ready_ns == NO_TIME)
        return step->previous_ns + MAX(length_ns - saved_ns, 0);

    /* If it waited, the wait says nothing about the call, and what came after is transit. If the
     * message was already on its way, the interval is the call's own cost. */
    bool waited = moment[-1].is_polling || step->old_ready_ns >= moment[-1].time_ns;
    int64_t transit_ns = moment->time_ns - step->old_ready_ns;
    int64_t own_ns = waited ? 0 : MAX(length_ns - saved_ns, 0);
    transit_ns = MAX(transit_ns - saved_ns, 0);
    return MAX(step->previous_ns + own_ns,
               step->ready_ns + (waited ? transit_ns : MIN(transit_ns, replay->usual_transit_ns)));
}

MomentTable *replay(const Trace *trace, const Conditions *conditions)
{
    return trace_retime(trace, new_time, &(Replay){trace, conditions, usual_transit_ns(trace)});
}

int64_t replay_wall_ns(const Trace *trace, const MomentTable *times)
{
    int64_t wall_ns = 0;
    for (int task = 0; task < (int)trace->tasks->len; task++)
        wall_ns = MAX(wall_ns, times->of_task[task][trace_task(trace, task)->moments->len - 1]);
    return wall_ns;
}
