/* The layout of a stream: one thread's events, or one host's samples. See docs/formats.md.
 *
 * A stream is a header, then records of whole 8-byte words, little-endian. A reader skips
 * types that it does not know and ignores words past those it knows, so both can be added. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "streams are written as they lie in memory");

#define STREAM_MAGIC "PMONSTR"

enum {
    STREAM_VERSION = 3,
    STREAM_HEADER_BYTES = 512,
    RECORD_WORD = 8,
    RECORD_MAX_BYTES = 255 * RECORD_WORD
};

typedef enum { STREAM_THREAD = 1, STREAM_HOST = 2 } StreamKind;
typedef enum { RUNTIME_NONE, RUNTIME_PVM, RUNTIME_MPI } Runtime;

enum {
    STREAM_ENDED = 1 << 0,        /* the thread left its runtime, or exited, in good order */
    STREAM_CUT_SHORT = 1 << 1,    /* records were lost for lack of space */
    STREAM_RUNTIME_DOWN = 1 << 2, /* a call could not reach the runtime's daemon */
    STREAM_PACKED = 1 << 3,       /* the records follow in compressed blocks */
    STREAM_CLOSED = 1 << 4,       /* nothing more will be written */
    STREAM_ALL_ENDED = 1 << 5,    /* its whole process ended too, with any other threads */
    STREAM_TRIMMED = 1 << 6,      /* its earlier records were dropped; it begins at a checkpoint */
    STREAM_REFUSED = 1 << 7,      /* the host's pmond was at a limit, and did not take it */
    /* These four are of a process whose calls could not be traced. */
    STREAM_UNKNOWN_MPI = 1 << 8,
    STREAM_BYPASSED = 1 << 9,
    STREAM_UNBOUND = 1 << 10,   /* pmon's files could not be bound into its container */
    STREAM_OLD_LIBC = 1 << 11,  /* of its container; `program` says what that has */
    STREAM_LOOKED_UP = 1 << 12, /* its process also took functions from MPI's own handle */
    STREAM_UNASKED = 1 << 13,   /* it has made no call of PVM, MPI or pmon.h */
    STREAM_SAMPLED = 1 << 14,   /* its lines were, even if no sample came */
    STREAM_REPLACED = 1 << 15,  /* it ended at an exec, and its process went on */
};

typedef struct {
    char magic[8];
    uint32_t version;
    uint32_t kind;
    /* Bytes of complete records, stored after each: a killed writer leaves no half record. */
    _Atomic uint64_t record_bytes;
    int64_t start_ns; /* CLOCK_MONOTONIC_RAW */
    uint32_t flags;
    uint32_t runtime;
    int32_t task, parent_task; /* PVM's ids, or 0; under MPI, the rank in the world */
    int32_t pid, thread;
    uint32_t spawned;       /* tasks that this one has started */
    uint32_t checksum;      /* of this header, once the stream is packed */
    int64_t wall_offset_ns; /* the wall clock minus the host clock */
    char host[256];
    char program[160];
    uint32_t job;  /* a hash of the name that MPI's launcher gave the job, if it gave one */
    int32_t ranks; /* in MPI's world */
    /* The tracer's own cost: that of a usual record, and all the time that it took beside. */
    uint32_t record_cost_ps;
    uint32_t board_bytes; /* between this header and the records; 0 once it is packed */
    int64_t overhead_ns;
} StreamHeader;

_Static_assert(sizeof(StreamHeader) == STREAM_HEADER_BYTES,
               "the header's size is part of the format");

/* Before each block of a packed stream: one zstd frame of whole records, the first a time. From
 * version 3 they lie in columns. */
typedef struct {
    uint32_t packed_bytes;
    uint32_t record_bytes; /* without that first record */
    int64_t start_ns;      /* lets a reader seek without unpacking */
} BlockHeader;

enum { BLOCK_MAX_BYTES = 256 << 10 };

