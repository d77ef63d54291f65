/* What a thread notes beside its calls: its CPU, its own counters and its host's load. */
#pragma once

#include "trace/record/recorder.h"

#include <sched.h>

/* Counters cost a microsecond. They are looked at after any interval long enough to hide a wait for
 * the CPU, and among brief calls only now and then. While the thread keeps its CPU they are seldom
 * written. */
enum { LONG_INTERVAL_NS = 200000, COUNTER_INTERVAL_NS = 1000000, FULL_COUNT_NS = 5000000 };

Descriptor surroundings_open_schedstat(void);
CountersRecord surroundings_read_counters(int schedstat);

void surroundings_write(Recorder *recorder, int64_t now_ns, bool has_counters);

/* After each entry into a call, and each return. */
static inline void surroundings_note(Recorder *recorder, int64_t now_ns)
{
    bool is_due = now_ns - recorder->boundary_ns >= LONG_INTERVAL_NS ||
                  now_ns - recorder->counted_ns >= COUNTER_INTERVAL_NS;
    recorder->boundary_ns = now_ns;
    if (__builtin_expect(
            is_due || sched_getcpu() != recorder->cpu ||
                (recorder->load_page &&
                 atomic_load_explicit(&recorder->load_page->sequence, memory_order_relaxed) !=
                     recorder->load_sequence),
            0))
        surroundings_write(recorder, now_ns, is_due);
}
