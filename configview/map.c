#include "configview/map.h"

#include "common/hostlist.h"
#include "common/text.h"
#include "common/units.h"

#include <math.h>
#include <string.h>

enum { LEAST_WIDTH = 640, NOTE_SIZE = 11 };

/* To the two digits that a probe is good for. */
static char *format_capacity(const Link *link)
{
    if (!(link->capacity_bps > 0))
        return g_strdup("speed unknown");
    double unit = pow(10, floor(log10(link->capacity_bps * 1.05)) - 1);
    return g_strconcat(link->may_be_faster ? "≥ " : "",
                       format_bit_rate(round(link->capacity_bps / unit) * unit).text, NULL);
}

static double width_of(const Link *link)
{
    return link->capacity_bps > 0 ? fmin(fmax(1.1 * log10(link->capacity_bps / 1e6), 1), 5.5) : 1.2;
}

static bool ends_at(const Topology *topology, const Link *link, NodeKind kind)
{
    return topology_node(topology, link->a)->kind == kind ||
           topology_node(topology, link->b)->kind == kind;
}

static void draw_wire(Canvas *canvas, const Layout *layout, int index)
{
    const Link *link = topology_link(layout->topology, index);
    use_dashes(canvas, ends_at(layout->topology, link, NODE_UNRESOLVED));
    draw_line(canvas, layout_link_end(layout, index, link->a),
              layout_link_end(layout, index, link->b), COLOUR_WIRE, width_of(link));
    use_dashes(canvas, false);
}

/* Near the lower end, where the links of one switch are furthest apart. */
static void label_wire(Canvas *canvas, const Layout *layout, int node)
{
    const Place *place = &layout->places[node];
    const Link *link = topology_link(layout->topology, place->uplink);
    if (!(link->capacity_bps > 0))
        return;
    Style style = {10, COLOUR_QUIET_INK, .alignment = ALIGN_CENTRE};
    g_autofree char *text = format_capacity(link);
    Spot upper = layout_link_end(layout, place->uplink, place->parent),
         lower = layout_link_end(layout, place->uplink, node);
    bool is_flat = fabs(lower.x - upper.x) > 4 * (lower.y - upper.y);
    Spot at = is_flat ? (Spot){lower.x, lower.y - 9} : spot_between(upper, lower, 0.62);
    double width = label_width(canvas, style, text) + 8;
    fill_box(canvas, (Box){at.x - width / 2, at.y - 8, width, 16}, 8, COLOUR_PAPER);
    label_draw(canvas, at, style, "%s", text);
}

void map_draw_wires(Canvas *canvas, const Layout *layout)
{
    const Topology *topology = layout->topology;
    g_autofree bool *has_grid_wire = g_new0(bool, topology->nodes->len);
    for (int index = 0; index < (int)topology->links->len; index++) {
        const Link *link = topology_link(topology, index);
        int hub = layout_is_folded(layout, link->a)   ? link->b
                  : layout_is_folded(layout, link->b) ? link->a
                                                      : -1;
        if (hub < 0 || !has_grid_wire[hub])
            draw_wire(canvas, layout, index);
        if (hub >= 0)
            has_grid_wire[hub] = true;
    }
    for (int node = 0; node < (int)topology->nodes->len; node++) {
        const Place *place = &layout->places[node];
        if (place->grid.width > 0) {
            fill_box(canvas, place->grid, 8, COLOUR_WELL);
            outline_box(canvas, place->grid, 8, COLOUR_WIRE, 1);
        }
    }
}

void map_draw_switches(Canvas *canvas, const Layout *layout)
{
    for (int index = 0; index < (int)layout->topology->nodes->len; index++) {
        const Node *node = topology_node(layout->topology, index);
        Box box = layout->places[index].box;
        if (node->kind == NODE_HOST)
            continue;
        if (layout->places[index].uplink >= 0)
            label_wire(canvas, layout, index);
        bool is_unresolved = node->kind == NODE_UNRESOLVED;
        fill_box(canvas, box, node->kind == NODE_ROUTER ? box.height : 4,
                 is_unresolved ? COLOUR_PAPER : COLOUR_SWITCH);
        if (is_unresolved) {
            use_dashes(canvas, true);
            outline_box(canvas, box, 4, COLOUR_SWITCH, 1.2);
            use_dashes(canvas, false);
        }
        label_draw(
            canvas, box_centre(box),
            STYLE(12, is_unresolved ? COLOUR_INK : COLOUR_PAPER, ALIGN_CENTRE, true, box.width - 8),
            "%s", node->id);
    }
}

static void draw_host(Canvas *canvas, const Layout *layout, int index)
{
    const Node *node = topology_node(layout->topology, index);
    Box box = layout->places[index].box;
    fill_box(canvas, box, 6, colour_for_load(0.08));
    outline_box(canvas, box, 6, COLOUR_JOB_LOAD, 1);
    Spot at = {box_centre(box).x, box.y + 15};
    Style small = {10, COLOUR_QUIET_INK, ALIGN_CENTRE, false, box.width - 8};
    g_autofree char *capacity =
        node->links->len
            ? format_capacity(topology_link(layout->topology, *ARRAY_AT(int, node->links, 0)))
            : NULL;
    label_draw(canvas, at, STYLE(13, COLOUR_INK, ALIGN_CENTRE, true, box.width - 8), "%s",
               node->id);
    label_draw(canvas, (Spot){at.x, at.y + 17}, small, "%s",
               node->addresses && node->addresses[0] ? node->addresses[0] : "");
    label_draw(canvas, (Spot){at.x, at.y + 31}, small, "%s", capacity ? capacity : "no link");
}

