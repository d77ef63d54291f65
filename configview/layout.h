/* Where each node of a map goes, with nothing overlapping: a tree hangs from its centre, and a
 * fabric stands in tiers. */
#pragma once

#include "draw/shapes.h"
#include "netprobe/topology.h"

typedef struct {
    double host_width, host_height, switch_width;
    double level_gap;
    double label_height,
        label_width;       /* of the room on each wire, above the node that it leads to */
    int hosts_in_a_row;    /* a switch with more folds them into a grid */
    bool may_mirror;       /* a very wide tree may have half its branches above the centre */
    int switch_lines;      /* of text in a switch; 0 is 1 */
    const bool *is_hidden; /* by node: hosts of a fabric that get no place; may be NULL */
} LayoutSizes;

typedef struct {
    Box box;
    Box grid; /* around a switch's folded hosts, or in tiers around a host's pod; its width is 0 if
                 there is none */
    int parent; /* or -1 */
    int uplink; /* the link to it */
    bool is_mirrored;
} Place;

typedef struct {
    const Topology *topology;
    LayoutSizes sizes;
    Place *places;
    GArray *order; /* int: every node of a tree, each after its parent */
    double width, height;
    bool is_tiered;
} Layout;

Layout *layout_new(const Topology *topology, const LayoutSizes *sizes);
void layout_free(Layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_free)

static inline double layout_switch_height(const LayoutSizes *sizes)
{
    return 16 + 12 * MAX(sizes->switch_lines, 1);
}

static inline bool layout_is_hidden(const Layout *layout, int node)
{
    return layout->is_tiered && layout->sizes.is_hidden && layout->sizes.is_hidden[node];
}

/* Whether a node is a host inside its switch's grid. */
bool layout_is_folded(const Layout *layout, int node);

/* From a parent, to above its child, and straight on to the child or its grid. */
typedef struct {
    Spot start, bend, end;
} Wire;

Wire layout_wire(const Layout *layout, int link);

/* The point that is `share` of the way along a link from one of its ends. */
Spot layout_along(const Layout *layout, int link, int from, double share);
