/* The wires of a fabric. Parallel cables are one line, and so are those from a switch to a pod. A
 * cable that stands out is drawn by itself, over the rest. */
#pragma once

#include "configview/layout.h"
#include "configview/marks.h"

typedef struct {
    uint64_t key;
    int first, count; /* one of its links, and how many there are */
    double most_bps;
    bool is_to_hosts;
} Bundle;

/* An array of Bundle. */
GArray *cables_bundle(const Layout *layout);

/* "2 × 400 Gbit/s". */
char *cables_text(const Bundle *bundle);

/* Of a bundle between switches. */
double cables_line_width(const Bundle *bundle);

void cables_draw(Canvas *canvas, const Layout *layout, const Marks *marks);
void cables_label(Canvas *canvas, const Layout *layout, const Marks *marks);