/* FNV-1a. */
static inline uint32_t record_hash(const void *bytes, size_t size)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < size; i++) /* the analyser cannot read a word as bytes */
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 16777619U;
    return hash;
}

typedef enum {
    RECORD_TIME = 1,
    RECORD_REGION,
    RECORD_ENTER, /* just a head; `subject` is the region */
    RECORD_LEAVE, /* just a head: leaves the innermost region */
    RECORD_SEND,
    RECORD_RECEIVE,
    RECORD_SPAWN,
    RECORD_BARRIER,
    RECORD_COUNTERS,
    RECORD_LOAD,
    RECORD_PROCESS,
    RECORD_END, /* just a head */
    RECORD_SITE,
    RECORD_CALL, /* just a head: enters the region of site `subject` */
    RECORD_CPU,  /* just a head: the thread is now on CPU `subject` */
    RECORD_FOLD,
    RECORD_AMOUNT,
    RECORD_AWAIT,
    RECORD_UNSEEN,
    RECORD_COLLECTIVE,
    RECORD_COLLECTED,
    RECORD_MARK, /* just a head; `subject` is a region that gives the name */
    RECORD_VALUE,
    RECORD_TEMPLATE,     /* only before version 3, and never in a packed stream */
    RECORD_TEMPLATE_USE, /* likewise */
    RECORD_SENT,         /* a PostedRecord: the send that was written at `posted_ns` is complete */
    RECORD_COUNT,        /* an AmountRecord: entries of site `subject` that were not timed */
    RECORD_RESUMED,      /* just a head: the region that was just entered goes on from before */
    RECORD_COSTS,
    RECORD_SAMPLE,
    RECORD_METER,
    RECORD_UNAVAILABLE, /* just a head; `subject` is an Unavailable */
    RECORD_BLOCK,
    RECORD_FAULT,
    RECORD_RESIDENT_SCAN, /* just a head: the resident records that follow are of one scan */
    RECORD_RESIDENT,
    RECORD_LINE,
    RECORD_GAP, /* just a head; `subject` is a Gap */
    RECORD_TOTAL,
    RECORD_VOLUME,
    /* These two are of a checkpoint, and count only where a trimmed stream begins. */
    RECORD_EARLIER,    /* an UnseenRecord of all messages so far */
    RECORD_STILL_OPEN, /* just a head: the thread is in the region of site `subject` */
    RECORD_REPEATS,    /* an AmountRecord: the innermost region stands for so many calls */
    RECORD_ADDRESS,
    RECORD_SOCKETS,
    RECORD_PROBES,
    RECORD_INTERFACES,
    RECORD_FREED, /* an UnseenRecord of a receive whose request was freed */
    RECORD_BRIDGE,
    RECORD_UNMODELLED, /* an AmountRecord with an Unmodelled; `subject` is the call's region */
    RECORD_LIMIT, /* an AmountRecord: past so many bytes it records less; `subject` is a Limit */
    RECORD_PROGRESS,
    RECORD_FILE,
    RECORD_THREAD,
    RECORD_AFFINITY,
    RECORD_LAUNCH,
    RECORD_PEAK, /* an AmountRecord: the most memory that the process has had */
    RECORD_PLACE,
    RECORD_PORT,
    RECORD_TYPE_COUNT
} RecordType;

typedef struct {
    uint8_t type;
    uint8_t words; /* the record's size, with this head */
    uint16_t subject;
    uint32_t elapsed_ns; /* since the record before */
} RecordHead;

/* Sets the time, after a gap too long for a head and at the start of each stored block. */
typedef struct {
    RecordHead head;
    int64_t time_ns;
} TimeRecord;

/* What a task does inside a region. */
typedef enum {
    ACTIVITY_COMPUTE,
    ACTIVITY_SEND,
    ACTIVITY_RECEIVE,
    ACTIVITY_COLLECTIVE,
    ACTIVITY_MANAGE, /* enrolling, spawning, joining groups */
    ACTIVITY_PACK,
    ACTIVITY_FILE,
    ACTIVITY_UNKNOWN, /* in a gap of the recording */
    ACTIVITY_COUNT
} Activity;

