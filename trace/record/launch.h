/* How the process was started, so that advice can name the right option. */
#pragma once

#include "trace/record/writer/recorder.h"

/* For its main thread, as that begins. */
void launch_write(Recorder *recorder);

/* `function` is one of the MPI library's own. */
void launch_write_library(Recorder *recorder, const void *function);
