#include "trace/run/decode.h"

#include <math.h>
#include <string.h>

enum { LONGEST_SPIN_NS = 200000 };

LooseEnds loose_ends_new(void)
{
    return (LooseEnds){ARRAY_OF(MessageEnd), ARRAY_OF(MessageEnd), ARRAY_OF(BarrierPass),
                       ARRAY_OF(Spawn)};
}

void loose_ends_clear(LooseEnds *ends)
{
    g_array_unref(ends->sends);
    g_array_unref(ends->receives);
    g_array_unref(ends->barriers);
    g_array_unref(ends->spawns);
}

typedef struct {
    Trace *trace;
    LooseEnds *ends;
    Task task;
    int32_t index;
    GArray *regions; /* int32_t: the stream's region id to the trace's, plus one */
    GArray *stack;   /* int32_t: the regions that are open */
    guint entered;   /* the moment of the last entry */
    CountersRecord counters;
    guint counted; /* the moment up to which the counters have been shared out */
    int64_t unplaced_delay_ns;
    bool has_counters, lends_load;
} Decoder;

static Point last_point(const Decoder *decoder)
{
    return (Point){decoder->index, decoder->task.moments->len - 1};
}

static Point add_moment(Decoder *decoder, int64_t time_ns, Step step)
{
    const GArray *stack = decoder->stack;
    Moment moment = {.time_ns = MAX(time_ns, task_end(&decoder->task)->time_ns),
                     .region = stack->len ? *ARRAY_AT(int32_t, stack, stack->len - 1) : COMPUTING,
                     .dependency = NOBODY,
                     .cpu = decoder->counters.head.subject,
                     .step = (uint8_t)step};
    g_array_append_val(decoder->task.moments, moment);
    return last_point(decoder);
}

static int32_t intern_region(Trace *trace, const char *name, Activity activity)
{
    for (guint i = 0; i < trace->regions->len; i++)
        if (strcmp(ARRAY_AT(TraceRegion, trace->regions, i)->name, name) == 0)
            return (int32_t)i;
    g_array_append_vals(trace->regions, &(TraceRegion){g_strdup(name), activity}, 1);
    return (int32_t)trace->regions->len - 1;
}

static void name_region(Decoder *decoder, const RegionRecord *record)
{
    size_t room = (size_t)record->head.words * RECORD_WORD - offsetof(RegionRecord, name);
    g_autofree char *name = g_strndup((const char *)record + offsetof(RegionRecord, name), room);
    g_array_set_size(decoder->regions, MAX(decoder->regions->len, record->head.subject + 1U));
    *ARRAY_AT(int32_t, decoder->regions, record->head.subject) =
        1 + intern_region(decoder->trace, name,
                          record->activity < ACTIVITY_COUNT ? record->activity : ACTIVITY_MANAGE);
}

static void enter(Decoder *decoder, int64_t time_ns, uint16_t id)
{
    int32_t region = id < decoder->regions->len ? *ARRAY_AT(int32_t, decoder->regions, id) - 1 : -1;
    region = region < 0 ? intern_region(decoder->trace, "unknown", ACTIVITY_MANAGE) : region;
    decoder->entered = add_moment(decoder, time_ns, STEP_ENTER).moment;
    task_end(&decoder->task)->is_polling = task_end(&decoder->task)[-1].is_polling;
    g_array_append_val(decoder->stack, region);
}

static void leave(Decoder *decoder, int64_t time_ns)
{
    if (!decoder->stack->len)
        return;
    add_moment(decoder, time_ns, STEP_LEAVE);
    Moment *left = task_end(&decoder->task);
    left->is_polling =
        left[-1].step == STEP_ENTER && trace_activity(decoder->trace, left) == ACTIVITY_RECEIVE;
    g_array_set_size(decoder->stack, decoder->stack->len - 1);
}

/* Counters are read at the first call boundary after 200 µs, so what they gained belongs to the
 * latest intervals. Delay that fits nowhere came between the clock's reading and the counters'. */
static void share_out_counters(Decoder *decoder, const CountersRecord *now)
{
    const CountersRecord *before = &decoder->counters;
    Task *task = &decoder->task;
    if (decoder->has_counters) {
        if (before->run_delay_ns >= 0 && now->run_delay_ns >= before->run_delay_ns &&
            now->run_delay_ns < TIME_LIMIT_NS) {
            task->knows_run_delay = true;
            decoder->unplaced_delay_ns =
                MIN(decoder->unplaced_delay_ns + now->run_delay_ns - before->run_delay_ns,
                    TIME_LIMIT_NS);
        }
        Moment *last = task_end(task);
        last->major_faults += now->major_faults - before->major_faults;
        /* A gap between polls that is neither brief nor spent asleep is work. */
        int64_t gap_ns = last->is_polling && last->step == STEP_ENTER
                             ? last->time_ns - last[-1].time_ns - decoder->unplaced_delay_ns
                             : 0;
        if (gap_ns > LONGEST_SPIN_NS &&
            (double)now->cpu_ns - (double)before->cpu_ns > (double)gap_ns / 2)
            last->is_polling = false;
    }
    for (guint i = task->moments->len - 1; i > decoder->counted; i--) {
        Moment *moment = task_moment(task, i);
        moment->run_delay_ns =
            MIN(decoder->unplaced_delay_ns, moment->time_ns - moment[-1].time_ns);
        moment->cpu = now->head.subject;
        decoder->unplaced_delay_ns -= moment->run_delay_ns;
    }
    decoder->counted = task->moments->len - 1;
    decoder->counters = *now;
    decoder->has_counters = true;
}