static inline bool activity_is_messaging(Activity activity)
{
    return activity == ACTIVITY_SEND || activity == ACTIVITY_RECEIVE ||
           activity == ACTIVITY_COLLECTIVE;
}

/* Names region `subject` before its first use. A longer name makes a longer record. */
typedef struct {
    RecordHead head;
    uint8_t activity;
    char name[23];
} RegionRecord;

/* A message's `subject`. A collective's own messages order the tasks, but are not counted. */
enum { MESSAGE_OF_PROGRAM, MESSAGE_OF_COLLECTIVE };

enum {
    MESSAGE_DIRECT = 1 << 0,      /* PVM was asked to route it past its daemons */
    MESSAGE_SYNCHRONOUS = 1 << 1, /* its send cannot end before its receive has begun */
    MESSAGE_DEFERRED = 1 << 2,    /* its call only starts it */
    MESSAGE_ALONE = 1 << 3,       /* its other end is known to be left out */
    MESSAGE_UNSIZED = 1 << 4,     /* a receive whose size only the sender knows */
};

/* A smaller send leaves at once, unless it is synchronous. */
enum { HELD_SEND_BYTES = 4000 };

/* A send, once for each receiver, or a completed receive. Under MPI the peer is a rank in the
 * world or a foreign peer, and the context stands for the communicator. */
typedef struct {
    RecordHead head;
    int32_t peer, tag;
    uint32_t context, flags;
    uint64_t bytes;
} MessageRecord;

/* A receive that an earlier call began. Receives take messages in that order. */
typedef struct {
    MessageRecord message;
    int64_t posted_ns;
} PostedRecord;

enum { ANY = -1 };

/* A process of another MPI job is named by the bridge to it, and its rank on the far side. */
enum {
    UNKNOWN_PEER = -15,
    FIRST_FOREIGN_PEER = -16,
    MOST_BRIDGES = 1 << 14,
    BRIDGE_RANKS = 1 << 16
};

static inline int32_t foreign_peer(int bridge, int rank)
{
    return bridge < MOST_BRIDGES && rank < BRIDGE_RANKS
               ? FIRST_FOREIGN_PEER - bridge * BRIDGE_RANKS - rank
               : UNKNOWN_PEER;
}

typedef enum {
    BRIDGE_SPAWN,
    BRIDGE_PARENT,
    BRIDGE_ACCEPT,
    BRIDGE_CONNECT,
    BRIDGE_JOIN,
    BRIDGE_DERIVED /* from a communicator on that bridge */
} BridgeKind;

/* A new communicator with members in other jobs; `subject` is a BridgeKind. A bridge is the
 * inter-communicator that first joined them, and each process numbers its own from 0. */
typedef struct {
    RecordHead head;
    uint32_t context, lineage; /* the second is the same on both sides of the bridge */
    int32_t bridge, rank, local_size, remote_size;
} BridgeRecord;

/* Why a call's messages or waits are not in the stream. */
typedef enum {
    UNMODELLED_CALL,
    UNMODELLED_CALLBACK, /* it was made inside another */
    UNMODELLED_PEER,     /* its communicator has members that cannot be named */
    UNMODELLED_CANCEL,   /* of what may be a send */
    UNMODELLED_COUNT
} Unmodelled;

/* What sets the room for a stream. The first four are of the host's budget. */
typedef enum {
    LIMIT_USUAL,
    LIMIT_SPACE,
    LIMIT_MEMORY,
    LIMIT_HOST,
    LIMIT_STREAM, /* --max-size */
    LIMIT_FILE,   /* the file could not grow */
    LIMIT_COUNT
} Limit;

/* What the enclosing call asks for. The peer and the tag may be ANY; a peer below that is nobody.
 */
