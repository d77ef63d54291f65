/* A map that has been laid out. */
#pragma once

#include "draw/shapes.h"
#include "netprobe/topology.h"

enum { WIRE_LABEL_SIZE = 10, WIRE_LABEL_PITCH = 13 };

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

static inline double layout_switch_height(const LayoutSizes *sizes)
{
    return 16 + 12 * MAX(sizes->switch_lines, 1);
}

static inline bool layout_is_hidden(const Layout *layout, int node)
{
    return layout->is_tiered && layout->sizes.is_hidden && layout->sizes.is_hidden[node];
}

/* Whether a node is a host inside its switch's grid. */
static inline bool layout_is_folded(const Layout *layout, int node)
{
    const Node *own = topology_node(layout->topology, node);
    int parent = layout->places[node].parent;
    return parent >= 0 && own->kind == NODE_HOST &&
           (layout->is_tiered || (layout->places[parent].grid.width > 0 && own->links->len <= 1));
}

/* From a parent, to above its child, and straight on to the child or its grid. */
typedef BentLine Wire;