static void add_message_end(Decoder *decoder, int64_t time_ns, const MessageRecord *record)
{
    bool is_send = record->head.type == RECORD_SEND;
    int32_t self = decoder->task.runtime_id;
    Point point = is_send && time_ns <= task_end(&decoder->task)->time_ns
                      ? last_point(decoder)
                      : add_moment(decoder, time_ns, STEP_NONE);
    MessageEnd end = {is_send ? self : record->peer,
                      is_send ? record->peer : self,
                      record->tag,
                      record->context,
                      time_ns,
                      record->bytes,
                      point,
                      record->head.subject == MESSAGE_OF_PROGRAM};
    g_array_append_val(is_send ? decoder->ends->sends : decoder->ends->receives, end);
}

static void add_barrier(Decoder *decoder, int64_t time_ns, const BarrierRecord *record)
{
    BarrierPass pass = {record->group,
                        record->members,
                        task_moment(&decoder->task, decoder->entered)->time_ns,
                        {decoder->index, decoder->entered},
                        {0, 0}};
    pass.left = add_moment(decoder, time_ns, STEP_NONE);
    g_array_append_val(decoder->ends->barriers, pass);
}

static void add_sample(Host *host, int64_t time_ns, const HostLoad *load)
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

static void decode_event(Decoder *decoder, int64_t time_ns, const Record *record)
{
    switch (record->head.type) {
    case RECORD_REGION:
        name_region(decoder, &record->region);
        break;
    case RECORD_ENTER:
        enter(decoder, time_ns, record->head.subject);
        break;
    case RECORD_LEAVE:
        leave(decoder, time_ns);
        break;
    case RECORD_SEND:
    case RECORD_RECEIVE:
        add_message_end(decoder, time_ns, &record->message);
        break;
    case RECORD_SPAWN:
        g_array_append_vals(decoder->ends->spawns,
                            &(Spawn){record->spawn.child, last_point(decoder)}, 1);
        break;
    case RECORD_BARRIER:
        add_barrier(decoder, time_ns, &record->barrier);
        break;
    case RECORD_COUNTERS:
        share_out_counters(decoder, &record->counters);
        break;
    case RECORD_LOAD:
        decoder->task.load_tags++;
        if (decoder->lends_load)
            add_sample(trace_host(decoder->trace, decoder->task.host), time_ns, &record->load.load);
        break;
    case RECORD_END:
        add_moment(decoder, time_ns, STEP_NONE);
        break;
    default:
        break;
    }
}

void decode_thread(Trace *trace, int host, StreamReader *reader, LooseEnds *ends)
{
    const StreamHeader *header = stream_reader_header(reader);
    const RunHost *clock = ARRAY_AT(RunHost, trace->run->hosts, host);
    g_autoptr(GArray) regions = ARRAY_OF(int32_t), stack = ARRAY_OF(int32_t);
    Decoder decoder = {.trace = trace,
                       .ends = ends,
                       .task = {g_strdup(header->program), host, header->pid, header->task,
                                ARRAY_OF(Moment), header->flags & STREAM_ENDED, false, 0},
                       .index = (int32_t)trace->tasks->len,
                       .regions = regions,
                       .stack = stack,
                       .lends_load = !trace_host(trace, host)->samples->len};
    Moment start = {
        .time_ns = run_align(clock, header->start_ns), .region = COMPUTING, .dependency = NOBODY};
    g_array_append_val(decoder.task.moments, start);
    for (Event event; stream_reader_next(reader, &event);)
        decode_event(&decoder, run_align(clock, event.time_ns), event.record);
    /* So that the last moment tells which call a task died in. */
    if (stack->len)
        add_moment(&decoder, task_end(&decoder.task)->time_ns, STEP_NONE);
    g_array_append_val(trace->tasks, decoder.task);
}

void decode_host(Trace *trace, int index, StreamReader *reader)
{
    Host *host = trace_host(trace, index);
    const RunHost *clock = ARRAY_AT(RunHost, trace->run->hosts, index);
    for (Event event; stream_reader_next(reader, &event);) {
        if (event.record->head.type == RECORD_LOAD)
            add_sample(host, run_align(clock, event.time_ns), &event.record->load.load);
        if (event.record->head.type != RECORD_PROCESS || !host->samples->len)
            continue;
        ProcessRecord process = event.record->process;
        process.name[sizeof process.name - 1] = '\0';
        process.cpu_ns = CLAMP(process.cpu_ns, 0, 1000000 * NS_PER_S);
        g_array_append_val(host->processes, process);
        ARRAY_AT(HostSample, host->samples, host->samples->len - 1)->process_count++;
    }
}
