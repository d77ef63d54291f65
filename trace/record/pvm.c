/* Wrappers for libpvm3 and libgpvm3. Fortran programs come through here too.
 *
 * The libraries call their own functions through these wrappers. Only the outermost call becomes
 * a region, but messages count at any depth unless they are PVM's own. So pvm_psend, pvm_bcast
 * and pvm_reduce are seen through the sends and receives that they are made of. */
#include "trace/format/attach.h"
#include "trace/record/recorder.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>

#pragma GCC visibility push(default)
#include <pvm3.h>
#pragma GCC visibility pop
#include <pvmproto.h>

typedef void Reduction(int *, void *, void *, int *, int *);

/* name, activity, parameters, arguments, what to note before the call, and after it */
#define PVM_CALLS(X)                                                                               \
    X(pvm_mytid, MANAGE, (void), (), , )                                                           \
    X(pvm_parent, MANAGE, (void), (), , )                                                          \
    X(pvm_config, MANAGE, (int *hosts, int *kinds, struct pvmhostinfo **list),                     \
      (hosts, kinds, list), , )                                                                    \
    X(pvm_exit, MANAGE, (void), (), , note_exit(&call))                                            \
    X(pvm_spawn, MANAGE, (char *file, char **argv, int flags, char *where, int count, int *tids),  \
      (file, argv, flags, where, count, tids = tids ? tids : call.own_tids),                       \
      prepare_spawn(&call, count, tids), note_spawn(&call, tids))                                  \
    X(pvm_send, SEND, (int tid, int tag), (tid, tag), note_sends(&call, &tid, 1, tag, true), )     \
    X(pvm_mcast, SEND, (int *tids, int count, int tag), (tids, count, tag),                        \
      note_sends(&call, tids, count, tag, false), )                                                \
    X(pvm_psend, SEND, (int tid, int tag, void *data, int count, int type),                        \
      (tid, tag, data, count, type), , )                                                           \
    X(pvm_bcast, SEND, (char *group, int tag), (group, tag), , )                                   \
    X(pvm_recv, RECEIVE, (int tid, int tag), (tid, tag), , note_receive(&call))                    \
    X(pvm_nrecv, RECEIVE, (int tid, int tag), (tid, tag), , note_receive(&call))                   \
    X(pvm_trecv, RECEIVE, (int tid, int tag, struct timeval *limit), (tid, tag, limit), ,          \
      note_receive(&call))                                                                         \
    X(pvm_precv, RECEIVE,                                                                          \
      (int tid, int tag, void *data, int count, int type, int *from, int *found_tag, int *size),   \
      (tid, tag, data, count, type, from, found_tag, size), , )                                    \
    X(pvm_joingroup, MANAGE, (char *group), (group), , )                                           \
    X(pvm_lvgroup, MANAGE, (char *group), (group), , )                                             \
    X(pvm_barrier, COLLECTIVE, (char *group, int count), (group, count), ,                         \
      note_barrier(&call, group, count))                                                           \
    X(pvm_reduce, COLLECTIVE,                                                                      \
      (Reduction * combine, void *data, int count, int type, int tag, char *group, int root),      \
      (combine, data, count, type, tag, group, root), , )                                          \
    X(pvm_gather, COLLECTIVE,                                                                      \
      (void *into, void *data, int count, int type, int tag, char *group, int root),               \
      (into, data, count, type, tag, group, root), , )                                             \
    X(pvm_scatter, COLLECTIVE,                                                                     \
      (void *into, void *data, int count, int type, int tag, char *group, int root),               \
      (into, data, count, type, tag, group, root), , )

#define AS_ID(name, ...) ID_##name,
enum { PVM_CALLS(AS_ID) };

typedef struct {
    Recorder *recorder; /* NULL if the thread is not traced */
    const Region *region;
    bool is_outermost;
    int result;
    int64_t returned_ns;
    int *own_tids;
} Call;

static _Thread_local struct {
    int depth;
    int outermost; /* its region's id */
} nesting __attribute__((tls_model("initial-exec")));

/* What is asked of libpvm beside the wrapped calls. None of it sends anything or moves a buffer. */
static struct {
    __typeof__(pvm_getsbuf) *getsbuf;
    __typeof__(pvm_getminfo) *getminfo;
    __typeof__(pvm_getcontext) *getcontext;
    __typeof__(pvm_export) *export;
    const int *tid, *parent_tid;
} library;

