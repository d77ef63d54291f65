#include "trace/run/decoder.h"

#include <math.h>
#include <string.h>

enum { LONGEST_SPIN_NS = 200000, LOOP_OVERHEAD_NS = 1000 };

static int32_t open_site(const Decoder *decoder)
{
    return decoder->stack->len ? *ARRAY_AT(int32_t, decoder->stack, decoder->stack->len - 1)
                               : NOBODY;
}

Point decoder_add_moment(Decoder *decoder, int64_t time_ns, Step step)
{
    int32_t site = open_site(decoder);
    Moment moment = {.time_ns = MAX(time_ns, task_end(&decoder->task)->time_ns),
                     .region = site == NOBODY
                                   ? COMPUTING
                                   : ARRAY_AT(TraceSite, decoder->trace->sites, site)->region,
                     .dependency = NOBODY,
                     .site = site,
                     .calls = step == STEP_ENTER,
                     .cpu = decoder->cpu,
                     .step = (uint8_t)step};
    g_array_append_val(decoder->task.moments, moment);
    return decoder_last_point(decoder);
}

void decoder_add_bytes(Decoder *decoder, uint64_t bytes)
{
    if (open_site(decoder) != NOBODY)
        trace_site_region(decoder->trace, open_site(decoder))->bytes += bytes;
}

/* The index that the name has, or else `count`, which it is given. Takes the name. */
static int32_t intern(Trace *trace, char *name, guint count)
{
    guint known = GPOINTER_TO_UINT(g_hash_table_lookup(trace->names, name));
    g_hash_table_insert(trace->names, name, GUINT_TO_POINTER(known ? known : count + 1));
    return (int32_t)(known ? known - 1 : count);
}

static int32_t intern_region(Trace *trace, const char *name, Activity activity)
{
    int32_t index =
        intern(trace, g_strdup_printf("region %d %s", activity, name), trace->regions->len);
    if ((guint)index == trace->regions->len)
        g_array_append_vals(trace->regions, &(TraceRegion){g_strdup(name), activity, 0}, 1);
    return index;
}

/* `place` is from the manifest, or NULL. */
static int32_t intern_site(Trace *trace, int32_t region, const json_t *place)
{
    const char *file = member_text(place, "file"), *function = member_text(place, "function");
    g_autofree char *source =
        file ? g_strdup_printf("%s:%" G_GINT64_FORMAT,
                               strrchr(file, '/') ? strrchr(file, '/') + 1 : file,
                               member_integer(place, "line"))
             : NULL;
    int32_t index = intern(
        trace,
        g_strdup_printf("site %d %s %s", region, source ? source : "", function ? function : ""),
        trace->sites->len);
    if ((guint)index == trace->sites->len)
        g_array_append_vals(trace->sites,
                            &(TraceSite){region, g_steal_pointer(&source), g_strdup(function)}, 1);
    return index;
}

static void set_id(GArray *ids, uint16_t id, int32_t index)
{
    g_array_set_size(ids, MAX(ids->len, id + 1U));
    *ARRAY_AT(int32_t, ids, id) = index + 1;
}

static int32_t get_id(const GArray *ids, uint16_t id)
{
    return id < ids->len ? *ARRAY_AT(int32_t, ids, id) - 1 : -1;
}

static int32_t region_of(const Decoder *decoder, uint16_t id)
{
    int32_t region = get_id(decoder->regions, id);
    return region < 0 ? intern_region(decoder->trace, "unknown", ACTIVITY_MANAGE) : region;
}

static int32_t site_of(const Decoder *decoder, uint16_t id)
{
    int32_t site = get_id(decoder->sites, id);
    return site < 0 ? intern_site(decoder->trace,
                                  intern_region(decoder->trace, "unknown", ACTIVITY_MANAGE), NULL)
                    : site;
}

static void name_region(Decoder *decoder, const RegionRecord *record)
{
    size_t room = (size_t)record->head.words * RECORD_WORD - offsetof(RegionRecord, name);
    g_autofree char *name = g_strndup((const char *)record + offsetof(RegionRecord, name), room);
    set_id(decoder->regions, record->head.subject,
           intern_region(decoder->trace, name,
                         record->activity < ACTIVITY_COUNT ? record->activity : ACTIVITY_MANAGE));
}

static void name_site(Decoder *decoder, const SiteRecord *record)
{
    g_autofree char *key = run_site_key(record);
    set_id(decoder->sites, record->head.subject,
           intern_site(decoder->trace, region_of(decoder, record->region),
                       json_object_get(decoder->trace->run->sites, key)));
}

static void enter(Decoder *decoder, int64_t time_ns, int32_t site)
{
    decoder->entered = decoder_add_moment(decoder, time_ns, STEP_ENTER).moment;
    task_end(&decoder->task)->is_polling = task_end(&decoder->task)[-1].is_polling;
    decoder->task.awaited = ANY;
    g_array_append_val(decoder->stack, site);
}

static void leave(Decoder *decoder, int64_t time_ns)
{
    if (!decoder->stack->len)
        return;
    decoder_add_moment(decoder, time_ns, STEP_LEAVE);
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
    decoder->cpu = now->head.subject;
    decoder->has_counters = true;
}

