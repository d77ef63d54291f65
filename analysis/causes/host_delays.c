#include "analysis/causes/host_delays.h"

#include "analysis/causes/cpu_claims.h"
#include "analysis/causes/table.h"
#include "common/search.h"

enum { MAX_RIVALS = 16, NO_SAMPLE = -1, HARMFUL_TURNS = 8, LONGEST_YIELD_NS = 500000 };

/* The part of an interval's lost time that fell in one of the host's samples. */
typedef struct {
    int sample;
    int64_t from_ns, to_ns;
    double lost_ns;
} Slice;

typedef struct {
    Baseline *baseline;
    GHashTable *by_key; /* a culprit's key to its index plus one */
    OrderedMap known;   /* KnownCulprit, for the task */
    const Task *task;
    CpuWait wait;
    GArray *delays;
    GArray *slices, *claims;
    double *lost_in_sample_ns;
    double disk_bytes_per_s; /* of the job, on the task's host */
    bool counts_file_calls;
} Search;

typedef struct {
    uint64_t address; /* of a cause, or of a process record */
    int culprit;      /* plus one */
} KnownCulprit;

/* `process` may be NULL. The job's own are not told apart. */
static int culprit_of(Search *search, const Cause *cause, const ProcessRecord *process)
{
    process = cause->is_outside ? process : NULL;
    KnownCulprit *known =
        ordered_map_at(&search->known, process ? (uintptr_t)process : (uintptr_t)cause);
    if (known->culprit)
        return known->culprit - 1;
    int step = cause->kind == KIND_LAUNCH ? search->task->step : 0;
    char *key = g_strdup_printf("%d %d %s %u %s", search->task->host, step, cause->name,
                                process ? process->uid : 0, process ? process->name : "");
    known->culprit = GPOINTER_TO_INT(g_hash_table_lookup(search->by_key, key));
    if (!known->culprit)
        known->culprit =
            1 + baseline_add_culprit(search->baseline, cause, search->task->host, NOBODY);
    baseline_culprit(search->baseline, known->culprit - 1)->step = step;
    g_hash_table_insert(search->by_key, key, GINT_TO_POINTER(known->culprit));
    if (process)
        culprit_add_process(baseline_culprit(search->baseline, known->culprit - 1), process);
    return known->culprit - 1;
}

static void add_delay(Search *search, const Slice *slice, int culprit, double taken_ns)
{
    Delay delay = {search->wait.stall->event,
                   (unsigned)culprit,
                   baseline_culprit(search->baseline, culprit)->cause->is_absence,
                   slice->from_ns,
                   slice->to_ns,
                   llround(taken_ns)};
    if (delay.taken_ns <= 0)
        return;
    culprit_charge(baseline_culprit(search->baseline, culprit), delay.from_ns, delay.to_ns,
                   delay.taken_ns);
    for (guint i = search->delays->len; i > 0; i--) {
        Delay *earlier = ARRAY_AT(Delay, search->delays, i - 1);
        if (earlier->event != delay.event || earlier->from_ns != delay.from_ns)
            break;
        if (earlier->source == delay.source) {
            earlier->taken_ns += delay.taken_ns;
            return;
        }
    }
    g_array_append_val(search->delays, delay);
}

static const HostSample *sample_at(const Search *search, int index)
{
    return ARRAY_AT(HostSample, search->wait.host->samples, index);
}

static double find_claims(Search *search, int sample)
{
    search->wait.sample = sample;
    return cpu_claims_find(&search->wait, search->claims);
}

/* A rank that spins in a wait and yields is off its CPU very often, and very briefly. Only the last
 * few of those times can have held it up. An outsider that was seen to run counts in full. */
static double harmful_share(const Search *search, const Cause *cause)
{
    const Stall *stall = search->wait.stall;
    bool is_yielding = search->wait.is_queued && !cause->is_outside &&
                       activity_is_messaging(task_event(search->task, stall->event)->activity) &&
                       stall->preemptions > HARMFUL_TURNS &&
                       stall->run_delay_ns / stall->preemptions < LONGEST_YIELD_NS;
    return is_yielding ? (double)HARMFUL_TURNS / stall->preemptions : 1;
}

