/* Gives each thread that the program starts a lane in the team. Those that a runtime starts for
 * itself, inside one of its calls, get none. */
#include "trace/record/inside/inside.h"
#include "trace/record/inside/interpose.h"
#include "trace/record/inside/team.h"
#include "trace/record/recording.h"
#include "trace/record/thread_metrics.h"

#include <link.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    void *(*routine)(void *);
    void *argument;
    ThreadKind kind;
} Start;

static pthread_key_t on_thread_exit;
static bool has_key;

static void end_thread(void *unused)
{
    inside_finish(&own_recorder);
    team_leave();
}

static void make_key(void)
{
    has_key = pthread_key_create(&on_thread_exit, end_thread) == 0;
}

static void *start_thread(void *data)
{
    Start start = *(Start *)data;
    free(data);
    team_join(start.kind);
    pthread_setspecific(on_thread_exit, &on_thread_exit);
    inside_begin_thread();
    errno = 0;
    return start.routine(start.argument);
}

/* By the list of libraries, which takes no lock that a library's constructor may be holding. */
static int find_blas(struct dl_phdr_info *module, size_t size, void *routine)
{
    for (const ElfW(Phdr) *part = module->dlpi_phdr; part < module->dlpi_phdr + module->dlpi_phnum;
         part++)
        if (part->p_type == PT_LOAD &&
            (uintptr_t)routine - module->dlpi_addr - part->p_vaddr < part->p_memsz)
            return strstr(module->dlpi_name, "blas") || strstr(module->dlpi_name, "blis") ? 1 : -1;
    return 0;
}

static void mark_start_of_team(void)
{
    team_make_due();
    if (!own_recorder.stream.header)
        return;
    recorder_hold(&own_recorder);
    thread_metrics_write_team(&own_recorder, clock_now(&own_recorder.clock));
    recorder_let_go(&own_recorder);
}

/* OpenBLAS starts its threads as it is loaded, which may be before the tracer's turn. */
EXPORTED int pthread_create(pthread_t *newthread, const pthread_attr_t *attr,
                            void *(*start_routine)(void *), void *arg)
{
    FIND_NEXT(pthread_create, EAGAIN);
    recording_prepare();
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_key);
    Start *start =
        has_key && !own_recorder.depth && recording_is_of_program() ? malloc(sizeof *start) : NULL;
    if (!start)
        return next(newthread, attr, start_routine, arg);
    *start =
        (Start){start_routine, arg,
                dl_iterate_phdr(find_blas, (void *)start_routine) > 0 ? THREAD_BLAS : THREAD_PLAIN};
    if (team_expect())
        mark_start_of_team();
    int failure = next(newthread, attr, start_thread, start);
    if (failure)
        free(start);
    return failure;
}

/* That is how OpenBLAS waits, and many a program's own barrier. */
EXPORTED int sched_yield(void)
{
    bool turns = !own_recorder.depth && team_lane_count() > 1 && !team_is_waiting();
    if (turns)
        team_set_waiting(true);
    int result = (int)syscall(SYS_sched_yield);
    if (turns)
        team_set_waiting(false);
    return result;
}
