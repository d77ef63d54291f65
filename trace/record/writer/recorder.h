/* The state of one thread's recording. All of the library's functions keep errno. */
#pragma once

#include "trace/format/board.h"
#include "trace/record/writer/clock.h"
#include "trace/record/writer/handoff.h"
#include "trace/record/writer/hashing.h"
#include "trace/record/writer/keep_errno.h"

enum {
    /* Regions' ids: PVM's, then those of files, then MPI's, then the program's own. */
    FIRST_FILE_REGION = 104,
    FIRST_MPI_REGION = 128,
    FIRST_OWN_REGION = 512,
    OWN_REGIONS = 1024,
    SCRATCH_REGION = FIRST_OWN_REGION + OWN_REGIONS, /* is named anew for each site */
    SITE_BITS = CODE_SITE_BITS,
    /* Sites' ids: those of calls, then of samples, then of probes. */
    SAMPLE_BITS = 12,
    PROBE_BITS = 14,
    FIRST_SAMPLE_SITE = 1 << SITE_BITS,
    FIRST_PROBE_SITE = FIRST_SAMPLE_SITE + (1 << SAMPLE_BITS),
    LINE_BITS = 13,
    MAX_OPEN_REGIONS = 1024,
    TYPE_BITS = 6,
    CALLER_BITS = 8,
    OPEN_FOLDS = 8,
    CHANNEL_BITS = 13,
    MOST_CHECKPOINTS = 32,
};

/* Counters cost a microsecond. They are looked at after any interval long enough to hide a wait for
 * the CPU, and among brief calls only now and then. While the thread keeps its CPU they are seldom
 * written. */
enum { LONG_INTERVAL_NS = 200000, COUNTER_INTERVAL_NS = 1000000, FULL_COUNT_NS = 5000000 };

typedef struct {
    uint16_t id;
    Activity activity;
    const char *name;
} Region;

typedef struct {
    const void *address; /* to which the call returns */
    const void *caller;  /* one frame further up, or NULL; or what site_with adds */
} Site;

/* A function of a script. A site that has a line has one of these for its address. */
typedef struct {
    const char *path, *function;
} ScriptFunction;

#define SITE_HAS_DETAIL (UINT64_C(1) << 63) /* no address has this */

static inline Site site_with(const void *address, unsigned line, unsigned file)
{
    return (Site){address, (const void *)(SITE_HAS_DETAIL | (uint64_t)line << 16 | file)};
}

static inline unsigned site_line(Site site)
{
    return (uintptr_t)site.caller & SITE_HAS_DETAIL ? (unsigned)((uintptr_t)site.caller >> 16) : 0;
}

static inline uint16_t site_file(Site site)
{
    return (uintptr_t)site.caller & SITE_HAS_DETAIL ? (uint16_t)(uintptr_t)site.caller : 0;
}

typedef enum { PROBE_TIMED, PROBE_THROTTLED, PROBE_EXCLUDED } ProbeState;

/* Where a function's hook was called from: on the stack, and in the code. Both are 0 for other
 * regions. */
typedef struct {
    uintptr_t frame, code;
} Activation;

/* What a thread remembers of what it has written. It is large, and of a fixed size. */
typedef struct {
    struct KnownSite {
        Site site;
        uint16_t region, activity;
    } sites[1 << SITE_BITS];
    struct KnownCaller {
        const void *address;
        uint64_t words;
        uint32_t uses;
    } callers[1 << CALLER_BITS];
    struct KnownType {
        uintptr_t handle;
        uint64_t bytes, freed_types; /* the second, as it was then */
    } types[1 << TYPE_BITS];
    bool is_named[SCRATCH_REGION + 1], is_file_named[MOST_FILES];
    uint8_t unmodelled[FIRST_OWN_REGION];        /* a bit for each reason that was given */
    uint64_t own_names[OWN_REGIONS];             /* hashes */
    MessageChannel *channels[1 << CHANNEL_BITS]; /* on the board, by hash */
    uint16_t totals[FIRST_PROBE_SITE + (1 << PROBE_BITS)]; /* places there plus one, by site */
    MessageChannel spare_channel;
    TotalRecord spare_total;
    Orders orders;                      /* as last obeyed */
    uint8_t verdicts[FIRST_OWN_REGION]; /* on the runtime's calls, by those */
    struct Checkpoint {
        uint64_t byte;
        int64_t time_ns;
    } checkpoints[MOST_CHECKPOINTS];

    unsigned open_count;
    struct OpenRegion {
        uintptr_t key;
        int64_t began_ns, inner_before_ns;
        uint32_t unrecorded; /* its probe's, when it began */
        uint16_t site;
        bool is_counted; /* and not written */
        Activation activation;
    } open[MAX_OPEN_REGIONS];
    struct Probe {
        uintptr_t key;
        ProbeState state;
        uint32_t unrecorded; /* entries that are open, and were not written */
        uint32_t generation, calls;
        uint32_t sifted_serial; /* of the orders by which it is off or not */
        bool is_off;
        int64_t counted_ns, total_ns;
        AmountRecord *count;
    } probes[1 << PROBE_BITS];
    Site sampled[1 << SAMPLE_BITS];
    struct KnownLine {
        uintptr_t line;
        LineRecord *record;
        uint32_t generation;
    } lines[1 << LINE_BITS];
} Tables;

