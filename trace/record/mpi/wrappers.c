/* The MPI symbols that the library exports.
 *
 * The PMPI_ names are wrapped too, since that is how every Fortran binding reaches C. So a Fortran
 * call is seen once, with its handles converted, and its error code is set by MPI itself. The
 * Fortran names only note who called. Calls from inside another call are passed on untouched. */
#include "trace/record/inside/python.h"
#include "trace/record/mpi/call.h"
#include "trace/record/mpi/functions.h"
#include "trace/record/mpi/unmodelled.h"
#include "trace/record/symbols.h"

enum { NO_SUCH_FUNCTION = 16 }; /* any error code serves: the library lacks what was called */

#define AS_ID(name, ...) ID_##name,
#define AS_OTHER_ID(name) ID_##name,
enum {
    MPI_FUNCTIONS(AS_ID) MPI_COUNTED_FUNCTIONS(AS_ID) UNMODELLED_FUNCTIONS(AS_OTHER_ID)
        FUNCTION_COUNT
};
_Static_assert(FIRST_MPI_REGION + FUNCTION_COUNT <= FIRST_OWN_REGION, "each needs a region");

#define AS_FUNCTION(name, fortran, activity, handler, ...)                                         \
    {{FIRST_MPI_REGION + ID_##name, ACTIVITY_##activity, "MPI_" #name},                            \
     handle_##handler,                                                                             \
     __VA_ARGS__},
#define AS_OTHER_FUNCTION(name)                                                                    \
    {{FIRST_MPI_REGION + ID_##name, ACTIVITY_MANAGE, #name}, handle_state, UNMODELLED},
static const Function functions[] = {MPI_FUNCTIONS(AS_FUNCTION) MPI_COUNTED_FUNCTIONS(AS_FUNCTION)
                                         UNMODELLED_FUNCTIONS(AS_OTHER_FUNCTION)};

typedef struct {
    const char *name;
    const Function *function;
    bool has_large_counts;
    AnyFunction *real;
} Symbol;

static THREAD_LOCAL const void *fortran_caller;
static THREAD_LOCAL const Function *outermost; /* the call that is being traced */

/* From a wrapper to its dispatcher. As arguments, they would keep it from being a plain jump. */
static THREAD_LOCAL Symbol *called;
static THREAD_LOCAL const void *symbol_caller;

#define ALL_WORDS w1, w2, w3, w4, w5, w6, w7, w8, w9, w10, w11, w12, w13, w14

/* MPI's own code calls the PMPI_ names, so this is the program's: a callback, such as an
 * attribute's in MPI_Finalize. MPI-IO is a program of that kind, whose messages are its own. */
SELDOM static void note_nested_call(const Symbol *symbol)
{
    const Function *function = symbol->function;
    bool communicates = function->region.activity != ACTIVITY_MANAGE && function->communicator;
    if (communicates && symbol->name[0] != 'P' && outermost &&
        outermost->region.activity != ACTIVITY_FILE)
        events_unmodelled(&own_recorder, &function->region, UNMODELLED_CALLBACK);
}

static inline int trace_call(Call *call, Handler *handle)
{
    recorder_hold(call->recorder);
    if (__builtin_expect(call->recorder->stream.header->runtime == RUNTIME_NONE, 0))
        recorder_identify(call->recorder);
    steering_begin_call(call->recorder, &call->function->region, call->site);
    outermost = call->function;
    int result = handle(call);
    outermost = NULL;
    recorder_let_go(call->recorder);
    return result;
}

static const void *find_caller(void)
{
    return fortran_caller ? fortran_caller : symbol_caller;
}

__attribute__((noinline)) static int dispatch(WORDS)
{
    Symbol *symbol = called;
    const void *caller = find_caller();
    if (!symbol->real && !(symbol->real = symbol_next(symbol->name, caller)))
        return NO_SUCH_FUNCTION;
    const Function *function = symbol->function;
    bool is_wanted = !own_recorder.depth && (mpi.is_running || function->handle == handle_init);
    Recorder *recorder = is_wanted ? recorder_get() : NULL;
    if (function->handle == handle_init)
        mpi.was_called = true;
    if (function == &functions[ID_Type_free])
        mpi.freed_types++;
    if (!recorder) {
        note_nested_call(symbol);
        return symbol->real(ALL_WORDS);
    }
    Call call = {{0, ALL_WORDS},           function,     symbol->real, recorder, {caller, NULL},
                 symbol->has_large_counts, MAX_ARGUMENTS};
    if (!mpi.is_direct)
        python_find_site(caller, 0, &call.site);
    return trace_call(&call, function->handle);
}

/* Words that a function does not have are not even loaded. */
#define UP_TO(n)                                                                                   \
    w1, w2, w3, w4, w5, w6, n > 6 ? w7 : 0, n > 7 ? w8 : 0, n > 8 ? w9 : 0, n > 9 ? w10 : 0,       \
        n > 10 ? w11 : 0, n > 11 ? w12 : 0, n > 12 ? w13 : 0, n > 13 ? w14 : 0

#define AS_DISPATCHER(name, handler, words)                                                        \
    __attribute__((noinline, flatten)) static int dispatch_##name(WORDS)                           \
    {                                                                                              \
        Recorder *recorder = recorder_address();                                                   \
        if (__builtin_expect(!called->real || !recorder->stream.header || recorder->depth ||       \
                                 !mpi.is_direct,                                                   \
                             0))                                                                   \
            return dispatch(UP_TO(words));                                                         \
        Call call = {{0, UP_TO(words)},                                                            \
                     &functions[ID_##name],                                                        \
                     called->real,                                                                 \
                     recorder,                                                                     \
                     {find_caller(), NULL},                                                        \
                     false,                                                                        \
                     words};                                                                       \
        return trace_call(&call, handle_##handler);                                                \
    }
MPI_FREQUENT_FUNCTIONS(AS_DISPATCHER)

INLINE AnyFunction *dispatcher_for(int id)
{
#define AS_CHOICE(name, ...) id == ID_##name ? dispatch_##name:
    return MPI_FREQUENT_FUNCTIONS(AS_CHOICE) dispatch;
}

__attribute__((noinline)) static int dispatch_fortran(WORDS)
{
    Symbol *symbol = called;
    const void *outer = fortran_caller;
    if (!symbol->real && !(symbol->real = symbol_next(symbol->name, symbol_caller)))
        return NO_SUCH_FUNCTION;
    fortran_caller = outer ? outer : symbol_caller;
    int result = symbol->real(ALL_WORDS);
    fortran_caller = outer;
    return result;
}

#define WRAPPER(exported, name, is_large, dispatcher)                                              \
    EXPORTED AnyFunction exported;                                                                 \
    int exported(WORDS)                                                                            \
    {                                                                                              \
        static Symbol symbol = {#exported, &functions[ID_##name], is_large, NULL};                 \
        called = &symbol;                                                                          \
        symbol_caller = __builtin_return_address(0);                                               \
        return (dispatcher)(ALL_WORDS);                                                            \
    }

#define AS_WRAPPERS(name, fortran, ...)                                                            \
    WRAPPER(MPI_##name, name, false, dispatcher_for(ID_##name))                                    \
    WRAPPER(PMPI_##name, name, false, dispatcher_for(ID_##name))                                   \
    WRAPPER(mpi_##fortran##_, name, false, dispatch_fortran)                                       \
    WRAPPER(mpi_##fortran##_f08_, name, false, dispatch_fortran)

#define AS_COUNTED_WRAPPERS(name, fortran, ...)                                                    \
    AS_WRAPPERS(name, fortran, )                                                                   \
    WRAPPER(MPI_##name##_c, name, true, dispatch)                                                  \
    WRAPPER(PMPI_##name##_c, name, true, dispatch)                                                 \
    WRAPPER(mpi_##fortran##_f08ts_, name, false, dispatch_fortran)

MPI_FUNCTIONS(AS_WRAPPERS)
MPI_COUNTED_FUNCTIONS(AS_COUNTED_WRAPPERS)

#define AS_OTHER_WRAPPERS(name)                                                                    \
    WRAPPER(name, name, false, dispatch) WRAPPER(P##name, name, false, dispatch)
UNMODELLED_FUNCTIONS(AS_OTHER_WRAPPERS)
