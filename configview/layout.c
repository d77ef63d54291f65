#include "configview/layout.h"

#include "common/text.h"
#include "configview/tiered_layout.h"
#include "configview/tiers.h"

#include <math.h>

enum { GAP = 12, GRID_GAP = 5, MIRROR_FROM_WIDTH = 1700, MAX_LEVEL_GAP = 140 };

typedef struct {
    GArray *children;   /* int, in the order they are drawn */
    int hosts, columns; /* columns is 0 unless its hosts are folded */
    double width, children_width;
    const char *first_host; /* in its subtree */
} Subtree;

typedef struct {
    Layout *layout;
    const LayoutSizes *sizes;
    Subtree *subtrees;
    double grid_height; /* that keeps the whole near the shape of a page */
} Planner;

static bool is_leaf_host(const Topology *topology, int node)
{
    return topology_node(topology, node)->kind == NODE_HOST &&
           topology_node(topology, node)->links->len <= 1;
}

static int farthest_from(const Topology *topology, int node)
{
    g_autoptr(GArray) order = ARRAY_OF(int);
    g_free(topology_routes_to(topology, node, order));
    return *ARRAY_AT(int, order, order->len - 1);
}

/* The middle of the longest path gives the flattest tree. */
static int centre_near(const Topology *topology, int node)
{
    int one_end = farthest_from(topology, node), centre = farthest_from(topology, one_end),
        length = 0;
    g_autofree int *routes = topology_routes_to(topology, one_end, NULL);
    for (int at = centre; at != one_end; length++)
        at = link_other_end(topology_link(topology, routes[at]), at);
    for (int step = 0; step < length / 2 || (step < length && is_leaf_host(topology, centre));
         step++)
        centre = link_other_end(topology_link(topology, routes[centre]), centre);
    return centre;
}

static int compare_subtrees(const void *a, const void *b, void *subtrees)
{
    return text_compare_natural(((Subtree *)subtrees)[*(const int *)a].first_host,
                                ((Subtree *)subtrees)[*(const int *)b].first_host);
}

static Box grid_size(const Planner *planner, const Subtree *subtree)
{
    int rows = (subtree->hosts + subtree->columns - 1) / subtree->columns;
    return (Box){0, 0, subtree->columns * (planner->sizes->host_width + GRID_GAP) + GRID_GAP,
                 rows * (planner->sizes->host_height + GRID_GAP) + GRID_GAP};
}

static double grid_room(const Planner *planner, const Subtree *subtree)
{
    return fmax(grid_size(planner, subtree).width, planner->sizes->label_width) + GAP;
}

static void measure(const Planner *planner, int node)
{
    const Topology *topology = planner->layout->topology;
    const LayoutSizes *sizes = planner->sizes;
    Subtree *subtree = &planner->subtrees[node];
    bool is_host = topology_node(topology, node)->kind == NODE_HOST;
    g_array_sort_with_data(subtree->children, compare_subtrees, planner->subtrees);
    subtree->first_host = is_host || !subtree->children->len
                              ? topology_node(topology, node)->id
                              : planner->subtrees[*ARRAY_AT(int, subtree->children, 0)].first_host;
    ARRAY_EACH (const int, child, subtree->children)
        subtree->hosts += is_leaf_host(topology, *child);
    if (subtree->hosts > sizes->hosts_in_a_row) {
        int rows = (int)fmax(planner->grid_height / (sizes->host_height + GRID_GAP), 1);
        int fitting = (int)(sizes->label_width / (sizes->host_width + GRID_GAP));
        subtree->columns = MIN(MAX((subtree->hosts + rows - 1) / rows, fitting), subtree->hosts);
        subtree->children_width = grid_room(planner, subtree);
    }
    ARRAY_EACH (const int, child, subtree->children)
        if (!subtree->columns || !is_leaf_host(topology, *child))
            subtree->children_width += planner->subtrees[*child].width;
    Box *box = &planner->layout->places[node].box;
    *box = (Box){0, 0, is_host ? sizes->host_width : sizes->switch_width,
                 is_host ? sizes->host_height : layout_switch_height(sizes)};
    subtree->width = fmax(subtree->children_width, fmax(box->width, sizes->label_width) + GAP);
}

