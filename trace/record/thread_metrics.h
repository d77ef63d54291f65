/* What a thread notes beside its calls: its CPU, its own counters and its host's load. */
#pragma once

#include "trace/record/writer/recorder.h"

#include <sched.h>

Descriptor thread_metrics_open_schedstat(void);
CountersRecord thread_metrics_read_counters(int schedstat);

__attribute__((noinline)) void thread_metrics_write(Recorder *recorder, int64_t now_ns,
                                                    bool has_counters);

/* A leader's reading of its team, if one is due. */
void thread_metrics_write_team(Recorder *recorder, int64_t now_ns);

/* If it has grown: by much, unless this is the last. */
void thread_metrics_write_peak(Recorder *recorder, bool is_last);

/* A thread cannot move to another CPU in less. */
enum { LEAST_MOVE_NS = 2000 };

/* After each entry into a call, and each return. */
INLINE void thread_metrics_note(Recorder *recorder, int64_t now_ns)
{
    int64_t interval_ns = now_ns - recorder->boundary_ns;
    bool is_due = now_ns - recorder->counted_ns >= recorder->count_interval_ns;
    recorder->boundary_ns = now_ns;
    if (__builtin_expect(interval_ns >= LEAST_MOVE_NS, 0) || __builtin_expect(is_due, 0))
        thread_metrics_write(recorder, now_ns, is_due || interval_ns >= LONG_INTERVAL_NS);
}
