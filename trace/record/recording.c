#include "trace/record/recording.h"

#include "trace/record/inside/inside.h"
#include "trace/record/inside/python.h"
#include "trace/record/inside/team.h"
#include "trace/record/launch.h"
#include "trace/record/progress.h"
#include "trace/record/regions.h"
#include "trace/record/steering.h"
#include "trace/record/symbols.h"
#include "trace/record/trimming.h"
#include "trace/record/writer/budget.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static struct {
    bool is_prepared, is_traced, is_program;
    atomic_bool has_recorded;
    int64_t volunteers_ns; /* when to look again whether it has done enough */
    pid_t pid;
    pthread_key_t on_thread_exit;
    /* The main thread's stream begins here, so that work before the first call shows. */
    int64_t start_ns;
    CountersRecord start_counters;
    struct {
        int rank, ranks; /* the second is 0 outside MPI */
        uint32_t job;
        bool has_left;
    } mpi;
} process;

static void unmap_load_page(Recorder *recorder)
{
    if (recorder->load_page)
        munmap((void *)recorder->load_page, LOAD_PAGE_BYTES);
    recorder->load_page = NULL;
}

static void release(Recorder *recorder)
{
    inside_release(recorder);
    stream_close(&recorder->stream);
    descriptor_close(&recorder->handoff.connection);
    descriptor_close(&recorder->schedstat);
    unmap_load_page(recorder);
    if (recorder->tables != MAP_FAILED)
        munmap(recorder->tables, sizeof *recorder->tables);
    *recorder = (Recorder){.has_tried = true, .depth = recorder->depth};
}

static void finish(Recorder *recorder, uint32_t flags)
{
    if (!recorder->stream.header)
        return;
    recorder_hold(recorder);
    inside_finish(recorder);
    regions_count_open(recorder);
    int64_t now_ns = clock_now(&recorder->clock);
    events_flush_unseen(recorder);
    if (board_state(recorder)->gap == GAP_COUNTED)
        progress_write(recorder, now_ns);
    recorder_write_head(recorder, RECORD_END, 0, now_ns);
    if (recorder->leads)
        team_make_due();
    thread_metrics_write(recorder, now_ns, true);
    thread_metrics_write_peak(recorder, true);
    board_state(recorder)->gone_ns = now_ns;
    stream_finish(&recorder->stream);
    atomic_thread_fence(memory_order_release);
    recorder->stream.header->flags |= flags | STREAM_CLOSED;
    handoff_rescue(&recorder->stream, &recorder->handoff);
    budget_remove_thread();
    release(recorder);
    recorder_let_go(recorder);
}

static void finish_thread(void *recorder)
{
    finish(recorder, STREAM_ENDED);
}

/* Times the writing of records, in a stream that nobody reads. */
static uint32_t measure_record_cost_ps(Recorder *recorder)
{
    enum { RECORDS = 64, TRIES = 4 };
    StreamHeader header = {0};
    RecordHead records[RECORDS];
    int64_t least_ns = INT32_MAX / 1000;
    for (int tries = 0; tries < TRIES; tries++) {
        Stream scratch = {&header, .next = (uint8_t *)records,
                          .end = (uint8_t *)(records + RECORDS)};
        int64_t began_ns = scratch.last_ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
        for (int i = 0; i < RECORDS; i++) {
            RecordHead record = RECORD_HEAD(RECORD_CPU, RecordHead, sched_getcpu());
            stream_write(&scratch, &record, sizeof record,
                         recorder->clock.first_ns ? began_ns + (int64_t)(clock_ticks() % 2)
                                                  : clock_read_ns(CLOCK_MONOTONIC_RAW));
        }
        int64_t taken_ns = clock_read_ns(CLOCK_MONOTONIC_RAW) - began_ns;
        least_ns = taken_ns < least_ns ? taken_ns : least_ns;
    }
    return (uint32_t)(1000 * least_ns / RECORDS);
}

