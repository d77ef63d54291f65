/* Wrappers for libpvm3 and libgpvm3. Fortran programs come through here too.
 *
 * The libraries call their own functions through these wrappers. Only the outermost call becomes
 * a region, but messages count at any depth unless they are PVM's own. So pvm_psend, pvm_bcast
 * and pvm_reduce are seen through the sends and receives that they are made of. */
#include "trace/format/attach.h"
#include "trace/record/callers.h"
#include "trace/record/events.h"
#include "trace/record/recording.h"
#include "trace/record/steering.h"
#include "trace/record/symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

#pragma GCC visibility push(default)
#include <pvm3.h>
#pragma GCC visibility pop
#include <pvmproto.h>

#include "trace/record/pvm_calls.h"

#define AS_ID(name, ...) ID_##name,
enum { PVM_CALLS(AS_ID) CALL_COUNT };
_Static_assert((int)CALL_COUNT <= FIRST_FILE_REGION, "each needs a region");

typedef struct {
    Recorder *recorder; /* NULL if the thread is not traced */
    const Region *region;
    Site site;
    bool is_outermost;
    bool is_brief; /* it is written only after it has returned, and folded if it found nothing */
    int result;
    int64_t began_ns, returned_ns;
    uint64_t bytes;
    int *own_tids;
} Call;

static THREAD_LOCAL Call *outermost;

/* What is asked of libpvm beside the wrapped calls. None of it sends anything or moves a buffer. */
static struct {
    __typeof__(pvm_getsbuf) *getsbuf;
    __typeof__(pvm_getminfo) *getminfo;
    __typeof__(pvm_getcontext) *getcontext;
    __typeof__(pvm_getopt) *getopt;
    __typeof__(pvm_export) *export;
    const int *tid, *parent_tid;
    bool may_be_fortran;
} library;

#define FIND(member, name) (library.member = symbol_near(name, real))

static bool find_library(const void *real)
{
    if (!library.tid && FIND(getsbuf, "pvm_getsbuf") && FIND(getminfo, "pvm_getminfo") &&
        FIND(getcontext, "pvm_getcontext") && FIND(getopt, "pvm_getopt") &&
        FIND(export, "pvm_export") && FIND(parent_tid, "pvmmyptid")) {
        library.may_be_fortran = symbol_near("_gfortran_set_args", NULL);
        FIND(tid, "pvmmytid");
    }
    return library.tid != NULL;
}

static void write_entry(Call *call)
{
    events_enter(call->recorder, call->region, call->site, call->began_ns);
    call->is_brief = false;
}

static void begin_call(Call *call, const void *real, const void *caller, const void *frame)
{
    call->is_outermost = own_recorder.depth == 0;
    recorder_hold(&own_recorder);
    call->recorder =
        (call->is_outermost || outermost) && find_library(real) ? recorder_get() : NULL;
    if (!call->recorder || !call->is_outermost)
        return;
    /* A call after pvm_exit may enrol anew, under a new id. */
    if (call->region->id != ID_pvm_exit && call->region->activity != ACTIVITY_PACK &&
        call->recorder->stream.header->flags & STREAM_ENDED &&
        !(call->recorder = recorder_begin_again()))
        return;
    outermost = call;
    /* The Fortran binding is linked into the program, so the call that a user wrote is one frame
     * up. */
    call->site =
        (Site){caller, library.may_be_fortran ? callers_find(call->recorder, caller, frame) : NULL};
    steering_begin_call(call->recorder, call->region, call->site);
    call->began_ns = clock_now(&call->recorder->clock);
    if (!call->is_brief)
        write_entry(call);
}

static int64_t returned_ns(Call *call)
{
    return call->returned_ns ? call->returned_ns
                             : (call->returned_ns = clock_now(&call->recorder->clock));
}

static void note_identity(StreamHeader *header, int result)
{
    if (!header->task && *library.tid > 0 && header->runtime != RUNTIME_MPI) {
        header->flags &= ~(uint32_t)STREAM_RUNTIME_DOWN; /* the program may have started it */
        header->runtime = RUNTIME_PVM;
        header->parent_task = *library.parent_tid > 0 ? *library.parent_tid : 0;
        header->task = *library.tid;
    }
    if (result == PvmSysErr)
        header->flags |= STREAM_RUNTIME_DOWN;
}

static int end_call(Call *call)
{
    free(call->own_tids);
    outermost = call->is_outermost ? NULL : outermost;
    if (call->recorder && call->is_outermost && call->recorder->stream.header) {
        note_identity(call->recorder->stream.header, call->result);
        if (call->is_brief)
            events_fold(call->recorder, call->region, call->site, call->began_ns, call->bytes);
        else
            events_leave(call->recorder, returned_ns(call));
    }
    recorder_let_go(&own_recorder);
    return call->result;
}

