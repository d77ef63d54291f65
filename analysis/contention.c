#include "analysis/contention.h"

#include "common/search.h"

#include <math.h>

/* The part of an interval's run delay that fell in one of the host's samples. */
typedef struct {
    guint moment, sample;
    int64_t from_ns, to_ns;
    double delay_ns;
} Slice;

typedef struct {
    const Trace *trace;
    Contention result;
    GHashTable *culprit_index; /* a key to its index plus one */
    int task_index;
    const Task *task;
    const Host *host;
} Search;

static int find_culprit(Search *search, Cause cause, const ProcessRecord *process)
{
    bool is_outsider = cause == CAUSE_CPU_CONTENTION;
    Culprit culprit = {cause,
                       search->task->host,
                       is_outsider ? process->name : NULL,
                       is_outsider ? process->uid : 0,
                       NULL,
                       0};
    g_autofree char *key = g_strdup_printf("%d %d %u %s", cause, culprit.host, culprit.uid,
                                           is_outsider ? culprit.name : "");
    int index = GPOINTER_TO_INT(g_hash_table_lookup(search->culprit_index, key)) - 1;
    if (index < 0) {
        index = (int)search->result.culprits->len;
        culprit.pids = ARRAY_OF(int);
        g_array_append_val(search->result.culprits, culprit);
        g_hash_table_insert(search->culprit_index, g_steal_pointer(&key),
                            GINT_TO_POINTER(index + 1));
    }
    GArray *pids = ARRAY_AT(Culprit, search->result.culprits, index)->pids;
    bool is_listed = !is_outsider;
    for (guint i = pids->len; i > 0 && !is_listed; i--)
        is_listed = *ARRAY_AT(int, pids, i - 1) == process->pid;
    if (!is_listed)
        g_array_append_val(pids, process->pid);
    return index;
}

static void add_theft(Search *search, const Slice *slice, int culprit, double taken_ns)
{
    GArray *thefts = search->result.thefts;
    Theft theft = {{search->task_index, slice->moment},
                   culprit,
                   slice->from_ns,
                   slice->to_ns,
                   llround(taken_ns)};
    if (theft.taken_ns <= 0)
        return;
    ARRAY_AT(Culprit, search->result.culprits, culprit)->taken_ns += theft.taken_ns;
    Theft *last = thefts->len ? ARRAY_AT(Theft, thefts, thefts->len - 1) : NULL;
    if (last && last->culprit == culprit && last->point.task == theft.point.task &&
        last->point.moment == slice->moment && last->from_ns == slice->from_ns)
        last->taken_ns += theft.taken_ns;
    else
        g_array_append_val(thefts, theft);
}

/* A process on another CPU took nothing from the task, unless the host had none to spare. One with
 * several threads is on more CPUs than the one we know. Under a quota, a full host proves nothing.
 */
static double rival_cpu_ns(const Search *search, const Slice *slice, const ProcessRecord *process)
{
    const Moment *moment = task_moment(search->task, slice->moment);
    const HostSample *sample = ARRAY_AT(HostSample, search->host->samples, slice->sample);
    bool is_crowded = sample->load.value[LOAD_CPU_BUSY] >= (process->threads > 1 ? 0.75F : 0.9F) &&
                      !(sample->load.value[LOAD_CPU_THROTTLED] > 0.05F);
    bool may_share_cpu =
        process->last_cpu == moment->cpu || process->last_cpu == moment[-1].cpu || is_crowded;
    return process->pid != search->task->pid && may_share_cpu ? (double)process->cpu_ns : 0;
}

static double all_rivals_cpu_ns(const Search *search, const Slice *slice)
{
    const HostSample *sample = ARRAY_AT(HostSample, search->host->samples, slice->sample);
    double sum_ns = 0;
    for (guint i = 0; i < sample->process_count; i++)
        sum_ns += rival_cpu_ns(search, slice, sample_process(search->host, sample, i));
    return sum_ns;
}

