/* The tracks of each task. */
#include "analysis/index/builder.h"

#include "analysis/model/critical_path.h"
#include "common/parallel.h"
#include "trace/run/events.h"

typedef struct {
    uint64_t key;
    guint index; /* among all call paths */
} CallPathNumber;

typedef struct {
    Interval interval;
    CallPath call_path;
} OpenCall;

typedef struct {
    IndexBuilder *builder;
    OrderedMap call_paths; /* CallPathNumber: those that this task has used */
    OpenCall *open;
    size_t depth, room;
    uint32_t *times_open; /* for each region */
    int64_t off_cpu_ns;
    Pyramid *pyramid;
} Stack;

static guint index_of(Stack *stack, CallPath call_path)
{
    uint64_t key = (uint64_t)call_path.site << 28 | (uint64_t)(call_path.parent + 1) << 7 |
                   (uint64_t)call_path.depth << 1 | call_path.is_recursive;
    CallPathNumber *own = ordered_map_find(&stack->call_paths, key);
    if (own)
        return own->index;
    IndexBuilder *builder = stack->builder;
    g_mutex_lock(&builder->lock);
    KnownCallPath *known = ordered_map_at(&builder->call_paths, key);
    known->call_path = call_path;
    guint index = (guint)(known - ARRAY_AT(KnownCallPath, builder->call_paths.rows, 0));
    g_mutex_unlock(&builder->lock);
    return ((CallPathNumber *)ordered_map_add(&stack->call_paths, key))->index = index;
}

static CallPath enter(Stack *stack, int32_t site, int64_t time_ns)
{
    const Trace *trace = stack->builder->trace;
    CallPath call_path = {site, NOBODY, 0,
                          stack->times_open[trace_site(trace, site)->region]++ > 0};
    if (stack->depth) {
        const CallPath *around = &stack->open[stack->depth - 1].call_path;
        call_path.parent = around->site;
        call_path.depth = MIN(
            around->depth + (trace_site_region(trace, around->site)->activity == ACTIVITY_COMPUTE),
            MAX_REGION_DEPTH);
    }
    if (stack->depth == stack->room)
        stack->open = g_renew(OpenCall, stack->open, stack->room = 2 * stack->room + 8);
    OpenCall *call = &stack->open[stack->depth++];
    *call = (OpenCall){interval_of(time_ns, time_ns, index_of(stack, call_path)), call_path};
    call->interval.peer = call->interval.tag = NOBODY;
    call->interval.lost_ns = stack->off_cpu_ns;
    return call_path;
}

static void leave(Stack *stack, int64_t time_ns)
{
    OpenCall *call = &stack->open[--stack->depth];
    stack->times_open[trace_site(stack->builder->trace, call->call_path.site)->region]--;
    call->interval.to_ns = time_ns;
    call->interval.amount = interval_length_ns(&call->interval);
    call->interval.lost_ns = stack->off_cpu_ns - call->interval.lost_ns;
    pyramid_add(stack->pyramid, &call->interval);
}

static int64_t sound_bytes(uint64_t bytes)
{
    return (int64_t)MIN(bytes, UINT64_C(1) << 44);
}

static int64_t sound_total(uint64_t total)
{
    return (int64_t)MIN(total, UINT64_C(1) << 55);
}

static void note_message(Interval *call, int32_t peer, int32_t tag, uint64_t bytes)
{
    call->bytes += sound_bytes(bytes);
    if (call->peer < 0) {
        call->peer = MAX(peer, NOBODY);
        call->tag = tag;
    }
}

