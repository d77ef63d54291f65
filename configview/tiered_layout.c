#include "configview/tiered_layout.h"

#include "common/text.h"
#include "configview/tiers.h"

#include <math.h>

enum { SWITCH_GAP = 6, POD_GAP = 10, TILE_GAP = 3, LEAST_ROWS = 18, MOST_ROW_GAP = 230 };

/* Hosts, with the leaves above them. The hosts of a spine have none. */
typedef struct {
    GArray *leaves, *hosts;
    const char *name;
} Pod;

static void pod_clear(void *data)
{
    g_array_unref(((Pod *)data)->leaves);
    g_array_unref(((Pod *)data)->hosts);
}

static int compare_pods(const void *a, const void *b)
{
    return text_compare_natural(((const Pod *)a)->name, ((const Pod *)b)->name);
}

static int compare_hosts(const void *a, const void *b, void *topology)
{
    const Node *first = topology_node(topology, *(const int *)a),
               *second = topology_node(topology, *(const int *)b);
    return first->adapter != second->adapter ? COMPARE(first->adapter, second->adapter)
                                             : text_compare_natural(first->id, second->id);
}

static Pod *pod_at(GArray *pods, int *places, int group, const char *name)
{
    if (!places[group])
        places[group] =
            (int)g_array_append_vals(pods, &(Pod){ARRAY_OF(int), ARRAY_OF(int), name}, 1)->len;
    return ARRAY_AT(Pod, pods, places[group] - 1);
}

static GArray *find_pods(const Layout *layout, const Tiers *tiers)
{
    const Topology *topology = layout->topology;
    GArray *pods = ARRAY_OWNING(Pod, pod_clear);
    g_autofree int *places = g_new0(int, topology->nodes->len + 1);
    ARRAY_EACH (const int, node, tiers->order)
        if (tiers->tier[*node] == 1)
            g_array_append_val(
                pod_at(pods, places, tiers->group[*node], topology_node(topology, *node)->id)
                    ->leaves,
                *node);
    for (int node = 0; node < (int)topology->nodes->len; node++) {
        int parent = layout->places[node].parent;
        if (!tiers->tier[node] && !layout_is_hidden(layout, node))
            g_array_append_val(
                pod_at(pods, places, parent < 0 ? node : tiers->group[parent], "")->hosts, node);
    }
    ARRAY_EACH (Pod, pod, pods) {
        g_array_sort_with_data(pod->hosts, compare_hosts, (void *)topology);
        if (!pod->leaves->len)
            pod->name = topology_node(topology, *ARRAY_AT(int, pod->hosts, 0))->id;
    }
    g_array_sort(pods, compare_pods);
    return pods;
}

/* The leaves' row is at 0 until the rows above it are known. */
static void place_pod(Layout *layout, const Pod *pod, int most_rows)
{
    const LayoutSizes *sizes = &layout->sizes;
    double pitch = sizes->switch_width + SWITCH_GAP, tile = sizes->host_width + TILE_GAP;
    int hosts = (int)pod->hosts->len,
        columns = CLAMP((int)((pod->leaves->len * pitch - SWITCH_GAP - TILE_GAP) / tile),
                        MAX((hosts + most_rows - 1) / most_rows, 1), MAX(hosts, 1)),
        rows = (hosts + columns - 1) / columns;
    Box grid = {layout->width, layout_switch_height(sizes) + sizes->label_height,
                fmax(pod->leaves->len * pitch - SWITCH_GAP, hosts ? columns * tile + TILE_GAP : 0),
                rows * (sizes->host_height + TILE_GAP) + TILE_GAP};
    for (guint i = 0; i < pod->leaves->len; i++)
        layout->places[*ARRAY_AT(int, pod->leaves, i)].box =
            (Box){grid.x + (grid.width + SWITCH_GAP) * (i + 0.5) / pod->leaves->len - pitch / 2, 0,
                  sizes->switch_width, layout_switch_height(sizes)};
    double stretched = (grid.width - TILE_GAP) / columns;
    for (int i = 0; i < hosts; i++) {
        int column = i / rows, row = i % rows;
        double width = fmin(stretched - TILE_GAP, 1.5 * sizes->host_width);
        layout->places[*ARRAY_AT(int, pod->hosts, i)].grid = grid;
        layout->places[*ARRAY_AT(int, pod->hosts, i)].box = (Box){
            grid.x + (column + 0.5) * stretched + (TILE_GAP - width) / 2,
            grid.y + TILE_GAP + row * (sizes->host_height + TILE_GAP), width, sizes->host_height};
    }
    layout->width += grid.width + POD_GAP;
    layout->height = fmax(layout->height, grid.y + grid.height);
}

static int compare_by_pull(const void *a, const void *b, void *pulls)
{
    return COMPARE(((double *)pulls)[*(const int *)a], ((double *)pulls)[*(const int *)b]);
}