/* A long interval's loss goes mostly to the samples in which there were rivals. */
static void slice_stall(Search *search)
{
    const Stall *stall = search->wait.stall;
    const Event *event = task_event(search->task, stall->event);
    const GArray *samples = search->wait.host->samples;
    int64_t lost_ns = search->wait.is_queued ? stall->run_delay_ns
                      : stall->slept         ? 0
                                             : stall->absent_ns;
    /* A task that sleeps in a call can only be delayed on waking. */
    int64_t to_ns = event->time_ns;
    int64_t from_ns =
        event->activity == ACTIVITY_COMPUTE || event->activity == ACTIVITY_UNKNOWN || !stall->slept
            ? event[-1].time_ns
            : to_ns - lost_ns;
    GArray *slices = g_array_set_size(search->slices, 0);
    double total_weight = 0;
    for (int i = (int)first_after(samples, from_ns);
         lost_ns && i < (int)samples->len && sample_start_ns(sample_at(search, i)) < to_ns; i++) {
        const HostSample *sample = sample_at(search, i);
        Slice slice = {i, MAX(from_ns, sample_start_ns(sample)), MIN(to_ns, sample->time_ns), 0};
        double pressure = fmin(find_claims(search, i) / (double)sample->load.span_ns, 1);
        total_weight += slice.lost_ns = (double)(slice.to_ns - slice.from_ns) * (pressure + 0.01);
        g_array_append_val(slices, slice);
    }
    ARRAY_EACH (Slice, slice, slices)
        slice->lost_ns *= (double)lost_ns / fmax(total_weight, 0.01);
    if (lost_ns && !slices->len)
        g_array_append_vals(slices, &(Slice){NO_SAMPLE, from_ns, to_ns, (double)lost_ns}, 1);
}

static double *lost_in_sample_ns(const Search *search, const Slice *slice)
{
    return &search->lost_in_sample_ns[2 * (slice->sample + 1) + search->wait.is_queued];
}

/* Where calls were only counted, those that pass no messages are taken to be the file calls. */
static double counted_file_ns(const Search *search)
{
    return search->counts_file_calls
               ? (double)task_in_local_calls_ns(search->task, search->wait.stall->event)
               : 0;
}

static void blame_slice(Search *search, const Slice *slice)
{
    /* There, the kernel's threads and interrupts are at work for the call itself. */
    const Event *event = task_event(search->task, search->wait.stall->event);
    bool is_in_file_call =
        event->activity == ACTIVITY_FILE ||
        2 * counted_file_ns(search) > (double)(event->time_ns - event[-1].time_ns);
    bool has_sample = slice->sample != NO_SAMPLE;
    double claimed_ns = has_sample ? find_claims(search, slice->sample) : 0,
           all_ns = *lost_in_sample_ns(search, slice),
           own_ns = has_sample && search->wait.is_queued && !cpu_claims_cover(claimed_ns, all_ns)
                        ? fmin(all_ns - claimed_ns, cpu_claims_packet_work_ns(&search->wait))
                        : 0,
           lost_ns = slice->lost_ns * (1 - own_ns / fmax(all_ns, 1)),
           scale = cpu_claims_scale(claimed_ns, lost_ns, all_ns - own_ns);
    for (guint i = 0, first = search->delays->len; scale > 0 && i < search->claims->len; i++) {
        const Claim *claim = ARRAY_AT(Claim, search->claims, i);
        if (is_in_file_call && claim->process && process_is_the_kernels(claim->process))
            continue;
        /* Of a crowd with many names, only the greater are told apart. */
        bool is_named =
            search->delays->len - first < MAX_RIVALS || claim->ns * MAX_RIVALS >= claimed_ns;
        add_delay(search, slice,
                  is_named ? culprit_of(search, claim->cause, claim->process)
                           : culprit_of(search, &cause_unexplained, NULL),
                  scale * claim->ns * harmful_share(search, claim->cause));
    }
    if (lost_ns - scale * claimed_ns >= 1 && !is_in_file_call)
        add_delay(search, slice, culprit_of(search, &cause_unexplained, NULL),
                  (lost_ns - scale * claimed_ns) * harmful_share(search, &cause_unexplained));
}

/* Each sample that finds the task stopped or blocked stands for its span. Where its own counters
 * say how long it was away, they correct the samples at either end. */
static void count_states(const Search *search, Sleep *sleep)
{
    const Host *host = sleep->host;
    double span_ns = 0;
    for (int i = (int)first_after(host->samples, sleep->from_ns);
         i < (int)host->samples->len && sample_at(search, i)->time_ns <= sleep->to_ns; i++) {
        const HostSample *sample = sample_at(search, i);
        span_ns = fmax(span_ns, (double)sample->load.span_ns);
        for (guint j = 0; j < sample->process_count; j++) {
            const ProcessRecord *process = sample_process(host, sample, j);
            if (process->pid != search->task->pid || process->part != PART_WHOLE)
                continue;
            if (g_ascii_toupper(process->state) == 'T')
                sleep->stopped_ns += (double)sample->load.span_ns;
            else if (process->state == 'D' && search->task->thread == process->pid)
                sleep->blocked_ns += (double)sample->load.span_ns;
        }
    }
    if (sleep->stopped_ns > 0 && sleep->asleep_ns > 0 &&
        sleep->asleep_ns < sleep->stopped_ns + 2 * span_ns)
        sleep->stopped_ns = sleep->asleep_ns;
    sleep->stopped_ns = fmin(sleep->stopped_ns, (double)(sleep->to_ns - sleep->from_ns));
    sleep->asleep_ns = fmax(sleep->asleep_ns - sleep->stopped_ns, 0);
}