void build_call_track(IndexBuilder *builder, int index)
{
    const Task *task = trace_task(builder->trace, index);
    g_autofree uint32_t *times_open = g_new0(uint32_t, builder->trace->regions->len + 1);
    Stack stack = {builder, ORDERED_MAP_OF(CallPathNumber), .times_open = times_open,
                   .pyramid = track_begin(builder, TRACK_CALLS)};
    const Stall *stall = ARRAY_AT(Stall, task->stalls, 0);
    const Amount *amount = ARRAY_AT(Amount, task->amounts, 0);
    for (uint32_t i = 1, sends = 0; i < task->events->len; i++) {
        const Event *event = task_event(task, i);
        Interval outside = {0},
                 *call = stack.depth ? &stack.open[stack.depth - 1].interval : &outside;
        if (event->has_stall) {
            stack.off_cpu_ns += stall->run_delay_ns + stall->absent_ns;
            stall++;
        }
        const Receipt *receipt =
            event->need == NEEDS_MESSAGE ? task_receipt(task, event->index) : NULL;
        if (receipt && receipt->kind == END_OF_PROGRAM)
            note_message(call, receipt->send.task, receipt->tag, receipt->bytes);
        if (event->has_amount) {
            call->count = amount->calls;
            call->bytes = MAX(call->bytes, sound_bytes(amount->bytes));
            amount++;
        }
        if (event->step == STEP_ENTER && i + 1 < task->events->len && event[1].place) {
            CallPath call_path = enter(&stack, event_site(event + 1), event->time_ns);
            call = &stack.open[stack.depth - 1].interval;
            if (event[1].activity == ACTIVITY_COMPUTE)
                builder->depths[index] = MAX(builder->depths[index], call_path.depth + 1);
        }
        for (const Send *send;
             sends < task->sends->len && (send = task_send(task, sends))->event <= i; sends++)
            if (send->kind == END_OF_PROGRAM)
                note_message(call, send->receipt.task, send->tag, send->bytes);
        if (event->step == STEP_LEAVE && stack.depth)
            leave(&stack, event->time_ns);
    }
    while (stack.depth)
        leave(&stack, task_end(task)->time_ns);
    track_finish(builder, TRACK_CALLS, index, stack.pyramid);
    ordered_map_clear(&stack.call_paths);
    g_free(stack.open);
    progress_add(task->events->len);
}

static void add_messages(const IndexBuilder *builder, int index, Pyramid *pyramid)
{
    const Trace *trace = builder->trace;
    const Task *task = trace_task(trace, index);
    ARRAY_EACH (const Receipt, receipt, task->receipts) {
        if (receipt->send.task < 0 || receipt->kind != END_OF_PROGRAM)
            continue;
        const Event *received = task_event(task, receipt->event);
        int64_t sent_ns = trace_time(trace, trace_cause(trace, task, received));
        Interval flight =
            interval_of(MIN(sent_ns, received->time_ns), received->time_ns, receipt->send.task);
        flight.bytes = sound_bytes(receipt->bytes);
        flight.tag = receipt->tag;
        flight.lost_ns =
            received->time_ns -
            task_event(task, wait_start(task, wait_first(task, receipt->event)))->time_ns;
        pyramid_add(pyramid, &flight);
    }
}

static void add_sends(const IndexBuilder *builder, int index, Pyramid *pyramid)
{
    const Task *task = trace_task(builder->trace, index);
    ARRAY_EACH (const Send, send, task->sends) {
        int64_t time_ns = task_event(task, send->event)->time_ns;
        const int64_t amounts[] = {[SENT_MESSAGES] = 1, [SENT_BYTES] = sound_bytes(send->bytes)};
        for (int key = 0; key < SENT_MEASURES && send->kind == END_OF_PROGRAM; key++)
            pyramid_add(pyramid,
                        &(Interval){time_ns, time_ns, amounts[key], key, .kind = INTERVAL_EXACT});
    }
}

static Interval interval_before(const Task *task, uint32_t event, int64_t key)
{
    event = MIN(MAX(event, 1), task->events->len - 1);
    return interval_of(task_event(task, event - (event > 0))->time_ns,
                       task_event(task, event)->time_ns, key);
}

static void add_sleep(const IndexBuilder *builder, int index, Pyramid *pyramid)
{
    const Task *task = trace_task(builder->trace, index);
    SPARSE_EACH (const Stall, stall, task->stalls) {
        Interval interval = interval_before(task, stall->event, 0);
        interval.amount = MIN(task_asleep_ns(task, stall), interval.amount);
        if (interval.amount > 0)
            pyramid_add(pyramid, &interval);
    }
}

static void add_untimed(const IndexBuilder *builder, int index, Pyramid *pyramid)
{
    const Task *task = trace_task(builder->trace, index);
    ARRAY_EACH (const Untimed, untimed, task->untimed) {
        Interval interval = interval_before(task, untimed->event, untimed->site);
        interval.amount = 0;
        interval.count = sound_total(untimed->calls);
        pyramid_add(pyramid, &interval);
    }
}

static void add_totals(const IndexBuilder *builder, int index, Pyramid *pyramid)
{
    const Task *task = trace_task(builder->trace, index);
    Interval sent = {0, builder->trace->wall_ns, task->counted_ns, .kind = INTERVAL_EXACT};
    ARRAY_EACH (const VolumeRecord, volume, task->volumes) {
        if (volume->head.subject != RECORD_SEND)
            continue;
        sent.count = sound_total((uint64_t)sent.count + volume->messages);
        sent.bytes = sound_total((uint64_t)sent.bytes + volume->bytes);
    }
    if (sent.count || sent.amount)
        pyramid_add(pyramid, &sent);
    ARRAY_EACH (const CountedCalls, total, task->totals)
        pyramid_add(pyramid, &(Interval){0, sent.to_ns, total->exclusive_ns, total->site + 1,
                                         sound_total(total->calls), .kind = INTERVAL_EXACT});
}

