/* Time by activity, and by call within the calls that enclose it. */
#include "analysis/tally/tally.h"
#include "trace/run/events.h"

/* Deeper calls, as of a recursion, are counted as if made at this depth. */
enum { MAX_DEPTH = 64 };

typedef struct {
    int node;
    int64_t entered_ns, subtracted_ns;
} OpenCall;

void call_tally_add(CallTally *sum, const CallTally *part)
{
    if (part->count > part->untimed) {
        sum->least_ns =
            sum->count > sum->untimed ? MIN(sum->least_ns, part->least_ns) : part->least_ns;
        sum->most_ns = MAX(sum->most_ns, part->most_ns);
    }
    sum->count += part->count;
    sum->untimed += part->untimed;
    sum->totalled += part->totalled;
    sum->totalled_ns += part->totalled_ns;
    sum->bytes += part->bytes;
    sum->inclusive_ns += part->inclusive_ns;
    sum->exclusive_ns += part->exclusive_ns;
    sum->run_delay_ns += part->run_delay_ns;
    sum->unread_ns += part->unread_ns;
    sum->total_ns += part->total_ns;
    sum->squares += part->squares;
}

static CallTally *sums_of(const OrderedMap *nodes, const OpenCall *open)
{
    return &ARRAY_AT(CallNode, nodes->rows, open->node)->sums;
}

/* Calls that were folded into one are taken to be equally long. */
static inline void close_call(const Filter *filter, CallTally *sums, int64_t entered_ns,
                              int64_t left_ns, int64_t overhead_ns, Amount amount)
{
    if (left_ns < filter->from_ns || entered_ns > filter->to_ns)
        return;
    if (left_ns == entered_ns &&
        amount.calls > 1) { /* so an export gives those that were counted */
        call_tally_add(sums, &(CallTally){amount.calls, amount.bytes, .untimed = amount.calls});
        return;
    }
    int64_t length_ns = filter_overlap_ns(filter, entered_ns, left_ns) - overhead_ns;
    double each_ns = amount.calls > 1 ? (double)length_ns / amount.calls : (double)length_ns;
    sums->least_ns =
        sums->count > sums->untimed && sums->least_ns < each_ns ? sums->least_ns : each_ns;
    sums->most_ns = MAX(sums->most_ns, each_ns);
    sums->count += amount.calls;
    sums->bytes += amount.bytes;
    sums->inclusive_ns += length_ns;
    sums->total_ns += (double)length_ns;
    sums->squares += each_ns * (double)length_ns;
}

static void merge(Tally *tally, const OrderedMap *own)
{
    g_autofree int *shared = g_new(int, own->rows->len + 1);
    g_mutex_lock(&tally->lock);
    for (guint i = 0; i < own->rows->len; i++) {
        const CallNode *part = ARRAY_AT(CallNode, own->rows, i);
        int parent = call_node_parent(part) == NOBODY ? NOBODY : shared[call_node_parent(part)];
        CallNode *sum =
            ordered_map_at(&tally->call_nodes, key_of_pair(parent + 1, call_node_site(part)));
        call_tally_add(&sum->sums, &part->sums);
        shared[i] = (int)(sum - ARRAY_AT(CallNode, tally->call_nodes.rows, 0));
    }
    g_mutex_unlock(&tally->lock);
}

static void add_stall(const Task *task, TaskTally *sums, CallTally *call, const Stall *stall,
                      int64_t counted_ns, int64_t length_ns)
{
    double share = length_ns ? (double)counted_ns / (double)length_ns : 0;
    int64_t delay_ns = (int64_t)(share * (double)stall->run_delay_ns);
    sums->run_delay_ns += delay_ns;
    sums->asleep_ns += (int64_t)(share * (double)task_asleep_ns(task, stall));
    sums->major_faults += (uint64_t)(share * stall->major_faults + 0.5);
    if (call)
        call->run_delay_ns += delay_ns;
}

static CallNode *call_node_within(OrderedMap *nodes, const OpenCall *open, size_t depth,
                                  int32_t site)
{
    return ordered_map_at(nodes,
                          key_of_pair(depth ? open[MIN(depth, MAX_DEPTH) - 1].node + 1 : 0, site));
}

/* Each end of an interval has half of what its entry or exit cost. */
static double boundary_cost_ns(const Task *task, const Event *event)
{
    bool is_probe =
        task->timed_cost_ns > 0 &&
        event[event->step == STEP_ENTER && event < task_end(task)].activity == ACTIVITY_COMPUTE;
    return event->step == STEP_NONE ? 0
           : is_probe               ? task->timed_cost_ns / 4
                                    : task->step_cost_ns / 2;
}