/* A poll that finds something is a call like any other. */
static void note_message(Call *call, MessageRecord record, int64_t time_ns)
{
    if (outermost && outermost->is_brief)
        write_entry(outermost);
    events_message(call->recorder, record, time_ns);
}

static void note_packed(Call *call, long count, size_t size)
{
    call->bytes = call->result >= 0 && count > 0 ? (uint64_t)count * size : 0;
}

/* Daemons' and groups' ids have the top bits set. */
static bool is_task(int tid)
{
    return tid > 0 && tid < 0x40000000 && (tid & 0x3ffff);
}

/* The message's `subject`, or -1 for PVM's own control messages. */
static int kind_of_message(int context, int tag)
{
    if (tag >= 0 && (context < SYSCTX_LAST || context > SYSCTX_FIRST))
        return MESSAGE_OF_PROGRAM;
    int id = outermost ? outermost->region->id : -1;
    bool moves_data = id == ID_pvm_reduce || id == ID_pvm_gather || id == ID_pvm_scatter;
    return tag >= 0 && context == SYSCTX_DG && moves_data ? MESSAGE_OF_COLLECTIVE : -1;
}

/* A receive inside another call replaces the one before. */
static void note_operation(const Call *call, int tid, int tag)
{
    PendingOperation operation = {tid < 0 ? ANY : tid, tag == -1 ? ANY : tag,
                                  (uint32_t)library.getcontext(), .kind = OPERATION_RECEIVE};
    if (call->is_outermost && !call->is_brief)
        events_await(call->recorder, operation.peer, operation.tag);
    if (kind_of_message((int)operation.context, tag == -1 ? 0 : tag) < 0 ||
        (!call->is_outermost && (!outermost || outermost->region->activity == ACTIVITY_MANAGE)))
        return;
    board_state(call->recorder)->operation_count = 0;
    board_add_operation(call->recorder, operation);
    if (!call->is_outermost)
        board_state(call->recorder)->polled_ns = clock_now(&call->recorder->clock);
}

static void note_timed_operation(const Call *call, int tid, int tag, const struct timeval *limit)
{
    if (call->is_outermost && limit)
        board_state(call->recorder)->call_flags |= CALL_MAY_GIVE_UP;
    note_operation(call, tid, tag);
}

