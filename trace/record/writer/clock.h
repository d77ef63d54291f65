/* CLOCK_MONOTONIC_RAW at half its cost. Where the kernel keeps that clock by the CPU's counter, the
 * counter alone serves for 200 µs after each true reading. */
#pragma once

#include "trace/format/codes.h"
#include "trace/record/writer/attributes.h"

#include <stdint.h>
#include <time.h>

typedef struct {
    uint64_t anchor_ticks, trusted_ticks; /* the second is 0 until the rate is known */
    int64_t anchor_ns;
    uint64_t ns_per_tick; /* times 2^32 */
    uint64_t first_ticks;
    int64_t first_ns; /* 0 if the counter is not to be used */
} Clock;

INLINE int64_t clock_read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

INLINE uint64_t clock_ticks(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}

void clock_start(Clock *clock);
SELDOM int64_t clock_anchor(Clock *clock);

INLINE int64_t clock_now(Clock *clock)
{
    uint64_t ticks = clock_ticks() - clock->anchor_ticks;
    int64_t now_ns = __builtin_expect(ticks < clock->trusted_ticks, 1)
                         ? clock->anchor_ns + (int64_t)(ticks * clock->ns_per_tick >> 32)
                         : clock_anchor(clock);
    return now_ns & -GRAIN_NS;
}
