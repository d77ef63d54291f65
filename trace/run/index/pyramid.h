/* One track of pieces at every resolution: a tree over time, as deep as its events are dense.
 *
 * A tier covers 256 bins and has four below it. A piece is kept exact in the highest tier whose
 * bins it is as long as, so a long one is never lost. Each tier also has digests of all that is
 * below. */
#pragma once

#include "trace/run/index/shelf.h"

enum { TIER_BITS = 8, FAN_BITS = 2 };

/* As stored. */
typedef struct {
    int64_t from_ns, to_ns; /* of all that is in it and below */
    int64_t bin_shift;
    Extent exact, mix, groups, below;
} Tier;

typedef struct Pyramid Pyramid;

/* Pieces end from 0 to `end_ns`. `forms` are the digests wanted. */
Pyramid *pyramid_begin(Shelf *shelf, int64_t end_ns, unsigned forms);

/* In the order of their ends, or nearly. */
void pyramid_add(Pyramid *pyramid, const Piece *piece);

/* Frees it, and returns the top tier. */
Tier pyramid_finish(Pyramid *pyramid);

typedef struct {
    int64_t from_ns, to_ns;
    int64_t bin_ns;       /* pieces shorter than this may come merged */
    unsigned forms;       /* with FORM_EXACT, each digest stands for all the rest */
    bool has_exact_edges; /* no merged piece lies partly outside */
} Query;

typedef void PieceReader(void *data, const Piece *piece);

/* Passes on the pieces that touch the window. Their keys are below `keys`. */
void pyramid_read(Shelf *shelf, const Tier *top, int64_t keys, const Query *query,
                  PieceReader *read, void *data);