static bool has_finding(const Explanation *explanation, int culprit)
{
    ARRAY_EACH (const Finding, finding, explanation->findings)
        if (culprit_covers(explanation->baseline, finding->culprit, culprit))
            return true;
    return false;
}

static void add_delays(const IndexBuilder *builder, int index, Pyramid *pyramid)
{
    const Task *task = trace_task(builder->trace, index);
    SPARSE_EACH (const Delay, delay,
                 &explanation_model(builder->explanation)->delays.of_task[index]) {
        State state = has_finding(builder->explanation, (int)delay->source) ? STATE_PREEMPTED
                                                                            : STATE_RUNNABLE;
        Interval interval =
            interval_of(delay->from_ns, MAX(delay->to_ns, delay->from_ns),
                        loss_key(event_site(task_event(task, delay->event)), state));
        interval.amount = CLAMP(delay->taken_ns, 0, interval.amount);
        pyramid_add(pyramid, &interval);
    }
}

/* Only the costliest host's or link's: two findings' waits may be the same waits. */
static void list_held_up(const IndexBuilder *builder, int index, GArray *intervals)
{
    const GArray *wait_states = NULL;
    ARRAY_EACH (const Finding, finding, builder->explanation->findings)
        if (!wait_states && !cause_is_own(finding_culprit(builder->explanation, finding)->cause))
            wait_states = finding->wait_states;
    if (!wait_states)
        return;
    List by_task = {wait_states->data, wait_states->len};
    for (guint i = LIST_FIND(WaitState, &by_task, (uint32_t)index);
         i < wait_states->len && ARRAY_AT(WaitState, wait_states, i)->point.task == index; i++) {
        const WaitState *wait_state = ARRAY_AT(WaitState, wait_states, i);
        Interval interval = interval_of(
            wait_state->from_ns, wait_state->to_ns,
            loss_key(event_site(trace_event(builder->trace, wait_state->point)), STATE_HELD_UP));
        g_array_append_vals(intervals, &interval,
                            wait_state->point.event > trace_task(builder->trace, index)->ready);
    }
}

static int compare_ends(const void *a, const void *b)
{
    return COMPARE(((const Interval *)a)->to_ns, ((const Interval *)b)->to_ns);
}

static void list_loss(const Task *task, uint32_t index, State state, int64_t ns, GArray *intervals)
{
    const Event *event = task_event(task, index);
    Interval interval =
        interval_of(event[-1].time_ns, event->time_ns, loss_key(event_site(event), state));
    interval.amount = ns;
    g_array_append_vals(intervals, &interval, ns > 0);
}

static void add_wait_states(const IndexBuilder *builder, int index, Pyramid *pyramid)
{
    const Task *task = trace_task(builder->trace, index);
    const Delays *delays = &explanation_model(builder->explanation)->delays;
    g_autoptr(GArray) intervals = ARRAY_OF(Interval);
    for (uint32_t i = 1; i <= task->ready; i++)
        list_loss(task, i, STATE_STARTING,
                  task_event(task, i)->time_ns - task_event(task, i - 1)->time_ns -
                      delays_sum(delays, (EventRef){index, i}, NULL),
                  intervals);
    SPARSE_EACH (const Stall, stall, task->stalls) {
        int64_t asleep_ns = stall->event > task->ready ? task_asleep_ns(task, stall) : 0;
        if (asleep_ns)
            list_loss(task, stall->event, STATE_ASLEEP,
                      MIN(asleep_ns, asleep_ns + stall->run_delay_ns -
                                         delays_sum(delays, (EventRef){index, stall->event}, NULL)),
                      intervals);
    }
    list_held_up(builder, index, intervals);
    g_array_sort(intervals, compare_ends);
    ARRAY_EACH (const Interval, interval, intervals)
        pyramid_add(pyramid, interval);
}

static void add_cpus(const IndexBuilder *builder, int index, Pyramid *pyramid)
{
    const Task *task = trace_task(builder->trace, index);
    for (guint i = 0; i < task->cpu_changes->len; i++) {
        const CpuChange *change = ARRAY_AT(CpuChange, task->cpu_changes, i);
        const Event *until =
            i + 1 < task->cpu_changes->len ? task_event(task, change[1].event) : task_end(task);
        Interval interval = interval_of(task_event(task, i ? change->event : 0)->time_ns,
                                        until->time_ns, change->cpu);
        pyramid_add(pyramid, &interval);
    }
}

