#include "trace/run/decode.h"

#include "common/parallel.h"
#include "trace/run/decoder.h"

#include <math.h>
#include <string.h>

enum { REPORT_EVERY_BYTES = 1 << 20 };

typedef struct {
    size_t offset, bytes;
    bool is_dense;
} ListRoom;

enum { LISTS = 12 };

static uint64_t most_gap_changes(const Census *census)
{
    return census->records[RECORD_GAP] + census->records[RECORD_END] + census->in_gaps + 1;
}

uint64_t decode_most_events(const Census *census)
{
    const uint64_t *of = census->records;
    return of[RECORD_ENTER] + of[RECORD_CALL] + of[RECORD_STILL_OPEN] + of[RECORD_LEAVE] +
           2 * (of[RECORD_FOLD] + most_gap_changes(census) + of[RECORD_SEND]) + of[RECORD_MARK] +
           of[RECORD_VALUE] + of[RECORD_SENT] + of[RECORD_RECEIVE] + of[RECORD_BARRIER] +
           of[RECORD_COLLECTED] + of[RECORD_PROGRESS] + 2;
}

/* The most that a task's lists can take, given what each record below adds to them. */
static void size_lists(const Census *census, ListRoom rooms[LISTS])
{
    const uint64_t *of = census->records;
    uint64_t leaves = of[RECORD_LEAVE] + of[RECORD_FOLD] + most_gap_changes(census),
             unseen = of[RECORD_UNSEEN] + of[RECORD_EARLIER] + of[RECORD_FREED],
             marks = of[RECORD_MARK] + of[RECORD_VALUE], events = decode_most_events(census);
    const ListRoom all[LISTS] = {
        {offsetof(Task, events), sizeof(Event) * events, true},
        {offsetof(Task, sends), sizeof(Send) * (of[RECORD_SEND] + unseen), true},
        {offsetof(Task, receipts), sizeof(Receipt) * (of[RECORD_RECEIVE] + unseen), true},
        {offsetof(Task, collective_calls), sizeof(CollectiveCall) * census_collective_calls(census),
         false},
        {offsetof(Task, stalls), sizeof(Stall) * (of[RECORD_COUNTERS] ? events : 0), false},
        {offsetof(Task, amounts), sizeof(Amount) * leaves, false},
        {offsetof(Task, marks), sizeof(TraceMark) * marks, false},
        {offsetof(Task, cpu_changes), sizeof(CpuChange) * (of[RECORD_CPU] + of[RECORD_COUNTERS]),
         false},
        {offsetof(Task, untimed), sizeof(Untimed) * of[RECORD_COUNT], false},
        {offsetof(Task, samples), sizeof(CodeSample) * of[RECORD_SAMPLE], false},
        {offsetof(Task, readings), sizeof(MeterReading) * of[RECORD_METER], false},
        {offsetof(Task, steps), sizeof(CountedStep) * of[RECORD_PROGRESS], false},
    };
    memcpy(rooms, all, sizeof all);
}

size_t decode_room(const Census *census)
{
    ListRoom rooms[LISTS];
    size_lists(census, rooms);
    size_t room = 0;
    for (int i = 0; i < LISTS; i++)
        room += store_room(rooms[i].bytes);
    return room;
}

void decode_add_task(Trace *trace, const StreamHeader *header, const Census *census, int host,
                     int job)
{
    Task task = {.name = g_strdup(header->program),
                 .host = host,
                 .pid = header->pid,
                 .thread = header->thread,
                 .runtime = header->runtime,
                 .runtime_id = header->task,
                 .job = job,
                 .ranks = header->ranks,
                 /* Many a helper ends by exec or _exit, and nothing was waiting for it. */
                 .has_ended = header->flags & (STREAM_ENDED | STREAM_UNASKED),
                 .ended_its_process = header->flags & STREAM_ALL_ENDED,
                 .is_unasked = header->flags & STREAM_UNASKED,
                 .ends_unrecorded =
                     (header->flags & (STREAM_UNASKED | STREAM_CLOSED)) == STREAM_UNASKED,
                 .was_sampled = header->flags & STREAM_SAMPLED,
                 .team = {ARRAY_OF(TeamThread), ARRAY_OF(ThreadSpan), .waited_ns = 0},
                 .totals = ARRAY_OF(CountedCalls),
                 .volumes = ARRAY_OF(VolumeRecord),
                 .is_trimmed = header->flags & STREAM_TRIMMED,
                 .last_call = NOBODY,
                 .awaited = ANY};
    ListRoom rooms[LISTS];
    size_lists(census, rooms);
    for (int i = 0; i < LISTS; i++)
        ((List *)(void *)((char *)&task + rooms[i].offset))->data =
            store_take(trace->store, rooms[i].bytes, rooms[i].is_dense);
    LIST_ADD(Event, task.events)->time_ns =
        run_align(ARRAY_AT(RunHost, trace->run->hosts, host), header->start_ns) - trace->origin_ns;
    g_array_append_val(trace->tasks, task);
}