typedef struct {
    RecordHead head;
    int32_t peer, tag;
} AwaitRecord;

/* Messages that were sent or received, as `subject` says, but not recorded. They keep the later
 * ones in step. */
typedef struct {
    RecordHead head;
    int32_t peer, tag;
    uint32_t context, count;
    int64_t posted_ns; /* of the first */
} UnseenRecord;

/* From here on: everything is written; nothing is known; or calls and messages are counted. */
typedef enum { GAP_NONE, GAP_PAUSED, GAP_COUNTED } Gap;

/* All the calls from site `subject` that were only counted. */
typedef struct {
    RecordHead head;
    uint64_t calls, bytes;
    int64_t inclusive_ns, exclusive_ns;
} TotalRecord;

/* Messages that were only counted; `subject` is RECORD_SEND or RECORD_RECEIVE. */
typedef struct {
    RecordHead head;
    int32_t peer, tag; /* the second is below 0 for several */
    uint64_t messages, bytes;
} VolumeRecord;

/* The thread's running totals, at each end of a gap in which it only counts, and at steps within
 * it. Only their differences mean anything. Its counters follow. */
typedef struct {
    RecordHead head;
    int64_t inside_ns, messaging_ns; /* in any calls; and in those that send or wait */
    uint64_t exchanges, bytes;       /* of the messages that it sent, and its collectives */
} ProgressRecord;

/* Whom a member of a collective waits for. */
typedef enum {
    WAITS_FOR_ALL,
    WAITS_FOR_ROOT,
    ROOT_WAITS_FOR_ALL,
    MAY_WAIT_FOR_ALL, /* it depends on the amounts, or on the library */
} Waiting;

/* The start of an MPI collective, or as RECORD_COLLECTED its end; `subject` is a Waiting. */
typedef struct {
    RecordHead head;
    uint32_t context, sequence; /* the same for all members */
    int32_t root, members;      /* the root is a rank in the world, or ANY */
    uint64_t bytes;             /* what it contributes; see docs/tracing.md */
} CollectiveRecord;

typedef enum {
    SITE_CALL,
    SITE_CODE,        /* its function is its region */
    SITE_SCRIPT_CALL, /* `address` is a line, and the script's path is followed by the function */
    SITE_SCRIPT_CODE,
} SiteKind;

/* Describes site `subject` before its first use, or anew. The path of the program or library
 * follows. */
typedef struct {
    RecordHead head;
    uint16_t region, kind, file, reserved; /* the file that the call works on, or 0 */
    uint64_t address;                      /* of the return, as the module numbers it */
    uint64_t caller; /* the return one frame further up, if it is in the same module; else 0 */
    char module[8];
} SiteRecord;

/* An interpreter's own modules are one file, and so are all for which there is no more room. */
enum { FILE_OF_CODE = 1, FILE_OF_OTHERS, FIRST_NAMED_FILE, MOST_FILES = 256 };

/* Names file `subject` before a site refers to it. */
typedef struct {
    RecordHead head;
    uint32_t system, reserved; /* the type of its file system, from statfs; or 0 */
    char name[8];              /* or a pattern */
} FileRecord;

/* Writes `*` for each number, so that a job's files of one kind have one name. */
static inline void file_pattern(const char *name, char *pattern)
{
    for (bool was_digit = false, is_digit; *name; was_digit = is_digit, name++) {
        is_digit = *name >= '0' && *name <= '9';
        if (!is_digit || !was_digit)
            *pattern++ = (char)(is_digit ? '*' : *name);
    }
    *pattern = '\0';
}

typedef enum { THREAD_PLAIN, THREAD_OPENMP, THREAD_BLAS, THREAD_KINDS } ThreadKind;

/* A process's threads are its team. Each has a lane, which passes to a later thread when it ends.
 * The main thread leads, in lane 0. */
enum { MOST_LANES = 1024, LANE_OF_USABLE = MOST_LANES };

