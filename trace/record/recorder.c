#include "trace/record/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { COUNTER_INTERVAL_NS = 200000 };

static _Thread_local Recorder own __attribute__((tls_model("initial-exec")));

static struct {
    bool is_traced;
    pthread_key_t on_thread_exit;
    /* The main thread's stream begins here, so that work before the first call shows. */
    int64_t start_ns;
    CountersRecord start_counters;
} process;

static int64_t read_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int64_t recorder_now_ns(void)
{
    return read_clock_ns(CLOCK_MONOTONIC_RAW);
}

static Descriptor open_schedstat(void)
{
    return descriptor_adopt(open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC));
}

static int64_t ns_of_timeval(struct timeval time)
{
    return time.tv_sec * INT64_C(1000000000) + time.tv_usec * INT64_C(1000);
}

static CountersRecord read_counters(int schedstat)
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

static void note_surroundings(Recorder *recorder, int64_t now_ns)
{
    if (now_ns - recorder->counted_ns >= COUNTER_INTERVAL_NS) {
        CountersRecord counters = read_counters(recorder->schedstat.fd);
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

static void name_region(Recorder *recorder, const Region *region)
{
    RegionRecord record = {RECORD_HEAD(RECORD_REGION, RegionRecord, region->id),
                           (uint8_t)region->activity, ""};
    strncpy(record.name, region->name, sizeof record.name - 1);
    RECORDER_WRITE(recorder, record, 0);
    recorder->is_named[region->id] = true;
}

void recorder_enter(Recorder *recorder, const Region *region)
{
    if (!recorder->is_named[region->id])
        name_region(recorder, region);
    int64_t now_ns = recorder_now_ns();
    RecordHead record = RECORD_HEAD(RECORD_ENTER, RecordHead, region->id);
    RECORDER_WRITE(recorder, record, now_ns);
    note_surroundings(recorder, now_ns);
}

void recorder_leave(Recorder *recorder, const Region *region, int64_t time_ns)
{
    RecordHead record = RECORD_HEAD(RECORD_LEAVE, RecordHead, region->id);
    RECORDER_WRITE(recorder, record, time_ns);
    note_surroundings(recorder, time_ns);
}

static void release(Recorder *recorder)
{
    stream_close(&recorder->stream);
    descriptor_close(&recorder->daemon);
    descriptor_close(&recorder->schedstat);
    recorder->load_page = NULL;
}

static void finish(void *data)
{
    Recorder *recorder = data;
    if (!recorder->stream.header)
        return;
    int64_t now_ns = recorder_now_ns();
    RecordHead end = RECORD_HEAD(RECORD_END, RecordHead, 0);
    RECORDER_WRITE(recorder, end, now_ns);
    recorder->counted_ns = 0;
    note_surroundings(recorder, now_ns);
    recorder->stream.header->flags |= STREAM_ENDED | STREAM_CLOSED;
    delivery_rescue(&recorder->stream, &recorder->daemon);
    release(recorder);
}

/* `is_first` is for the main thread's first stream. */
static void begin(Recorder *recorder, bool is_first)
{
    int64_t start_ns = is_first ? process.start_ns : recorder_now_ns();
    if (!delivery_open(&recorder->stream, &recorder->daemon, start_ns))
        return;
    recorder->stream.header->wall_offset_ns = read_clock_ns(CLOCK_REALTIME) - recorder_now_ns();
    recorder->schedstat = open_schedstat();
    /* With no daemon, a page that is still there holds stale news. */
    recorder->load_page = recorder->daemon.fd >= 0 ? delivery_map_load_page() : NULL;
    CountersRecord counters =
        is_first ? process.start_counters : read_counters(recorder->schedstat.fd);
    RECORDER_WRITE(recorder, counters, 0);
    recorder->counted_ns = start_ns;
    note_surroundings(recorder, start_ns);
    pthread_setspecific(process.on_thread_exit, recorder);
}

Recorder *recorder_get(void)
{
    if (!own.has_tried && process.is_traced) {
        int saved_errno = errno;
        own.has_tried = true;
        begin(&own, gettid() == getpid());
        errno = saved_errno;
    }
    return own.stream.header ? &own : NULL;
}

Recorder *recorder_begin_again(void)
{
    int saved_errno = errno;
    finish(&own);
    own = (Recorder){.has_tried = true};
    begin(&own, false);
    errno = saved_errno;
    return recorder_get();
}

static void note_process_start(void)
{
    Descriptor schedstat = open_schedstat();
    process.start_counters = read_counters(schedstat.fd);
    process.start_ns = recorder_now_ns();
    descriptor_close(&schedstat);
}

/* The child shares its parent's mapping, and must not write a byte into it. */
static void after_fork(void)
{
    int saved_errno = errno;
    if (own.stream.header)
        release(&own);
    memset(&own, 0, sizeof own);
    note_process_start();
    errno = saved_errno;
}

__attribute__((constructor)) static void on_load(void)
{
    /* PVM's group server inherits the preload from whichever task first needs it, and lives on. */
    if (!delivery_configure() || strcmp(program_invocation_short_name, "pvmgs") == 0)
        return;
    int saved_errno = errno;
    process.is_traced = pthread_key_create(&process.on_thread_exit, finish) == 0 &&
                        pthread_atfork(NULL, NULL, after_fork) == 0;
    note_process_start();
    errno = saved_errno;
}

__attribute__((destructor)) static void on_unload(void)
{
    finish(&own);
}