/* On entry the node's box holds the top left corner of its subtree. */
static void place(const Planner *planner, int node)
{
    Layout *layout = planner->layout;
    const Subtree *subtree = &planner->subtrees[node];
    Place *own = &layout->places[node];
    Spot next = {
        own->box.x + (subtree->width - subtree->children_width) / 2,
        own->box.y + own->box.height + planner->sizes->label_height +
            fmax(planner->sizes->level_gap, fmin(subtree->children_width / 16, MAX_LEVEL_GAP))};
    if (subtree->children->len == (subtree->columns ? (guint)subtree->hosts : 1))
        next.y =
            own->box.y + own->box.height + planner->sizes->label_height + 4; /* no wire slants */
    if (!layout_is_folded(layout, node))
        own->box.x += (subtree->width - own->box.width) / 2;
    layout->height = fmax(layout->height, own->box.y + own->box.height +
                                              (layout_is_folded(layout, node) ? GRID_GAP : 0));
    int folded = 0;
    ARRAY_EACH (const int, child, subtree->children) {
        Box *box = &layout->places[*child].box;
        if (!subtree->columns || !is_leaf_host(layout->topology, *child)) {
            box->x = next.x;
            box->y = next.y;
            next.x += planner->subtrees[*child].width;
            continue;
        }
        if (folded == 0) {
            own->grid = grid_size(planner, subtree);
            own->grid.x = next.x + (grid_room(planner, subtree) - own->grid.width) / 2;
            own->grid.y = next.y;
            next.x += grid_room(planner, subtree);
        }
        int row = folded / subtree->columns, column = folded++ % subtree->columns;
        box->x = own->grid.x + GRID_GAP + column * (box->width + GRID_GAP);
        box->y = own->grid.y + GRID_GAP + row * (box->height + GRID_GAP);
    }
}

/* Moves the right half of the root's branches above it, upside down. */
static void mirror(const Planner *planner, const GArray *order)
{
    Layout *layout = planner->layout;
    int root = *ARRAY_AT(int, order, 0);
    Box *top = &layout->places[root].box;
    double split = layout->width;
    ARRAY_EACH (const int, child, planner->subtrees[root].children) {
        double centre = box_centre(layout->places[*child].box).x;
        layout->places[*child].is_mirrored = centre > layout->width / 2;
        if (centre > layout->width / 2)
            split = fmin(split, centre - planner->subtrees[*child].width / 2);
    }
    double width = fmax(split, layout->width - split);
    if (width > 0.7 * layout->width) {
        ARRAY_EACH (const int, child, planner->subtrees[root].children)
            layout->places[*child].is_mirrored = false;
        return;
    }
    double highest = 0, lowest = 0;
    for (guint i = 1; i < order->len; i++) {
        int node = *ARRAY_AT(int, order, i);
        Place *own = &layout->places[node], *parent = &layout->places[own->parent];
        own->is_mirrored |= parent->is_mirrored;
        double shift = own->is_mirrored ? (width - layout->width - split) / 2 : (width - split) / 2;
        own->box.x += shift;
        own->grid.x += shift;
        /* A grid's hosts stay in reading order. */
        if (own->is_mirrored && layout_is_folded(layout, node)) {
            own->box.y += 2 * parent->grid.y + parent->grid.height - top->height;
        } else if (own->is_mirrored) {
            own->box.y = top->height - own->box.y - own->box.height;
            own->grid.y = top->height - own->grid.y - own->grid.height;
        }
        highest = fmin(highest, own->box.y - GRID_GAP);
        lowest = fmax(lowest, own->box.y + own->box.height + GRID_GAP);
    }
    top->x = (width - top->width) / 2;
    ARRAY_EACH (const int, node, order) {
        layout->places[*node].box.y -= highest;
        layout->places[*node].grid.y -= highest;
    }
    layout->width = width;
    layout->height = lowest - highest;
}