/* The totals of lane `subject`. A reading has those that have changed, and the leader's last. */
typedef struct {
    RecordHead head;
    int32_t thread;
    uint16_t cpu, kind;
    int64_t cpu_ns, run_delay_ns;
    int64_t spun_ns;     /* of its CPU time, in waits for other threads */
    int64_t parallel_ns; /* the leader's time in OpenMP's parallel regions */
} ThreadRecord;

enum { MOST_CPUS = 1024 };

/* The CPUs that lane `subject` may run on, or that the job could have had. It may end early. */
typedef struct {
    RecordHead head;
    uint64_t cpus[MOST_CPUS / 64];
} AffinityRecord;

typedef enum { LAUNCHER_NONE, LAUNCHER_OPEN_MPI, LAUNCHER_HYDRA, LAUNCHER_SRUN } Launcher;

/* How a rank was started; `subject` is a Launcher. */
typedef struct {
    RecordHead head;
    uint32_t asked_cpus, reserved; /* for each task, of Slurm or of mpirun; or 0 */
    char library[64];              /* MPI's name and version */
} LaunchRecord;

/* Brief calls from site `subject` in a row, such as polls that found nothing. It is updated in
 * place. */
typedef struct {
    RecordHead head;
    uint32_t count;
    uint32_t inside_ns, span_ns; /* in the calls; and that with the gaps before them */
    uint32_t reserved;
    uint64_t bytes;
} FoldRecord;

/* Polls with next to nothing between them are one wait. Otherwise the gaps are the program's work.
 */
static inline bool is_spin(uint32_t polls, int64_t inside_ns, int64_t between_ns)
{
    const int64_t loop_overhead_ns = 1000;
    return between_ns <= inside_ns + polls * loop_overhead_ns;
}

/* The bytes that the enclosing call packed, read, wrote, put or got. */
typedef struct {
    RecordHead head;
    uint64_t bytes;
} AmountRecord;

/* CPU time that ended at site `subject`. Without its last word, it is of the record's own time. */
typedef struct {
    RecordHead head;
    uint64_t cpu_ns;
    int64_t offset_ns; /* from that time */
} SampleRecord;

/* A program's own counter; `subject` is a region that gives the name. */
typedef struct {
    RecordHead head;
    double value;
} ValueRecord;

typedef struct {
    RecordHead head;
    int32_t child, reserved;
} SpawnRecord;

/* The enclosing region was a barrier, and has been passed. */
typedef struct {
    RecordHead head;
    uint32_t group;  /* a hash of its name */
    int32_t members; /* or -1 for the whole group */
} BarrierRecord;

/* The thread's own totals; `subject` is the CPU it is on. */
typedef struct {
    RecordHead head;
    int64_t run_delay_ns; /* runnable but not running; -1 if the kernel does not tell */
    int64_t cpu_ns;
    uint32_t minor_faults, major_faults;
    uint32_t sleeps, preemptions; /* a record may end before these */
    int64_t system_ns;
    uint64_t disk_blocks;
} CountersRecord;

/* What an entry and its exit together cost the thread, when they are timed and when only counted.
 */
typedef struct {
    RecordHead head;
    uint32_t timed_ps, counted_ps;
} CostsRecord;

typedef enum {
    METER_NONE,
    METER_HARDWARE, /* cycles, instructions and cache misses */
    METER_SOFTWARE, /* nanoseconds on a CPU, minor faults and major faults */
} MeterKind;

enum { METER_VALUES = 3 };

/* The thread's totals; `subject` is a MeterKind. They were counted for only part of the time, if
 * the processor had too few counters. */
typedef struct {
    RecordHead head;
    uint64_t enabled_ns, running_ns;
    uint64_t values[METER_VALUES];
} MeterRecord;

/* What was asked for, and could not be had. */
typedef enum {
    UNAVAILABLE_SAMPLES,
    UNAVAILABLE_FAULTS,
    UNAVAILABLE_PROBES,
    UNAVAILABLE_TOTALS,
    UNAVAILABLE_COUNT
} Unavailable;

