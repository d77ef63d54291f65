/* Charges CPU time to the line of the user's own that is running. */
#pragma once

#include "trace/record/writer/recorder.h"

/* At load. */
void samples_configure(void);

/* In the timer's handler: for the main thread or one with a stream, and for one with only a lane.
 */
void samples_take(Recorder *recorder, const char *address, int64_t cpu_ns);
void samples_take_in_lane(const char *address, int64_t cpu_ns);

/* Those that the main thread took before its stream began. */
void samples_write_early(Recorder *recorder);
void samples_forget_early(void);

/* Writes those of the lanes. */
void samples_write_team(Recorder *recorder);
