#include "analysis/model/coarse.h"

#include <math.h>
#include <string.h>

/* As many as a task has steps. */
enum { CELLS = 512 };

/* Delays on two hosts add up if the tasks meet more often than they last: about a scheduler's turn.
 */
static const double turn_ns = 3e6;

typedef struct {
    int64_t from_ns, to_ns;
} Span;

typedef struct {
    uint64_t key;
    int task;
} ProcessTask;

static int compare_spans(const void *a, const void *b)
{
    return COMPARE(((const Span *)a)->from_ns, ((const Span *)b)->from_ns);
}

/* Detail that is shorter than a cell is swallowed. */
static void add_span(GArray *spans, Span span, int64_t cell_ns)
{
    Span *last = spans->len ? ARRAY_AT(Span, spans, spans->len - 1) : NULL;
    if (last && span.from_ns <= last->to_ns + cell_ns)
        last->to_ns = MAX(last->to_ns, span.to_ns);
    else
        g_array_append_val(spans, span);
}

static GArray *lay_cells(const Trace *trace)
{
    int64_t cell_ns = trace->wall_ns / CELLS + 1;
    g_autoptr(GArray) all = ARRAY_OF(Span), own = ARRAY_OF(Span), merged = ARRAY_OF(Span);
    ARRAY_EACH (const Task, task, trace->tasks) {
        g_array_set_size(own, 0);
        ARRAY_EACH (const CountedStep, step, task->steps)
            add_span(own,
                     (Span){task_event(task, step->first)->time_ns,
                            task_event(task, step->event)->time_ns},
                     cell_ns);
        g_array_append_vals(all, own->data, own->len);
    }
    g_array_sort(all, compare_spans);
    ARRAY_EACH (const Span, span, all)
        add_span(merged, *span, cell_ns);
    GArray *cells = ARRAY_OF(CoarseCell);
    ARRAY_EACH (const Span, span, merged) {
        int64_t length_ns = span->to_ns - span->from_ns,
                count = MIN(length_ns / cell_ns + 1, MIN(length_ns, CELLS));
        for (int64_t i = 0; i < count; i++)
            g_array_append_vals(cells,
                                &(CoarseCell){span->from_ns + length_ns / count * i,
                                              i + 1 < count
                                                  ? span->from_ns + length_ns / count * (i + 1)
                                                  : span->to_ns,
                                              .fault = NOBODY},
                                1);
    }
    return cells;
}

guint coarse_first_after(const Coarse *coarse, int64_t time_ns)
{
    guint low = 0;
    for (guint high = coarse->cells->len, middle; low < high;)
        if (coarse_cell(coarse, middle = (low + high) / 2)->to_ns > time_ns)
            high = middle;
        else
            low = middle + 1;
    return low;
}

/* Steps `*cell` through those that the span touches, from NOBODY. `*part` is the span's share
 * there. */
static bool next_part(const Coarse *coarse, Span span, int *cell, double *part)
{
    *cell = *cell == NOBODY ? (int)coarse_first_after(coarse, span.from_ns) : *cell + 1;
    if (*cell >= (int)coarse->cells->len ||
        coarse_cell(coarse, (guint)*cell)->from_ns >= span.to_ns)
        return false;
    const CoarseCell *found = coarse_cell(coarse, (guint)*cell);
    *part = span.to_ns > span.from_ns
                ? (double)(MIN(span.to_ns, found->to_ns) - MAX(span.from_ns, found->from_ns)) /
                      (double)(span.to_ns - span.from_ns)
                : 1;
    return true;
}

static CoarseShare *shares_of(const Coarse *coarse, int task)
{
    return coarse->shares + (size_t)task * coarse->cells->len;
}

static void spread(Coarse *coarse, int task, Span span, CoarseShare share, double exchanges,
                   double bytes)
{
    double part;
    for (int cell = NOBODY; next_part(coarse, span, &cell, &part);) {
        CoarseShare *sum = &shares_of(coarse, task)[cell];
        sum->busy_ns += (float)part * share.busy_ns;
        sum->active_ns += (float)part * share.active_ns;
        sum->awake_ns += (float)part * share.awake_ns;
        coarse_cell(coarse, (guint)cell)->exchanges += part * exchanges;
        coarse_cell(coarse, (guint)cell)->bytes += part * bytes;
    }
}

static void add_steps(Coarse *coarse, int index)
{
    const Task *task = trace_task(coarse->trace, index);
    ARRAY_EACH (const CountedStep, step, task->steps) {
        Span span = {task_event(task, step->first)->time_ns,
                     task_event(task, step->event)->time_ns};
        int64_t length_ns = span.to_ns - span.from_ns;
        spread(coarse, index, span,
               (CoarseShare){(float)MAX(length_ns - step->inside_ns, 0),
                             (float)MAX(length_ns - step->messaging_ns, 0),
                             (float)(step->messaging_ns - step->asleep_ns)},
               (double)step->exchanges, (double)step->bytes);
    }
}

