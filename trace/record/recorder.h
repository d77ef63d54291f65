/* Records one thread's calls, for the wrappers of any runtime. */
#pragma once

#include "trace/record/delivery.h"

enum { RECORDER_MAX_REGIONS = 256 };

typedef struct {
    uint16_t id; /* below RECORDER_MAX_REGIONS */
    Activity activity;
    const char *name;
} Region;

typedef struct {
    Stream stream;
    Descriptor daemon, schedstat;
    const LoadPage *load_page;
    uint32_t load_sequence;
    int64_t counted_ns;
    bool is_named[RECORDER_MAX_REGIONS];
    bool has_tried;
} Recorder;

/* This thread's recorder, or NULL if it is not traced. Keeps errno, as do all of these. */
Recorder *recorder_get(void);

/* Ends this thread's stream and begins another, for a thread that becomes a new task. */
Recorder *recorder_begin_again(void);

int64_t recorder_now_ns(void);

/* Each also notes the thread's counters, at most every 200 µs, and any news of the host's load. */
void recorder_enter(Recorder *recorder, const Region *region);
void recorder_leave(Recorder *recorder, const Region *region, int64_t time_ns);

#define RECORDER_WRITE(recorder, record, time_ns)                                                  \
    stream_write(&(recorder)->stream, &(record), sizeof(record), time_ns)