/* The state of what is in inside/. */
typedef struct {
    bool has_timer, has_probes, lacks_room, knows_program;
    int timer;
    int64_t ticked_ns, resident_due_ns, period_ns;
    MeterKind meter;
    int meter_count;
    Descriptor meters[METER_VALUES];
    void *rings[2]; /* of minor and major faults */
    pid_t ring_owner;
    uint32_t references;
} Inside;

/* The fold of the last file call, which the same call may add to with no more ado: until a time,
 * and while the stream has this size. */
typedef struct {
    const void *caller;
    FoldRecord *fold;
    uint64_t stream_bytes;
    int64_t until_ns;
    uint8_t file;
} Streak;

typedef struct {
    Stream stream;
    Clock clock;
    Streak streak;
    Tables *tables;
    Board *board;
    uint64_t idle_serial; /* that of the orders, unless each call must be steered */
    int64_t boundary_ns;  /* when it last entered or left a call */
    int64_t counted_ns, count_interval_ns;
    int64_t steering_due_ns;     /* while it is thinned or counting */
    int64_t spun_ns;             /* between polls that were only counted */
    int64_t unbooked_from_ns;    /* the start of a call that is steered after its return; or 0 */
    CollectiveRecord collective; /* the last that was written */
    int cpu;
    const LoadPage *load_page;
    uint32_t load_sequence;
    int depth; /* of wrapped calls, traced or not */
    bool has_tried;

    bool is_paused, is_counting; /* the current call is not written; but it is counted */
    bool has_paused_itself, has_unseen, is_trim_due, has_told_limit;
    uint32_t obeyed_serial, checkpoint_count;
    struct Checkpoint checkpoint_due; /* at this size or at this time, under --last */
    int64_t in_regions_ns;            /* the exclusive time of those that have ended */

    FoldRecord *folds[OPEN_FOLDS];
    int fold_count;
    uint64_t folded_bytes; /* the stream's size after the last of them */

    Handoff handoff;
    Descriptor schedstat;
    CountersRecord counters; /* as last written */
    int64_t counters_ns;
    uint64_t peak_bytes; /* likewise */
    bool leads;          /* its process's team */
    Inside inside;
} Recorder;

extern THREAD_LOCAL Recorder own_recorder;

/* As a plain pointer: the compiler would otherwise work the address out for each field. */
INLINE Recorder *recorder_address(void)
{
    Recorder *recorder = &own_recorder;
    __asm__("" : "+r"(recorder));
    return recorder;
}

/* What `pmon run` asked for. It is read once, at load. */
extern struct RunOptions {
    bool samples, counters, memory, summary;
    int64_t kept_ns; /* under --last; else 0 */
} run_options;

void run_options_read(void);

/* Between these two, neither a signal handler nor a callback writes to the stream. */
static inline void recorder_hold(Recorder *recorder)
{
    recorder->depth++;
    atomic_signal_fence(memory_order_seq_cst);
}

static inline void recorder_let_go(Recorder *recorder)
{
    atomic_signal_fence(memory_order_seq_cst);
    recorder->depth--;
}

/* Makes the next call or region check for orders and for a checkpoint. */
static inline void recorder_alert(Recorder *recorder)
{
    recorder->idle_serial = UINT64_MAX;
}

static inline void recorder_alert_if_due(Recorder *recorder, int64_t now_ns)
{
    if (__builtin_expect(now_ns >= recorder->steering_due_ns, 0))
        recorder_alert(recorder);
}

/* Counts the time since then as the tracer's, unless it is so long that the thread lost its CPU. */
static inline void recorder_add_overhead(Recorder *recorder, int64_t began_ns)
{
    int64_t taken_ns = clock_now(&recorder->clock) - began_ns;
    recorder->stream.header->overhead_ns += taken_ns < LONG_INTERVAL_NS ? taken_ns : 0;
}

#define RECORDER_WRITE(recorder, record, time_ns)                                                  \
    stream_write(&(recorder)->stream, &(record), sizeof(record), time_ns)

/* The main thread's stream begins at the process's start, which may be long past. What the counters
 * say now does not belong to that time. */
static inline bool recorder_is_at_start(const Recorder *recorder, int64_t time_ns)
{
    return time_ns == recorder->stream.header->start_ns;
}

/* For a record that is just a head. */
INLINE void recorder_write_head(Recorder *recorder, RecordType type, unsigned subject,
                                int64_t time_ns)
{
    RecordHead head = RECORD_HEAD(type, RecordHead, subject);
    RECORDER_WRITE(recorder, head, time_ns);
}
