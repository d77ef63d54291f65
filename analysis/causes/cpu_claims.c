#include "analysis/causes/cpu_claims.h"

#include "analysis/causes/table.h"

/* Shares of one CPU: a process that took less is idle, and rivals that took less explain nothing.
 */
static const double idle_share = 0.02, telling_share = 0.1;

/* Of all a host's CPUs: past this it has none to spare. */
static const float full_share = 0.9F;

/* Each rank is taken to run as many threads as this one did. */
static bool has_more_tasks_than_cpus(const CpuWait *wait, const HostSample *sample)
{
    double wanted = 0;
    for (guint i = 0; i < sample->process_count; i++) {
        const ProcessRecord *process = sample_process(wait->host, sample, i);
        double least = process->head.subject == ROLE_TASK ? MAX(wait->stall->threads, 1) : 1,
               used = (double)process->cpu_ns / (double)sample->load.span_ns;
        wanted += process_is_the_jobs(process) && used > idle_share ? fmax(round(used), least) : 0;
    }
    return wanted > sample->load.value[LOAD_CPU_COUNT];
}

/* Samples list their processes in nearly the same order, so the search begins at its own place. */
static bool has_kept_its_cpu(const CpuWait *wait, const HostSample *sample,
                             const ProcessRecord *process)
{
    if (wait->host->samples->len < 2 || process->part == PART_CHILDREN ||
        (process->part == PART_WHOLE && process->threads > 1))
        return false;
    const HostSample *beside = wait->sample ? sample - 1 : sample + 1;
    guint place = (guint)(process - sample_process(wait->host, sample, 0));
    for (guint i = 0; i < beside->process_count; i++) {
        const ProcessRecord *then =
            sample_process(wait->host, beside, (place + i) % beside->process_count);
        if (then->pid == process->pid && then->last_cpu == process->last_cpu)
            return true;
    }
    return false;
}

static bool is_seen_beside(const CpuWait *wait, const ProcessRecord *process)
{
    return process->last_cpu == wait->stall->cpu || process->last_cpu == wait->stall->cpu_before;
}

typedef enum { RIVAL_NO, RIVAL_PERHAPS, RIVAL_SURELY } Rivalry;

/* A process on another CPU took nothing from the task, unless the host had none to spare and it may
 * have moved. Under a quota, a full host proves nothing. Where an outsider's children or unread
 * threads ran is unknown.
 */
static Rivalry rivalry_of(const CpuWait *wait, const HostSample *sample,
                          const ProcessRecord *process, bool is_oversubscribed)
{
    if (process->pid == wait->pid && process->part != PART_CHILDREN)
        return wait->stall->crowded_threads || (is_oversubscribed && wait->stall->threads)
                   ? RIVAL_SURELY
                   : RIVAL_NO;
    if (is_seen_beside(wait, process))
        return RIVAL_SURELY;
    if (sample->load.value[LOAD_CPU_THROTTLED] > idle_share ||
        (process_is_the_jobs(process) && !is_oversubscribed))
        return RIVAL_NO;
    if (sample->load.value[LOAD_CPU_BUSY] >= full_share)
        return has_kept_its_cpu(wait, sample, process) ? RIVAL_PERHAPS : RIVAL_SURELY;
    return process->part == PART_CHILDREN || (process->part == PART_WHOLE && process->threads > 1)
               ? RIVAL_PERHAPS
               : RIVAL_NO;
}

double cpu_claims_packet_work_ns(const CpuWait *wait)
{
    /* Without offloads, a core gets through about 2 Gbit/s. */
    const double ns_per_byte = 4;
    const HostLoad *load = &ARRAY_AT(HostSample, wait->host->samples, wait->sample)->load;
    return ns_per_byte * seconds_of(load->span_ns) *
           (fmax(load->value[LOAD_RX_BYTES_PER_S], 0) + fmax(load->value[LOAD_TX_BYTES_PER_S], 0));
}

/* The kernel does that work in threads of this name, which a blind pmond cannot tell apart. */
static double rival_ns(const CpuWait *wait, const ProcessRecord *process)
{
    int threads = MAX(wait->stall->crowded_threads, wait->stall->threads);
    if (process->pid == wait->pid && process->part != PART_CHILDREN)
        return (double)process->cpu_ns * (threads - 1) / threads;
    bool is_kernels = process->uid == UID_UNSEEN ||
                      (!process->uid && g_str_has_prefix(process->name, "ksoftirqd/"));
    return fmax((double)process->cpu_ns - (is_kernels ? cpu_claims_packet_work_ns(wait) : 0), 0);
}

static double add_claim(GArray *claims, Claim claim)
{
    g_array_append_vals(claims, &claim, claim.ns > 0);
    return claim.ns;
}

static bool is_outsiders(const Claim *claim)
{
    return claim->process && claim->cause->is_outside;
}

/* A record of children has their parent's CPU. */
static bool is_placed(const CpuWait *wait, const Claim *claim)
{
    return is_seen_beside(wait, claim->process) && claim->process->part != PART_CHILDREN;
}

/* One CPU has only so much time. Outsiders that may have run on it share what the task left, and
 * those that were seen there. Returns by how much their claims fell. */
static double limit_to_one_cpu(const CpuWait *wait, const HostSample *sample, GArray *claims)
{
    double span_ns = (double)sample->load.span_ns, placed_ns = 0, unplaced_ns = 0;
    ARRAY_EACH (const Claim, claim, claims)
        if (is_outsiders(claim))
            *(is_placed(wait, claim) ? &placed_ns : &unplaced_ns) += claim->ns;
    if (wait->stall->cpu != wait->stall->cpu_before || placed_ns < telling_share * span_ns)
        return 0;
    const ProcessRecord *own = sample_find_job_process(wait->host, sample, wait->pid);
    double own_ns = own ? (double)own->cpu_ns / MAX(wait->stall->threads, 1) : 0,
           left_ns = fmax(span_ns - own_ns - placed_ns, 0);
    if (unplaced_ns <= left_ns)
        return 0;
    ARRAY_EACH (Claim, claim, claims)
        if (is_outsiders(claim) && !is_placed(wait, claim))
            claim->ns *= left_ns / unplaced_ns;
    return unplaced_ns - left_ns;
}

double cpu_claims_find(const CpuWait *wait, GArray *claims)
{
    const HostSample *sample = ARRAY_AT(HostSample, wait->host->samples, wait->sample);
    double sum_ns = 0;
    g_array_set_size(claims, 0);
    CAUSES_EACH (cause)
        if (cause->claim_cpu_ns)
            sum_ns += add_claim(claims, (Claim){cause, NULL, cause->claim_cpu_ns(wait)});
    bool is_oversubscribed = wait->is_queued && has_more_tasks_than_cpus(wait, sample);
    for (Rivalry rivalry = RIVAL_SURELY; wait->is_queued && rivalry; rivalry--) {
        if (rivalry == RIVAL_PERHAPS && sum_ns >= telling_share * (double)sample->load.span_ns)
            break;
        for (guint i = 0; i < sample->process_count; i++) {
            const ProcessRecord *process = sample_process(wait->host, sample, i);
            if (rivalry_of(wait, sample, process, is_oversubscribed) != rivalry)
                continue;
            CAUSES_EACH (cause)
                if (cause->claims_process && cause->claims_process(process))
                    sum_ns += add_claim(claims, (Claim){cause, process, rival_ns(wait, process)});
        }
    }
    return sum_ns - limit_to_one_cpu(wait, sample, claims);
}
