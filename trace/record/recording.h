/* Begins and ends each thread's recording. */
#pragma once

#include "trace/record/writer/recorder.h"

SELDOM Recorder *recorder_begin(void);

/* This thread's recorder, or NULL if it is not traced. */
static inline Recorder *recorder_get(void)
{
    return __builtin_expect(own_recorder.stream.header != NULL, 1) ? &own_recorder
                                                                   : recorder_begin();
}

/* For a main thread that has none. Begins one if the process has by now done work of some weight,
 * which `blocked_ns` is part of; so a program with no PVM or MPI is recorded, and `ls` is not. */
Recorder *recorder_volunteer(int64_t now_ns, int64_t blocked_ns);

/* Sets the process up, if the loader has not come to that yet. */
void recording_prepare(void);

/* Whether the process is traced, and is neither a launcher nor a runtime's daemon. */
bool recording_is_of_program(void);

/* Before _exit or exec: does for a program with no PVM or MPI what its exit would. Returns whether
 * a stream was ended. If the exec then fails, call the second. */
bool recording_end_unasked(uint32_t flags);
void recording_resume_unasked(void);

/* Ends this thread's stream and begins another, for a thread that becomes a new task. */
Recorder *recorder_begin_again(void);

/* For a process that recorded nothing: leaves an empty stream, whose flags say why. */
void recorder_leave_word(uint32_t flags);

/* Makes this and all later threads part of an MPI process, which has not ended in good order until
 * recorder_leave_runtime. */
void recorder_join_mpi(int rank, int ranks, uint32_t job);
void recorder_leave_runtime(Recorder *recorder);

/* For a thread that began to record before another one initialised MPI. */
SELDOM void recorder_identify(Recorder *recorder);