static void add_flow(Coarse *coarse, CoarseFlow flow)
{
    CoarseFlow *sum = ordered_map_at(&coarse->flows, flow.key);
    flow.exchanges += sum->exchanges;
    flow.bytes += sum->bytes;
    *sum = flow;
}

static void add_message(Coarse *coarse, int from, int to, double count, double bytes,
                        bool has_daemons)
{
    const Trace *trace = coarse->trace;
    add_flow(coarse,
             (CoarseFlow){key_of_pair(trace_task(trace, from)->host, trace_task(trace, to)->host),
                          from, to, count, bytes, has_daemons});
}

static bool is_coarse(const Coarse *coarse, int64_t time_ns)
{
    guint cell = coarse_first_after(coarse, time_ns);
    return cell < coarse->cells->len && coarse_cell(coarse, cell)->from_ns < time_ns;
}

/* For the windows of detail, and for a task that kept all of its own while others did not. */
static void add_events(Coarse *coarse, int index)
{
    const Task *task = trace_task(coarse->trace, index);
    for (guint i = MAX(task_first_after(task, coarse_cell(coarse, 0)->from_ns), 1);
         i < task->events->len; i++) {
        const Event *event = task_event(task, i);
        float length_ns = (float)(event->time_ns - event[-1].time_ns);
        bool is_waiting = event->is_polling || activity_is_messaging(event->activity);
        if (length_ns > 0 && event->activity != ACTIVITY_UNKNOWN)
            spread(coarse, index, (Span){event[-1].time_ns, event->time_ns},
                   is_waiting ? (CoarseShare){.awake_ns = length_ns}
                              : (CoarseShare){event->activity == ACTIVITY_COMPUTE ? length_ns : 0,
                                              length_ns, 0},
                   0, 0);
    }
    ARRAY_EACH (const CollectiveCall, call, task->collective_calls) {
        int64_t time_ns = task_event(task, call->event)->time_ns;
        spread(coarse, index, (Span){time_ns, time_ns}, (CoarseShare){0}, 1, (double)call->bytes);
    }
}

/* `tasks` has one of each process. */
static void add_messages(Coarse *coarse, int index, const OrderedMap *tasks)
{
    const Task *task = trace_task(coarse->trace, index);
    bool has_daemons = task->runtime == RUNTIME_PVM;
    ARRAY_EACH (const Send, send, task->sends) {
        int64_t time_ns = task_event(task, send->event)->time_ns;
        has_daemons &= !(send->flags & MESSAGE_DIRECT);
        const ProcessTask *peer = send->kind != END_UNSEEN && is_coarse(coarse, time_ns)
                                      ? ordered_map_find(tasks, key_of_pair(task->job, send->peer))
                                      : NULL;
        if (!peer)
            continue;
        spread(coarse, index, (Span){time_ns, time_ns}, (CoarseShare){0}, 1, (double)send->bytes);
        add_message(coarse, index, peer->task, 1, (double)send->bytes, has_daemons);
    }
    ARRAY_EACH (const VolumeRecord, volume, task->volumes) {
        const ProcessTask *peer = ordered_map_find(tasks, key_of_pair(task->job, volume->peer));
        if (peer && volume->head.subject == RECORD_SEND)
            add_message(coarse, index, peer->task, (double)volume->messages, (double)volume->bytes,
                        has_daemons);
    }
}

/* Those that were only counted are taken to have the patterns of those that were recorded. */
static void add_collectives(Coarse *coarse, const Collectives *collectives)
{
    const Trace *trace = coarse->trace;
    double counted = coarse->exchanges, counted_bytes = coarse->bytes, seen = 0, seen_bytes = 0;
    ARRAY_EACH (const CoarseFlow, flow, coarse->flows.rows) {
        counted -= flow->exchanges;
        counted_bytes -= flow->bytes;
    }
    ARRAY_EACH (const Collective, collective, trace->collectives) {
        seen += collective->members;
        seen_bytes += (double)collective->members * (double)collective->bytes;
    }
    for (guint i = 0; counted >= 1 && i < trace->collectives->len; i++) {
        const Collective *collective = ARRAY_AT(Collective, trace->collectives, i);
        int pattern = (int)collectives->pattern_of[i];
        if (collective->members)
            add_flow(coarse, (CoarseFlow){key_of_pair(NOBODY, pattern), NOBODY, pattern,
                                          collective->members * counted / seen,
                                          (double)collective->bytes * fmax(counted_bytes, 0) /
                                              fmax(seen_bytes, 1),
                                          false});
    }
}

