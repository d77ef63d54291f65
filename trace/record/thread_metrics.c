#include "trace/record/thread_metrics.h"

#include "trace/record/connections.h"
#include "trace/record/inside/inside.h"
#include "trace/record/inside/team.h"
#include "trace/record/writer/kernel_text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

Descriptor thread_metrics_open_schedstat(void)
{
    return descriptor_adopt(open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC));
}

static int64_t ns_of_timeval(struct timeval time)
{
    return time.tv_sec * INT64_C(1000000000) + time.tv_usec * INT64_C(1000);
}

static int64_t read_run_delay_ns(int schedstat)
{
    char text[80] = "";
    return schedstat >= 0 && syscall(SYS_pread64, schedstat, text, sizeof text - 1, 0) > 0
               ? schedstat_run_delay_ns(text)
               : -1;
}

/* `before` may be NULL. With `is_optional`, returns false if the thread has not left its CPU since.
 */
static bool read_counters(int schedstat, const CountersRecord *before, bool is_optional,
                          CountersRecord *record)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    bool kept_its_cpu = before && before->sleeps == (uint32_t)usage.ru_nvcsw &&
                        before->preemptions == (uint32_t)usage.ru_nivcsw;
    if (is_optional && kept_its_cpu && before->major_faults == (uint32_t)usage.ru_majflt)
        return false;
    /* The CPU time of getrusage is up to a tick old. */
    *record = (CountersRecord){.head = RECORD_HEAD(RECORD_COUNTERS, CountersRecord, sched_getcpu()),
                               .run_delay_ns = kept_its_cpu ? before->run_delay_ns
                                                            : read_run_delay_ns(schedstat),
                               .cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID),
                               .minor_faults = (uint32_t)usage.ru_minflt,
                               .major_faults = (uint32_t)usage.ru_majflt,
                               .sleeps = (uint32_t)usage.ru_nvcsw,
                               .preemptions = (uint32_t)usage.ru_nivcsw,
                               .system_ns = ns_of_timeval(usage.ru_stime),
                               .disk_blocks = (uint64_t)(usage.ru_inblock + usage.ru_oublock)};
    return true;
}

CountersRecord thread_metrics_read_counters(int schedstat)
{
    KEEP_ERRNO;
    CountersRecord record;
    read_counters(schedstat, NULL, false, &record);
    return record;
}

static void write_counters(Recorder *recorder, int64_t now_ns)
{
    KEEP_ERRNO;
    int64_t began_ns = clock_now(&recorder->clock);
    CountersRecord record;
    bool is_read = read_counters(recorder->schedstat.fd, &recorder->counters,
                                 now_ns - recorder->counters_ns < FULL_COUNT_NS, &record);
    recorder_add_overhead(recorder, began_ns);
    recorder->counted_ns = now_ns;
    if (is_read) {
        recorder->counters = record;
        recorder->counters_ns = now_ns;
        RECORDER_WRITE(recorder, record, 0);
    }
}

void thread_metrics_write_peak(Recorder *recorder, bool is_last)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    AmountRecord record = {RECORD_HEAD(RECORD_PEAK, AmountRecord, 0),
                           (uint64_t)usage.ru_maxrss << 10};
    if (record.bytes <= recorder->peak_bytes + (is_last ? 0 : recorder->peak_bytes / 8))
        return;
    recorder->peak_bytes = record.bytes;
    RECORDER_WRITE(recorder, record, 0);
}

void thread_metrics_write_team(Recorder *recorder, int64_t now_ns)
{
    if (!recorder->leads || !team_is_due(now_ns))
        return;
    KEEP_ERRNO;
    int64_t began_ns = clock_now(&recorder->clock);
    inside_write_team(recorder);
    team_write(recorder, now_ns);
    thread_metrics_write_peak(recorder, false);
    recorder_add_overhead(recorder, began_ns);
}

static bool is_checkpoint_due(const Recorder *recorder, int64_t now_ns)
{
    return recorder->checkpoint_count && recorder->stream.window &&
           (now_ns >= recorder->checkpoint_due.time_ns ||
            stream_size(&recorder->stream) >= recorder->checkpoint_due.byte);
}

void thread_metrics_write(Recorder *recorder, int64_t now_ns, bool has_counters)
{
    int cpu = sched_getcpu();
    if (cpu != recorder->cpu)
        recorder_write_head(recorder, RECORD_CPU, recorder->cpu = cpu, 0);
    if (has_counters) {
        inside_write(recorder);
        write_counters(recorder, now_ns);
        thread_metrics_write_team(recorder, now_ns);
        connections_list(recorder, now_ns);
        handoff_listen(&recorder->stream, &recorder->handoff, now_ns);
        recorder_alert_if_due(recorder, now_ns);
        if (is_checkpoint_due(recorder, now_ns)) {
            recorder->is_trim_due = true;
            recorder_alert(recorder);
        }
    }
    HostLoad load;
    if (recorder->load_page &&
        load_page_read(recorder->load_page, &recorder->load_sequence, &load)) {
        LoadRecord record = {RECORD_HEAD(RECORD_LOAD, LoadRecord, 0), load};
        RECORDER_WRITE(recorder, record, 0);
    }
}
