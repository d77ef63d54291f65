/* How each link and node of a map is drawn, and what the picture says in words. */
#pragma once

#include "draw/palette.h"
#include "netprobe/changes.h"
#include "netprobe/link_load.h"

enum { COLOUR_PATH = COLOUR_SEND, COLOUR_CHANGE = COLOUR_PAGING };

typedef struct {
    Colour colour; /* 0 for the plain look */
    char *caption; /* or NULL */
    bool is_on_path;
} Mark;

static inline bool mark_is_trouble(const Mark *mark)
{
    return mark->colour == COLOUR_TROUBLE || mark->colour == COLOUR_CHANGE;
}

static inline Colour mark_colour(const Mark *mark, Colour plain)
{
    return mark->colour ? mark->colour : mark->is_on_path ? COLOUR_PATH : plain;
}

typedef struct {
    Colour colour;
    const char *meaning;
} Key;

typedef struct {
    const Topology *topology;
    Mark *links, *nodes;
    double usual_bps;     /* the capacity that gets the middling width */
    char *finding;        /* the title, or NULL */
    GPtrArray *sentences; /* for under the picture */
    GArray *keys;
    bool shows_load;
} Marks;

/* With the slow links flagged. */
Marks *marks_new(const Topology *topology);
void marks_free(Marks *marks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Marks, marks_free)

void marks_add_load(Marks *marks, const LinkLoad *load);
void marks_add_changes(Marks *marks, const GArray *changes);

/* Fails if the map does not join the two. */
MUST_CHECK bool marks_add_path(Marks *marks, int from, int to, GError **error);

double marks_line_width(const Marks *marks, double capacity_bps);
Colour marks_load_colour(double share);