static int compare_tids(const void *a, const void *b)
{
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

/* Noted before the call, so that a task that dies in it has still sent. PVM sends a multicast
 * once to each distinct task but the sender, and not at all if any id is bad. */
static void note_sends(Call *call, const int *tids, int count, int tag, bool reaches_self)
{
    struct pvmminfo about;
    int buffer = library.getsbuf(), context = library.getcontext(),
        kind = kind_of_message(context, tag);
    if (!tids || count <= 0 || buffer <= 0 || kind < 0 || library.getminfo(buffer, &about) != PvmOk)
        return;
    for (int i = 0; i < count; i++)
        if (!is_task(tids[i]))
            return;
    if (count > 1) {
        if (!(call->own_tids = malloc(sizeof *tids * (size_t)count)))
            return;
        tids = memcpy(call->own_tids, tids, sizeof *tids * (size_t)count);
        qsort(call->own_tids, (size_t)count, sizeof *tids, compare_tids);
    }
    int64_t time_ns = call->is_outermost ? 0 : clock_now(&call->recorder->clock);
    uint32_t flags = library.getopt(PvmRoute) == PvmRouteDirect ? MESSAGE_DIRECT : 0;
    for (int i = 0; i < count; i++) {
        if ((i > 0 && tids[i] == tids[i - 1]) || (!reaches_self && tids[i] == *library.tid))
            continue;
        MessageRecord record = {RECORD_HEAD(RECORD_SEND, MessageRecord, kind),
                                tids[i],
                                tag,
                                (uint32_t)context,
                                flags,
                                (uint64_t)about.len};
        note_message(call, record, time_ns);
    }
}

static void note_receive(Call *call)
{
    struct pvmminfo about;
    if (call->result <= 0 || library.getminfo(call->result, &about) != PvmOk || !is_task(about.src))
        return;
    int kind = kind_of_message(about.ctx, about.tag);
    if (kind < 0)
        return;
    MessageRecord record = {RECORD_HEAD(RECORD_RECEIVE, MessageRecord, kind),
                            about.src,
                            about.tag,
                            (uint32_t)about.ctx,
                            0,
                            (uint64_t)about.len};
    note_message(call, record, returned_ns(call));
}

/* A message that goes to a handler never comes out of a receive. A handler is told only its buffer,
 * so each needs a function of its own to stand in front of it. */
#define HANDLER_SLOTS(X)                                                                           \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)

static MessageHandler *handlers[16];

static int run_handler(int slot, int buffer)
{
    Call call = {.recorder = outermost ? recorder_get() : NULL, .result = buffer};
    if (call.recorder)
        note_receive(&call);
    return handlers[slot](buffer);
}

#define AS_STAND_IN(slot)                                                                          \
    static int stand_in_##slot(int buffer)                                                         \
    {                                                                                              \
        return run_handler(slot, buffer);                                                          \
    }
#define AS_STAND_IN_NAME(slot) stand_in_##slot,
HANDLER_SLOTS(AS_STAND_IN)

static MessageHandler *stand_in_for(const Call *call, MessageHandler *handler)
{
    static MessageHandler *const stand_ins[] = {HANDLER_SLOTS(AS_STAND_IN_NAME)};
    for (size_t i = 0; call->is_outermost && handler && i < sizeof handlers / sizeof *handlers;
         i++) {
        if (!handlers[i] || handlers[i] == handler) {
            handlers[i] = handler;
            return stand_ins[i];
        }
    }
    return handler;
}

static void prepare_spawn(Call *call, int count, const int *tids)
{
    /* The program may have set PVM_EXPORT to a list of its own. */
    static char *const names[] = {ENV_TO_EXPORT};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        library.export(names[i]);
    if (!tids && count > 0)
        call->own_tids = calloc((size_t)count, sizeof *tids);
}

static void note_spawn(const Call *call, const int *tids)
{
    for (int i = 0; tids && call->is_outermost && i < call->result; i++) {
        SpawnRecord record = {RECORD_HEAD(RECORD_SPAWN, SpawnRecord, 0), tids[i], 0};
        RECORDER_WRITE(call->recorder, record, 0);
        call->recorder->stream.header->spawned++;
    }
}

static BoardCommunicator *communicator_of(const Call *call, const char *group)
{
    return board_communicator(call->recorder, group ? record_hash(group, strlen(group)) : 0, 0);
}

static void note_membership(const Call *call, const char *group, bool has_left)
{
    if (call->is_outermost && call->result >= 0)
        communicator_of(call, group)->has_left = has_left;
}

/* `root` is a barrier's count. */
static void note_collective(const Call *call, const char *group, int root)
{
    if (!call->is_outermost || !group)
        return;
    const BoardCommunicator *communicator = communicator_of(call, group);
    board_add_collective(call->recorder,
                         (RecentCollective){communicator->context, communicator->sequence + 1, root,
                                            0, WAITS_FOR_ALL, 0},
                         0);
    if (call->region->id == ID_pvm_barrier)
        board_add_operation(call->recorder, (PendingOperation){ANY, root, communicator->context,
                                                               OPERATION_BARRIER, 0, 0});
}

static void note_barrier(Call *call, const char *group, int count)
{
    if (call->result < 0)
        return;
    BarrierRecord record = {RECORD_HEAD(RECORD_BARRIER, BarrierRecord, 0),
                            record_hash(group, strlen(group)), count};
    EVENTS_WRITE(call->recorder, record, returned_ns(call));
}

static void note_exit(const Call *call)
{
    if (!call->is_outermost)
        return;
    board_state(call->recorder)->flags |= BOARD_IS_LEAVING;
    recorder_leave_runtime(call->recorder);
}

#define AS_WRAPPER(name, activity, brief, parameters, arguments, before, after)                    \
    int name parameters                                                                            \
    {                                                                                              \
        static const Region region = {ID_##name, ACTIVITY_##activity, #name};                      \
        static __typeof__(name) *real;                                                             \
        if (!real && !(real = symbol_next(#name, __builtin_return_address(0))))                    \
            return PvmSysErr;                                                                      \
        Call call = {.region = &region, .is_brief = (brief)};                                      \
        begin_call(&call, (void *)real, __builtin_return_address(0), __builtin_frame_address(0));  \
        if (call.recorder) {                                                                       \
            before;                                                                                \
        }                                                                                          \
        call.result = real arguments;                                                              \
        if (call.recorder && call.recorder->stream.header) {                                       \
            after;                                                                                 \
        }                                                                                          \
        return end_call(&call);                                                                    \
    }

PVM_CALLS(AS_WRAPPER)
