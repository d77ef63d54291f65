#include "analysis/tally.h"

#include "analysis/replay.h"

#include <math.h>

static void tally_task(Tally *tally, const Trace *trace, int index)
{
    const Task *task = trace_task(trace, index);
    TaskTally *sums = ARRAY_AT(TaskTally, tally->tasks, index);
    g_autoptr(GArray) open =
        ARRAY_OF(const Moment *); /* each entry; the next moment has its region */
    for (const Moment *moment = task_moment(task, 0) + 1; moment <= task_end(task); moment++) {
        int64_t length_ns = moment->time_ns - moment[-1].time_ns;
        *(trace_activity(trace, moment) == ACTIVITY_COMPUTE ? &sums->busy_ns : &sums->blocked_ns) +=
            length_ns;
        sums->run_delay_ns += moment->run_delay_ns;
        sums->major_faults += moment->major_faults;
        if (moment->region != COMPUTING)
            ARRAY_AT(CallTally, tally->calls, moment->region)->exclusive_ns += length_ns;
        if (moment->step == STEP_ENTER)
            g_array_append_val(open, moment);
        /* A call that never returned counts up to the task's last moment. */
        for (guint closing = moment == task_end(task) ? open->len : moment->step == STEP_LEAVE;
             closing > 0; closing--) {
            const Moment *entry = *ARRAY_AT(const Moment *, open, open->len - 1);
            CallTally *call = ARRAY_AT(CallTally, tally->calls, entry[1].region);
            CallTally *site = ARRAY_AT(CallTally, tally->sites, entry[1].site);
            site->count += entry->calls;
            site->inclusive_ns += moment->time_ns - entry->time_ns;
            call->count += entry->calls;
            call->inclusive_ns += moment->time_ns - entry->time_ns;
            g_array_set_size(open, open->len - 1);
        }
    }
}

static void add_traffic(Traffic *traffic, const Transfer *transfer)
{
    traffic->messages++;
    traffic->bytes += transfer->bytes;
}

static void tally_messages(Tally *tally, const Trace *trace)
{
    ARRAY_EACH (const Transfer, transfer, trace->transfers) {
        if (transfer->sent.task != NOBODY)
            add_traffic(&ARRAY_AT(TaskTally, tally->tasks, transfer->sent.task)->sent, transfer);
        if (transfer->received.task != NOBODY)
            add_traffic(&ARRAY_AT(TaskTally, tally->tasks, transfer->received.task)->received,
                        transfer);
        if (!transfer_is_matched(transfer)) {
            tally->unmatched++;
            continue;
        }
        tally->matched++;
        tally->backwards += trace_moment(trace, transfer->received)->time_ns <
                            trace_moment(trace, transfer->sent)->time_ns;
    }
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

static void tally_efficiency(Tally *tally, const Trace *trace)
{
    double mean = 0, most = 0, wall = (double)trace->wall_ns;
    ARRAY_EACH (const TaskTally, task, tally->tasks) {
        mean += (double)task->busy_ns / tally->tasks->len;
        most = fmax(most, (double)task->busy_ns);
    }
    g_autoptr(MomentTable) times = replay(trace, &(Conditions){.has_ideal_network = true});
    double ideal = (double)replay_wall_ns(trace, times);
    tally->parallel = ratio(mean, wall);
    tally->load_balance = ratio(mean, most);
    tally->communication = ratio(most, wall);
    tally->serialisation = ratio(most, ideal);
    tally->transfer = ratio(ideal, wall);
}

static int compare_calls(const void *a, const void *b)
{
    return COMPARE(((const CallTally *)b)->exclusive_ns, ((const CallTally *)a)->exclusive_ns);
}

Tally *tally_new(const Trace *trace)
{
    Tally *tally = g_new0(Tally, 1);
    tally->tasks = g_array_set_size(ARRAY_OF(TaskTally), trace->tasks->len);
    tally->calls = ARRAY_OF(CallTally);
    ARRAY_EACH (const TraceRegion, region, trace->regions)
        g_array_append_vals(tally->calls,
                            &(CallTally){.name = region->name, .bytes = region->bytes}, 1);
    tally->sites = g_array_set_size(ARRAY_OF(CallTally), trace->sites->len);
    for (int task = 0; task < (int)trace->tasks->len; task++)
        tally_task(tally, trace, task);
    for (guint i = tally->calls->len; i > 0; i--) /* the names of marks */
        if (!ARRAY_AT(CallTally, tally->calls, i - 1)->count)
            g_array_remove_index_fast(tally->calls, i - 1);
    g_array_sort(tally->calls, compare_calls);
    tally_messages(tally, trace);
    tally_efficiency(tally, trace);
    return tally;
}

void tally_free(Tally *tally)
{
    g_array_unref(tally->tasks);
    g_array_unref(tally->calls);
    g_array_unref(tally->sites);
    g_free(tally);
}
