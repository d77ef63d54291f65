/* The regions that a thread has open: the program's own, and those that `pmon instrument` added. */
#pragma once

#include "trace/record/events.h"

/* The time of all calls and regions that have ended, each moment once. */
static inline int64_t regions_covered_ns(const Recorder *recorder)
{
    return recorder->in_regions_ns + board_state(recorder)->inside_ns;
}

static inline void regions_account(Recorder *recorder, const struct OpenRegion *region,
                                   int64_t now_ns)
{
    int64_t length_ns = now_ns - region->began_ns,
            own_ns = length_ns - (regions_covered_ns(recorder) - region->inner_before_ns);
    recorder->in_regions_ns += own_ns;
    if (__builtin_expect(region->is_counted, 0))
        board_add_total(recorder, region->site, now_ns, length_ns, own_ns);
}

/* `key` tells which end belongs to it. In a pause, it is only counted. Returns false if it is too
 * deep to be recorded. */
static inline bool regions_push(Recorder *recorder, uintptr_t key, uint16_t site,
                                uint32_t unrecorded)
{
    Tables *tables = recorder->tables;
    if (tables->open_count == MAX_OPEN_REGIONS)
        return false;
    int64_t now_ns = clock_now(&recorder->clock);
    tables->open[tables->open_count++] = (struct OpenRegion){
        key, now_ns, regions_covered_ns(recorder), unrecorded, site, recorder->is_paused, {0}};
    if (!recorder->is_paused)
        events_boundary(recorder, RECORD_CALL, site, now_ns);
    return true;
}

/* Also in a pause. Returns how long it was open. */
static inline int64_t regions_pop(Recorder *recorder)
{
    int64_t now_ns = clock_now(&recorder->clock);
    const struct OpenRegion *region = &recorder->tables->open[--recorder->tables->open_count];
    regions_account(recorder, region, now_ns);
    if (__builtin_expect(!region->is_counted, 1))
        events_boundary(recorder, RECORD_LEAVE, 0, now_ns);
    return now_ns - region->began_ns;
}

/* The key of all the program's own. */
enum { KEY_OF_NOTES = 1 };

/* Ends the innermost with this key, if there is one. Of those inside it, any of the other kind go
 * on, as when a function of the program's begins a region for its caller. The rest were left by a
 * jump. */
void regions_close(Recorder *recorder, uintptr_t key);

/* As the thread ends: adds those that are only counted to their totals. */
void regions_count_open(Recorder *recorder);