/* Between the calls that were counted, the task computed. */
static void add_totals(const Trace *trace, const Task *task, OrderedMap *nodes, TaskTally *sums)
{
    int64_t *in_ns = sums->in_ns, named_ns = 0;
    in_ns[ACTIVITY_UNKNOWN] = MAX(in_ns[ACTIVITY_UNKNOWN] - task->counted_ns, 0);
    in_ns[ACTIVITY_COMPUTE] += task->counted_ns;
    sums->run_delay_ns += task->gap_delay_ns;
    ARRAY_EACH (const CountedCalls, total, task->totals) {
        call_tally_add(&call_node_within(nodes, NULL, 0, total->site)->sums,
                       &(CallTally){total->calls, total->bytes, total->calls, total->calls,
                                    total->inclusive_ns, total->exclusive_ns,
                                    .unread_ns = total->exclusive_ns,
                                    .totalled_ns = (double)total->inclusive_ns});
        int64_t moved_ns = MIN(total->exclusive_ns, in_ns[ACTIVITY_COMPUTE]);
        in_ns[ACTIVITY_COMPUTE] -= moved_ns;
        in_ns[trace_site_region(trace, total->site)->activity] += moved_ns;
        named_ns += moved_ns;
    }
    ARRAY_EACH (CallNode, node, nodes->rows) {
        const TraceRegion *region =
            call_node_site(node) == NOBODY ? NULL : trace_site_region(trace, call_node_site(node));
        int64_t moved_ns = region && g_str_equal(region->name, COUNTED_GAP_NAME)
                               ? MIN(node->sums.exclusive_ns, named_ns)
                               : 0;
        node->sums.exclusive_ns -= moved_ns;
        named_ns -= moved_ns;
    }
}

static void add_unread(TaskTally *sums, CallTally *call, const Event *event, int64_t length_ns)
{
    sums->unread_ns += length_ns;
    sums->unread_outside_ns +=
        event->activity == ACTIVITY_COMPUTE && !event->has_stall ? length_ns : 0;
    if (call)
        call->unread_ns += length_ns;
}

void tally_calls(Tally *tally, int index)
{
    const Task *task = trace_task(tally->trace, index);
    const Filter filter = *tally->filter;
    if (!filter.has_task[index])
        return;
    g_auto(OrderedMap) nodes = ORDERED_MAP_OF(CallNode);
    TaskTally sums = {0};
    size_t depth = 0, room = 8;
    g_autofree OpenCall *open = g_new(OpenCall, room);
    const Stall *stall = ARRAY_AT(Stall, task->stalls, 0);
    const Amount *amount = ARRAY_AT(Amount, task->amounts, 0);
    const Event *last_read = task->has_ended && !task->ends_in_threads
                                 ? task_end(task)
                                 : task_event(task, task->last_read);
    guint counted = 0;
    int64_t subtracted_ns = 0;
    for (const Event *event = task_event(task, 1), *last = task_end(task); event <= last; event++) {
        int64_t length_ns = filter_overlap_ns(&filter, event[-1].time_ns, event->time_ns);
        double cost_ns = 0;
        for (const Untimed *untimed;
             counted < task->untimed->len &&
             (task_event(task, (untimed = ARRAY_AT(Untimed, task->untimed, counted))->event) <=
                  event ||
              event == last);
             counted++) {
            uint64_t calls = event->time_ns >= filter.from_ns && event[-1].time_ns <= filter.to_ns
                                 ? untimed->calls
                                 : 0;
            call_tally_add(&call_node_within(&nodes, open, depth, untimed->site)->sums,
                           &(CallTally){.count = calls, .untimed = calls});
            cost_ns += (double)calls * task->counted_cost_ns;
        }
        if (filter.subtracts_overhead) {
            cost_ns += boundary_cost_ns(task, event - 1) + boundary_cost_ns(task, event);
            int64_t taken_ns = (int64_t)MIN(cost_ns + 0.5, (double)length_ns);
            subtracted_ns += taken_ns;
            length_ns -= taken_ns;
        }
        CallTally *call = depth ? sums_of(&nodes, &open[depth - 1]) : NULL;
        sums.in_ns[event->activity] += length_ns;
        if (call)
            call->exclusive_ns += length_ns;
        if (event->has_stall)
            add_stall(task, &sums, call, stall++, length_ns, event->time_ns - event[-1].time_ns);
        if (event > last_read)
            add_unread(&sums, call, event, length_ns);
        if (event->step == STEP_LEAVE && call) {
            depth--;
            close_call(&filter, call, open[depth].entered_ns, event->time_ns,
                       subtracted_ns - open[depth].subtracted_ns,
                       event->has_amount ? *amount++ : (Amount){.calls = 1});
        } else if (event->step == STEP_ENTER) {
            open = depth < room ? open : g_renew(OpenCall, open, room *= 2);
            CallNode *node = call_node_within(&nodes, open, depth, event_site(event + 1));
            open[depth++] = (OpenCall){(int)(node - ARRAY_AT(CallNode, nodes.rows, 0)),
                                       event->time_ns, subtracted_ns};
        }
    }
    /* A call that never returned counts up to the task's last event. */
    while (depth--)
        close_call(&filter, sums_of(&nodes, &open[depth]), open[depth].entered_ns,
                   task_end(task)->time_ns, subtracted_ns - open[depth].subtracted_ns,
                   (Amount){.calls = 1});
    if (filter_has_all_time(&filter, tally->trace))
        add_totals(tally->trace, task, &nodes, &sums);
    TaskTally *own = &tally->tasks[index];
    for (Activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        own->in_ns[activity] = sums.in_ns[activity];
    own->asleep_ns = MIN(sums.asleep_ns, sums.in_ns[ACTIVITY_COMPUTE]);
    own->run_delay_ns = sums.run_delay_ns;
    own->unread_ns = sums.unread_ns;
    own->unread_outside_ns = sums.unread_outside_ns;
    own->major_faults = sums.major_faults;
    merge(tally, &nodes);
}
