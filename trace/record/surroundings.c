#include "trace/record/surroundings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

Descriptor surroundings_open_schedstat(void)
{
    return descriptor_adopt(open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC));
}

static int64_t ns_of_timeval(struct timeval time)
{
    return time.tv_sec * INT64_C(1000000000) + time.tv_usec * INT64_C(1000);
}

CountersRecord surroundings_read_counters(int schedstat)
{
    int saved_errno = errno;
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    CountersRecord record = {RECORD_HEAD(RECORD_COUNTERS, CountersRecord, sched_getcpu()), -1,
                             ns_of_timeval(usage.ru_utime) + ns_of_timeval(usage.ru_stime),
                             (uint32_t)usage.ru_minflt, (uint32_t)usage.ru_majflt};
    /* Time on the CPU, time waiting for it, and time slices; all 0 if the kernel does not count. */
    char text[80] = "", *rest = text;
    if (schedstat >= 0 && pread(schedstat, text, sizeof text - 1, 0) > 0 &&
        strtoll(text, &rest, 10) >= 0) {
        int64_t run_delay_ns = strtoll(rest, &rest, 10);
        record.run_delay_ns = strtoll(rest, NULL, 10) > 0 ? run_delay_ns : -1;
    }
    errno = saved_errno;
    return record;
}

void surroundings_write(Recorder *recorder, int64_t now_ns, bool has_counters)
{
    int cpu = sched_getcpu();
    if (cpu != recorder->cpu) {
        RecordHead record = RECORD_HEAD(RECORD_CPU, RecordHead, recorder->cpu = cpu);
        RECORDER_WRITE(recorder, record, 0);
    }
    if (has_counters) {
        int64_t began_ns = clock_now(&recorder->clock);
        CountersRecord counters = surroundings_read_counters(recorder->schedstat.fd);
        int64_t taken_ns = clock_now(&recorder->clock) - began_ns;
        /* Longer than this, it was kept off the CPU. */
        recorder->stream.header->overhead_ns += taken_ns < LONG_INTERVAL_NS ? taken_ns : 0;
        RECORDER_WRITE(recorder, counters, 0);
        recorder->counted_ns = now_ns;
    }
    HostLoad load;
    if (recorder->load_page &&
        load_page_read(recorder->load_page, &recorder->load_sequence, &load)) {
        LoadRecord record = {RECORD_HEAD(RECORD_LOAD, LoadRecord, 0), load};
        RECORDER_WRITE(recorder, record, 0);
    }
}