typedef enum { BLOCK_HEAP, BLOCK_FILE, BLOCK_PROGRAM, BLOCK_LIBRARY } BlockKind;

/* Memory of the whole process, in place of what lay there; `subject` is its kind. All but a heap
 * block have a path. */
typedef struct {
    RecordHead head;
    uint64_t address, size;
    uint64_t offset; /* as the program numbers it: its own start, or the return from malloc; or 0 */
    char name[8];
} BlockRecord;

/* `subject` is 1 for major ones. The address is 0 if it was lost. */
typedef struct {
    RecordHead head;
    uint64_t address, count;
} FaultRecord;

enum { RESIDENT_PARTS = 32, RESIDENT_PAGE_BYTES = 4096 };

typedef struct {
    RecordHead head;
    uint64_t address, part_bytes;
    uint32_t pages[RESIDENT_PARTS];
} ResidentRecord;

enum { CACHE_LINE_BYTES = 64 };

/* The thread's references to one line, from then on for up to 10 ms. It is updated in place. */
typedef struct {
    RecordHead head;
    uint64_t address;
    uint64_t read, written; /* a bit for each byte */
    uint32_t reads, writes;
    uint32_t takeovers, reserved; /* references that came after another thread's write */
} LineRecord;

typedef enum {
    LOAD_CPU_COUNT,
    LOAD_CPU_BUSY, /* from 0 to 1 */
    LOAD_CPU_IOWAIT,
    LOAD_CPU_STEAL,
    LOAD_MEMORY_USED_BYTES,
    LOAD_MEMORY_TOTAL_BYTES,
    LOAD_MAJOR_FAULTS_PER_S,
    LOAD_SWAP_PAGES_PER_S,
    LOAD_RX_BYTES_PER_S,
    LOAD_TX_BYTES_PER_S,
    LOAD_DISK_BYTES_PER_S,
    LOAD_CPU_THROTTLED, /* from 0 to 1 */
    LOAD_COUNT
} LoadMeasure;

/* A host's load over the span that ends at the sample. NaN is unknown. */
typedef struct {
    int64_t span_ns;
    float value[LOAD_COUNT];
} HostLoad;

typedef struct {
    RecordHead head;
    HostLoad load;
} LoadRecord;

typedef enum {
    ROLE_OUTSIDER,
    ROLE_TASK,    /* a traced process of this run */
    ROLE_HELPER,  /* its child, or its runtime's daemon */
    ROLE_MONITOR, /* pmond or pmon run */
} ProcessRole;

/* Whose time a process record has. */
typedef enum {
    PART_WHOLE,
    PART_THREAD,   /* one running thread's share */
    PART_CHILDREN, /* children that came and went between two samples */
} ProcessPart;

/* In place of the uid of processes that /proc hides: from the run's user, or from the sampler
 * too; and of the least active of a great many. They have no name or pid. */
#define UID_HIDDEN UINT32_MAX
#define UID_UNSEEN (UINT32_MAX - 1)
#define UID_MANY (UINT32_MAX - 2)

/* What to call such a process; NULL for any other. */
static inline const char *hidden_process_words(uint32_t uid)
{
    return uid == UID_HIDDEN   ? "another user's process"
           : uid == UID_UNSEEN ? "another user's process or one hidden from pmond"
           : uid == UID_MANY   ? "a crowd of small processes"
                               : NULL;
}

/* A process that was active during the load record before it, or one of the job's that was stopped
 * or blocked then; `subject` is its role. */
typedef struct {
    RecordHead head;
    int32_t pid;
    uint32_t uid;
    int64_t cpu_ns;
    uint32_t major_faults;
    uint16_t last_cpu, threads;
    char name[16];
    int32_t parent; /* a record may end before these */
    char state;     /* as ps shows it, and T if it is frozen; 0 is unknown */
    uint8_t part;
    /* Of a task's CPU, now and then; or 0. The second counts how often heat has ever slowed it. */
    uint16_t clock_mhz;
    uint32_t throttles;
    uint32_t resident_kib; /* or 0, if that is unknown */
    /* In all, of the main thread of a process of the job's that has worked for long; or 0. */
    int64_t run_delay_ns;
} ProcessRecord;

