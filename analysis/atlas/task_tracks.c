/* The tracks of each task. */
#include "analysis/atlas/charting.h"

#include "analysis/tally/tally.h"
#include "common/parallel.h"
#include "trace/run/moments.h"

typedef struct {
    uint64_t key;
    guint index; /* among all nests */
} NestIndex;

typedef struct {
    Piece piece;
    Nest nest;
} OpenCall;

typedef struct {
    Charting *charting;
    Ledger nests; /* NestIndex: those that this task has used */
    OpenCall *open;
    size_t depth, room;
    uint32_t *times_open; /* for each region */
    int64_t off_cpu_ns;
    Pyramid *pyramid;
} Stack;

static guint index_of(Stack *stack, Nest nest)
{
    uint64_t key = (uint64_t)nest.site << 28 | (uint64_t)(nest.parent + 1) << 7 |
                   (uint64_t)nest.depth << 1 | nest.is_recursive;
    NestIndex *own = ledger_find(&stack->nests, key);
    if (own)
        return own->index;
    Charting *charting = stack->charting;
    g_mutex_lock(&charting->lock);
    KnownNest *known = ledger_at(&charting->nests, key);
    known->nest = nest;
    guint index = (guint)(known - ARRAY_AT(KnownNest, charting->nests.rows, 0));
    g_mutex_unlock(&charting->lock);
    return ((NestIndex *)ledger_add(&stack->nests, key))->index = index;
}

static Nest enter(Stack *stack, int32_t site, int64_t time_ns)
{
    const Trace *trace = stack->charting->trace;
    Nest nest = {site, NOBODY, 0, stack->times_open[trace_site(trace, site)->region]++ > 0};
    if (stack->depth) {
        const Nest *around = &stack->open[stack->depth - 1].nest;
        nest.parent = around->site;
        nest.depth = MIN(around->depth +
                             (trace_site_region(trace, around->site)->activity == ACTIVITY_COMPUTE),
                         MAX_NEST_DEPTH);
    }
    if (stack->depth == stack->room)
        stack->open = g_renew(OpenCall, stack->open, stack->room = 2 * stack->room + 8);
    OpenCall *call = &stack->open[stack->depth++];
    *call = (OpenCall){piece_of(time_ns, time_ns, index_of(stack, nest)), nest};
    call->piece.peer = call->piece.tag = NOBODY;
    call->piece.lost_ns = stack->off_cpu_ns;
    return nest;
}

static void leave(Stack *stack, int64_t time_ns)
{
    OpenCall *call = &stack->open[--stack->depth];
    stack->times_open[trace_site(stack->charting->trace, call->nest.site)->region]--;
    call->piece.to_ns = time_ns;
    call->piece.amount = piece_length_ns(&call->piece);
    call->piece.lost_ns = stack->off_cpu_ns - call->piece.lost_ns;
    pyramid_add(stack->pyramid, &call->piece);
}

static int64_t sound_bytes(uint64_t bytes)
{
    return (int64_t)MIN(bytes, UINT64_C(1) << 44);
}

static void note_message(Piece *call, int32_t peer, int32_t tag, uint64_t bytes)
{
    call->bytes += sound_bytes(bytes);
    if (call->peer < 0) {
        call->peer = MAX(peer, NOBODY);
        call->tag = tag;
    }
}

