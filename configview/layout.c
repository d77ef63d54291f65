#include "configview/layout.h"

#include "common/text.h"

#include <math.h>

enum { GAP = 12, GRID_GAP = 6, SWITCH_HEIGHT = 28 };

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
        /* The more switches there are, the narrower each grid, which keeps the whole near a page.
         */
        double switches = topology->nodes->len - (double)topology_count(topology, NODE_HOST);
        subtree->columns = (int)ceil(sqrt(1.6 * subtree->hosts * sizes->host_height /
                                          sizes->host_width / fmax(switches, 1)));
        subtree->children_width = grid_size(planner, subtree).width + GAP;
    }
    ARRAY_EACH (const int, child, subtree->children)
        if (!subtree->columns || !is_leaf_host(topology, *child))
            subtree->children_width += planner->subtrees[*child].width;
    Box *box = &planner->layout->places[node].box;
    *box = (Box){0, 0, is_host ? sizes->host_width : sizes->switch_width,
                 is_host ? sizes->host_height : SWITCH_HEIGHT};
    subtree->width = fmax(subtree->children_width, box->width + GAP);
}

/* On entry the node's box holds the top left corner of its subtree. */
static void place(const Planner *planner, int node)
{
    Layout *layout = planner->layout;
    const Subtree *subtree = &planner->subtrees[node];
    Place *own = &layout->places[node];
    Spot next = {own->box.x + (subtree->width - subtree->children_width) / 2,
                 own->box.y + own->box.height + planner->sizes->level_gap};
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
            own->grid.x = next.x + GAP / 2.0;
            own->grid.y = next.y;
            next.x += own->grid.width + GAP;
        }
        int row = folded / subtree->columns, column = folded++ % subtree->columns;
        box->x = own->grid.x + GRID_GAP + column * (box->width + GRID_GAP);
        box->y = own->grid.y + GRID_GAP + row * (box->height + GRID_GAP);
    }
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
}

Layout *layout_new(const Topology *topology, const LayoutSizes *sizes)
{
    int count = (int)topology->nodes->len;
    Layout *layout = g_new(Layout, 1);
    *layout = (Layout){topology, g_new0(Place, count), 0, 0};
    g_autofree Subtree *subtrees = g_new0(Subtree, count);
    Planner planner = {layout, sizes, subtrees};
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
    g_free(layout);
}

bool layout_is_folded(const Layout *layout, int node)
{
    int parent = layout->places[node].parent;
    return parent >= 0 && layout->places[parent].grid.width > 0 &&
           is_leaf_host(layout->topology, node);
}

Spot layout_link_end(const Layout *layout, int link, int node)
{
    const Place *own = &layout->places[node];
    const Place *other =
        &layout->places[link_other_end(topology_link(layout->topology, link), node)];
    Box box = layout_is_folded(layout, node) ? other->grid : own->box;
    Spot end = box_centre(box);
    end.y = own->uplink == link ? box.y : other->uplink == link ? box.y + box.height : end.y;
    return end;
}
