/* A thread's own counters, shared out among its intervals.
 *
 * They are read at the first call boundary after 200 µs, so what they gained belongs to the latest
 * intervals. Delay that fits nowhere came between the clock's reading and the counters'. */
#include "trace/run/decoder.h"

#include <math.h>
#include <string.h>

enum { LEAST_STOP_NS = 20000000 };

static int64_t gain(int64_t before, int64_t now)
{
    return before >= 0 && now >= before && now < TIME_LIMIT_NS ? now - before : 0;
}

static int64_t length_of(const Task *task, guint event)
{
    return task_event(task, event)->time_ns - task_event(task, event - 1)->time_ns;
}

/* A long gap between polls is no work after all if it was spent off the CPU. */
static void tell_polling_from_work(Decoder *decoder, int64_t cpu_ns)
{
    Event *last = task_end(&decoder->task);
    if (last->step != STEP_ENTER || !last[-1].is_polling)
        return;
    int64_t gap_ns = last->time_ns - last[-1].time_ns - decoder->unplaced_delay_ns;
    last->is_polling |= gap_ns <= LONGEST_SPIN_NS || cpu_ns <= gap_ns / 2;
}

/* To sleep in a receive is no stall. A long sleep is noted even so, since its host's samples may
 * show that the task was stopped. */
static void keep(Task *task, Stall stall)
{
    Event *event = task_event(task, stall.event);
    CountedStep *step =
        task->steps->len ? ARRAY_AT(CountedStep, task->steps, task->steps->len - 1) : NULL;
    bool is_waiting = event->activity == ACTIVITY_RECEIVE || event->activity == ACTIVITY_COLLECTIVE;
    bool is_long = stall.absent_ns >= LEAST_STOP_NS;
    if (step && stall.event > step->first && stall.event <= step->event && stall.slept) {
        int64_t waiting_ns = MIN(stall.absent_ns, step->messaging_ns - step->asleep_ns);
        step->asleep_ns += waiting_ns;
        stall.absent_ns -= waiting_ns;
    }
    if (stall.absent_ns < LEAST_ABSENCE_NS || (is_waiting && stall.slept && !stall.major_faults))
        stall.absent_ns = 0;
    if (!stall.run_delay_ns && !stall.absent_ns && !stall.major_faults && !is_long)
        return;
    event->has_stall = true;
    *LIST_ADD(Stall, task->stalls) = stall;
}

static void share_out(Decoder *decoder, const CountersRecord *now, bool knows_sleeps)
{
    const CountersRecord *before = &decoder->counters;
    Task *task = &decoder->task;
    guint last = decoder_last(decoder);
    while (last > decoder->counted + 1 && !length_of(task, last))
        last--;
    int64_t end_ns = task_event(task, last)->time_ns,
            span_ns = end_ns - task_event(task, decoder->counted)->time_ns,
            delay_ns = MIN(decoder->unplaced_delay_ns, span_ns);
    decoder->unplaced_delay_ns -= delay_ns;
    guint first = last;
    while (task_event(task, first - 1)->time_ns > end_ns - delay_ns)
        first--;
    for (guint i = first; i <= last; i++) {
        Stall stall = {.event = i,
                       .run_delay_ns = MIN(length_of(task, i),
                                           task_event(task, i)->time_ns - (end_ns - delay_ns)),
                       .cpu = now->head.subject,
                       .cpu_before = decoder->cpu};
        int64_t left_ns = length_of(task, i) - stall.run_delay_ns;
        stall.major_faults = i == last ? now->major_faults - before->major_faults : 0;
        if (i == last && knows_sleeps) {
            stall.absent_ns =
                CLAMP(span_ns - delay_ns - gain(before->cpu_ns, now->cpu_ns), 0, left_ns);
            stall.system_ns =
                MIN(gain(before->system_ns, now->system_ns), left_ns - stall.absent_ns);
            stall.preemptions = now->preemptions - before->preemptions;
            stall.slept = now->sleeps != before->sleeps;
            stall.disk_blocks = MIN(now->disk_blocks - before->disk_blocks, INT32_MAX);
        }
        keep(task, stall);
    }
}