static void lay_out_component(const Planner *planner, int root)
{
    Layout *layout = planner->layout;
    g_autoptr(GArray) order = ARRAY_OF(int);
    g_autofree int *routes = topology_routes_to(layout->topology, root, order);
    ARRAY_EACH (const int, node, order) {
        Place *own = &layout->places[*node];
        planner->subtrees[*node].children = ARRAY_OF(int);
        own->uplink = routes[*node];
        own->parent = own->uplink < 0
                          ? -1
                          : link_other_end(topology_link(layout->topology, own->uplink), *node);
        if (own->parent >= 0)
            g_array_append_val(planner->subtrees[own->parent].children, *node);
    }
    for (guint i = order->len; i > 0; i--)
        measure(planner, *ARRAY_AT(int, order, i - 1));
    layout->places[root].box.x = layout->width;
    layout->width += planner->subtrees[root].width;
    ARRAY_EACH (const int, node, order)
        place(planner, *node);
    g_array_append_vals(layout->order, order->data, order->len);
    if (planner->sizes->may_mirror && order->len == layout->topology->nodes->len &&
        !planner->subtrees[root].columns && layout->width > MIRROR_FROM_WIDTH &&
        layout->width > 2.5 * layout->height)
        mirror(planner, order);
}

Layout *layout_new(const Topology *topology, const LayoutSizes *sizes)
{
    int count = (int)topology->nodes->len;
    Layout *layout = g_new(Layout, 1);
    *layout =
        (Layout){topology, *sizes, g_new0(Place, count), ARRAY_OF(int), 0, 0, tiers_suit(topology)};
    if (layout->is_tiered) {
        tiered_lay_out(layout);
        return layout;
    }
    g_autofree Subtree *subtrees = g_new0(Subtree, count);
    double hosts_area = topology_count(topology, NODE_HOST) * (sizes->host_width + GRID_GAP) *
                        (sizes->host_height + GRID_GAP);
    Planner planner = {layout, sizes, subtrees,
                       fmax(sqrt(hosts_area / 5), 2 * (sizes->host_height + GRID_GAP))};
    for (int node = 0; node < count; node++)
        if (!subtrees[node].children)
            lay_out_component(&planner, centre_near(topology, node));
    for (int node = 0; node < count; node++)
        g_array_unref(subtrees[node].children);
    return layout;
}

void layout_free(Layout *layout)
{
    g_free(layout->places);
    g_array_unref(layout->order);
    g_free(layout);
}

/* The end of a link that hangs from the other. */
static int lower_end(const Layout *layout, int link)
{
    const Link *own = topology_link(layout->topology, link);
    bool is_b = layout->is_tiered ? layout->places[own->a].box.y < layout->places[own->b].box.y
                                  : layout->places[own->b].uplink == link;
    return is_b ? own->b : own->a;
}

Wire layout_wire(const Layout *layout, int link)
{
    if (layout->is_tiered)
        return tiered_wire(layout, link);
    int child = lower_end(layout, link);
    const Place *own = &layout->places[child], *parent = &layout->places[own->parent];
    Box box = layout_is_folded(layout, child) ? parent->grid : own->box;
    double down = own->is_mirrored ? -1 : 1;
    Spot start = box_centre(parent->box), end = box_centre(box);
    /* Wires leave side by side, so that each can be followed. */
    double spread = parent->box.width / 2 - 10;
    start.x += spread * tanh((end.x - start.x) / 300);
    start.y += down * (parent->box.height / 2 - 3);
    end.y -= down * box.height / 2;
    return (Wire){start, {end.x, end.y - down * layout->sizes.label_height}, end};
}

Spot layout_along(const Layout *layout, int link, int from, double share)
{
    Wire wire = layout_wire(layout, link);
    bool is_reversed = from == lower_end(layout, link);
    double first = hypot(wire.bend.x - wire.start.x, wire.bend.y - wire.start.y),
           second = hypot(wire.end.x - wire.bend.x, wire.end.y - wire.bend.y);
    double gone = (is_reversed ? 1 - share : share) * (first + second);
    return gone <= first ? spot_between(wire.start, wire.bend, gone / fmax(first, 1))
                         : spot_between(wire.bend, wire.end, (gone - first) / fmax(second, 1));
}
