/* What looks inside a thread's computation: `pmon run --sample`, `--counters` and `--memory`. */
#pragma once

#include "trace/record/inside/samples.h"

/* At load, after run_options_read. */
void inside_configure(Volunteer *volunteer);

/* As a thread's recording begins and ends. A forked child only releases. */
void inside_begin(Recorder *recorder);
void inside_finish(Recorder *recorder);
void inside_release(Recorder *recorder);

/* A forked child has none of its parent's timers. */
void inside_forget_parent(void);

/* At a call boundary where the thread's counters are due. */
void inside_write(Recorder *recorder);

/* For a thread that has no stream. The main thread's samples wait for its own, and a worker's go
 * into its leader's with each reading of the team. */
void inside_begin_thread(void);
void inside_write_team(Recorder *recorder);
