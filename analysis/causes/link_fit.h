/* Network tomography: which one fault, on which link and when, best explains all paths' signs.
 *
 * A link has the signs of every path that crosses it. Each cause weighs those, period by period,
 * and the periods of a fault are the stretches in which they are for it.
 *
 * With no map, each host has a guessed link, and the path between two of them is a suspect too. */
#pragma once

#include "analysis/causes/cause.h"
#include "analysis/causes/path_cell.h"
#include "analysis/model/foreign.h"

typedef struct {
    const Cause *cause; /* NULL if no fault is likely */
    int link, far_link; /* as in a LinkFault */
    GArray *links;      /* int: all that fit about as well, if there are several; else NULL */
    uint64_t periods;
    LinkSigns signs;     /* in those */
    Suspicion suspicion; /* with no cause: the costliest that the signs raise */
} LinkFit;

/* `cells` is an array of PathCell. */
LinkFit link_fit_best(const GArray *cells, const Model *model, const Foreign *foreign);
