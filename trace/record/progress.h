/* A thread's totals over time, while it only counts its calls. They take a fixed space on its
 * board, however long that lasts. */
#pragma once

#include "trace/record/writer/recorder.h"

/* Into the stream, at either end of the gap. */
void progress_write(Recorder *recorder, int64_t now_ns);

/* Between calls. Returns when the next step begins. */
int64_t progress_step(Recorder *recorder, int64_t now_ns);
