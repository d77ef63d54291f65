#include "configview/cables.h"

#include "common/ordered_map.h"
#include "draw/label.h"
#include "netprobe/slow_links.h"

#include <math.h>

enum { FEW_BUNDLES = 8, MOST_CAPTIONS = 6 };

static int folded_end(const Layout *layout, const Link *link)
{
    return layout_is_folded(layout, link->a)   ? link->a
           : layout_is_folded(layout, link->b) ? link->b
                                               : -1;
}

static bool is_shown(const Layout *layout, const Link *link)
{
    return !layout_is_hidden(layout, link->a) && !layout_is_hidden(layout, link->b);
}

GArray *cables_bundle(const Layout *layout)
{
    g_auto(OrderedMap) bundles = ORDERED_MAP_OF(Bundle);
    for (int index = 0; index < (int)layout->topology->links->len; index++) {
        const Link *link = topology_link(layout->topology, index);
        int host = folded_end(layout, link);
        if (!is_shown(layout, link))
            continue;
        /* A pod is known by where it stands. */
        Bundle *bundle = ordered_map_at(
            &bundles, host < 0 ? key_of_pair(MIN(link->a, link->b), MAX(link->a, link->b))
                               : key_of_pair(link_other_end(link, host),
                                             G_MAXINT - (int)layout->places[host].grid.x));
        if (!bundle->count)
            *bundle = (Bundle){bundle->key, index, 0, NAN, host >= 0};
        bundle->count++;
        bundle->most_bps = fmax(bundle->most_bps, link->capacity_bps);
    }
    return g_array_copy(bundles.rows);
}

char *cables_text(const Bundle *bundle)
{
    g_autofree char *rate = capacity_text(bundle->most_bps);
    return bundle->most_bps > 0
               ? g_strdup_printf("%d × %s", bundle->count, rate)
               : g_strdup_printf("%d link%s", bundle->count, bundle->count == 1 ? "" : "s");
}

double cables_line_width(const Bundle *bundle)
{
    return fmin(0.7 * bundle->count, 2.8 + log2(bundle->count) / 2);
}

/* Paths go under loads, and those under trouble. */
static int layer_of(const Mark *mark)
{
    return mark_is_trouble(mark)                         ? 3
           : mark->colour && mark->colour != COLOUR_RULE ? 2
                                                         : mark->is_on_path;
}

void cables_draw(Canvas *canvas, const Layout *layout, const Marks *marks)
{
    const Topology *topology = layout->topology;
    g_autoptr(GArray) bundles = cables_bundle(layout);
    Colour pale =
        colour_mix(COLOUR_PAPER, COLOUR_WIRE, bundles->len > 10 * FEW_BUNDLES ? 0.5 : 0.9);
    ARRAY_EACH (const Bundle, bundle, bundles)
        draw_bent_line(canvas, layout_wire(layout, bundle->first),
                       bundle->is_to_hosts ? COLOUR_WIRE : pale,
                       bundle->is_to_hosts ? fmin(bundle->count, 2.2) : cables_line_width(bundle));
    g_autoptr(GHashTable) framed = g_hash_table_new(NULL, NULL);
    for (int node = 0; node < (int)topology->nodes->len; node++) {
        Box grid = layout->places[node].grid;
        if (grid.width > 0 && g_hash_table_add(framed, GINT_TO_POINTER((int)grid.x))) {
            fill_box(canvas, grid, 6, COLOUR_WELL);
            outline_box(canvas, grid, 6, COLOUR_RULE, 1);
        }
    }
    for (int layer = 1; layer <= 3; layer++) {
        for (int index = 0; index < (int)topology->links->len; index++) {
            const Mark *mark = &marks->links[index];
            const Link *link = topology_link(topology, index);
            /* A host's tile shows its only cable's trouble; the wire stands for its neighbours'
             * too. */
            bool is_on_tile = layer == 3 && folded_end(layout, link) >= 0 &&
                              node_is_end_host(topology_node(topology, folded_end(layout, link)));
            if (layer_of(mark) == layer && is_shown(layout, link) && !is_on_tile)
                draw_bent_line(canvas, layout_wire(layout, index), mark_colour(mark, COLOUR_WIRE),
                               layer == 3 ? 3.5 : 2.2);
        }
    }
}

static void tag(Canvas *canvas, Spot at, Style style, const char *text)
{
    double width = label_width(canvas, style, text) + 6;
    fill_box(canvas,
             (Box){at.x - width / 2, at.y - WIRE_LABEL_PITCH / 2.0, width, WIRE_LABEL_PITCH}, 4,
             COLOUR_PAPER);
    label_draw(canvas, at, style, "%s", text);
}

void cables_label(Canvas *canvas, const Layout *layout, const Marks *marks)
{
    const Topology *topology = layout->topology;
    g_autoptr(GArray) bundles = cables_bundle(layout);
    ARRAY_EACH (const Bundle, bundle, bundles) {
        Wire wire = layout_wire(layout, bundle->first);
        bool is_usual = !(fabs(bundle->most_bps / marks->usual_bps - 1) > 0.05);
        g_autofree char *count =
            is_usual ? g_strdup_printf("× %d", bundle->count) : cables_text(bundle);
        if (bundle->is_to_hosts && bundle->count > 1)
            tag(canvas, (Spot){wire.end.x, wire.end.y - layout->sizes.label_height / 2},
                STYLE(WIRE_LABEL_SIZE, COLOUR_QUIET_INK, .alignment = ALIGN_CENTRE), count);
    }
    for (int index = 0, captions = 0; index < (int)topology->links->len && captions < MOST_CAPTIONS;
         index++) {
        const Link *link = topology_link(topology, index);
        const Mark *mark = &marks->links[index];
        if (!mark_is_trouble(mark) || !is_shown(layout, link) || folded_end(layout, link) >= 0)
            continue;
        Wire wire = layout_wire(layout, index);
        g_autofree char *rate = link_capacity_text(link),
                        *text = g_strjoin(", ", rate, mark->caption, NULL);
        tag(canvas, spot_between(wire.start, wire.bend, 0.25 + 0.1 * captions++),
            STYLE(WIRE_LABEL_SIZE + 1, mark->colour, ALIGN_CENTRE, true, 0), text);
    }
}
