/* The threads of the process that have no stream. Each keeps a few totals in its lane, and the main
 * thread, which leads, reads them all into its own stream now and then. */
#pragma once

#include "trace/record/writer/recorder.h"

/* For the main thread, at load and after a fork. */
void team_begin(void);

/* For another, as it starts and ends. With no lane free, it goes unseen. */
void team_join(ThreadKind kind);
void team_leave(void);

/* Its lane, or -1; and how many have been used. */
int team_own_lane(void);
int team_lane_count(void);

/* The thread begins or ends a wait for other threads, in which its CPU time is no work. Returns the
 * time. */
int64_t team_set_waiting(bool is_waiting);
bool team_is_waiting(void);

/* From now on, threads may do work inside their waits. */
void team_ignore_waits(void);

/* The thread has taken part in an OpenMP region, of that length if it began it. */
void team_note_parallel(int64_t length_ns);

/* Before its first other thread starts. Returns false if it had one already. */
bool team_expect(void);

bool team_is_due(int64_t now_ns);
void team_make_due(void);
void team_write(Recorder *recorder, int64_t now_ns);

/* Without its last zeros. */
void affinity_write(Recorder *recorder, AffinityRecord *record);