/* Where CPU `subject` lies in its host. CPUs that share something have the same number for it. */
typedef struct {
    RecordHead head;
    uint16_t core, cache, node, package; /* the cache is the last level's, the node of NUMA */
} PlaceRecord;

/* One of the host's own addresses, by which its peers' records name it. */
typedef struct {
    RecordHead head;
    uint8_t address[16]; /* IPv6, or IPv4 as ::ffff:a.b.c.d */
} AddressRecord;

/* The other end of a path, and a span that ended `age_ns` before the record. */
typedef struct {
    uint8_t address[16];
    int64_t age_ns, span_ns;
} PathSpan;

/* The job's TCP connections to one address. SocketSample, in trace/run/trace.h, explains the
 * fields, and ProbeSample those of the next record. */
typedef struct {
    RecordHead head;
    PathSpan path;
    uint64_t acked_bytes;
    float least_rtt_ns, rtt_ns, busy_ns, limited_ns, delivery_bps;
    uint32_t segments, resent, needless, timeouts, reserved;
} SocketsRecord;

/* The probes that pmond sent to one address. */
typedef struct {
    RecordHead head;
    PathSpan path;
    uint32_t sent, lost;
    float least_ns, mean_ns, most_ns;
    uint32_t reserved;
} ProbesRecord;

/* The kernel's totals of packets, in and out, over the host's interfaces. */
typedef struct {
    RecordHead head;
    uint64_t drops, errors;
    double speed_bps; /* of the one that was used most, or NaN; a record may end before it */
} InterfacesRecord;

/* Those from PORT_TX_WAIT on are read less often, and are NaN in the records between. */
typedef enum {
    PORT_RX_BYTES,
    PORT_TX_BYTES,
    PORT_TX_WAIT,
    PORT_ERRORS,
    PORT_FLAPS,
    PORT_RESENDS,
    PORT_CONGESTION,
    PORT_COUNTERS
} PortCounter;

/* The totals of an RDMA port. `subject` is its LID, or 0 on Ethernet. NaN is unknown. */
typedef struct {
    RecordHead head;
    char name[32];
    double speed_bps; /* of data */
    double totals[PORT_COUNTERS];
} PortRecord;

/* The head of a record of C type `Type`. Its writer fills in the time. */
#define RECORD_HEAD(type, Type, subject)                                                           \
    {                                                                                              \
        (type), sizeof(Type) / RECORD_WORD, (uint16_t)(subject), 0                                 \
    }

/* Into a whole record of `size` bytes. What an earlier version's lacks is zero. */
static inline void record_copy(void *to, size_t size, const RecordHead *head)
{
    size_t own_size = (size_t)head->words * RECORD_WORD;
    memset(to, 0, size);
    memcpy(to, head, own_size < size ? own_size : size);
    ((RecordHead *)to)->words = (uint8_t)(size / RECORD_WORD);
}

/* Dates a record, never before the one that `*last_ns` belongs to. Returns true if the gap is too
 * long for its head: then `*jump` must be written first. */
static inline bool record_date(RecordHead *head, int64_t time_ns, int64_t *last_ns,
                               TimeRecord *jump)
{
    int64_t elapsed_ns = time_ns > *last_ns ? time_ns - *last_ns : 0;
    bool is_far = elapsed_ns > UINT32_MAX;
    *last_ns += elapsed_ns;
    head->elapsed_ns = is_far ? 0 : (uint32_t)elapsed_ns;
    if (is_far)
        *jump = (TimeRecord){RECORD_HEAD(RECORD_TIME, TimeRecord, 0), time_ns};
    return is_far;
}
