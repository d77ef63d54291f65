/* The stretch of time that a question about history covers, and its step. */
#pragma once

#include "common/cli.h"

/* Point i covers the step that ends at from_s + (i + 1) * step_s. */
typedef struct {
    int64_t from_s, to_s, step_s;
    size_t points;
} Span;

typedef struct {
    char *from, *to, *step;
} SpanOptions;

#define SPAN_OPTIONS(options, default_from)                                                        \
    CLI_TEXT("from", 0, &(options)->from, "TIME",                                                  \
             "such as -2h, 'yesterday 02:00' or 2026-03-01T02:00 (default: " default_from ")"),    \
        CLI_TEXT("to", 0, &(options)->to, "TIME", "(default: now)")

/* Only its two times, from which it frees the options. */
MUST_CHECK bool span_take_times(SpanOptions *options, const char *default_from, Span *span,
                                GError **error);

/* Frees the options. With no step given, takes a round one that gives at most `most_points` and is
 * no finer than what is still kept. */
MUST_CHECK bool span_take(SpanOptions *options, const char *default_from, size_t most_points,
                          Span *span, GError **error);

static inline int64_t span_time_s(const Span *span, size_t point)
{
    return span->from_s + ((int64_t)point + 1) * span->step_s;
}
