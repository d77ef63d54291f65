/* Functions, through the compiler's hooks, and the loops and calls that `pmon instrument` marked.
 * One that is entered often and is brief is throttled: from then on it is only counted. */
#include "trace/format/note.h"
#include "trace/record/patterns.h"
#include "trace/record/recording.h"
#include "trace/record/regions.h"
#include "trace/record/steering.h"

enum { THROTTLE_AFTER = 1024, BRIEF_NS = 4000, MOST_TRIES = 32, TRIAL_CALLS = 64 };

typedef struct Probe Probe;

static inline Probe *first_slot(const Recorder *recorder, uintptr_t key)
{
    return &recorder->tables->probes[hash_slot(key, PROBE_BITS)];
}

/* Its slot, or a free one, or NULL. */
static Probe *find(const Recorder *recorder, uintptr_t key)
{
    Probe *probes = recorder->tables->probes;
    size_t slot = (size_t)(first_slot(recorder, key) - probes);
    for (int tries = 0; tries < MOST_TRIES; tries++, slot = (slot + 1) % (1 << PROBE_BITS))
        if (probes[slot].key == key || !probes[slot].key)
            return &probes[slot];
    return NULL;
}

static uint16_t site_of(const Recorder *recorder, const Probe *probe)
{
    return (uint16_t)(FIRST_PROBE_SITE + (probe - recorder->tables->probes));
}

/* A count is updated in place for as long as the thread stays in one region, so it is never lost.
 */
static inline bool count_in_place(const Recorder *recorder, Probe *probe)
{
    if (recorder->is_paused || probe->counted_ns != recorder->boundary_ns ||
        probe->generation != recorder->stream.generation)
        return false;
    probe->count->bytes++;
    probe->unrecorded++;
    return true;
}

static void count(Recorder *recorder, Probe *probe)
{
    AmountRecord record = {RECORD_HEAD(RECORD_COUNT, AmountRecord, site_of(recorder, probe)), 1};
    probe->unrecorded++;
    if (recorder->is_paused) {
        board_total(recorder, record.head.subject)->calls++;
        return;
    }
    RECORDER_WRITE(recorder, record, 0);
    if (!recorder->stream.window || probe->state != PROBE_THROTTLED)
        return;
    probe->count = (AmountRecord *)(void *)recorder->stream.next - 1;
    probe->counted_ns = recorder->boundary_ns;
    probe->generation = recorder->stream.generation;
}

static void enter(Recorder *recorder, Probe *probe)
{
    if ((recorder->is_paused && !recorder->is_counting) || probe->state == PROBE_EXCLUDED)
        probe->unrecorded++;
    else if (probe->state == PROBE_THROTTLED
                 ? !count_in_place(recorder, probe)
                 : !regions_push(recorder, probe->key, site_of(recorder, probe), probe->unrecorded))
        count(recorder, probe);
}

static void leave(Recorder *recorder, Probe *probe)
{
    const Tables *tables = recorder->tables;
    const struct OpenRegion *top =
        tables->open_count ? &tables->open[tables->open_count - 1] : NULL;
    if (top && top->key == probe->key && top->unrecorded == probe->unrecorded) {
        probe->total_ns += regions_pop(recorder);
        if (++probe->calls >= THROTTLE_AFTER && probe->total_ns < (int64_t)probe->calls * BRIEF_NS)
            probe->state = PROBE_THROTTLED;
    } else if (probe->unrecorded) {
        probe->unrecorded--;
    } else {
        regions_close(recorder, probe->key);
    }
}

/* The least that a pair of calls of the hooks' work took, in a stream that nobody reads. */
static uint32_t measure_cost_ps(Recorder *recorder, Probe *probe, ProbeState state)
{
    Recorder real = *recorder;
    int64_t least_ns = INT32_MAX / 1000;
    for (int tries = 0; tries < 4; tries++) {
        StreamHeader header = {0};
        uint64_t words[4 * TRIAL_CALLS];
        *probe = (Probe){probe->key, .state = state};
        recorder->stream = (Stream){&header,          (uint8_t *)words,
                                    (uint8_t *)words, (uint8_t *)(words + 4L * TRIAL_CALLS),
                                    .generation = 1,  .last_ns = clock_now(&recorder->clock)};
        recorder->counted_ns = recorder->boundary_ns = recorder->stream.last_ns + INT32_MAX;
        recorder->load_page = NULL;
        recorder->checkpoint_count = 0;
        int64_t began_ns = clock_read_ns(CLOCK_MONOTONIC_RAW);
        for (int i = 0; i < TRIAL_CALLS / 2; i++) {
            recorder->cpu = sched_getcpu();
            enter(recorder, find(recorder, probe->key));
            leave(recorder, find(recorder, probe->key));
        }
        int64_t taken_ns = clock_read_ns(CLOCK_MONOTONIC_RAW) - began_ns;
        least_ns = taken_ns < least_ns ? taken_ns : least_ns;
    }
    *recorder = real;
    return (uint32_t)(2000 * least_ns / TRIAL_CALLS);
}