void recorder_identify(Recorder *recorder)
{
    Stream *stream = &recorder->stream;
    StreamHeader *header = stream->header;
    if (process.mpi.ranks) {
        handoff_share_room(stream, process.mpi.ranks);
        header->runtime = RUNTIME_MPI;
        header->task = process.mpi.rank;
        header->ranks = process.mpi.ranks;
        header->job = process.mpi.job;
    }
}

/* `is_first` is for the main thread's first stream. */
static void begin(Recorder *recorder, bool is_first, uint32_t flags)
{
    int64_t now_ns = clock_read_ns(CLOCK_MONOTONIC_RAW),
            start_ns = is_first ? process.start_ns : now_ns;
    if (!budget_add_thread())
        return;
    recorder->tables =
        mmap(NULL, sizeof(Tables), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    recorder->load_page = handoff_map_load_page();
    recorder->stream.file = recorder->handoff.connection = recorder->schedstat =
        (Descriptor){.fd = -1};
    if (recorder->tables == MAP_FAILED ||
        !handoff_open(&recorder->stream, &recorder->handoff, recorder->load_page,
                      (Opening){start_ns, flags})) {
        budget_remove_thread();
        inside_finish(recorder);
        release(recorder);
        return;
    }
    recorder->stream.alert = &recorder->idle_serial;
    recorder->stream.is_rolling = run_options.kept_ns > 0;
    StreamHeader *header = recorder->stream.header;
    recorder->board = (Board *)(void *)(header + 1);
    clock_start(&recorder->clock);
    recorder_identify(recorder);
    process.has_recorded = true;
    recorder->leads = team_own_lane() == 0;
    if (python_script_name())
        snprintf(header->program, sizeof header->program, "%s", python_script_name());
    header->wall_offset_ns = clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_MONOTONIC_RAW);
    header->record_cost_ps = measure_record_cost_ps(recorder);
    recorder->schedstat = thread_metrics_open_schedstat();
    /* With no daemon, a page that is still there holds stale news. */
    if (!recorder->handoff.has_daemon)
        unmap_load_page(recorder);
    recorder->counters =
        is_first ? process.start_counters : thread_metrics_read_counters(recorder->schedstat.fd);
    RECORDER_WRITE(recorder, recorder->counters, 0);
    recorder->counted_ns = recorder->boundary_ns = start_ns;
    recorder->count_interval_ns = COUNTER_INTERVAL_NS;
    recorder->cpu = recorder->counters.head.subject;
    thread_metrics_write(recorder, start_ns, false);
    if (recorder->leads)
        launch_write(recorder);
    trimming_begin(recorder, start_ns);
    steering_begin(recorder, start_ns);
    inside_begin(recorder);
    pthread_setspecific(process.on_thread_exit, recorder);
    header->overhead_ns += clock_read_ns(CLOCK_MONOTONIC_RAW) - now_ns;
}

static Recorder *begin_once(uint32_t flags)
{
    if (!own_recorder.has_tried && process.is_traced) {
        KEEP_ERRNO;
        own_recorder.has_tried = true;
        recorder_hold(&own_recorder);
        begin(&own_recorder, thread_id() == getpid(), flags);
        recorder_let_go(&own_recorder);
    }
    return own_recorder.stream.header ? &own_recorder : NULL;
}

Recorder *recorder_begin(void)
{
    return begin_once(0);
}

Recorder *recorder_volunteer(int64_t now_ns, int64_t blocked_ns)
{
    enum { LOOKS = 8 };
    if (!process.is_program || process.has_recorded || now_ns < process.volunteers_ns ||
        team_own_lane() != 0)
        return NULL;
    process.volunteers_ns = now_ns + LEAST_WORK_NS / LOOKS;
    /* A child of vfork runs on its parent's memory. */
    if (clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - process.start_counters.cpu_ns + blocked_ns <
            LEAST_WORK_NS ||
        getpid() != process.pid)
        return NULL;
    return begin_once(STREAM_UNASKED);
}

Recorder *recorder_begin_again(void)
{
    KEEP_ERRNO;
    finish(&own_recorder, STREAM_ENDED);
    begin(&own_recorder, false, 0);
    return recorder_get();
}

