/* The start and the end of MPI. It runs while it has the world or any session. */
#include "trace/record/inside/python.h"
#include "trace/record/inside/team.h"
#include "trace/record/launch.h"
#include "trace/record/mpi/call.h"
#include "trace/record/symbols.h"

#include <pthread.h>
#include <stdlib.h>

enum { MOST_SESSIONS = 256 };

/* Threads may each begin a session at any time. */
static pthread_mutex_t sessions_lock = PTHREAD_MUTEX_INITIALIZER;
static Word sessions[MOST_SESSIONS];
static int session_count;

/* Tells one job from another that the same command starts. Not every launcher gives a name. */
static uint32_t job_hash(void)
{
    static const char *const names[] = {"PMIX_NAMESPACE", "PMI_JOBID", "PMI_KVSNAME"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = getenv(names[i]);
        if (value)
            return record_hash(value, strlen(value));
    }
    return 0;
}

static bool get_world_group(Word *group)
{
    if (mpi.has_world)
        return mpi.comm_group(mpi.abi.world, group) == 0;
    pthread_mutex_lock(&sessions_lock);
    bool is_found =
        session_count && mpi.group_from_session_pset(sessions[0], "mpi://WORLD", group) == 0;
    pthread_mutex_unlock(&sessions_lock);
    return is_found;
}

static void add_session(Word session)
{
    pthread_mutex_lock(&sessions_lock);
    if (session_count < MOST_SESSIONS)
        sessions[session_count++] = session;
    pthread_mutex_unlock(&sessions_lock);
}

static void remove_session(Word session)
{
    pthread_mutex_lock(&sessions_lock);
    for (int i = 0; i < session_count; i++)
        if (sessions[i] == session)
            sessions[i] = sessions[--session_count];
    pthread_mutex_unlock(&sessions_lock);
}

static bool join(const Call *call)
{
    bool is_session = call->function->result;
    int threads = 0;
    if (!mpi.is_running && !library_recognise((void *)call->real))
        return false;
    if (is_session)
        add_session(handle_at(ARGUMENT(call, result), 0));
    else
        mpi.query_thread(&threads);
    mpi.has_world |= !is_session;
    mpi.has_threads |= is_session || threads == mpi.abi.thread_multiple;
    if (!communicators_start(get_world_group))
        return false;
    recorder_join_mpi(world.rank, world.members, job_hash());
    mpi.is_running = true;
    mpi.is_direct = !python_script_name();
    if (!world.rank && !is_session)
        launch_write_library(call->recorder, (void *)call->real);
    team_make_due(); /* MPI may have bound it */
    board_communicator(call->recorder, world.id, world.members);
    board_state(call->recorder)->flags |= mpi.has_threads ? BOARD_HAS_THREADS : 0;
    Word parent = 0;
    if (!is_session && mpi.comm_get_parent(&parent) == 0)
        communicator_note(call->recorder, parent, (Birth){.origin = ORIGIN_BRIDGE}, BRIDGE_PARENT);
    return true;
}

/* Ranks may wait for each other in MPI_Init. A session is one process's own affair. */
int handle_init(Call *call)
{
    bool is_session = call->function->result;
    call_enter(call);
    CollectiveRecord start = collective_next(&(Communicator){0}, MAY_WAIT_FOR_ALL, ANY, 0);
    if (!is_session)
        start = collective_begin(call->recorder, start);
    int result = call_real(call);
    if (result == 0 && !join(call))
        call->recorder->stream.header->flags |= STREAM_UNKNOWN_MPI;
    else if (result == 0 && !is_session)
        EVENTS_WRITE(call->recorder, start, call_now(call));
    return call_leave(call, result);
}

static int finalize_world(const Call *call)
{
    board_state(call->recorder)->flags |= session_count ? 0 : BOARD_IS_LEAVING;
    CollectiveRecord end =
        collective_begin(call->recorder, collective_next(&world, MAY_WAIT_FOR_ALL, ANY, 0));
    int result = call_real(call);
    mpi.has_world = false;
    EVENTS_WRITE(call->recorder, end, call_now(call));
    return result;
}

int handle_finalize(Call *call)
{
    bool is_session = call->function->result;
    call_enter(call);
    if (is_session && ARGUMENT(call, result))
        remove_session(handle_at(ARGUMENT(call, result), 0));
    int result = is_session ? call_real(call) : finalize_world(call);
    mpi.freed_types++;
    if (symbol_was_looked_up())
        call->recorder->stream.header->flags |= STREAM_LOOKED_UP;
    mpi.is_direct &= mpi.is_running = mpi.has_world || session_count;
    if (!mpi.is_running)
        recorder_leave_runtime(call->recorder);
    return call_leave(call, result);
}

/* A program that looks MPI's functions up in the library's own handle never comes to the wrappers.
 */
__attribute__((destructor)) static void on_unload(void)
{
    if (library_was_bypassed())
        recorder_leave_word(STREAM_BYPASSED);
}