static inline const Place *place_of(Decoder *decoder, GArray *places, uint16_t id)
{
    return id < places->len && ARRAY_AT(Place, places, id)->place
               ? ARRAY_AT(Place, places, id)
               : decoder_place(decoder, places, id);
}

static inline void enter(Decoder *decoder, int64_t time_ns, const Place *place)
{
    Event *event = decoder_add_event(decoder, time_ns, STEP_ENTER, NEEDS_NOTHING, 0);
    event->is_polling =
        event[-1].is_polling && event->time_ns - event[-1].time_ns <= LONGEST_SPIN_NS;
    decoder->task.awaited = ANY;
    decoder->names_sender = false;
    if (++decoder->depth == decoder->frame_room)
        decoder->frames = g_renew(Frame, decoder->frames, decoder->frame_room *= 2);
    *decoder_frame(decoder) = (Frame){*place, decoder_last(decoder), 1, 0};
}

/* What the call waited for last, if it ended then, is the same event. */
static inline void leave(Decoder *decoder, int64_t time_ns)
{
    if (!decoder->depth)
        return;
    if (decoder->unfinished_send)
        decode_departure(decoder, time_ns);
    const Frame *frame = decoder_frame(decoder);
    Event *left = task_end(&decoder->task);
    if (left->need && left->step == STEP_NONE && left->time_ns >= time_ns) {
        left->step = STEP_LEAVE;
    } else {
        left = decoder_add_event(decoder, time_ns, STEP_LEAVE, NEEDS_NOTHING, 0);
        left->is_polling = frame->place.may_poll && left[-1].step == STEP_ENTER;
        decoder->task.has_polled |= left->is_polling;
    }
    if (frame->calls != 1 || frame->bytes) {
        left->has_amount = true;
        *LIST_ADD(Amount, decoder->task.amounts) =
            (Amount){decoder_last(decoder), frame->calls, frame->bytes};
    }
    decoder->depth--;
}

static void unfold(Decoder *decoder, int64_t time_ns, const FoldRecord *fold)
{
    const Place *place = place_of(decoder, decoder->sites, fold->head.subject);
    bool is_wait = place->may_poll &&
                   is_spin(fold->count, fold->inside_ns, (int64_t)fold->span_ns - fold->inside_ns);
    enter(decoder, time_ns, place);
    decoder_frame(decoder)->calls = fold->count;
    decoder_frame(decoder)->bytes = fold->bytes;
    leave(decoder, task_end(&decoder->task)->time_ns + (is_wait ? fold->span_ns : fold->inside_ns));
}

static void add_mark(Decoder *decoder, int64_t time_ns, const Record *record)
{
    bool is_counter = record->head.type == RECORD_VALUE;
    decoder_add_event(decoder, time_ns, STEP_NONE, NEEDS_NOTHING, 0);
    *LIST_ADD(TraceMark, decoder->task.marks) =
        (TraceMark){decoder_last(decoder), decoder_region(decoder, record->head.subject),
                    is_counter ? record->value.value : NAN, is_counter};
}

static void add_host_sample(Host *host, int64_t time_ns, const HostLoad *load)
{
    HostSample sample = {time_ns, *load, host->processes->len, 0};
    sample.load.span_ns = CLAMP(load->span_ns, 1, TIME_LIMIT_NS);
    for (int i = 0; i < LOAD_COUNT; i++)
        sample.load.value[i] =
            load->value[i] >= 0 && isfinite(load->value[i]) ? load->value[i] : NAN;
    if (!host->samples->len ||
        time_ns > ARRAY_AT(HostSample, host->samples, host->samples->len - 1)->time_ns)
        g_array_append_val(host->samples, sample);
}

/* A tag is dated when the task saw the sample, which is some time after it was taken. Unless one
 * was missed, each goes back to the one before. */
static void add_load_tag(Host *host, int64_t time_ns, HostLoad load)
{
    if (host->samples->len) {
        int64_t since_ns =
            time_ns - ARRAY_AT(HostSample, host->samples, host->samples->len - 1)->time_ns;
        load.span_ns = (double)since_ns < 1.5 * (double)load.span_ns ? since_ns : load.span_ns;
    }
    add_host_sample(host, time_ns, &load);
}

