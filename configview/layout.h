/* Where each node of a map goes: a tree that hangs from its centre, with nothing overlapping. */
#pragma once

#include "draw/shapes.h"
#include "netprobe/topology.h"

typedef struct {
    double host_width, host_height, switch_width;
    double level_gap;
    int hosts_in_a_row; /* a switch with more folds them into a grid */
} LayoutSizes;

typedef struct {
    Box box;
    Box grid;   /* around a switch's folded hosts; its width is 0 if there is none */
    int parent; /* or -1 */
    int uplink; /* the link to it */
} Place;

typedef struct {
    const Topology *topology;
    Place *places;
    double width, height;
} Layout;

Layout *layout_new(const Topology *topology, const LayoutSizes *sizes);
void layout_free(Layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_free)

/* Whether a node is a host inside its switch's grid. */
bool layout_is_folded(const Layout *layout, int node);

/* Where a link meets the node at one of its ends. */
Spot layout_link_end(const Layout *layout, int link, int node);