/* Polls with next to nothing between them are one wait. Otherwise the gaps are the program's work,
 * and only the time in the calls is theirs. */
static void unfold(Decoder *decoder, int64_t time_ns, const FoldRecord *fold)
{
    int32_t site = site_of(decoder, fold->head.subject);
    bool is_spin =
        trace_site_region(decoder->trace, site)->activity == ACTIVITY_RECEIVE &&
        fold->span_ns <= 2 * (uint64_t)fold->inside_ns + (uint64_t)fold->count * LOOP_OVERHEAD_NS;
    enter(decoder, time_ns, site);
    task_end(&decoder->task)->calls = fold->count;
    decoder_add_bytes(decoder, fold->bytes);
    leave(decoder, task_end(&decoder->task)->time_ns + (is_spin ? fold->span_ns : fold->inside_ns));
}

static void add_mark(Decoder *decoder, int64_t time_ns, const Record *record)
{
    bool is_counter = record->head.type == RECORD_VALUE;
    TraceMark mark = {decoder_add_moment(decoder, time_ns, STEP_NONE),
                      region_of(decoder, record->head.subject), is_counter,
                      is_counter ? record->value.value : NAN};
    g_array_append_val(decoder->trace->marks, mark);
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

static void decode_event(Decoder *decoder, int64_t time_ns, const Event *event)
{
    const Record *record = event->record;
    switch (record->head.type) {
    case RECORD_REGION:
        name_region(decoder, &record->region);
        break;
    case RECORD_ENTER:
        enter(decoder, time_ns,
              intern_site(decoder->trace, region_of(decoder, record->head.subject), NULL));
        break;
    case RECORD_SITE:
        name_site(decoder, &record->site);
        break;
    case RECORD_CALL:
        enter(decoder, time_ns, site_of(decoder, record->head.subject));
        break;
    case RECORD_FOLD:
        unfold(decoder, time_ns, &record->fold);
        break;
    case RECORD_AMOUNT:
        decoder_add_bytes(decoder, record->amount.bytes);
        break;
    case RECORD_AWAIT:
        decoder->task.awaited = record->await.peer;
        break;
    case RECORD_CPU:
        task_end(&decoder->task)->cpu = decoder->cpu = record->head.subject;
        break;
    case RECORD_MARK:
    case RECORD_VALUE:
        add_mark(decoder, time_ns, record);
        break;
    case RECORD_LEAVE:
        leave(decoder, time_ns);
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
        decoder_add_moment(decoder, time_ns, STEP_NONE);
        break;
    default:
        decode_loose_end(decoder, time_ns, event);
    }
}

static Task task_from(const StreamHeader *header, int host, int job)
{
    return (Task){.name = g_strdup(header->program),
                  .host = host,
                  .pid = header->pid,
                  .thread = header->thread,
                  .runtime = header->runtime,
                  .runtime_id = header->task,
                  .job = job,
                  .ranks = header->ranks,
                  .moments = ARRAY_OF(Moment),
                  .has_ended = header->flags & STREAM_ENDED,
                  .ended_its_process = header->flags & STREAM_ALL_ENDED,
                  .awaited = ANY};
}

void decode_thread(Trace *trace, int host, int job, StreamReader *reader, LooseEnds *ends)
{
    const StreamHeader *header = stream_reader_header(reader);
    const RunHost *clock = ARRAY_AT(RunHost, trace->run->hosts, host);
    g_autoptr(GArray) regions = ARRAY_OF(int32_t), sites = ARRAY_OF(int32_t),
                      stack = ARRAY_OF(int32_t);
    Decoder decoder = {.trace = trace,
                       .ends = ends,
                       .task = task_from(header, host, job),
                       .index = (int32_t)trace->tasks->len,
                       .job = (uint32_t)job * 0x9e3779b9U,
                       .regions = regions,
                       .sites = sites,
                       .stack = stack,
                       .lends_load = !trace_host(trace, host)->samples->len};
    Moment start = {.time_ns = run_align(clock, header->start_ns),
                    .region = COMPUTING,
                    .dependency = NOBODY,
                    .site = NOBODY};
    g_array_append_val(decoder.task.moments, start);
    double records = 0;
    for (Event event; stream_reader_next(reader, &event);) {
        decode_event(&decoder, run_align(clock, event.time_ns), &event);
        int type = event.record->head.type;
        records += type == RECORD_FOLD ? 2.0 * event.record->fold.count
                                       : type == RECORD_CALL || type == RECORD_LEAVE;
    }
    double overhead_ns = (double)header->overhead_ns + records * header->record_cost_ps / 1000;
    decoder.task.overhead_ns =
        header->record_cost_ps ? (int64_t)CLAMP(overhead_ns, 0, (double)TIME_LIMIT_NS) : -1;
    decoder.task.last_call = open_site(&decoder);
    /* So that the last moment tells which call a task died in. */
    if (stack->len)
        decoder_add_moment(&decoder, task_end(&decoder.task)->time_ns, STEP_NONE);
    else if (task_end(&decoder.task)->is_polling && !decoder.task.has_ended)
        decoder.task.last_call = task_end(&decoder.task)->site;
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