static void define(Recorder *recorder, Probe *probe, uintptr_t key, const char *name, size_t length,
                   const void *place)
{
    KEEP_ERRNO;
    int64_t began_ns = clock_now(&recorder->clock);
    probe->key = key;
    recorder->stream.header->flags &= ~(uint32_t)STREAM_UNASKED;
    if (!recorder->inside.has_probes && !recorder->is_paused) {
        CostsRecord costs = {RECORD_HEAD(RECORD_COSTS, CostsRecord, 0),
                             measure_cost_ps(recorder, probe, PROBE_TIMED),
                             measure_cost_ps(recorder, probe, PROBE_THROTTLED)};
        RECORDER_WRITE(recorder, costs, 0);
        recorder->inside.has_probes = true;
    }
    const struct link_map *module = definitions_module_at(place);
    *probe =
        (Probe){key, .state = name || patterns_admit(module, place) ? PROBE_TIMED : PROBE_EXCLUDED};
    if (name) {
        Region region = {SCRATCH_REGION, ACTIVITY_COMPUTE, name};
        define_region(recorder, &region, length);
        define_site(recorder, &region, (Site){place, NULL}, site_of(recorder, probe));
    } else {
        define_code_site(recorder, site_of(recorder, probe), module, (const char *)place + 1);
    }
    recorder->stream.header->overhead_ns += clock_now(&recorder->clock) - began_ns;
}

/* A longjmp calls no hook. A function was left by one if it lay deeper on the stack than one that
 * begins, or if it is that very call once more. */
static void close_abandoned(Recorder *recorder, Activation now)
{
    for (const Tables *tables = recorder->tables; tables->open_count && now.frame;
         regions_pop(recorder)) {
        Activation top = tables->open[tables->open_count - 1].activation;
        if (!top.frame || top.frame > now.frame || (top.frame == now.frame && top.code != now.code))
            return;
    }
}

/* A function's name takes long to find, so the verdict is kept until there are new orders. */
static void steer(Recorder *recorder, Probe *probe, const char *name, size_t length,
                  const void *place)
{
    steering_obey(recorder);
    if (probe->sifted_serial != recorder->obeyed_serial) {
        KEEP_ERRNO;
        char own[ORDER_NAMES_BYTES] = "";
        if (!name && recorder->tables->orders.names_off[0])
            patterns_name(definitions_module_at(place), place, own, sizeof own);
        probe->is_off = steering_is_off(recorder, name ? name : own, name ? length : strlen(own));
        probe->sifted_serial = recorder->obeyed_serial;
    }
    steering_sift(recorder, ACTIVITY_COMPUTE, probe->is_off);
}

__attribute__((noinline)) static void begin(uintptr_t key, const char *name, size_t length,
                                            const void *place, Activation activation)
{
    Recorder *recorder = own_recorder.depth ? NULL : recorder_get();
    if (!recorder)
        return;
    recorder_hold(recorder);
    close_abandoned(recorder, activation);
    unsigned depth = recorder->tables->open_count;
    Probe *probe = find(recorder, key);
    if (probe && !probe->key)
        define(recorder, probe, key, name, length, place);
    if (probe && !steering_is_idle(recorder))
        steer(recorder, probe, name, length, place);
    if (probe)
        enter(recorder, probe);
    else if (!recorder->inside.lacks_room && (recorder->inside.lacks_room = true))
        recorder_write_head(recorder, RECORD_UNAVAILABLE, UNAVAILABLE_PROBES, 0);
    if (recorder->tables->open_count > depth)
        recorder->tables->open[depth].activation = activation;
    recorder_let_go(recorder);
}

__attribute__((noinline)) static void end(uintptr_t key)
{
    Recorder *recorder = &own_recorder;
    Probe *probe = recorder->stream.header && !recorder->depth ? find(recorder, key) : NULL;
    if (!probe || !probe->key)
        return;
    recorder_hold(recorder);
    leave(recorder, probe);
    recorder_let_go(recorder);
}

/* These two are all that a throttled one costs. */
static inline void on_begin(uintptr_t key, const char *name, size_t length, const void *place,
                            Activation activation)
{
    Recorder *recorder = &own_recorder;
    Probe *probe = recorder->stream.header && !recorder->depth ? first_slot(recorder, key) : NULL;
    if (probe && probe->key == key && probe->state == PROBE_THROTTLED &&
        steering_is_idle(recorder)) {
        recorder_hold(recorder);
        bool is_counted = count_in_place(recorder, probe);
        recorder_let_go(recorder);
        if (is_counted)
            return;
    }
    begin(key, name, length, place, activation);
}

static inline void on_end(uintptr_t key)
{
    Recorder *recorder = &own_recorder;
    Probe *probe = recorder->stream.header && !recorder->depth ? first_slot(recorder, key) : NULL;
    if (probe && probe->key == key && probe->state != PROBE_TIMED && probe->unrecorded)
        probe->unrecorded--;
    else if (probe)
        end(key);
}

/* In a program that is not traced, glibc's do nothing. */
EXPORTED void __cyg_profile_func_enter(void *function, void *caller);
EXPORTED void __cyg_profile_func_exit(void *function, void *caller);

void __cyg_profile_func_enter(void *function, void *caller)
{
    on_begin((uintptr_t)function, NULL, 0, function,
             (Activation){(uintptr_t)__builtin_frame_address(0),
                          (uintptr_t)__builtin_return_address(0)});
}

void __cyg_profile_func_exit(void *function, void *caller)
{
    on_end((uintptr_t)function);
}

EXPORTED ConstructFunction pmon_trace_construct;

void pmon_trace_construct(unsigned long long id, const char *name, size_t length,
                          const void *caller)
{
    uintptr_t key = (uintptr_t)id | ~(UINTPTR_MAX >> 1); /* never an address */
    if (name)
        on_begin(key, name, length, caller, (Activation){0});
    else
        on_end(key);
}
