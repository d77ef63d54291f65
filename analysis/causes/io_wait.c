/* A task slept for a disk: outside its file calls, or in them while a neighbour used it too. */
#include "analysis/causes/baseline.h"
#include "analysis/causes/cause.h"
#include "common/search.h"

enum { BLOCK_BYTES = 512 };

/* A disk is no slower than this, so a longer sleep is the program's own. */
static const double disk_ns_per_byte = 200;

/* A disk's queue outlasts a call, so samples this far on each side count too. */
static const int64_t around_ns = NS_PER_S / 4;

/* The kernel's threads write on everybody's behalf. */
static bool waits_for_disk(const ProcessRecord *process)
{
    return process->head.subject == ROLE_OUTSIDER && process->state == 'D' &&
           !process_is_the_kernels(process);
}

/* Of the disks' bytes. A file system writes more than it is given, so others' bytes count only
 * while one of them was seen to wait for a disk. */
static double neighbours_share(const Sleep *sleep)
{
    const GArray *samples = sleep->host->samples;
    double bytes = 0, span_s = 0, count = 0, with_neighbour = 0;
    for (size_t i = first_after(samples, sleep->from_ns - around_ns); i < samples->len; i++) {
        const HostSample *sample = ARRAY_AT(HostSample, samples, i);
        if (sample_start_ns(sample) > sleep->to_ns + around_ns)
            break;
        bool has_any = false;
        for (guint j = 0; j < sample->process_count; j++)
            has_any |= waits_for_disk(sample_process(sleep->host, sample, j));
        count++;
        with_neighbour += has_any;
        span_s += seconds_of(sample->load.span_ns);
        bytes +=
            fmax(sample->load.value[LOAD_DISK_BYTES_PER_S], 0) * seconds_of(sample->load.span_ns);
    }
    return with_neighbour > count / 4 && bytes > 0
               ? 1 - sleep->job_disk_bytes_per_s * span_s / bytes
               : 0;
}

/* The one that waited for a disk most often meanwhile, if that was often. */
static void name_neighbour(const Host *host, Culprit *culprit)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    const ProcessRecord *worst = NULL;
    guint most = 0, samples = 0;
    ARRAY_EACH (const HostSample, sample, host->samples) {
        if (sample->time_ns < culprit->from_ns || sample_start_ns(sample) > culprit->to_ns)
            continue;
        samples++;
        for (guint i = 0; i < sample->process_count; i++) {
            ProcessRecord *process = sample_process(host, sample, i);
            guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, process->name)) + 1;
            if (!waits_for_disk(process))
                continue;
            g_hash_table_insert(counts, process->name, GUINT_TO_POINTER(count));
            worst = count > most ? process : worst;
            most = MAX(most, count);
        }
    }
    if (worst && most > samples / 8)
        culprit_add_process(culprit, worst);
}

/* Major faults read blocks too, but those may be paging. A file server's are not counted, and show
 * only as time blocked. A third of the sleep is enough, since samples are coarse. */
static double disk_wait_ns(const Sleep *sleep)
{
    if (sleep_is_paging(sleep) || sleep->is_waiting || !(sleep->asleep_ns > 0))
        return NAN;
    double in_calls_ns =
        sleep->is_in_file_call ? sleep->asleep_ns : fmin(sleep->asleep_ns, sleep->counted_file_ns);
    if (in_calls_ns > 0)
        return neighbours_share(sleep) > 0.1 ? neighbours_share(sleep) * in_calls_ns : NAN;
    double blocks = sleep->precedes_file_call ? 0 : sleep->stall->disk_blocks;
    double iowait_ns = sleep_mean(sleep, LOAD_CPU_IOWAIT) * sleep_mean(sleep, LOAD_CPU_COUNT) *
                       (double)(sleep->to_ns - sleep->from_ns);
    bool is_accounted_for =
        blocks * BLOCK_BYTES * disk_ns_per_byte >= sleep->asleep_ns ||
        fmax(blocks > 0 ? iowait_ns : 0, sleep->blocked_ns) >= sleep->asleep_ns / 3;
    return is_accounted_for ? sleep->asleep_ns : NAN;
}

const Cause cause_io_wait = {
    .name = "io-wait",
    .kind = KIND_STORAGE,
    .check = CHECK_STORAGE,
    .claim_sleep_ns = disk_wait_ns,
    .name_neighbour = name_neighbour,
    .is_outside = true,
    .is_absence = true,
    .subject = "[“{process}” on ]the disk of {host}",
    .evidence = "On {host}, {tasks:tasks} waited for the disk {share:percent} of the time " WHEN
                ".[ Also using it was " WHO ".| Also using it was {hidden}.]",
    .advice = "[run when “{process}” does not use the disk, or use another|read and write less on "
              "{host}, or in the background]" PREDICTED,
    .untraced = "On {host}, the job waited for the disk {share:percent} of the time " WHEN
                ", and so did [" WHOSE "|others].",
};