void decode_counters(Decoder *decoder, const CountersRecord *record)
{
    CountersRecord now = {0};
    size_t size = (size_t)record->head.words * RECORD_WORD;
    memcpy(&now, record, MIN(size, sizeof now));
    const CountersRecord *before = &decoder->counters;
    if (decoder->has_counters) {
        decoder->task.knows_run_delay |=
            before->run_delay_ns >= 0 && now.run_delay_ns >= before->run_delay_ns;
        decoder->unplaced_delay_ns =
            MIN(decoder->unplaced_delay_ns + gain(before->run_delay_ns, now.run_delay_ns),
                TIME_LIMIT_NS);
        tell_polling_from_work(decoder, gain(before->cpu_ns, now.cpu_ns));
        if (decoder_last(decoder) > decoder->counted)
            share_out(decoder, &now, size >= sizeof now && decoder->task.knows_run_delay);
    }
    decoder->counted = decoder_last(decoder);
    decoder->counters = now;
    decoder->task.disk_bytes = MIN(now.disk_blocks, UINT64_C(1) << 50) * 512;
    decoder_note_cpu(decoder, now.head.subject);
    decoder->has_counters = true;
}

void decode_last_stall(Decoder *decoder)
{
    Task *task = &decoder->task;
    const Host *host = trace_host(decoder->trace, task->host);
    Event *last = task_end(task);
    /* With no processes, another thread may still be adding the host's samples. */
    if (!host->processes->len || !decoder->has_counters || decoder->counters.run_delay_ns < 0 ||
        decoder_last(decoder) <= decoder->counted || last->activity != ACTIVITY_COMPUTE ||
        last->is_polling)
        return;
    Stall stall = {decoder_last(decoder), .cpu = decoder->cpu, .cpu_before = decoder->cpu};
    int64_t off_ns = 0;          /* its CPU, in the samples that list it */
    int64_t measured_off_ns = 0; /* up to the last that gives its run delay */
    int64_t in_threads_ns = 0;   /* whose run delay no sample gives */
    bool has_threads = false;
    ARRAY_EACH (const HostSample, sample, host->samples) {
        int64_t shared_ns =
            MIN(sample->time_ns, last->time_ns) - MAX(sample_start_ns(sample), last[-1].time_ns);
        const ProcessRecord *process = sample_find_job_process(host, sample, task->pid);
        last->has_stall |= process != NULL;
        if (shared_ns <= 0 || !last->has_stall)
            continue;
        if (!process) {
            stall.absent_ns += shared_ns;
            continue;
        }
        if (task->thread != task->pid || process->part == PART_CHILDREN)
            continue;
        off_ns += MAX(shared_ns - process->cpu_ns, 0);
        stall.major_faults += process->major_faults;
        stall.cpu = process->last_cpu;
        has_threads |= process->threads > 1;
        in_threads_ns += process->threads > 1 && process->state == 'S' ? shared_ns : 0;
        if (process->run_delay_ns) {
            task->knows_run_delay = true;
            stall.run_delay_ns = gain(decoder->counters.run_delay_ns, process->run_delay_ns);
            measured_off_ns = off_ns;
        }
    }
    int64_t length_ns = last->time_ns - last[-1].time_ns;
    task->ends_in_threads = (double)in_threads_ns > MOST_UNRECORDED_SHARE * (double)length_ns;
    stall.run_delay_ns = MIN(stall.run_delay_ns, MIN(measured_off_ns, length_ns));
    /* Other threads may have been waiting for a CPU. */
    stall.absent_ns += has_threads ? 0 : measured_off_ns - stall.run_delay_ns;
    /* Not every sample gives it, so the later time off the CPU is split as that before was. */
    if (measured_off_ns > 0)
        stall.run_delay_ns =
            (int64_t)fmin((double)stall.run_delay_ns * (double)off_ns / (double)measured_off_ns,
                          (double)length_ns);
    stall.absent_ns = MIN(stall.absent_ns, length_ns - stall.run_delay_ns);
    stall.slept = stall.absent_ns > 0;
    if (last->has_stall)
        *LIST_ADD(Stall, task->stalls) = stall;
}
