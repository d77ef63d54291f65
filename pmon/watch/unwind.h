/* The stacks of a process on this host, through libdw. It stands still only while they are read. */
#pragma once

#include "common/json.h"

/* {pid, threads: [{thread, frames: [{function, source, module}]}]}, innermost first; or {pid,
 * error}. */
json_t *unwind_process(int pid);

/* "main at cg.c:12", or "poll in libc.so.6". */
char *frame_text(const json_t *frame);