static LayoutSizes sizes_for(Canvas *ruler, const Topology *topology)
{
    LayoutSizes sizes = {88, 58, 60, 64, 8};
    ARRAY_EACH (const Node, node, topology->nodes) {
        double *width = node->kind == NODE_HOST ? &sizes.host_width : &sizes.switch_width;
        *width = fmax(*width, 16 + label_width(ruler, STYLE(13, .is_bold = true, .max_width = 200),
                                               node->id));
        if (node->kind == NODE_HOST && node->addresses && node->addresses[0])
            *width = fmax(*width,
                          16 + label_width(ruler, STYLE(10, .max_width = 200), node->addresses[0]));
    }
    return sizes;
}

static char *title_of(const Topology *topology)
{
    static const struct {
        NodeKind kind;
        const char *one, *many;
    } parts[] = {{NODE_SWITCH, "switch", "switches"},
                 {NODE_ROUTER, "router", "routers"},
                 {NODE_UNRESOLVED, "unresolved part", "unresolved parts"}};
    unsigned hosts = (unsigned)topology_count(topology, NODE_HOST);
    GString *title = g_string_new(NULL);
    g_string_printf(title, "%u host%s", hosts, plural(hosts));
    for (size_t i = 0, said = 0; i < G_N_ELEMENTS(parts); i++) {
        int count = topology_count(topology, parts[i].kind);
        if (count)
            g_string_append_printf(title, " %s %d %s", said++ ? "and" : "on", count,
                                   count == 1 ? parts[i].one : parts[i].many);
    }
    return g_string_free(title, FALSE);
}

static char *subtitle_of(const Topology *topology)
{
    g_autoptr(GPtrArray) probes = g_ptr_array_new();
    ARRAY_EACH (const Link, link, topology->links)
        for (char **name = link->evidence; name && *name && probes->len < 8; name++)
            if (!g_ptr_array_find_with_equal_func(probes, *name, g_str_equal, NULL))
                g_ptr_array_add(probes, *name);
    g_ptr_array_add(probes, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)probes->pdata);
    return g_strdup_printf("A link's width shows its capacity.%s%s%s", *list ? " Evidence: " : "",
                           list, *list ? "." : "");
}

static double draw_notes(Canvas *canvas, const Topology *topology, double top, double width,
                         bool only_measures)
{
    Style style = {NOTE_SIZE, COLOUR_QUIET_INK, .max_width = width - 2 * MARGIN};
    double height = 0;
    if (topology->unreachable->len) {
        g_autofree char **names = g_new0(char *, topology->unreachable->len + 1);
        char *list = hostlist_format(memcpy(names, topology->unreachable->pdata,
                                            topology->unreachable->len * sizeof *names));
        g_autofree char *text = g_strconcat("Did not answer: ", list, NULL);
        g_free(list);
        height +=
            label_paragraph(canvas, (Spot){MARGIN, top},
                            STYLE(NOTE_SIZE, COLOUR_TROUBLE, ALIGN_LEFT, true, style.max_width),
                            text, only_measures);
    }
    POINTERS_EACH (const char, note, topology->notes)
        height += label_paragraph(canvas, (Spot){MARGIN, top + height}, style, note, only_measures);
    return height;
}

bool map_write(const Topology *topology, const char *path, GError **error)
{
    g_autoptr(Canvas) ruler = canvas_new_image(1, 1);
    LayoutSizes sizes = sizes_for(ruler, topology);
    g_autoptr(Layout) layout = layout_new(topology, &sizes);
    double width = ceil(fmax(layout->width + 2 * MARGIN, LEAST_WIDTH)),
           notes_top = HEADING_HEIGHT + 12 + layout->height + MARGIN;
    double notes_height = draw_notes(ruler, topology, 0, width, true);
    g_autoptr(Canvas) canvas = canvas_open(
        path, width, ceil(notes_top + notes_height + (notes_height > 0 ? 16 : 0)), error);
    if (!canvas)
        return false;
    g_autofree char *title = title_of(topology), *subtitle = subtitle_of(topology);
    label_heading(canvas, title, subtitle);
    draw_notes(canvas, topology, notes_top, width, false);
    cairo_translate(canvas->cr, round((width - layout->width) / 2), HEADING_HEIGHT + 12);
    map_draw_wires(canvas, layout);
    map_draw_switches(canvas, layout);
    for (int node = 0; node < (int)topology->nodes->len; node++)
        if (topology_node(topology, node)->kind == NODE_HOST)
            draw_host(canvas, layout, node);
    return canvas_finish(canvas, error);
}
