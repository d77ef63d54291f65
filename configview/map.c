#include "configview/map.h"

#include "common/quantile.h"
#include "configview/cables.h"
#include "netprobe/slow_links.h"

#include <math.h>

enum { HALO = 4 };

static Colour halo_colour(void)
{
    return colour_mix(COLOUR_PAPER, COLOUR_PATH, 0.45);
}

/* One wire stands for all the links of a grid's hosts. */
typedef struct {
    int first_link; /* -1 if the node has no grid */
    Link typical;
    int hosts;
    bool is_on_path;
} GridWire;

static GridWire grid_wire_of(const Layout *layout, const Marks *marks, int node)
{
    const Topology *topology = layout->topology;
    g_autoptr(GArray) capacities = ARRAY_OF(double);
    GridWire bundle = {.first_link = -1};
    int bounds = 0;
    ARRAY_EACH (const int, index, topology_node(topology, node)->links) {
        const Link *link = topology_link(topology, *index);
        if (!layout_is_folded(layout, link_other_end(link, node)))
            continue;
        bundle.first_link = bundle.hosts++ ? bundle.first_link : *index;
        bundle.is_on_path |= marks->links[*index].is_on_path;
        bounds += link->may_be_faster;
        if (link->capacity_bps > 0)
            g_array_append_val(capacities, link->capacity_bps);
    }
    bundle.typical.capacity_bps = quantile_of(capacities, 0.5);
    bundle.typical.may_be_faster = 2 * bounds > bundle.hosts;
    return bundle;
}

static void draw_wire(Canvas *canvas, const Layout *layout, const Marks *marks, int index,
                      double capacity_bps, Mark mark)
{
    Wire wire = layout_wire(layout, index);
    double width = marks_line_width(marks, capacity_bps);
    if (mark.is_on_path)
        draw_bent_line(canvas, wire, halo_colour(), width + 2 * HALO);
    use_dashes(canvas, link_ends_at(layout->topology, topology_link(layout->topology, index),
                                    NODE_UNRESOLVED));
    draw_bent_line(canvas, wire, mark_colour(&mark, COLOUR_WIRE), width);
    use_dashes(canvas, false);
}

static bool stands_out(Mark mark)
{
    return mark.is_on_path || (mark.colour && mark.colour != COLOUR_RULE);
}

void map_draw_wires(Canvas *canvas, const Layout *layout, const Marks *marks)
{
    const Topology *topology = layout->topology;
    if (layout->is_tiered) {
        cables_draw(canvas, layout, marks);
        return;
    }
    for (int node = 0; node < (int)topology->nodes->len; node++) {
        if (layout->places[node].grid.width <= 0)
            continue;
        GridWire bundle = grid_wire_of(layout, marks, node);
        draw_wire(canvas, layout, marks, bundle.first_link, bundle.typical.capacity_bps,
                  (Mark){marks->shows_load ? COLOUR_RULE : 0, NULL, bundle.is_on_path});
        fill_box(canvas, layout->places[node].grid, 8, COLOUR_WELL);
        outline_box(canvas, layout->places[node].grid, 8, COLOUR_RULE, 1);
    }
    for (int is_on_top = 0; is_on_top < 2; is_on_top++) {
        for (int index = 0; index < (int)topology->links->len; index++) {
            const Link *link = topology_link(topology, index);
            if (stands_out(marks->links[index]) == is_on_top &&
                !layout_is_folded(layout, link->a) && !layout_is_folded(layout, link->b))
                draw_wire(canvas, layout, marks, index, link->capacity_bps, marks->links[index]);
        }
    }
}

/* It sits on the wire's last, upright part, which no other wire crosses. */
static void label_wire(Canvas *canvas, const Layout *layout, int link, const char *text, Mark mark)
{
    Wire wire = layout_wire(layout, link);
    Colour ink = mark_is_trouble(&mark) ? mark.colour : COLOUR_INK;
    Style plain = {WIRE_LABEL_SIZE, mark.colour == COLOUR_TROUBLE ? ink : COLOUR_QUIET_INK,
                   ALIGN_CENTRE, mark.colour == COLOUR_TROUBLE && !mark.caption,
                   layout->sizes.label_width},
          bold = {WIRE_LABEL_SIZE, ink, ALIGN_CENTRE, true, plain.max_width};
    Spot at = spot_between(wire.bend, wire.end, 0.5);
    double width = 6 + fmax(label_width(canvas, plain, text),
                            mark.caption ? label_width(canvas, bold, mark.caption) : 0);
    double height = WIRE_LABEL_PITCH * (mark.caption ? 2 : 1);
    fill_box(canvas, (Box){at.x - width / 2, at.y - height / 2, width, height}, 4, COLOUR_PAPER);
    at.y -= (height - WIRE_LABEL_PITCH) / 2;
    label_draw(canvas, at, plain, "%s", text);
    if (mark.caption)
        label_draw(canvas, (Spot){at.x, at.y + WIRE_LABEL_PITCH}, bold, "%s", mark.caption);
}