static void change_gap(Decoder *decoder, int64_t time_ns, Gap gap, bool is_resumed)
{
    Task *task = &decoder->task;
    if (decoder->gap) {
        int64_t began_ns = task_event(task, decoder_frame(decoder)->entered)->time_ns;
        leave(decoder, time_ns);
        *(decoder->gap == GAP_COUNTED ? &task->counted_ns : &task->paused_ns) +=
            task_end(task)->time_ns - began_ns;
        decoder->has_crossed_gap |= !decoder->has_progress;
    }
    if ((decoder->gap = gap)) {
        Place place = decoder_gap_place(decoder, gap);
        enter(decoder, time_ns, &place);
        decoder_frame(decoder)->calls = !is_resumed;
    }
}

static int64_t gain_within(int64_t before, int64_t now, int64_t most)
{
    return (int64_t)MIN(now > before ? (uint64_t)now - (uint64_t)before : 0, (uint64_t)most);
}

static void add_step(Decoder *decoder, int64_t time_ns, const ProgressRecord *now)
{
    const int64_t most = INT64_C(1) << 56;
    const ProgressRecord *before = &decoder->progress;
    Task *task = &decoder->task;
    if (time_ns > task_end(task)->time_ns)
        decoder_add_event(decoder, time_ns, STEP_NONE, NEEDS_NOTHING, 0);
    int64_t length_ns = task_end(task)->time_ns - task_event(task, decoder->progressed)->time_ns,
            inside_ns = gain_within(before->inside_ns, now->inside_ns, length_ns);
    if (decoder->has_progress && length_ns)
        *LIST_ADD(CountedStep, task->steps) = (CountedStep){
            decoder_last(decoder),
            decoder->progressed,
            inside_ns,
            gain_within(before->messaging_ns, now->messaging_ns, inside_ns),
            0,
            (uint64_t)gain_within((int64_t)before->exchanges, (int64_t)now->exchanges, most),
            (uint64_t)gain_within((int64_t)before->bytes, (int64_t)now->bytes, most)};
    decoder->progress = *now;
    decoder->progressed = decoder_last(decoder);
    decoder->has_progress = true;
}

/* What a thread lost during a gap with no steps cannot be placed. */
static void count_across_gap(Decoder *decoder, const CountersRecord *record)
{
    if (decoder->has_counters && decoder->counters.run_delay_ns >= 0 &&
        record->run_delay_ns > decoder->counters.run_delay_ns)
        decoder->task.gap_delay_ns += MIN(record->run_delay_ns - decoder->counters.run_delay_ns,
                                          TIME_LIMIT_NS - decoder->task.gap_delay_ns);
    decoder->has_counters = decoder->has_crossed_gap = false;
    decode_counters(decoder, record);
}

/* Only the checkpoint at which a trimmed stream begins has news. */
static void decode_checkpoint(Decoder *decoder, int64_t time_ns, const TimedRecord *timed)
{
    if (!decoder->task.is_trimmed || decoder->has_counters || decoder->has_crossed_gap)
        return;
    if (timed->record->head.type == RECORD_EARLIER) {
        decode_unmatched(decoder, time_ns, timed);
    } else {
        enter(decoder, time_ns, place_of(decoder, decoder->sites, timed->record->head.subject));
        decoder_frame(decoder)->calls = 0;
    }
}

