#include "trace/run/remarks.h"

#include "common/ordered_map.h"
#include "common/text.h"
#include "common/units.h"
#include "trace/run/unsampled.h"

#include <math.h>

enum { MAX_NAMED = 4 };

typedef struct {
    uint64_t region, calls;
} Throttled;

static int compare_most_first(const void *a, const void *b)
{
    return COMPARE(((const Throttled *)b)->calls, ((const Throttled *)a)->calls);
}

static void remark_on_throttling(Trace *trace)
{
    g_auto(OrderedMap) regions = ORDERED_MAP_OF(Throttled);
    ARRAY_EACH (const Task, task, trace->tasks)
        ARRAY_EACH (const Untimed, untimed, task->untimed)
            ((Throttled *)ordered_map_at(&regions,
                                         (uint64_t)trace_site(trace, untimed->site)->region))
                ->calls += untimed->calls;
    guint count = regions.rows->len;
    if (!count)
        return;
    g_array_sort(regions.rows, compare_most_first);
    GString *text = g_string_new("These were throttled, as they are brief and frequent: ");
    for (guint i = 0; i < MIN(count, MAX_NAMED); i++)
        g_string_append_printf(
            text, "%s%s", i ? ", " : "",
            ARRAY_AT(TraceRegion, trace->regions, ARRAY_AT(Throttled, regions.rows, i)->region)
                ->name);
    if (count > MAX_NAMED)
        g_string_append_printf(text, " and %u more", count - MAX_NAMED);
    g_string_append(text, ". Their counts are whole, but most of their time is with the regions "
                          "around them. 'pmon instrument --exclude' spares their cost.");
    g_ptr_array_add(trace->remarks, g_string_free(text, FALSE));
}

static void remark_on_samples(Trace *trace)
{
    Unsampled unsampled = unsampled_find(trace, NULL);
    if (!unsampled.missed_ns)
        return;
    trace->unsampled_share = (double)unsampled.missed_ns / (double)unsampled.whole_ns;
    g_ptr_array_add(
        trace->remarks,
        g_strdup_printf("The lines of %s of the computing are unknown. " UNSAMPLED_REASON,
                        format_percent(trace->unsampled_share).text));
}

static void remark_on_gaps(Trace *trace)
{
    guint trimmed = 0, paused = 0, counted = 0;
    int64_t paused_ns = 0;
    bool lacks_samples = false;
    ARRAY_EACH (const Task, task, trace->tasks) {
        trimmed += task->is_trimmed;
        paused += task->paused_ns > 0;
        counted += task->totals->len > 0;
        lacks_samples |= task->was_sampled && task->counted_ns;
        paused_ns = MAX(paused_ns, task->paused_ns);
    }
    if (trimmed)
        g_ptr_array_add(trace->remarks,
                        g_strdup_printf("Only the latest events of %u task%s were kept (--last), "
                                        "so times and counts are of those.",
                                        trimmed, plural(trimmed)));
    if (paused)
        g_ptr_array_add(
            trace->remarks,
            g_strdup_printf("%s %u task%s, for up to %s. What happened then is unknown.",
                            trace->run->source ? "Its source has no state of"
                                               : "Recording was paused on",
                            paused, plural(paused), format_ns(paused_ns).text));
    if (lacks_samples)
        g_ptr_array_add(trace->remarks,
                        g_strdup("No lines were sampled while calls were only counted."));
    if (counted)
        g_ptr_array_add(
            trace->remarks,
            g_strdup_printf(
                "Calls of %u task%s were only counted. They are in a tally of the whole run, but "
                "whom they waited for is unknown. There, costs are worked out from totals over "
                "time.",
                counted, plural(counted)));
}

/* A run lasts from its first task's start to its last one's end. Any launcher takes a little more.
 */
static void remark_on_untraced_ends(Trace *trace)
{
    const double usual_s = 2, wall_s = seconds_of(trace->wall_ns),
                 untraced_s = trace->run->command_s - wall_s;
    bool is_whole = !trace->is_cut_short;
    ARRAY_EACH (const Task, task, trace->tasks)
        is_whole &= !task->is_trimmed;
    if (is_whole && untraced_s > fmax(usual_s, wall_s * MOST_UNRECORDED_SHARE))
        g_ptr_array_add(trace->remarks,
                        g_strdup_printf("The command took %s in all. The %s before its first task "
                                        "and after its last were not traced.",
                                        format_seconds(trace->run->command_s).text,
                                        format_seconds(untraced_s).text));
}

void remarks_add(Trace *trace)
{
    static const char *const sentences[] = {
        [UNAVAILABLE_SAMPLES] =
            "Some tasks were not sampled to their end: that needs a program that "
            "leaves SIGURG alone.",
        [UNAVAILABLE_FAULTS] = "Where some tasks' page faults were is unknown: that needs "
                               "kernel.perf_event_paranoid to be at most 2.",
        [UNAVAILABLE_PROBES] =
            "A thread met too many functions and loops to record them all. 'pmon "
            "instrument --exclude' leaves some out.",
        [UNAVAILABLE_TOTALS] = "A thread had too many sites or peers to count them all.",
        [UNAVAILABLE_COUNT] =
            "Some tasks could not use the processor's counters, so theirs are the "
            "kernel's: CPU time and page faults.",
        [UNAVAILABLE_COUNT + 1] =
            "The processor's counters ran only part of the time, and are scaled up."};
    unsigned lacks = 0;
    ARRAY_EACH (const Task, task, trace->tasks)
        lacks |= task->unavailable |
                 (unsigned)(task->meter == METER_SOFTWARE) << UNAVAILABLE_COUNT |
                 (unsigned)task->is_multiplexed << (UNAVAILABLE_COUNT + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(sentences); i++)
        if (lacks >> i & 1)
            g_ptr_array_add(trace->remarks, g_strdup(sentences[i]));
    if (trace_task(trace, 0)->is_unasked && !trace->run->lost_for_good)
        g_ptr_array_add(
            trace->remarks,
            g_strdup("The job made no PVM or MPI call that pmon saw, so only its "
                     "threads, files and hosts are judged. If it does make them, then "
                     "that library is linked statically, or a script clears LD_PRELOAD."));
    if (!(lacks >> UNAVAILABLE_SAMPLES & 1))
        remark_on_samples(trace);
    remark_on_throttling(trace);
    remark_on_gaps(trace);
    remark_on_untraced_ends(trace);
}
