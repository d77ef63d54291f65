#include "trace/run/collectives.h"

#include "trace/run/match.h"

static int64_t time_of(const Trace *trace, Point point)
{
    return trace_moment(trace, point)->time_ns;
}

static int compare_passes(const void *first, const void *second, void *trace)
{
    const BarrierPass *a = first, *b = second;
    return a->group != b->group ? COMPARE(a->group, b->group)
                                : COMPARE(time_of(trace, a->entered), time_of(trace, b->entered));
}

/* A barrier is the next so many tasks to enter. If it is for the whole group, whose size is not
 * recorded, it ends where one of them enters again. */
static guint barrier_end(const GArray *passes, guint first, guint *last_barrier_of)
{
    const BarrierPass *opener = ARRAY_AT(BarrierPass, passes, first);
    guint end = first;
    for (; end < passes->len && (opener->members <= 0 || end - first < (guint)opener->members);
         end++) {
        const BarrierPass *pass = ARRAY_AT(BarrierPass, passes, end);
        if (pass->group != opener->group || last_barrier_of[pass->entered.task] == first + 1)
            break;
        last_barrier_of[pass->entered.task] = first + 1;
    }
    return end;
}

static void match_barriers(Trace *trace, GArray *passes)
{
    g_array_sort_with_data(passes, compare_passes, trace);
    g_autofree guint *last_barrier_of = g_new0(guint, trace->tasks->len);
    for (guint first = 0, end; first < passes->len; first = end) {
        end = barrier_end(passes, first, last_barrier_of);
        guint first_source = trace->sources->len;
        for (guint i = first; i < end; i++)
            g_array_append_val(trace->sources, ARRAY_AT(BarrierPass, passes, i)->entered);
        int32_t dependency = match_add_dependency(trace, first_source);
        for (guint i = first; i < end; i++)
            trace_moment(trace, ARRAY_AT(BarrierPass, passes, i)->left)->dependency = dependency;
    }
}

static int compare_operations(const void *first, const void *second)
{
    const CollectiveEnd *a = first, *b = second;
    return a->context != b->context ? COMPARE(a->context, b->context)
                                    : COMPARE(a->sequence, b->sequence);
}

/* A member that need not wait for the others is taken to have done so if it left after the last of
 * them came. */
static bool waits_for_all(const Trace *trace, const CollectiveEnd *end, bool goes_by_time,
                          int64_t last_start_ns)
{
    if (goes_by_time)
        return end->waiting == MAY_WAIT_FOR_ALL && time_of(trace, end->point) >= last_start_ns;
    return end->waiting == WAITS_FOR_ALL || (end->waiting == ROOT_WAITS_FOR_ALL && end->is_root);
}

static void match_operation(Trace *trace, const CollectiveEnd *first, const CollectiveEnd *after,
                            bool goes_by_time)
{
    const CollectiveEnd *root = NULL;
    int64_t last_start_ns = INT64_MIN;
    for (const CollectiveEnd *each = first; each < after; each++) {
        root = each->is_start && each->is_root ? each : root;
        last_start_ns =
            each->is_start ? MAX(last_start_ns, time_of(trace, each->point)) : last_start_ns;
    }
    int32_t on_all = NOBODY;
    for (const CollectiveEnd *end = first; end < after && last_start_ns > INT64_MIN; end++) {
        if (end->is_start)
            continue;
        if (!goes_by_time && end->waiting == WAITS_FOR_ROOT && root && !end->is_root)
            match_depend(trace, root->point, end->point);
        if (!waits_for_all(trace, end, goes_by_time, last_start_ns))
            continue;
        guint first_source = trace->sources->len;
        for (const CollectiveEnd *each = first; each < after && on_all == NOBODY; each++)
            if (each->is_start)
                g_array_append_val(trace->sources, each->point);
        on_all = on_all == NOBODY ? match_add_dependency(trace, first_source) : on_all;
        trace_moment(trace, end->point)->dependency = on_all;
    }
}

static void match_operations(Trace *trace, const GArray *ends, bool goes_by_time)
{
    for (guint first = 0, after; first < ends->len; first = after) {
        const CollectiveEnd *start = ARRAY_AT(CollectiveEnd, ends, first);
        for (after = first;
             after < ends->len && !compare_operations(start, start + (after - first));)
            after++;
        match_operation(trace, start, start + (after - first), goes_by_time);
    }
}

void collectives_match_sure(Trace *trace, LooseEnds *ends)
{
    g_array_sort(ends->collectives, compare_operations);
    match_operations(trace, ends->collectives, false);
}

void collectives_match_by_time(Trace *trace, LooseEnds *ends)
{
    match_operations(trace, ends->collectives, true);
    match_barriers(trace, ends->barriers);
}
