/* The names that exports give to things, by which imports know them again. */
#pragma once

#include "common/base.h"
#include "trace/format/records.h"

typedef struct {
    const char *name, *unit;
} MeasureName;

extern const MeasureName load_names[LOAD_COUNT];

/* A LoadMeasure, or -1. */
int load_measure_named(const char *name);

/* By a regular expression, in any case. */
bool name_matches(const char *pattern, const char *name);

/* What a call of this name does, as the tracer would have it. */
Activity activity_named(const char *name);

/* The flags of the messages that it sends. */
uint32_t send_flags_named(const char *name);

/* Of a message whose source has none. */
enum { UNKNOWN_TAG = -1 };

/* The contexts of ends that are written without their other end. Apart, they cannot be matched
 * wrongly. The other end of the last two exists, but was not recorded or not chosen. */
enum {
    CONTEXT_UNMATCHED_SEND = 0x7ffffffc,
    CONTEXT_UNMATCHED_RECEIVE,
    CONTEXT_LONE_SEND,
    CONTEXT_LONE_RECEIVE
};

static inline bool context_is_lone(int64_t context)
{
    return context >= CONTEXT_UNMATCHED_SEND && context <= CONTEXT_LONE_RECEIVE;
}

/* For each of those, from the first. */
extern const char *const lone_context_names[4];