static void *find_symbol(void *scope, const char *name)
{
    /* An interpreter loads PVM where the default search does not look. */
    static const char *const private_libraries[] = {"libpvm3.so.3", "libgpvm3.so.3"};
    int saved_errno = errno;
    void *symbol = dlsym(scope, name);
    for (size_t i = 0; !symbol && i < 2; i++) {
        void *loaded = dlopen(private_libraries[i], RTLD_LAZY | RTLD_NOLOAD);
        symbol = loaded ? dlsym(loaded, name) : NULL;
    }
    errno = saved_errno;
    return symbol;
}

static bool find_library(void)
{
    if (!library.tid) {
        library.getsbuf = find_symbol(RTLD_DEFAULT, "pvm_getsbuf");
        library.getminfo = find_symbol(RTLD_DEFAULT, "pvm_getminfo");
        library.getcontext = find_symbol(RTLD_DEFAULT, "pvm_getcontext");
        library.export = find_symbol(RTLD_DEFAULT, "pvm_export");
        library.parent_tid = find_symbol(RTLD_DEFAULT, "pvmmyptid");
        if (library.getsbuf && library.getminfo && library.getcontext && library.export &&
            library.parent_tid)
            library.tid = find_symbol(RTLD_DEFAULT, "pvmmytid");
    }
    return library.tid != NULL;
}

static Call begin_call(const Region *region)
{
    Call call = {find_library() ? recorder_get() : NULL, region, nesting.depth++ == 0, 0, 0, NULL};
    if (call.is_outermost)
        nesting.outermost = region->id;
    /* A call after pvm_exit enrols anew, under a new id. */
    if (call.recorder && call.is_outermost && region->id != ID_pvm_exit &&
        call.recorder->stream.header->flags & STREAM_ENDED)
        call.recorder = recorder_begin_again();
    if (call.recorder && call.is_outermost)
        recorder_enter(call.recorder, region);
    return call;
}

static int64_t returned_ns(Call *call)
{
    return call->returned_ns ? call->returned_ns : (call->returned_ns = recorder_now_ns());
}

static int end_call(Call *call)
{
    nesting.depth--;
    free(call->own_tids);
    if (!call->recorder || !call->is_outermost || !call->recorder->stream.header)
        return call->result;
    StreamHeader *header = call->recorder->stream.header;
    if (!header->task && *library.tid > 0) {
        header->flags &= ~(uint32_t)STREAM_RUNTIME_DOWN; /* the program may have started it */
        header->runtime = RUNTIME_PVM;
        header->parent_task = *library.parent_tid > 0 ? *library.parent_tid : 0;
        header->task = *library.tid;
    }
    if (call->result == PvmSysErr)
        header->flags |= STREAM_RUNTIME_DOWN;
    recorder_leave(call->recorder, call->region, returned_ns(call));
    return call->result;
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
    bool moves_data = nesting.outermost == ID_pvm_reduce || nesting.outermost == ID_pvm_gather ||
                      nesting.outermost == ID_pvm_scatter;
    return tag >= 0 && context == SYSCTX_DG && moves_data ? MESSAGE_OF_COLLECTIVE : -1;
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
    int64_t time_ns = call->is_outermost ? 0 : recorder_now_ns();
    for (int i = 0; i < count; i++) {
        if ((i > 0 && tids[i] == tids[i - 1]) || (!reaches_self && tids[i] == *library.tid))
            continue;
        MessageRecord record = {RECORD_HEAD(RECORD_SEND, MessageRecord, kind),
                                tids[i],
                                tag,
                                (uint32_t)context,
                                0,
                                (uint64_t)about.len};
        RECORDER_WRITE(call->recorder, record, time_ns);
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
    RECORDER_WRITE(call->recorder, record, returned_ns(call));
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

static void note_barrier(Call *call, const char *group, int count)
{
    if (call->result < 0)
        return;
    BarrierRecord record = {RECORD_HEAD(RECORD_BARRIER, BarrierRecord, 0),
                            record_hash(group, strlen(group)), count};
    RECORDER_WRITE(call->recorder, record, returned_ns(call));
}

/* After pvm_exit, a task that ends with _exit or a signal has still done all its parallel work. */
static void note_exit(const Call *call)
{
    if (call->is_outermost)
        call->recorder->stream.header->flags |= STREAM_ENDED;
}

#define AS_WRAPPER(name, activity, parameters, arguments, before, after)                           \
    int name parameters                                                                            \
    {                                                                                              \
        static const Region region = {ID_##name, ACTIVITY_##activity, #name};                      \
        static __typeof__(name) *real;                                                             \
        if (!real && !(real = find_symbol(RTLD_NEXT, #name)))                                      \
            return PvmSysErr;                                                                      \
        Call call = begin_call(&region);                                                           \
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