void map_draw_labels(Canvas *canvas, const Layout *layout, const Marks *marks)
{
    const Topology *topology = layout->topology;
    if (layout->is_tiered) {
        cables_label(canvas, layout, marks);
        return;
    }
    for (int node = 0; node < (int)topology->nodes->len; node++) {
        const Place *place = &layout->places[node];
        if (place->grid.width > 0) {
            GridWire bundle = grid_wire_of(layout, marks, node);
            g_autofree char *rate = link_capacity_text(&bundle.typical),
                            *text = g_strdup_printf("%d × %s", bundle.hosts, rate);
            label_wire(canvas, layout, bundle.first_link, text, (Mark){0});
        }
        if (place->uplink < 0 || layout_is_folded(layout, node))
            continue;
        const Link *link = topology_link(topology, place->uplink);
        g_autofree char *text = link_capacity_text(link);
        label_wire(canvas, layout, place->uplink, text, marks->links[place->uplink]);
    }
}

void map_draw_halo(Canvas *canvas, Box box)
{
    fill_box(canvas, (Box){box.x - 3, box.y - 3, box.width + 6, box.height + 6}, 8, halo_colour());
}

void map_draw_device(Canvas *canvas, Box box, NodeKind kind, Colour colour)
{
    double radius = kind == NODE_ROUTER ? box.height : fmin(4, box.height / 5);
    fill_box(canvas, box, radius, kind == NODE_UNRESOLVED ? COLOUR_PAPER : colour);
    if (kind == NODE_UNRESOLVED) {
        use_dashes(canvas, true);
        outline_box(canvas, box, radius, colour, 1.2);
        use_dashes(canvas, false);
    }
}

void map_draw_shadow(Canvas *canvas, Box box)
{
    use_dashes(canvas, true);
    outline_box(canvas, (Box){box.x + 4, box.y - 4, box.width, box.height}, 3, COLOUR_SWITCH, 1);
    use_dashes(canvas, false);
}

GStrv map_wrap_name(const char *name, int lines)
{
    GStrv parts = g_new0(char *, MAX(lines, 1) + 1), next = parts;
    for (; lines > 1; lines--) {
        const char *best = NULL, *aim = name + strlen(name) / (size_t)lines;
        for (const char *at = name + 1; *name && *at; at++)
            best =
                strchr("-_./ ", at[-1]) && (!best || labs(at - aim) < labs(best - aim)) ? at : best;
        if (!best)
            break;
        *next++ = g_strndup(name, (gsize)(best - name));
        name = best;
    }
    *next = g_strdup(name);
    return parts;
}

Style map_switch_style(int lines, Colour ink, double room)
{
    return (Style){lines > 1 ? 10 : 12, ink, ALIGN_CENTRE, true, room};
}

void map_draw_switches(Canvas *canvas, const Layout *layout, const Marks *marks)
{
    for (int index = 0; index < (int)layout->topology->nodes->len; index++) {
        const Node *node = topology_node(layout->topology, index);
        const Mark *mark = &marks->nodes[index];
        Box box = layout->places[index].box;
        if (node->kind == NODE_HOST)
            continue;
        if (mark->is_on_path)
            map_draw_halo(canvas, box);
        if (node->may_be_several)
            map_draw_shadow(canvas, box);
        map_draw_device(canvas, box, node->kind, mark->colour ? mark->colour : COLOUR_SWITCH);
        g_auto(GStrv) lines = map_wrap_name(node->id, layout->sizes.switch_lines);
        Spot at = box_centre(box);
        at.y -= 6.5 * (g_strv_length(lines) - 1);
        for (char **line = lines; *line; line++) {
            label_draw(canvas, at,
                       map_switch_style(layout->sizes.switch_lines,
                                        node->kind == NODE_UNRESOLVED ? COLOUR_INK : COLOUR_PAPER,
                                        box.width - 4),
                       "%s", *line);
            at.y += 13;
        }
    }
}