static void add_marks(const IndexBuilder *builder, int index, Pyramid *pyramid)
{
    const Task *task = trace_task(builder->trace, index);
    ARRAY_EACH (const TraceMark, mark, task->marks) {
        int64_t time_ns = task_event(task, mark->event)->time_ns;
        Interval interval = interval_of(time_ns, time_ns, mark->region);
        if (!mark->is_counter)
            pyramid_add(pyramid, &interval);
    }
}

static void add_samples(const IndexBuilder *builder, int index, Pyramid *pyramid)
{
    ARRAY_EACH (const CodeSample, sample, trace_task(builder->trace, index)->samples) {
        int64_t to_ns = CLAMP(sample->time_ns, 0, builder->trace->wall_ns);
        Interval interval = interval_of(MAX(to_ns - sample->cpu_ns, 0), to_ns, sample->site);
        pyramid_add(pyramid, &interval);
    }
}

static void add_readings(const IndexBuilder *builder, int index, Pyramid *pyramid)
{
    const Task *task = trace_task(builder->trace, index);
    int64_t from_ns = task_event(task, 0)->time_ns;
    ARRAY_EACH (const MeterReading, reading, task->readings) {
        int64_t to_ns = MAX(task_event(task, reading->event)->time_ns, from_ns);
        for (int i = 0; i < METER_VALUES; i++) {
            Interval interval = interval_of(from_ns, to_ns, i);
            interval.amount = (int64_t)MIN(reading->values[i], 0x1p55);
            if (interval.amount)
                pyramid_add(pyramid, &interval);
        }
        from_ns = to_ns;
    }
}

void build_other_task_tracks(IndexBuilder *builder, int index)
{
    static const struct {
        Track track;
        void (*add)(const IndexBuilder *builder, int index, Pyramid *pyramid);
    } tracks[] = {{TRACK_SENDS, add_sends},
                  {TRACK_SLEEP, add_sleep},
                  {TRACK_UNTIMED, add_untimed},
                  {TRACK_TOTALS, add_totals},
                  {TRACK_MESSAGES, add_messages},
                  {TRACK_DELAYS, add_delays},
                  {TRACK_WAIT_STATES, add_wait_states},
                  {TRACK_CPUS, add_cpus},
                  {TRACK_MARKS, add_marks},
                  {TRACK_SAMPLES, add_samples},
                  {TRACK_METER, add_readings}};
    for (size_t i = 0; i < G_N_ELEMENTS(tracks); i++) {
        Pyramid *pyramid = track_begin(builder, tracks[i].track);
        tracks[i].add(builder, index, pyramid);
        track_finish(builder, tracks[i].track, index, pyramid);
    }
    progress_add(trace_task(builder->trace, index)->events->len);
}

typedef struct {
    int64_t from_ns, to_ns;
} Span;

/* Each task's stretches, the last first. */
typedef struct {
    const Trace *trace;
    SideTable spans;
    guint *counts;
} Stretches;

static void note_stretch(void *data, TaskSite where, int64_t from_ns, int64_t to_ns)
{
    Stretches *stretches = data;
    if (!task_site_is_seen(stretches->trace, where))
        return;
    guint *count = &stretches->counts[where.task];
    Span *next = SIDE_TABLE_AT(Span, stretches->spans, where.task, *count);
    if (*count && next[-1].from_ns == to_ns) {
        next[-1].from_ns = from_ns;
    } else if (*count < trace_task(stretches->trace, where.task)->events->len) {
        *next = (Span){from_ns, to_ns};
        ++*count;
    }
}

void build_critical_path_tracks(IndexBuilder *builder)
{
    const Trace *trace = builder->trace;
    g_autofree guint *counts = g_new0(guint, trace->tasks->len);
    g_auto(SideTable) spans = SIDE_TABLE_OF(Span, trace, events);
    critical_path_follow(trace, 0, trace->wall_ns, note_stretch,
                         &(Stretches){trace, spans, counts});
    for (int task = 0; task < trace_task_count(trace); task++) {
        Pyramid *pyramid = track_begin(builder, TRACK_PATH);
        for (guint i = counts[task]; i--;) {
            const Span *span = SIDE_TABLE_AT(Span, spans, task, i);
            Interval interval = interval_of(span->from_ns, span->to_ns, 0);
            pyramid_add(pyramid, &interval);
        }
        track_finish(builder, TRACK_PATH, task, pyramid);
    }
    progress_add(trace->event_count);
}