void chart_calls(Charting *charting, int index)
{
    const Task *task = trace_task(charting->trace, index);
    g_autofree uint32_t *times_open = g_new0(uint32_t, charting->trace->regions->len + 1);
    Stack stack = {charting, LEDGER_OF(NestIndex), .times_open = times_open,
                   .pyramid = charting_begin(charting, FORM_MIX | FORM_GROUP)};
    const Stall *stall = ARRAY_AT(Stall, task->stalls, 0);
    const Amount *amount = ARRAY_AT(Amount, task->amounts, 0);
    for (uint32_t i = 1, sends = 0; i < task->moments->len; i++) {
        const Moment *moment = task_moment(task, i);
        Piece outside = {0}, *call = stack.depth ? &stack.open[stack.depth - 1].piece : &outside;
        if (moment->has_stall) {
            stack.off_cpu_ns += stall->run_delay_ns + stall->absent_ns;
            stall++;
        }
        const Receipt *receipt =
            moment->need == NEEDS_MESSAGE ? task_receipt(task, moment->index) : NULL;
        if (receipt && receipt->kind == END_OF_PROGRAM)
            note_message(call, receipt->send.task, receipt->tag, receipt->bytes);
        if (moment->has_amount) {
            call->count = amount->calls;
            call->bytes = MAX(call->bytes, sound_bytes(amount->bytes));
            amount++;
        }
        if (moment->step == STEP_ENTER && i + 1 < task->moments->len && moment[1].place) {
            Nest nest = enter(&stack, moment_site(moment + 1), moment->time_ns);
            call = &stack.open[stack.depth - 1].piece;
            if (moment[1].activity == ACTIVITY_COMPUTE)
                charting->depths[index] = MAX(charting->depths[index], nest.depth + 1);
        }
        for (const Send *send;
             sends < task->sends->len && (send = task_send(task, sends))->moment <= i; sends++)
            if (send->kind == END_OF_PROGRAM)
                note_message(call, send->receipt.task, send->tag, send->bytes);
        if (moment->step == STEP_LEAVE && stack.depth)
            leave(&stack, moment->time_ns);
    }
    while (stack.depth)
        leave(&stack, task_end(task)->time_ns);
    charting_finish(charting, TRACK_CALLS, index, stack.pyramid);
    ledger_clear(&stack.nests);
    g_free(stack.open);
    progress_add(task->moments->len);
}

static void add_flights(const Charting *charting, int index, Pyramid *pyramid)
{
    const Trace *trace = charting->trace;
    const Task *task = trace_task(trace, index);
    ARRAY_EACH (const Receipt, receipt, task->receipts) {
        if (receipt->send.task < 0 || receipt->kind != END_OF_PROGRAM)
            continue;
        const Moment *received = task_moment(task, receipt->moment);
        int64_t sent_ns = trace_time(trace, trace_cause(trace, task, received));
        Piece flight =
            piece_of(MIN(sent_ns, received->time_ns), received->time_ns, receipt->send.task);
        flight.bytes = sound_bytes(receipt->bytes);
        flight.tag = receipt->tag;
        flight.lost_ns =
            received->time_ns -
            task_moment(task, wait_start(task, wait_first(task, receipt->moment)))->time_ns;
        pyramid_add(pyramid, &flight);
    }
}

static bool is_found_guilty(const Explanation *explanation, int culprit)
{
    ARRAY_EACH (const Finding, finding, explanation->findings)
        if (finding->culprit == culprit)
            return true;
    return false;
}

static void add_thefts(const Charting *charting, int index, Pyramid *pyramid)
{
    const Task *task = trace_task(charting->trace, index);
    ARRAY_EACH (const Theft, theft,
                &explanation_model(charting->explanation)->thefts.of_task[index]) {
        State state =
            is_found_guilty(charting->explanation, theft->culprit) ? STATE_ROBBED : STATE_RUNNABLE;
        Piece piece = piece_of(theft->from_ns, MAX(theft->to_ns, theft->from_ns),
                               loss_key(moment_site(task_moment(task, theft->moment)), state));
        piece.amount = CLAMP(theft->taken_ns, 0, piece.amount);
        pyramid_add(pyramid, &piece);
    }
}

/* Only the costliest host's or link's: two findings' waits may be the same waits. */
static void add_holdups(const Charting *charting, int index, Pyramid *pyramid)
{
    const GArray *holdups = NULL;
    ARRAY_EACH (const Finding, finding, charting->explanation->findings)
        if (!holdups && !cause_is_own(finding_culprit(charting->explanation, finding)->cause))
            holdups = finding->holdups;
    if (!holdups)
        return;
    List by_task = {holdups->data, holdups->len};
    for (guint i = LIST_FIND(Holdup, &by_task, (uint32_t)index);
         i < holdups->len && ARRAY_AT(Holdup, holdups, i)->point.task == index; i++) {
        const Holdup *holdup = ARRAY_AT(Holdup, holdups, i);
        Piece piece = piece_of(
            holdup->from_ns, holdup->to_ns,
            loss_key(moment_site(trace_moment(charting->trace, holdup->point)), STATE_HELD_UP));
        pyramid_add(pyramid, &piece);
    }
}

static void add_cpus(const Charting *charting, int index, Pyramid *pyramid)
{
    const Task *task = trace_task(charting->trace, index);
    for (guint i = 0; i < task->cpu_changes->len; i++) {
        const CpuChange *change = ARRAY_AT(CpuChange, task->cpu_changes, i);
        const Moment *until =
            i + 1 < task->cpu_changes->len ? task_moment(task, change[1].moment) : task_end(task);
        Piece piece = piece_of(task_moment(task, i ? change->moment : 0)->time_ns, until->time_ns,
                               change->cpu);
        pyramid_add(pyramid, &piece);
    }
}