void recorder_leave_word(uint32_t flags)
{
    if (own_recorder.has_tried
            ? own_recorder.stream.header && own_recorder.stream.header->flags & STREAM_UNASKED
            : recorder_begin() != NULL)
        finish(&own_recorder, STREAM_ENDED | flags);
}

void recorder_join_mpi(int rank, int ranks, uint32_t job)
{
    process.mpi.rank = rank;
    process.mpi.ranks = ranks;
    process.mpi.job = job;
    process.mpi.has_left = false;
    if (own_recorder.stream.header) {
        recorder_identify(&own_recorder);
        own_recorder.stream.header->flags &= ~(uint32_t)(STREAM_ENDED | STREAM_ALL_ENDED);
    }
}

/* From then on, a task that ends with _exit or a signal has still done all its parallel work. */
void recorder_leave_runtime(Recorder *recorder)
{
    process.mpi.has_left = true;
    events_flush_unseen(recorder);
    recorder->stream.header->flags |= STREAM_ENDED | STREAM_ALL_ENDED;
}

static void note_start(void)
{
    Descriptor schedstat = thread_metrics_open_schedstat();
    process.start_counters = thread_metrics_read_counters(schedstat.fd);
    process.start_ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
    descriptor_close(&schedstat);
    process.has_recorded = false;
}

static void note_process_start(void)
{
    note_start();
    process.pid = getpid();
    team_begin();
}

/* The child shares its parent's mapping, and must not write a byte into it. */
static void after_fork(void)
{
    KEEP_ERRNO;
    inside_forget_parent();
    recorder_hold(&own_recorder);
    if (own_recorder.stream.header)
        release(&own_recorder);
    recorder_let_go(&own_recorder);
    own_recorder.has_tried = false;
    process.mpi.ranks = 0;
    note_process_start();
    if (process.is_program)
        inside_begin_thread();
}

__attribute__((constructor)) void recording_prepare(void)
{
    if (process.is_prepared)
        return;
    process.is_prepared = true;
    /* PVM's group server inherits the preload from whichever task first needs it, and lives on. */
    if (!handoff_configure() || strcmp(program_invocation_short_name, "pvmgs") == 0)
        return;
    KEEP_ERRNO;
    process.is_traced = pthread_key_create(&process.on_thread_exit, finish_thread) == 0 &&
                        pthread_atfork(NULL, NULL, after_fork) == 0;
    run_options_read();
    python_configure();
    inside_configure(recorder_volunteer);
    handoff_ensure_sampling();
    note_process_start();
    process.is_program = process.is_traced && !is_plumbing_name(program_invocation_short_name);
    if (process.is_program)
        inside_begin_thread();
}

bool recording_is_of_program(void)
{
    return process.is_program;
}

static void volunteer_at_end(void)
{
    if (!own_recorder.has_tried && !symbol_was_looked_up()) {
        process.volunteers_ns = 0;
        recorder_volunteer(0, 0);
    }
}

/* A child of vfork runs on its parent's memory, and a signal's handler may be inside a call. */
bool recording_end_unasked(uint32_t flags)
{
    if (!process.is_program || getpid() != process.pid || own_recorder.depth)
        return false;
    KEEP_ERRNO;
    volunteer_at_end();
    if (!own_recorder.stream.header || !(own_recorder.stream.header->flags & STREAM_UNASKED))
        return false;
    finish(&own_recorder, STREAM_ENDED | STREAM_ALL_ENDED | flags);
    return true;
}

void recording_resume_unasked(void)
{
    KEEP_ERRNO;
    own_recorder.has_tried = false;
    note_start();
    inside_begin_thread();
}

/* An exit from inside a call, as MPI_Abort makes, is a death. So is one before MPI_Finalize. */
/* It runs after the library's other destructors, which may still have a word to leave. */
__attribute__((destructor(101))) static void on_unload(void)
{
    volunteer_at_end();
    bool is_orderly = !own_recorder.depth && (!process.mpi.ranks || process.mpi.has_left);
    finish(&own_recorder, is_orderly ? STREAM_ENDED | STREAM_ALL_ENDED : 0);
}