/* A long interval's delay goes mostly to the samples in which others were running. */
static void slice_interval(const Search *search, guint index, GArray *slices)
{
    const Moment *moment = task_moment(search->task, index);
    const GArray *samples = search->host->samples;
    /* A task that sleeps in a call can only be delayed on waking. */
    int64_t to_ns = moment->time_ns;
    int64_t from_ns = trace_activity(search->trace, moment) == ACTIVITY_COMPUTE
                          ? moment[-1].time_ns
                          : to_ns - moment->run_delay_ns;
    guint first = slices->len;
    double total_weight = 0;
    for (guint i = first_after(samples, from_ns);
         i < samples->len && sample_start_ns(ARRAY_AT(HostSample, samples, i)) < to_ns; i++) {
        const HostSample *sample = ARRAY_AT(HostSample, samples, i);
        Slice slice = {index, i, MAX(from_ns, sample_start_ns(sample)), MIN(to_ns, sample->time_ns),
                       0};
        double pressure = fmin(all_rivals_cpu_ns(search, &slice) / (double)sample->load.span_ns, 1);
        total_weight += slice.delay_ns = (double)(slice.to_ns - slice.from_ns) * (pressure + 0.01);
        g_array_append_val(slices, slice);
    }
    for (guint i = first; i < slices->len; i++)
        ARRAY_AT(Slice, slices, i)->delay_ns *= (double)moment->run_delay_ns / total_weight;
    if (first == slices->len)
        g_array_append_vals(
            slices, &(Slice){index, G_MAXUINT, from_ns, to_ns, (double)moment->run_delay_ns}, 1);
}

static void blame_slice(Search *search, const Slice *slice, double delay_in_sample_ns)
{
    double unexplained_ns = slice->delay_ns;
    if (slice->sample != G_MAXUINT) {
        const HostSample *sample = ARRAY_AT(HostSample, search->host->samples, slice->sample);
        double rivals_ns = all_rivals_cpu_ns(search, slice);
        /* Nobody is blamed for much more time than they had. The slack is for samples' edges. */
        double whole_ns = 2 * rivals_ns >= delay_in_sample_ns ? rivals_ns : delay_in_sample_ns;
        for (guint i = 0; i < sample->process_count; i++) {
            const ProcessRecord *process = sample_process(search->host, sample, i);
            double cpu_ns = rival_cpu_ns(search, slice, process);
            if (cpu_ns == 0)
                continue;
            add_theft(search, slice,
                      find_culprit(search,
                                   process_is_the_jobs(process) ? CAUSE_OVERSUBSCRIPTION
                                                                : CAUSE_CPU_CONTENTION,
                                   process),
                      slice->delay_ns * cpu_ns / whole_ns);
            unexplained_ns -= slice->delay_ns * cpu_ns / whole_ns;
        }
    }
    if (unexplained_ns >= 1)
        add_theft(search, slice, find_culprit(search, CAUSE_UNEXPLAINED, &(ProcessRecord){0}),
                  unexplained_ns);
}

static void search_task(Search *search)
{
    g_autoptr(GArray) slices = ARRAY_OF(Slice);
    for (guint i = 1; i < search->task->moments->len; i++)
        if (task_moment(search->task, i)->run_delay_ns > 0)
            slice_interval(search, i, slices);
    g_autofree double *delay_in_sample_ns = g_new0(double, search->host->samples->len + 1);
    ARRAY_EACH (const Slice, slice, slices)
        delay_in_sample_ns[MIN(slice->sample, search->host->samples->len)] += slice->delay_ns;
    ARRAY_EACH (const Slice, slice, slices)
        blame_slice(search, slice,
                    delay_in_sample_ns[MIN(slice->sample, search->host->samples->len)]);
}

Contention contention_find(const Trace *trace)
{
    g_autoptr(GHashTable) culprit_index =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Search search = {.trace = trace,
                     .result = {ARRAY_OF(Culprit), ARRAY_OF(Theft)},
                     .culprit_index = culprit_index};
    for (; search.task_index < (int)trace->tasks->len; search.task_index++) {
        search.task = trace_task(trace, search.task_index);
        search.host = trace_host(trace, search.task->host);
        search_task(&search);
    }
    return search.result;
}

void contention_clear(Contention *contention)
{
    ARRAY_EACH (Culprit, culprit, contention->culprits)
        g_array_unref(culprit->pids);
    g_array_unref(contention->culprits);
    g_array_unref(contention->thefts);
}
