/* What `loadmon top` shows: each host's latest news, sorted and set as lines of text. */
#pragma once

#include "common/units.h"
#include "loadmon/command/fleet.h"

typedef struct {
    const char *name; /* for --sort; its first letter sorts by it on the screen */
    const char *title;
    int width;
    double (*value)(const json_t *rates); /* NULL for the host's name */
    Short (*format)(double value);
} Column;

/* Ends with a NULL name. */
extern const Column board_columns[];

typedef struct {
    const char *name;
    Call call;
    bool is_asking;
    int64_t asked_ns;
    json_t *news;  /* the last reply; NULL before the first, and while the host is down */
    char *failure; /* while it is down */
} BoardHost;

typedef struct {
    const Fleet *fleet;
    BoardHost *hosts;
    GPtrArray *order; /* BoardHost */
    const Column *sorted_by;
    bool is_reversed;
} Board;

Board *board_new(const Fleet *fleet, const Column *sorted_by);
void board_free(Board *board);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Board, board_free)

/* Takes in what has come, and asks those again that are due. It never waits, so a dead host delays
 * no other. Returns how many hosts have not been heard of at all. */
guint board_refresh(Board *board, int64_t interval_ns);

void board_sort(Board *board);

char *board_summary(const Board *board);

/* A host's line for a screen of this width, or the heading for NULL. */
char *board_line(const Board *board, const BoardHost *host, int width);
