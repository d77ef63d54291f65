#include "trace/run/match.h"

static int32_t add_dependency(Trace *trace, guint first_source)
{
    g_array_append_vals(trace->dependencies,
                        &(Dependency){first_source, trace->sources->len - first_source}, 1);
    return (int32_t)trace->dependencies->len - 1;
}

void match_depend(Trace *trace, Point source, Point target)
{
    g_array_append_val(trace->sources, source);
    trace_moment(trace, target)->dependency = add_dependency(trace, trace->sources->len - 1);
}

static int compare_channels(const MessageEnd *a, const MessageEnd *b)
{
    if (a->sender != b->sender)
        return COMPARE(a->sender, b->sender);
    if (a->receiver != b->receiver)
        return COMPARE(a->receiver, b->receiver);
    return a->context != b->context ? COMPARE(a->context, b->context) : COMPARE(a->tag, b->tag);
}

static int compare_ends(const void *first, const void *second)
{
    const MessageEnd *a = first, *b = second;
    int order = compare_channels(a, b);
    return order ? order : COMPARE(a->time_ns, b->time_ns);
}

/* Messages with the same sender, receiver, context and tag arrive in the order they were sent.
 * GLib's sort is stable, which keeps that order among equal times. */
static void match_messages(Trace *trace, GArray *sends, GArray *receives)
{
    const Point missing = {NOBODY, 0};
    g_array_sort(sends, compare_ends);
    g_array_sort(receives, compare_ends);
    for (guint s = 0, r = 0; s < sends->len || r < receives->len;) {
        int order = s == sends->len      ? 1
                    : r == receives->len ? -1
                                         : compare_channels(ARRAY_AT(MessageEnd, sends, s),
                                                            ARRAY_AT(MessageEnd, receives, r));
        /* The receiver's size is the surer: PVM's in-place buffers have none before the send. */
        const MessageEnd *either =
            order < 0 ? ARRAY_AT(MessageEnd, sends, s) : ARRAY_AT(MessageEnd, receives, r);
        Transfer transfer = {missing, missing, either->tag, either->bytes};
        if (order <= 0)
            transfer.sent = ARRAY_AT(MessageEnd, sends, s++)->point;
        if (order >= 0)
            transfer.received = ARRAY_AT(MessageEnd, receives, r++)->point;
        if (order == 0)
            match_depend(trace, transfer.sent, transfer.received);
        if (either->is_programs)
            g_array_append_val(trace->transfers, transfer);
    }
}

static int compare_passes(const void *first, const void *second)
{
    const BarrierPass *a = first, *b = second;
    return a->group != b->group ? COMPARE(a->group, b->group) : COMPARE(a->time_ns, b->time_ns);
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
    g_array_sort(passes, compare_passes);
    g_autofree guint *last_barrier_of = g_new0(guint, trace->tasks->len);
    for (guint first = 0, end; first < passes->len; first = end) {
        end = barrier_end(passes, first, last_barrier_of);
        guint first_source = trace->sources->len;
        for (guint i = first; i < end; i++)
            g_array_append_val(trace->sources, ARRAY_AT(BarrierPass, passes, i)->entered);
        int32_t dependency = add_dependency(trace, first_source);
        for (guint i = first; i < end; i++)
            trace_moment(trace, ARRAY_AT(BarrierPass, passes, i)->left)->dependency = dependency;
    }
}

static guint match_spawns(Trace *trace, const GArray *spawns)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    for (guint i = trace->tasks->len; i > 0; i--)
        g_hash_table_insert(by_id, GINT_TO_POINTER(trace_task(trace, (int)i - 1)->runtime_id),
                            GUINT_TO_POINTER(i));
    guint missing = 0;
    ARRAY_EACH (const Spawn, spawn, spawns) {
        int child = GPOINTER_TO_INT(g_hash_table_lookup(by_id, GINT_TO_POINTER(spawn->child))) - 1;
        if (child < 0)
            missing++;
        else
            match_depend(trace, spawn->point, (Point){child, 0});
    }
    return missing;
}

guint match_ends(Trace *trace, LooseEnds *ends)
{
    match_messages(trace, ends->sends, ends->receives);
    match_barriers(trace, ends->barriers);
    return match_spawns(trace, ends->spawns);
}