/* Or 0, if it has none. */
static uint32_t first_exchange(const Task *task)
{
    uint32_t first = MIN(task->sends->len ? task_send(task, 0)->event : UINT32_MAX,
                         task->receipts->len ? task_receipt(task, 0)->event : UINT32_MAX);
    first = MIN(first, task->collective_calls->len ? task_collective_call(task, 0)->event : first);
    ARRAY_EACH (const CountedStep, step, task->steps)
        if (step->exchanges)
            return MIN(first, step->event);
    return first == UINT32_MAX ? 0 : first;
}

/* A sleep that no cause claims is the program's own. */
static void blame_sleep(Search *search)
{
    const Stall *stall = search->wait.stall;
    const Event *event = task_event(search->task, stall->event);
    Sleep sleep = {
        search->wait.host,
        stall,
        event[-1].time_ns,
        event->time_ns,
        stall->slept ? (double)stall->absent_ns : 0,
        activity_is_messaging(event->activity),
        .precedes_file_call = event < task_end(search->task) && event[1].activity == ACTIVITY_FILE,
        .counted_file_ns = counted_file_ns(search),
        .is_starting = stall->event <= MAX(first_exchange(search->task), search->task->ready),
        .is_in_file_call = event->activity == ACTIVITY_FILE && stall->event > search->task->ready,
        .job_disk_bytes_per_s = search->disk_bytes_per_s};
    if (stall->slept)
        count_states(search, &sleep);
    CAUSES_EACH (cause) {
        double taken_ns = cause->claim_sleep_ns ? cause->claim_sleep_ns(&sleep) : NAN;
        if (isnan(taken_ns))
            continue;
        int culprit = culprit_of(search, cause, NULL);
        baseline_culprit(search->baseline, culprit)->count += stall->major_faults;
        add_delay(search, &(Slice){NO_SAMPLE, sleep.from_ns, sleep.to_ns, 0}, culprit, taken_ns);
    }
}

static void search_task(Search *search)
{
    g_autofree double *lost_ns = search->lost_in_sample_ns =
        g_new0(double, 2 * ((size_t)search->wait.host->samples->len + 1));
    for (int blames = 0; blames < 2 && lost_ns; blames++) {
        SPARSE_EACH (const Stall, stall, search->task->stalls) {
            search->wait.stall = stall;
            for (int is_queued = 0; is_queued < 2; is_queued++) {
                search->wait.is_queued = is_queued;
                slice_stall(search);
                ARRAY_EACH (const Slice, slice, search->slices)
                    if (blames)
                        blame_slice(search, slice);
                    else
                        *lost_in_sample_ns(search, slice) += slice->lost_ns;
            }
            if (blames)
                blame_sleep(search);
        }
    }
}

void host_delays_find(Baseline *baseline)
{
    const Trace *trace = baseline->trace;
    Delays *delays = &baseline->model->delays;
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) slices = ARRAY_OF(Slice), claims = ARRAY_OF(Claim);
    g_autofree double *disk_bytes = g_new0(double, trace->hosts->len);
    ARRAY_EACH (const Task, task, trace->tasks)
        disk_bytes[task->host] += (double)task->disk_bytes;
    for (int index = 0; index < trace_task_count(trace); index++) {
        const Task *task = trace_task(trace, index);
        Search search = {baseline,
                         by_key,
                         ORDERED_MAP_OF(KnownCulprit),
                         task,
                         {trace_host(trace, task->host), .pid = task->pid},
                         ARRAY_OF(Delay),
                         slices,
                         claims,
                         NULL,
                         disk_bytes[task->host] / seconds_of(MAX(trace->wall_ns, 1)),
                         false};
        ARRAY_EACH (const CountedCalls, total, task->totals)
            search.counts_file_calls |=
                trace_site_region(trace, total->site)->activity == ACTIVITY_FILE;
        search_task(&search);
        delays->of_task[index].len = search.delays->len;
        delays->of_task[index].data = g_array_free(search.delays, FALSE);
        ordered_map_clear(&search.known);
    }
    ARRAY_EACH (Culprit, culprit, baseline->culprits)
        if (culprit->cause->name_neighbour)
            culprit->cause->name_neighbour(trace_host(trace, culprit->host), culprit);
}
