/* The time that the job's messages take on a healthy network. */
#include "analysis/causes/cause.h"
#include "trace/run/endings.h"
#include "trace/run/lacks.h"

/* With only one end of most messages, their time cannot be told from a wait for the other. */
static bool knows_waits(const Trace *trace)
{
    int64_t balance = 0;
    ARRAY_EACH (const Task, task, trace->tasks)
        ARRAY_EACH (const Send, send, task->sends)
            balance += send->kind == END_UNSEEN ? 0 : send_is_matched(send) ? 1 : -1;
    return balance >= 0;
}

static int64_t price(const Baseline *baseline, const OwnReplays *replays, Finding *finding)
{
    return !baseline->trace->run->source || knows_waits(baseline->trace)
               ? MAX(replays->healthy->wall_ns - replays->ideal_network_ns -
                         trace_standstill_ns(baseline->trace),
                     0)
               : 0;
}

static bool fits_pace(const JobPace *pace)
{
    return !pace->busy->len;
}

/* Collectives that were only counted: as many as the task that was in most had. */
static double count_counted(const Trace *trace, double *bytes)
{
    double most = 0;
    ARRAY_EACH (const Task, task, trace->tasks) {
        double calls = 0;
        ARRAY_EACH (const CountedCalls, total, task->totals) {
            bool is_collective =
                trace_site_region(trace, total->site)->activity == ACTIVITY_COLLECTIVE;
            calls += is_collective ? (double)total->calls : 0;
            *bytes += is_collective ? (double)total->bytes : 0;
        }
        most = fmax(most, calls);
    }
    return most;
}

static void count_traffic(const Baseline *baseline, const Finding *finding, json_t *facts)
{
    double messages = 0, collectives = 0, bytes = 0, collective_bytes = 0;
    ARRAY_EACH (const Task, task, baseline->trace->tasks) {
        ARRAY_EACH (const CollectiveCall, call, task->collective_calls)
            collective_bytes += (double)call->bytes;
        ARRAY_EACH (const Send, send, task->sends) {
            messages += send->kind != END_UNSEEN;
            bytes += send->kind != END_UNSEEN ? (double)send->bytes : 0;
        }
        ARRAY_EACH (const VolumeRecord, volume, task->volumes) {
            messages += volume->head.subject == RECORD_SEND ? (double)volume->messages : 0;
            bytes += volume->head.subject == RECORD_SEND ? (double)volume->bytes : 0;
        }
    }
    ARRAY_EACH (const Collective, collective, baseline->trace->collectives)
        collectives += collective->members > 0;
    collectives += count_counted(baseline->trace, &collective_bytes);
    json_object_update_new(
        facts,
        json_pack("{so so so so}", "messages", json_measure(messages > 0 ? messages : NAN), "bytes",
                  json_measure(trace_lacks_sizes(baseline->trace) ? NAN : bytes), "collectives",
                  json_measure(collectives > 0 ? collectives : NAN), "collective_bytes",
                  json_measure(collective_bytes > 0 ? collective_bytes : NAN)));
}

const Cause cause_communication = {
    .name = "communication",
    .kind = KIND_OWN,
    .price = price,
    .fits_pace = fits_pace,
    .add_facts = count_traffic,
    .subject = "its own messages",
    .evidence =
        "[{network_is_clear:if}The job's own communication took this time with no link at "
        "fault|The job's messages took this time[{network_is_unknown:if}, and whether a link "
        "was at fault is unknown| even without the faults found]]"
        "[: {messages:count} message{messages:s}[ of {bytes:bytes} in all]][[{messages:if}, and|:] "
        "{collectives:count} collective{collectives:s}[ of {collective_bytes:bytes} over all "
        "tasks]].",
    .advice = "[{network_is_unknown:if}rule the network out first, and then ]send fewer or smaller "
              "messages, or compute while they travel" ALSO_DIRECT,
    .live =
        "The tasks spend {share:percent} of their time in calls, for messages or for each other.",
};
