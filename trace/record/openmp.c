/* Tells the team when OpenMP's threads wait, since they spin meanwhile. LLVM's runtime and Intel's
 * say so through OMPT. libgomp has no such interface, so its entry points are wrapped. */
#include "trace/record/inside/team.h"
#include "trace/record/recording.h"
#include "trace/record/symbols.h"
#include "trace/record/thread_metrics.h"
#include "trace/record/writer/hashing.h"

#include <dlfcn.h>
#include <stdlib.h>

static void end_region(int64_t began_ns)
{
    int64_t now_ns = team_set_waiting(false);
    team_note_parallel(now_ns - began_ns);
    if (team_own_lane() != 0 || own_recorder.depth || !team_is_due(now_ns))
        return;
    Recorder *recorder = own_recorder.stream.header ? &own_recorder : recorder_volunteer(now_ns, 0);
    if (!recorder)
        return;
    recorder_hold(recorder);
    thread_metrics_write_team(recorder, now_ns);
    recorder_let_go(recorder);
}

// clang-format off
#define GOMP_FUNCTIONS(X) \
    X(parallel, run_region) X(parallel_reductions, run_region) X(parallel_sections, run_region) \
    X(parallel_loop_static, run_region) X(parallel_loop_dynamic, run_region) \
    X(parallel_loop_guided, run_region) X(parallel_loop_runtime, run_region) \
    X(parallel_loop_nonmonotonic_dynamic, run_region) X(parallel_loop_nonmonotonic_guided, run_region) \
    X(parallel_loop_nonmonotonic_runtime, run_region) \
    X(parallel_loop_maybe_nonmonotonic_runtime, run_region) \
    X(barrier, wait_for_team) X(loop_end, wait_for_team) X(sections_end, wait_for_team) \
    X(ordered_start, wait_for_team) X(single_copy_start, wait_for_team) \
    X(task, make_tasks) X(taskloop, make_tasks) X(taskloop_ull, make_tasks) \
    X(parallel_start, make_tasks)
// clang-format on

#define AS_ID(name, handler) ID_##name,
#define AS_NAME(name, handler) "GOMP_" #name,
enum { GOMP_FUNCTIONS(AS_ID) FUNCTION_COUNT };

/* As many words as the longest takes. To pass on more than were given is harmless. */
#define WORDS                                                                                      \
    void *w1, void *w2, long w3, long w4, long w5, long w6, long w7, long w8, long w9, long w10,   \
        long w11
#define LATER_WORDS w3, w4, w5, w6, w7, w8, w9, w10, w11
typedef long GompFunction(WORDS);

/* A process may have several: each of Python's packages can bring its own copy. */
typedef struct Gomp {
    GompFunction *functions[FUNCTION_COUNT];
    const struct Gomp *older;
} Gomp;

enum { KNOWN_BITS = 6 };

static THREAD_LOCAL const Gomp *serving; /* the region that the thread is in */
static THREAD_LOCAL bool is_wrapped;     /* it has begun one through a wrapper */

/* The one that the code at this address would have reached. */
static const Gomp *find_runtime(const void *code)
{
    static const char *const names[] = {GOMP_FUNCTIONS(AS_NAME)};
    static _Atomic(const Gomp *) newest;
    void *barrier = symbol_next(names[ID_barrier], code);
    for (const Gomp *known = newest; known; known = known->older)
        if (known->functions[ID_barrier] == barrier)
            return known;
    Gomp *fresh = malloc(sizeof *fresh);
    if (!fresh)
        abort(); /* as libgomp does */
    for (int id = 0; id < FUNCTION_COUNT; id++)
        fresh->functions[id] = symbol_next(names[id], code);
    fresh->older = newest;
    newest = fresh;
    return fresh;
}

static const Gomp *runtime_for(const void *code)
{
    static THREAD_LOCAL struct {
        const void *page;
        const Gomp *runtime;
    } known[1 << KNOWN_BITS];
    const void *page = (const char *)code - (uintptr_t)code % 4096;
    size_t slot = hash_slot((uintptr_t)page, KNOWN_BITS);
    if (known[slot].page != page) {
        KEEP_ERRNO;
        known[slot].runtime = find_runtime(code);
        known[slot].page = page;
    }
    return known[slot].runtime;
}

typedef struct {
    void *reductions; /* GOMP_parallel_reductions finds them first in its data */
    void (*body)(void *);
    void *data;
    const Gomp *runtime;
} Parallel;