/* Each group of a row keeps together, in the order of what it serves. */
static void place_row(Layout *layout, const Tiers *tiers, GArray *row, double y)
{
    const Topology *topology = layout->topology;
    g_autofree double *pulls = g_new0(double, topology->nodes->len + 1);
    ARRAY_EACH (const int, node, row) {
        int group = tiers->group[*node], below = 0;
        ARRAY_EACH (const int, link, topology_node(topology, group)->links) {
            int other = link_other_end(topology_link(topology, *link), group);
            if (tiers->tier[other] == tiers->tier[group] - 1)
                pulls[*node] += (box_centre(layout->places[other].box).x - pulls[*node]) / ++below;
        }
    }
    g_array_sort_with_data(row, compare_by_pull, pulls);
    double width = layout->sizes.switch_width;
    layout->width = fmax(layout->width, row->len * (width + SWITCH_GAP));
    for (guint i = 0; i < row->len; i++)
        layout->places[*ARRAY_AT(int, row, i)].box =
            (Box){layout->width * (i + 0.5) / row->len - width / 2, y, width,
                  layout_switch_height(&layout->sizes)};
}

void tiered_lay_out(Layout *layout)
{
    const Topology *topology = layout->topology;
    g_auto(Tiers) tiers = tiers_find(topology);
    for (int node = 0; node < (int)topology->nodes->len; node++) {
        Place *own = &layout->places[node];
        own->uplink = tiers_uplink(&tiers, node);
        own->parent =
            own->uplink < 0 ? -1 : link_other_end(topology_link(topology, own->uplink), node);
    }
    g_autoptr(GArray) pods = find_pods(layout, &tiers), row = ARRAY_OF(int);
    double hosts_area =
        topology_count(topology, NODE_HOST) * layout->sizes.host_width * layout->sizes.host_height;
    ARRAY_EACH (const Pod, pod, pods)
        place_pod(layout, pod,
                  (int)fmax(sqrt(hosts_area / 3) / layout->sizes.host_height,
                            layout->sizes.hosts_in_a_row > 1 ? 2 : LEAST_ROWS));
    layout->width -= pods->len ? POD_GAP : 0;
    double top = 0, pitch = layout_switch_height(&layout->sizes) +
                            CLAMP(layout->width / 7, 2 * layout->sizes.level_gap, MOST_ROW_GAP);
    for (guint i = 0; i < tiers.order->len; i++) {
        int node = *ARRAY_AT(int, tiers.order, i), tier = tiers.tier[node];
        g_array_append_vals(row, &node, tier > 1);
        if (row->len &&
            (i + 1 == tiers.order->len || tiers.tier[*ARRAY_AT(int, tiers.order, i + 1)] > tier)) {
            place_row(layout, &tiers, row, top -= pitch);
            g_array_set_size(row, 0);
        }
    }
    /* A cable within the top row arches over it. */
    double arch = 0;
    ARRAY_EACH (const Link, link, topology->links)
        if (tiers.tier[link->a] && layout->places[link->a].box.y == top &&
            tiers.tier[link->a] == tiers.tier[link->b])
            arch = layout->sizes.level_gap;
    for (int node = 0; node < (int)topology->nodes->len; node++) {
        layout->places[node].box.y += arch - top;
        layout->places[node].grid.y += arch - top;
    }
    layout->height += arch - top;
}

/* Wires leave side by side, so that each can be followed. */
static double port_x(Box box, Box toward, double page_width)
{
    return box_centre(box).x +
           (box.width / 2 - 4) * tanh(2 * (box_centre(toward).x - box_centre(box).x) / page_width);
}

Wire tiered_wire(const Layout *layout, int link)
{
    const Link *own = topology_link(layout->topology, link);
    bool is_turned = layout->places[own->a].box.y < layout->places[own->b].box.y;
    int lower = is_turned ? own->b : own->a;
    Box above = layout->places[link_other_end(own, lower)].box, below = layout->places[lower].box,
        grid = layout->places[lower].grid;
    Spot start = {port_x(above, below, layout->width), above.y + above.height},
         end = {port_x(below, above, layout->width), below.y};
    if (above.y == below.y) {
        start.y = above.y;
        return (Wire){start, {(start.x + end.x) / 2, end.y - layout->sizes.level_gap}, end};
    }
    if (!layout_is_folded(layout, lower))
        return (Wire){start, end, end};
    start.x = box_centre(above).x;
    bool is_over = start.x > grid.x && start.x < grid.x + grid.width;
    end = (Spot){is_over ? start.x : box_centre(grid).x, grid.y};
    double rise = layout->sizes.label_height +
                  (grid.y - start.y > 2 * layout->sizes.label_height ? above.height : 0);
    if (is_over || rise > layout->sizes.label_height)
        return (Wire){start, {end.x, end.y - rise}, end};
    end.x =
        start.x < grid.x ? grid.x + 8 : grid.x + grid.width - 8; /* from a leaf of another pod */
    return (Wire){start, end, end};
}
