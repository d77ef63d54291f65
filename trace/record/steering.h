/* Decides, as each call or region begins, whether it is written, only counted, or ignored: by the
 * program's own pauses, by the room that is left, and by the orders that a watcher leaves on the
 * board. */
#pragma once

#include "trace/record/writer/board_writer.h"

/* As a thread's recording begins. */
void steering_begin(Recorder *recorder, int64_t start_ns);

/* Whether the next call is to be treated as the last was. */
INLINE bool steering_is_idle(const Recorder *recorder)
{
    return __builtin_expect(atomic_load_explicit(&board_state(recorder)->serial,
                                                 memory_order_relaxed) == recorder->idle_serial,
                            1);
}

/* Takes any new orders, and sets `is_paused` and `is_counting` for what lies between calls. */
void steering_obey(Recorder *recorder);

/* Whether the orders name it. */
bool steering_is_off(const Recorder *recorder, const char *name, size_t length);

/* After steering_obey, sets them for something of this kind. */
void steering_sift(Recorder *recorder, Activity activity, bool is_off);

SELDOM void steering_steer_call(Recorder *recorder, const Region *region, Site site);

/* Before anything else of a call. At a break, it does not return until it is told to. */
INLINE void steering_begin_call(Recorder *recorder, const Region *region, Site site)
{
    if (!steering_is_idle(recorder))
        steering_steer_call(recorder, region, site);
    board_state(recorder)->operation_count = 0;
    board_state(recorder)->call_flags = 0;
}

void steering_pause(Recorder *recorder, bool is_paused);