static void run_body(void *data)
{
    Parallel region = *(Parallel *)data;
    const Gomp *outer = serving;
    serving = region.runtime;
    team_note_parallel(0);
    team_set_waiting(false);
    region.body(region.data);
    team_set_waiting(true);
    serving = outer;
}

INLINE long run_region(int id, const void *caller, WORDS)
{
    Parallel region = {id == ID_parallel_reductions ? *(void **)w2 : NULL, w1, w2, runtime_for(w1)};
    bool is_nested = serving || is_wrapped;
    is_wrapped = true;
    int64_t began_ns = team_set_waiting(true); /* until all have come back from the last region */
    long result = region.runtime->functions[id](run_body, &region, LATER_WORDS);
    is_wrapped = is_nested;
    if (is_nested)
        team_set_waiting(false);
    else
        end_region(began_ns);
    return result;
}

INLINE long wait_for_team(int id, const void *caller, WORDS)
{
    const Gomp *runtime = serving ? serving : runtime_for(caller);
    team_set_waiting(true);
    long result = runtime->functions[id](w1, w2, LATER_WORDS);
    team_set_waiting(false);
    return result;
}

/* Threads run tasks while they wait. The regions of GCC before 4.9 are no better seen. */
INLINE long make_tasks(int id, const void *caller, WORDS)
{
    team_ignore_waits();
    return (serving ? serving : runtime_for(w1))->functions[id](w1, w2, LATER_WORDS);
}

#define AS_WRAPPER(name, handler)                                                                  \
    EXPORTED GompFunction GOMP_##name;                                                             \
    long GOMP_##name(WORDS)                                                                        \
    {                                                                                              \
        return handler(ID_##name, __builtin_return_address(0), w1, w2, LATER_WORDS);               \
    }
GOMP_FUNCTIONS(AS_WRAPPER)

/* From OpenMP 5.0, chapter 4. */
enum {
    OMPT_PARALLEL_BEGIN = 3,
    OMPT_PARALLEL_END = 4,
    OMPT_TASK_CREATE = 5,
    OMPT_SYNC_REGION_WAIT = 16,
    OMPT_SCOPE_BEGIN = 1,
    OMPT_TASK_EXPLICIT = 4,
};

typedef struct {
    int (*initialize)(void *(*lookup)(const char *), int device, void *data);
    void (*finalize)(void *data);
    uint64_t data;
} OmptTool;

static THREAD_LOCAL int region_depth;
static THREAD_LOCAL int64_t region_began_ns;

static void on_parallel_begin(void)
{
    if (!region_depth++)
        region_began_ns = team_set_waiting(false);
}

/* A program from GCC reaches this runtime through the wrappers above, which have seen the region.
 */
static void on_parallel_end(void)
{
    if (!--region_depth && !is_wrapped)
        end_region(region_began_ns);
}

static void on_task_create(void *parent, const void *frame, void *task, int flags)
{
    if (flags & OMPT_TASK_EXPLICIT)
        team_ignore_waits();
}

static void on_wait(int kind, int endpoint)
{
    team_note_parallel(0);
    team_set_waiting(endpoint == OMPT_SCOPE_BEGIN);
}

static int initialize(void *(*lookup)(const char *), int device, void *data)
{
    int (*set_callback)(int, void *) = lookup("ompt_set_callback");
    set_callback(OMPT_PARALLEL_BEGIN, on_parallel_begin);
    set_callback(OMPT_PARALLEL_END, on_parallel_end);
    set_callback(OMPT_TASK_CREATE, on_task_create);
    set_callback(OMPT_SYNC_REGION_WAIT, on_wait);
    return 1;
}

static void finalize(void *data)
{
}

/* A runtime takes one tool, and the user's comes first. ThreadSanitizer brings its own. */
EXPORTED OmptTool *ompt_start_tool(unsigned version, const char *runtime);
OmptTool *ompt_start_tool(unsigned version, const char *runtime)
{
    static OmptTool own = {initialize, finalize, 0};
    __typeof__(ompt_start_tool) *next = symbol_next("ompt_start_tool", NULL);
    OmptTool *other = next ? next(version, runtime) : NULL;
    return other || getenv("OMP_TOOL_LIBRARIES") || symbol_near("__tsan_init", NULL) ? other : &own;
}
