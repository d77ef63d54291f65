/* The part of a run that is counted. */
#pragma once

#include "common/cli.h"
#include "trace/run/trace.h"

/* As typed. */
typedef struct {
    char *from, *to, *tasks, *hosts, *calls, *tag;
} FilterOptions;

#define FILTER_OPTIONS(options)                                                                    \
    CLI_TEXT("from", 0, &(options)->from, "TIME", "only from this time in the run"),               \
        CLI_TEXT("to", 0, &(options)->to, "TIME", "and up to this one"),                           \
        CLI_TEXT("task", 0, &(options)->tasks, "LIST", "only these tasks, such as 0,4-7"),         \
        CLI_TEXT("host", 0, &(options)->hosts, "LIST",                                             \
                 "only the tasks on these hosts, such as 'n[1-4]'"),                               \
        CLI_TEXT("call", 0, &(options)->calls, "LIST",                                             \
                 "only these calls and regions, such as 'MPI_Wait*,solve'"),                       \
        CLI_TEXT("tag", 0, &(options)->tag, "TAG",                                                 \
                 "only the messages with this tag, and the waits for them")

void filter_options_clear(FilterOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FilterOptions, filter_options_clear)

typedef struct {
    int64_t from_ns, to_ns;
    bool *has_task;
    bool *has_place; /* for each site plus one */
    int tag;         /* or ANY */
    bool subtracts_overhead;
} Filter;

/* Returns NULL if the options are wrong, or name what the run does not have. */
Filter *filter_new(const Trace *trace, const FilterOptions *options, GError **error);
void filter_free(Filter *filter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Filter, filter_free)

static inline int64_t filter_clip(const Filter *filter, int64_t time_ns)
{
    return CLAMP(time_ns, filter->from_ns, filter->to_ns);
}

static inline int64_t filter_overlap_ns(const Filter *filter, int64_t from_ns, int64_t to_ns)
{
    return filter_clip(filter, to_ns) - filter_clip(filter, from_ns);
}

static inline bool filter_has_time(const Filter *filter, int64_t time_ns)
{
    return time_ns >= filter->from_ns && time_ns <= filter->to_ns;
}

/* What was only counted has no time, so it is in no window but the whole. */
static inline bool filter_has_all_time(const Filter *filter, const Trace *trace)
{
    return filter->from_ns <= 0 && filter->to_ns >= trace->wall_ns;
}

static inline bool filter_has_tag(const Filter *filter, int tag)
{
    return filter->tag == ANY || filter->tag == tag;
}