static inline void decode_event(Decoder *decoder, int64_t time_ns, const TimedRecord *timed)
{
    const Record *record = timed->record;
    switch (record->head.type) {
    case RECORD_REGION:
        decode_region_name(decoder, &record->region);
        break;
    case RECORD_SITE:
        decode_site_name(decoder, &record->site);
        break;
    case RECORD_FILE:
        decode_file_name(decoder, &record->file);
        break;
    case RECORD_THREAD:
    case RECORD_AFFINITY:
    case RECORD_LAUNCH:
        decode_team(decoder, time_ns, record);
        break;
    case RECORD_PEAK:
        decoder->task.peak_bytes = MIN(record->amount.bytes, UINT64_C(1) << 56);
        break;
    case RECORD_ENTER:
    case RECORD_CALL:
        enter(decoder, time_ns,
              place_of(decoder,
                       record->head.type == RECORD_CALL ? decoder->sites : decoder->regions,
                       record->head.subject));
        break;
    case RECORD_LEAVE:
        leave(decoder, time_ns);
        break;
    case RECORD_FOLD:
        unfold(decoder, time_ns, &record->fold);
        break;
    case RECORD_AMOUNT:
        decoder_frame(decoder)->bytes += record->amount.bytes;
        break;
    case RECORD_REPEATS:
        decoder_frame(decoder)->calls = (uint32_t)MIN(record->amount.bytes, UINT32_MAX);
        break;
    case RECORD_AWAIT:
        decoder->task.awaited = record->await.peer;
        decoder->names_sender = record->await.peer != ANY;
        break;
    case RECORD_CPU:
        decoder_note_cpu(decoder, record->head.subject);
        break;
    case RECORD_MARK:
    case RECORD_VALUE:
        add_mark(decoder, time_ns, record);
        break;
    case RECORD_COUNTERS:
        (decoder->has_crossed_gap ? count_across_gap : decode_counters)(decoder, &record->counters);
        break;
    case RECORD_GAP:
        if (record->head.subject == decoder->gap)
            break;
        change_gap(decoder, time_ns, MIN(record->head.subject, GAP_COUNTED), false);
        decoder->has_progress = false;
        break;
    case RECORD_PROGRESS:
        if (decoder->gap == GAP_COUNTED)
            add_step(decoder, time_ns, &record->progress);
        break;
    case RECORD_EARLIER:
    case RECORD_STILL_OPEN:
        decode_checkpoint(decoder, time_ns, timed);
        break;
    case RECORD_LOAD:
        decoder->task.load_tags++;
        if (decoder->supplies_load)
            add_load_tag(trace_host(decoder->trace, decoder->task.host), time_ns,
                         record->load.load);
        break;
    case RECORD_LIMIT:
        decoder->task.limit = MIN(record->head.subject, LIMIT_FILE);
        decoder->task.limit_bytes = MAX(record->amount.bytes, 1);
        decoder->task.limited_ns = time_ns;
        break;
    case RECORD_END:
        change_gap(decoder, time_ns, GAP_NONE, false);
        decoder_add_event(decoder, time_ns, STEP_NONE, NEEDS_NOTHING, 0);
        break;
    default:
        if (record->head.type >= RECORD_COUNT && record->head.type <= RECORD_VOLUME)
            decode_inside(decoder, time_ns, record);
        else
            decode_unmatched(decoder, time_ns, timed);
    }
}

/* Returns how many times the tracer read its clock. */
static uint64_t decode_events(Decoder *decoder, StreamReader *reader, const Census *census)
{
    Census read = {0};
    uint64_t readings = 0, words = 0;
    int64_t host_ns = -1, time_ns = 0;
    for (TimedRecord timed; stream_reader_next(reader, &timed);) {
        if ((decoder->has_changed = !census_add(&read, &timed.record->head, census)))
            break;
        if (timed.time_ns != host_ns)
            time_ns = decoder_time(decoder, host_ns = timed.time_ns);
        int type = timed.record->head.type;
        /* A region that began before a gap may end in it. */
        Gap gap = type == RECORD_LEAVE || type == RECORD_CALL ? decoder->gap : GAP_NONE;
        if (gap)
            change_gap(decoder, time_ns, GAP_NONE, false);
        decode_event(decoder, time_ns, &timed);
        if (gap)
            change_gap(decoder, time_ns, gap, true);
        readings += type == RECORD_FOLD ? 2 * (uint64_t)timed.record->fold.count
                                        : type == RECORD_CALL || type == RECORD_LEAVE;
        if ((words += timed.record->head.words) >= REPORT_EVERY_BYTES / RECORD_WORD) {
            progress_add(words * RECORD_WORD);
            words = 0;
        }
    }
    change_gap(decoder, time_ns, GAP_NONE, false);
    progress_add(words * RECORD_WORD);
    return readings;
}

/* Beyond what any call's records cost. */
static double probes_cost_ns(const Task *task)
{
    double cost_ns = 0;
    ARRAY_EACH (const Untimed, untimed, task->untimed)
        cost_ns += (double)untimed->calls * task->counted_cost_ns;
    for (guint i = 1; task->timed_cost_ns > 2 * task->step_cost_ns && i < task->events->len; i++)
        if (task_event(task, i)->step == STEP_LEAVE &&
            task_event(task, i)->activity == ACTIVITY_COMPUTE)
            cost_ns += task->timed_cost_ns - 2 * task->step_cost_ns;
    return cost_ns;
}

/* If nothing was left to see a task go, its host's samples tell how long it outlived its last
 * record. A snapshot's samples were copied after its threads, and so tell nothing of that. */
