#include "trace/record/inside/team.h"

#include "trace/record/writer/board_writer.h"
#include "trace/record/writer/kernel_text.h"

#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

enum {
    /* Readings come at least so far apart, and take at most one part in so many of the leader. */
    LEAST_STEP_NS = 10000000,
    LONE_STEP_NS = 250000000,
    COST_PARTS = 400,
    /* Where calls are only counted, the step is this part of the time so far. */
    COUNTED_PARTS = 32,
    /* A thread is taken to have kept its CPU for a stretch that is shorter. */
    BRIEF_NS = 100000,
    LAST_CPU_FIELD = 39, /* of its stat */
};

typedef struct { // NOLINT(clang-analyzer-optin.performance.Padding): each has its own cache lines
    _Alignas(128) atomic_int thread; /* 0 while the lane is free */
    atomic_bool is_held;             /* by the leader as it reads, or by a thread that ends */
    clockid_t clock;
    _Atomic ThreadKind kind;
    atomic_bool is_waiting;
    _Atomic int64_t turned_ns, turned_cpu_ns; /* when it last began or ended a wait */
    _Atomic int64_t spun_ns, parallel_ns;
    int64_t past_cpu_ns, past_delay_ns; /* of the threads that have ended */
    int cpu, past_thread;
    uint64_t past_cpus[MOST_CPUS / 64];
    /* The leader's own. */
    ThreadRecord told;
    uint32_t told_affinity;
} Lane;

static Lane lanes[MOST_LANES];
static atomic_int lane_count;
static atomic_bool has_workers, ignores_waits;
static _Atomic int64_t due_ns;
static THREAD_LOCAL Lane *own;

/* One clock serves every thread, with or without a recorder. */
static int64_t now(void)
{
    return clock_read_ns(CLOCK_MONOTONIC_RAW);
}

static void take(Lane *lane, ThreadKind kind)
{
    pthread_getcpuclockid(pthread_self(), &lane->clock);
    lane->kind = kind;
    lane->is_waiting = false;
    lane->turned_ns = now();
    lane->turned_cpu_ns = 0;
    own = lane;
}

void team_begin(void)
{
    memset(lanes, 0, (size_t)lane_count * sizeof *lanes);
    lane_count = 1;
    has_workers = false;
    due_ns = 0;
    lanes->thread = thread_id();
    take(lanes, THREAD_PLAIN);
    lanes->turned_cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

void team_join(ThreadKind kind)
{
    const int reserved = -1;
    for (int i = 1; i < MOST_LANES; i++) {
        if (lanes[i].thread ||
            !atomic_compare_exchange_strong(&lanes[i].thread, &(int){0}, reserved))
            continue;
        take(&lanes[i], kind);
        lanes[i].thread = thread_id();
        for (int count = lane_count;
             count <= i && !atomic_compare_exchange_weak(&lane_count, &count, i + 1);)
            continue;
        return;
    }
}

static char *read_own_file(int thread, const char *name, char *text, size_t room)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/%s", thread, name);
    return kernel_text(path, text, room);
}

static int64_t read_delay_ns(int thread)
{
    char text[80];
    int64_t delay_ns =
        schedstat_run_delay_ns(read_own_file(thread, "schedstat", text, sizeof text));
    return delay_ns > 0 ? delay_ns : 0;
}

static int read_cpu(int thread, int otherwise)
{
    char text[1024], *field = strrchr(read_own_file(thread, "stat", text, sizeof text), ')');
    for (int i = 2; field && i < LAST_CPU_FIELD; i++)
        field = strchr(field + 1, ' ');
    return field ? (int)strtol(field, NULL, 10) : otherwise;
}

void team_leave(void)
{
    Lane *lane = own;
    if (!lane || lane == lanes)
        return;
    team_set_waiting(false);
    int64_t cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID), delay_ns = read_delay_ns(lane->thread);
    while (atomic_exchange(&lane->is_held, true))
        syscall(SYS_sched_yield);
    lane->past_cpu_ns += cpu_ns;
    lane->past_delay_ns += delay_ns;
    lane->cpu = sched_getcpu();
    lane->past_thread = lane->thread;
    syscall(SYS_sched_getaffinity, 0, sizeof lane->past_cpus, lane->past_cpus);
    lane->thread = 0;
    lane->is_held = false;
    own = NULL;
}

int team_own_lane(void)
{
    return own ? (int)(own - lanes) : -1;
}

int team_lane_count(void)
{
    return lane_count;
}

#define RELAXED(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define SET(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

