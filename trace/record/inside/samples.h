/* Charges CPU time to the line of the user's own that is running. */
#pragma once

#include "trace/record/writer/recorder.h"

/* Begins the main thread's stream, if the program has worked for long enough. */
typedef Recorder *Volunteer(int64_t now_ns, int64_t blocked_ns);

/* At load. */
void samples_configure(Volunteer *how);

/* Makes room to hold the thread's samples while it has no stream. */
void samples_begin_thread(void);
/* In a forked child, before it has its own team. */
void samples_forget_parent(void);

/* In the timer's handler. */
void samples_take(Recorder *recorder, const char *address, int64_t cpu_ns);

/* For the main thread: writes those that all threads hold. */
void samples_write_held(Recorder *recorder);