static void add_marks(const Charting *charting, int index, Pyramid *pyramid)
{
    const Task *task = trace_task(charting->trace, index);
    ARRAY_EACH (const TraceMark, mark, task->marks) {
        int64_t time_ns = task_moment(task, mark->moment)->time_ns;
        Piece piece = piece_of(time_ns, time_ns, mark->region);
        if (!mark->is_counter)
            pyramid_add(pyramid, &piece);
    }
}

static void add_samples(const Charting *charting, int index, Pyramid *pyramid)
{
    ARRAY_EACH (const CodeSample, sample, trace_task(charting->trace, index)->samples) {
        int64_t to_ns = CLAMP(sample->time_ns, 0, charting->trace->wall_ns);
        Piece piece = piece_of(MAX(to_ns - sample->cpu_ns, 0), to_ns, sample->site);
        pyramid_add(pyramid, &piece);
    }
}

static void add_readings(const Charting *charting, int index, Pyramid *pyramid)
{
    const Task *task = trace_task(charting->trace, index);
    int64_t from_ns = task_moment(task, 0)->time_ns;
    ARRAY_EACH (const MeterReading, reading, task->readings) {
        int64_t to_ns = MAX(task_moment(task, reading->moment)->time_ns, from_ns);
        for (int i = 0; i < METER_VALUES; i++) {
            Piece piece = piece_of(from_ns, to_ns, i);
            piece.amount = (int64_t)MIN(reading->values[i], 0x1p55);
            if (piece.amount)
                pyramid_add(pyramid, &piece);
        }
        from_ns = to_ns;
    }
}

void chart_rest_of_task(Charting *charting, int index)
{
    static const struct {
        Track track;
        Form form;
        void (*add)(const Charting *charting, int index, Pyramid *pyramid);
    } tracks[] = {{TRACK_FLIGHTS, FORM_GROUP, add_flights}, {TRACK_THEFTS, FORM_MIX, add_thefts},
                  {TRACK_HOLDUPS, FORM_MIX, add_holdups},   {TRACK_CPUS, FORM_MIX, add_cpus},
                  {TRACK_MARKS, FORM_GROUP, add_marks},     {TRACK_SAMPLES, FORM_MIX, add_samples},
                  {TRACK_METER, FORM_MIX, add_readings}};
    for (size_t i = 0; i < G_N_ELEMENTS(tracks); i++) {
        Pyramid *pyramid = charting_begin(charting, tracks[i].form);
        tracks[i].add(charting, index, pyramid);
        charting_finish(charting, tracks[i].track, index, pyramid);
    }
    progress_add(trace_task(charting->trace, index)->moments->len);
}

typedef struct {
    int64_t from_ns, to_ns;
} Span;

/* Each task's stretches, the last first. */
typedef struct {
    const Trace *trace;
    Annex spans;
    guint *counts;
} Stretches;

static void note_stretch(void *data, Doing doing, int64_t from_ns, int64_t to_ns)
{
    Stretches *stretches = data;
    guint *count = &stretches->counts[doing.task];
    Span *next = ANNEX_AT(Span, stretches->spans, doing.task, *count);
    if (*count && next[-1].from_ns == to_ns) {
        next[-1].from_ns = from_ns;
    } else if (*count < trace_task(stretches->trace, doing.task)->moments->len) {
        *next = (Span){from_ns, to_ns};
        ++*count;
    }
}

void chart_critical_path(Charting *charting)
{
    const Trace *trace = charting->trace;
    g_autofree guint *counts = g_new0(guint, trace->tasks->len);
    g_auto(Annex) spans = ANNEX_OF(Span, trace, moments);
    critical_path_follow(trace, 0, trace->wall_ns, note_stretch,
                         &(Stretches){trace, spans, counts});
    for (int task = 0; task < trace_task_count(trace); task++) {
        Pyramid *pyramid = charting_begin(charting, FORM_MIX);
        for (guint i = counts[task]; i--;) {
            const Span *span = ANNEX_AT(Span, spans, task, i);
            Piece piece = piece_of(span->from_ns, span->to_ns, 0);
            pyramid_add(pyramid, &piece);
        }
        charting_finish(charting, TRACK_PATH, task, pyramid);
    }
    progress_add(trace->moment_count);
}
