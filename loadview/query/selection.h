/* What of a run the user chose to see. */
#pragma once

#include "analysis/index/index.h"
#include "common/cli.h"
#include "common/units.h"

/* As typed. */
typedef struct {
    char *from, *to, *tasks, *hosts, *calls, *rows, *sort, *shift, *hide, *highlight, *of, *measure;
    gboolean is_solid, omits_source;
} SelectionOptions;

#define SELECTION_OPTIONS(options)                                                                 \
    CLI_TEXT("from", 0, &(options)->from, "TIME",                                                  \
             "where the window begins, such as 2.5 or 300ms"),                                     \
        CLI_TEXT("to", 0, &(options)->to, "TIME", "where it ends"),                                \
        CLI_TEXT("task", 0, &(options)->tasks, "LIST",                                             \
                 "only these tasks, in this order, such as 7,0-3"),                                \
        CLI_TEXT("host", 0, &(options)->hosts, "LIST",                                             \
                 "only these hosts, in this order, such as 'n4,n[1-2]'"),                          \
        CLI_TEXT("rows", 0, &(options)->rows, "KIND",                                              \
                 "a row for each task (the default), thread, host or cpu"),                        \
        CLI_TEXT("sort", 0, &(options)->sort, "STATE",                                             \
                 "put first the tasks that were longest in this state"),                           \
        CLI_TEXT("shift", 0, &(options)->shift, "LIST",                                            \
                 "move tasks or hosts in time, such as 3=-20ms,n2=1s"),                            \
        CLI_TEXT("hide", 0, &(options)->hide, "LIST",                                              \
                 "leave out states, calls, or messages, path, load, findings or regions"),         \
        CLI_TEXT("highlight", 0, &(options)->highlight, "LIST",                                    \
                 "bring out states or calls, such as 'waiting' or 'MPI_Wait*'"),                   \
        CLI_TEXT("call", 0, &(options)->calls, "LIST",                                             \
                 "count only these calls and regions in a chart"),                                 \
        CLI_TEXT("of", 0, &(options)->of, "WHAT",                                                  \
                 "a histogram or scatter of calls or of messages"),                                \
        CLI_TEXT("measure", 0, &(options)->measure, "LIST",                                        \
                 "what a chart shows, such as size,duration or memory"),                           \
        CLI_FLAG("3d", &(options)->is_solid, "draw the surface in 3-D")

void selection_options_clear(SelectionOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SelectionOptions, selection_options_clear)

typedef enum { ROWS_TASK, ROWS_THREAD, ROWS_HOST, ROWS_CPU } RowKind;
typedef enum { VISIBILITY_PLAIN, VISIBILITY_HIDDEN, VISIBILITY_HIGHLIGHTED } Visibility;

/* The parts of a timeline that can be hidden begin with the states. */
enum { PART_MESSAGES = STATE_COUNT, PART_PATH, PART_LOAD, PART_FINDINGS, PART_REGIONS, PART_COUNT };

extern const char *const part_names[PART_COUNT + 1], *const row_kind_names[];

enum { LEAST_WINDOW_NS = 100 };

typedef enum { OF_UNCHOSEN, OF_CALLS, OF_MESSAGES } Subject;

typedef struct {
    RunIndex *index;
    int64_t from_ns, to_ns;
    GArray *tasks; /* int, in order */
    bool *has_task;
    bool *has_place; /* for each site plus one */
    int64_t *task_shift_ns, *host_shift_ns;
    RowKind rows;
    int sort_state; /* or NOBODY */
    Visibility parts[PART_COUNT], *sites;
    bool has_highlight, has_shift, has_all_hosts;
    Subject subject;
    GStrv measures;
    bool is_solid, omits_source;
    bool *is_empty; /* if not NULL, a chart with nothing to show sets it, and draws nothing */
} Selection;

/* Checks all that does not depend on the run. */
MUST_CHECK bool selection_check(const SelectionOptions *options, GError **error);

/* Returns NULL if the options name what the run does not have. */
Selection *selection_new(RunIndex *index, const SelectionOptions *options, GError **error);
void selection_free(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

static inline int selection_task(const Selection *selection, guint index)
{
    return *ARRAY_AT(int, selection->tasks, index);
}

static inline bool selection_shows(const Selection *selection, int part)
{
    return selection->parts[part] != VISIBILITY_HIDDEN;
}

/* The hosts of the chosen tasks, in order; and the idle ones, unless some were chosen. */
GArray *selection_hosts(const Selection *selection);

/* For each host of the run, an array of int: its chosen tasks, in order. */
GPtrArray *selection_tasks_by_host(const Selection *selection);

/* Whether a finding that is shown is on this host. */
bool selection_blames(const Selection *selection, int host);

/* Whether it has every task, from start to end. */
bool selection_is_whole(const Selection *selection);

/* That of `pmon explain` if all of the run is chosen, and otherwise the second. */
double selection_computing_share(const Selection *selection, double in_part);

/* For a subtitle: "cg: 2 of its 8 tasks, from 1.00 s to 2.00 s of 12.4 s." */
char *selection_words(const Selection *selection);

/* A time, to as many digits as the window needs. */
ShortText selection_format_time(const Selection *selection, int64_t time_ns);

/* The index of a word in a list that ends with NULL, in any case; else NOBODY and an error. */
int choose_among(const char *option, const char *word, const char *const *names, GError **error);
