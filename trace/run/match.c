#include "trace/run/match.h"

int32_t match_add_dependency(Trace *trace, guint first_source)
{
    g_array_append_vals(trace->dependencies,
                        &(Dependency){first_source, trace->sources->len - first_source}, 1);
    return (int32_t)trace->dependencies->len - 1;
}

void match_depend(Trace *trace, Point source, Point target)
{
    g_array_append_val(trace->sources, source);
    trace_moment(trace, target)->dependency = match_add_dependency(trace, trace->sources->len - 1);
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
    return order ? order : COMPARE(a->order_ns, b->order_ns);
}

/* Passes as many messages as both ends stand for. */
static void skip_unseen(GArray *sends, guint *s, GArray *receives, guint *r)
{
    MessageEnd *send = ARRAY_AT(MessageEnd, sends, *s),
               *receive = ARRAY_AT(MessageEnd, receives, *r);
    uint32_t count = MIN(MAX(send->unseen, 1), MAX(receive->unseen, 1));
    *s += send->unseen <= count;
    *r += receive->unseen <= count;
    send->unseen -= MIN(send->unseen, count);
    receive->unseen -= MIN(receive->unseen, count);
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
        if (order == 0 &&
            (ARRAY_AT(MessageEnd, sends, s)->unseen || ARRAY_AT(MessageEnd, receives, r)->unseen)) {
            skip_unseen(sends, &s, receives, &r);
            continue;
        }
        /* The receiver's size is the surer: PVM's in-place buffers have none before the send. */
        const MessageEnd *either =
            order < 0 ? ARRAY_AT(MessageEnd, sends, s) : ARRAY_AT(MessageEnd, receives, r);
        Transfer transfer = {missing, missing, either->tag,
                             order <= 0 ? ARRAY_AT(MessageEnd, sends, s)->flags : 0, either->bytes};
        trace->missized += order == 0 &&
                           trace_task(trace, either->point.task)->runtime == RUNTIME_MPI &&
                           ARRAY_AT(MessageEnd, sends, s)->bytes != either->bytes;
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

static guint match_spawns(Trace *trace, const GArray *spawns)
{
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    for (guint i = trace->tasks->len; i > 0; i--)
        if (trace_task(trace, (int)i - 1)->runtime != RUNTIME_MPI)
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

    return match_spawns(trace, ends->spawns);
}