static int64_t last_alive_ns(const Decoder *decoder, const StreamReader *reader)
{
    const Task *task = &decoder->task;
    const Host *host = trace_host(decoder->trace, task->host);
    int64_t last_ns = task_end(task)->time_ns;
    if (task->was_seen_to_go || task_end(task)->is_polling || decoder->trace->run->is_snapshot ||
        stream_reader_damage(reader) || stream_reader_header(reader)->flags & STREAM_CUT_SHORT ||
        !host->processes->len)
        return last_ns;
    for (guint i = host->samples->len; i-- > 0;) {
        const HostSample *sample = ARRAY_AT(HostSample, host->samples, i);
        int64_t began_ns = sample_start_ns(sample);
        if (began_ns <= last_ns)
            break;
        if (sample_find_job_process(host, sample, task->pid))
            return began_ns;
    }
    return last_ns;
}

bool decode_thread(Trace *trace, int index, StreamReader *reader, const Census *census,
                   bool supplies_load, Unmatched *unmatched)
{
    const StreamHeader *header = stream_reader_header(reader);
    g_autoptr(GArray) regions = ARRAY_OF(Place), sites = ARRAY_OF(Place),
                      open_collective_calls = ARRAY_OF(uint32_t);
    Decoder decoder = {.trace = trace,
                       .unmatched = unmatched,
                       .task = *trace_task(trace, index),
                       .regions = regions,
                       .sites = sites,
                       .frames = g_new0(Frame, 8),
                       .frame_room = 8,
                       .open_collective_calls = open_collective_calls,
                       .supplies_load = supplies_load,
                       .has_bytes_by_peer = header->version < 2 && !trace->run->source};
    Task *task = &decoder.task;
    task->step_cost_ns = header->record_cost_ps / 1000.0;
    double readings = (double)decode_events(&decoder, reader, census);
    double overhead_ns =
        (double)header->overhead_ns + readings * task->step_cost_ns + probes_cost_ns(task);
    task->overhead_ns =
        header->record_cost_ps ? (int64_t)CLAMP(overhead_ns, 0, (double)TIME_LIMIT_NS) : -1;
    task->last_call = (int32_t)decoder_frame(&decoder)->place.place - 1;
    task->last_read = decoder.counted;
    task->was_seen_to_go = task->has_ended || census->records[RECORD_END];
    /* So that the last event tells which call a task died in. */
    int64_t alive_ns = last_alive_ns(&decoder, reader);
    if (decoder.depth || alive_ns > task_end(task)->time_ns)
        decoder_add_event(&decoder, alive_ns, STEP_NONE, NEEDS_NOTHING, 0);
    else if (task_end(task)->is_polling && !task->has_ended)
        task->last_call = event_site(task_end(task));
    if (!task->has_ended || task->ends_unrecorded)
        decode_last_stall(&decoder);
    if (task->is_unasked && decoder.team_ns > task_end(task)->time_ns && !decoder.depth)
        decoder_add_event(&decoder, decoder.team_ns, STEP_NONE, NEEDS_NOTHING, 0);
    if (trace->run->source) { /* no export has the totals that say where that time went */
        task->paused_ns += task->counted_ns;
        task->counted_ns = 0;
    }
    decode_team_delays(task);
    decode_sort_samples(task);
    *trace_task(trace, index) = *task;
    g_free(decoder.frames);
    return !decoder.has_changed;
}

void decode_host(Trace *trace, int index, StreamReader *reader, NetworkDecoder *network)
{
    Host *host = trace_host(trace, index);
    const RunHost *clock = ARRAY_AT(RunHost, trace->run->hosts, index);
    for (TimedRecord timed; stream_reader_next(reader, &timed);) {
        int64_t time_ns = run_align(clock, timed.time_ns) - trace->origin_ns;
        decode_network(network, index, time_ns, timed.record);
        if (timed.record->head.type == RECORD_LOAD)
            add_host_sample(host, time_ns, &timed.record->load.load);
        guint cpu = timed.record->head.subject;
        if (timed.record->head.type == RECORD_PLACE && cpu < MOST_CPUS)
            *ARRAY_AT(PlaceRecord, g_array_set_size(host->places, MAX(host->places->len, cpu + 1)),
                      cpu) = timed.record->place;
        if (timed.record->head.type != RECORD_PROCESS || !host->samples->len)
            continue;
        ProcessRecord process;
        record_copy(&process, sizeof process, &timed.record->head);
        host->knows_states |= process.state != 0;
        process.name[sizeof process.name - 1] = '\0';
        process.cpu_ns = CLAMP(process.cpu_ns, 0, 1000000 * NS_PER_S);
        g_array_append_val(host->processes, process);
        ARRAY_AT(HostSample, host->samples, host->samples->len - 1)->process_count++;
    }
}