int64_t team_set_waiting(bool is_waiting)
{
    Lane *lane = own;
    int64_t now_ns = now();
    if (!lane || RELAXED(lane->is_waiting) == is_waiting)
        return now_ns;
    int64_t before_ns = RELAXED(lane->turned_cpu_ns), length_ns = now_ns - RELAXED(lane->turned_ns),
            cpu_ns = length_ns < BRIEF_NS ? before_ns + length_ns
                                          : clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!is_waiting && !RELAXED(ignores_waits))
        SET(lane->spun_ns, RELAXED(lane->spun_ns) + cpu_ns - before_ns);
    SET(lane->turned_ns, now_ns);
    SET(lane->turned_cpu_ns, cpu_ns);
    SET(lane->is_waiting, is_waiting);
    return now_ns;
}

bool team_is_waiting(void)
{
    return own && own->is_waiting && !ignores_waits;
}

void team_ignore_waits(void)
{
    if (!RELAXED(ignores_waits))
        ignores_waits = true;
}

void team_note_parallel(int64_t length_ns)
{
    if (!own)
        return;
    SET(own->kind, THREAD_OPENMP);
    SET(own->parallel_ns, RELAXED(own->parallel_ns) + length_ns);
}

bool team_expect(void)
{
    return !atomic_exchange(&has_workers, true);
}

bool team_is_due(int64_t now_ns)
{
    return now_ns >= RELAXED(due_ns);
}

void team_make_due(void)
{
    due_ns = 0;
}

void affinity_write(Recorder *recorder, AffinityRecord *record)
{
    while (record->head.words > 2 && !record->cpus[record->head.words - 2])
        record->head.words--;
    stream_write(&recorder->stream, record, (size_t)record->head.words * RECORD_WORD, 0);
}

/* With -1, that of the thread that has ended. */
static void write_affinity(Recorder *recorder, Lane *lane, int thread)
{
    AffinityRecord record = {RECORD_HEAD(RECORD_AFFINITY, AffinityRecord, lane - lanes), {0}};
    memcpy(record.cpus, lane->past_cpus, sizeof record.cpus);
    if ((thread >= 0 &&
         syscall(SYS_sched_getaffinity, thread, sizeof record.cpus, record.cpus) <= 0) ||
        record_hash(record.cpus, sizeof record.cpus) == lane->told_affinity)
        return;
    lane->told_affinity = record_hash(record.cpus, sizeof record.cpus);
    affinity_write(recorder, &record);
}

/* One that has had no CPU time has no other news: the kernel counts a delay when it is over. */
static bool read_lane(Recorder *recorder, Lane *lane, ThreadRecord *record)
{
    int thread = lane->thread;
    struct timespec used = {0, 0};
    bool lives = thread > 0 && clock_gettime(lane->clock, &used) == 0;
    int64_t cpu_ns = used.tv_sec * INT64_C(1000000000) + used.tv_nsec;
    *record = (ThreadRecord){RECORD_HEAD(RECORD_THREAD, ThreadRecord, lane - lanes),
                             lives ? thread : lane->past_thread,
                             .kind = (uint16_t)lane->kind,
                             .cpu_ns = lane->past_cpu_ns + cpu_ns,
                             .spun_ns = lane->spun_ns,
                             .parallel_ns = lane->parallel_ns};
    if (record->cpu_ns == lane->told.cpu_ns)
        return false;
    record->run_delay_ns = lane->past_delay_ns + (lives ? read_delay_ns(thread) : 0);
    if (lives && lane->is_waiting && !ignores_waits)
        record->spun_ns += cpu_ns - lane->turned_cpu_ns;
    if (lives && lane == own)
        lane->cpu = sched_getcpu();
    else if (lives &&
             (!lane->told.cpu_ns || record->run_delay_ns - lane->told.run_delay_ns > BRIEF_NS))
        lane->cpu = read_cpu(thread, lane->cpu);
    record->cpu = (uint16_t)lane->cpu;
    write_affinity(recorder, lane, lives ? thread : -1);
    return true;
}

void team_write(Recorder *recorder, int64_t now_ns)
{
    const Stream *stream = &recorder->stream;
    int count = lane_count;
    int64_t began_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    bool has_team = has_workers || lanes->parallel_ns,
         has_room =
             stream_kept_bytes(stream) + 2 * (size_t)count * sizeof(ThreadRecord) < stream->room;
    if (has_room && !has_team)
        write_affinity(recorder, lanes, 0);
    for (Lane *lane = lanes + count; has_room && has_team && lane-- > lanes;) {
        if (atomic_exchange(&lane->is_held, true))
            continue;
        ThreadRecord record;
        bool has_changed = read_lane(recorder, lane, &record);
        lane->is_held = false;
        if (has_changed) {
            lane->told = record;
            RECORDER_WRITE(recorder, record, now_ns);
        }
    }
    int64_t step_ns = COST_PARTS * (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns),
            least_ns = board_state(recorder)->gap != GAP_NONE
                           ? LEAST_STEP_NS + (now_ns - stream->header->start_ns) / COUNTED_PARTS
                       : has_team ? LEAST_STEP_NS
                                  : LONE_STEP_NS;
    due_ns = now_ns + (step_ns > least_ns ? step_ns : least_ns);
}
