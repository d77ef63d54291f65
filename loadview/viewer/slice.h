/* A window of a run's tracks as JSON, for the interactive viewer. */
#pragma once

#include "loadview/query/selection.h"

/* That a server may be asked for. */
enum { SLICE_MOST_COLUMNS = 16384 };

typedef struct {
    int64_t from_ns, to_ns;
    int columns;      /* what is shorter than one is merged */
    guint most_exact; /* but a track with no more intervals than this is whole */
    bool has_exact_edges;
    const GArray *tasks;   /* int; their workers and their hosts come with them */
    bool has_surroundings; /* every host and link, and the messages that they sent to others */
} Slice;

/* What is shorter is merged. It is a power of two, and at most a column. */
int64_t slice_bin_ns(const Slice *slice);

/* Appends the document. What is shifted keeps its own times, and is cut to what the window shows of
 * it. Returns whether anything is merged. */
bool slice_append(GString *out, const Selection *selection, const Slice *slice);
