/* Records less as the room for streams runs out. Calls are then only counted, but for windows of
 * full detail that grow rarer. Those go by the wall clock, so that all ranks share them. */
#pragma once

#include "trace/record/writer/recorder.h"

/* Whether the next call is to be written. Sets `steering_due_ns` if that may change with time. */
bool thinning_admits(Recorder *recorder, int64_t now_ns);