Coarse coarse_of_trace(const Trace *trace, const Collectives *collectives)
{
    Coarse coarse = {trace, lay_cells(trace), NULL, ORDERED_MAP_OF(CoarseFlow),
                     .network_share = NAN};
    if (!coarse.cells->len)
        return coarse;
    coarse.shares = g_new0(CoarseShare, (size_t)trace->tasks->len * coarse.cells->len);
    g_auto(OrderedMap) tasks = ORDERED_MAP_OF(ProcessTask);
    for (int index = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index);
        ((ProcessTask *)ordered_map_at(&tasks, key_of_pair(task->job, task->runtime_id)))->task =
            index;
    }
    for (int task = 0; task < trace_task_count(trace); task++) {
        add_steps(&coarse, task);
        add_events(&coarse, task);
        add_messages(&coarse, task, &tasks);
    }
    ARRAY_EACH (const CoarseCell, cell, coarse.cells) {
        coarse.exchanges += cell->exchanges;
        coarse.bytes += cell->bytes;
    }
    add_collectives(&coarse, collectives);
    return coarse;
}

void coarse_clear(Coarse *coarse)
{
    g_array_unref(coarse->cells);
    g_free(coarse->shares);
    ordered_map_clear(&coarse->flows);
}

/* A task's delays in one cell: those that are kept and those that are removed. */
typedef struct {
    double all_ns[2], active_ns[2]; /* the second: outside its waits */
} Lost;

static void spread_delays(const Coarse *coarse, int index, const List *delays,
                          const bool *is_removed, Lost *lost)
{
    const Task *task = trace_task(coarse->trace, index);
    memset(lost, 0, coarse->cells->len * sizeof *lost);
    ARRAY_EACH (const Delay, delay, delays) {
        const Event *event = task_event(task, delay->event);
        bool is_gone = is_removed && is_removed[delay->source];
        double part;
        for (int cell = NOBODY;
             next_part(coarse, (Span){delay->from_ns, delay->to_ns}, &cell, &part);) {
            const CoarseShare *share = &shares_of(coarse, index)[cell];
            double active =
                event->activity != ACTIVITY_UNKNOWN
                    ? (double)(!event->is_polling && !activity_is_messaging(event->activity))
                : delay->is_absence
                    ? 1
                    : share->active_ns / fmaxf(share->active_ns + share->awake_ns, 1);
            lost[cell].all_ns[is_gone] += part * (double)delay->taken_ns;
            lost[cell].active_ns[is_gone] += part * (double)delay->taken_ns * active;
        }
    }
}

/* `by_host` has the greatest delay of each host's tasks, for each cell. */
static double joint_delay_ns(const Coarse *coarse, guint index, const float *by_host)
{
    const CoarseCell *cell = coarse_cell(coarse, index);
    double length_ns = coarse_cell_ns(cell), most = 0, undelayed = 1;
    for (guint host = 0; host < coarse->trace->hosts->len; host++) {
        double share = fmin(by_host[(size_t)host * coarse->cells->len + index] / length_ns, 1);
        most = fmax(most, share);
        undelayed *= 1 - share;
    }
    double between_ns = length_ns * trace_task_count(coarse->trace) / fmax(cell->exchanges, 1);
    return length_ns * (most + (1 - undelayed - most) * turn_ns / (turn_ns + between_ns));
}

CoarseNeed *coarse_needs(const Coarse *coarse, const Delays *delays, const bool *is_removed,
                         const double *work, CoarseShare *totals)
{
    guint count = coarse->cells->len;
    CoarseNeed *needs = g_new0(CoarseNeed, count);
    g_autofree Lost *lost = g_new(Lost, count);
    g_autofree float *by_host = g_new0(float, (size_t)coarse->trace->hosts->len *count);
    for (int task = 0; task < trace_task_count(coarse->trace); task++) {
        float *of_host = by_host + (size_t)trace_task(coarse->trace, task)->host * count;
        spread_delays(coarse, task, &delays->of_task[task], is_removed, lost);
        for (guint i = 0; i < count; i++) {
            const CoarseShare *share = &shares_of(coarse, task)[i];
            double delayed_ns = lost[i].active_ns[0] + lost[i].active_ns[1],
                   pure = fmax(1 - delayed_ns / fmaxf(share->active_ns, 1), 0),
                   kept = pure + (1 - pure) * lost[i].active_ns[0] / fmax(delayed_ns, 1),
                   busy_ns = share->busy_ns * (work ? work[task] : 1),
                   active_ns = share->active_ns - share->busy_ns + busy_ns;
            needs[i].work_ns = fmax(needs[i].work_ns, pure * active_ns);
            needs[i].least_ns =
                fmax(needs[i].least_ns, active_ns - lost[i].all_ns[0] - lost[i].all_ns[1]);
            needs[i].slowest_ns = fmax(needs[i].slowest_ns, kept * active_ns);
            of_host[i] = fmaxf(of_host[i], (float)lost[i].all_ns[0]);
            if (totals) {
                totals[task].busy_ns += (float)(kept * busy_ns);
                totals[task].active_ns += (float)(kept * active_ns);
            }
        }
    }
    for (guint i = 0; i < count; i++)
        needs[i].delayed_ns = joint_delay_ns(coarse, i, by_host);
    return needs;
}
