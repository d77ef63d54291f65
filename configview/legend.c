#include "configview/legend.h"

#include "configview/cables.h"
#include "configview/map.h"
#include "netprobe/slow_links.h"

#include <math.h>

enum { ROW = 20, SAMPLE = 24, RAMP = 60 };

typedef struct {
    Canvas *canvas;
    Spot next;
    double right;
} Pen;

static const Style words = {11, COLOUR_QUIET_INK, ALIGN_LEFT, false, 0};

/* Writes an entry's meaning, and returns the box for its sample. */
static Box add_entry(Pen *pen, double sample_width, const char *meaning)
{
    double width = sample_width + 6 + label_width(pen->canvas, words, meaning);
    if (pen->next.x + width > pen->right)
        pen->next = (Spot){MARGIN, pen->next.y + ROW};
    Box sample = {pen->next.x, pen->next.y - 6, sample_width, 12};
    label_draw(pen->canvas, (Spot){sample.x + sample_width + 6, pen->next.y}, words, "%s", meaning);
    pen->next.x += width + 16;
    return sample;
}

static void add_wire(Pen *pen, Colour colour, double line_width, const char *meaning)
{
    Box box = add_entry(pen, SAMPLE, meaning);
    fill_box(pen->canvas, (Box){box.x, box_centre(box).y - line_width / 2, box.width, line_width},
             0, colour);
}

static void add_capacities(Pen *pen, const Marks *marks)
{
    double samples_bps[] = {NAN, marks->usual_bps, NAN}, last_bps = 0;
    bool has_bound = false;
    ARRAY_EACH (const Link, link, marks->topology->links) {
        samples_bps[0] =
            link->capacity_bps > 0 ? fmin(samples_bps[0], link->capacity_bps) : samples_bps[0];
        samples_bps[2] = fmax(samples_bps[2], link->capacity_bps);
        has_bound |= link->may_be_faster;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(samples_bps); i++) {
        g_autofree char *text = capacity_text(samples_bps[i]);
        if (samples_bps[i] > 1.5 * last_bps) {
            add_wire(pen, COLOUR_WIRE, marks_line_width(marks, samples_bps[i]), text);
            last_bps = samples_bps[i];
        }
    }
    if (has_bound)
        add_entry(pen, -6, "≥ a lower bound");
}

/* The thinnest bundle between switches and the thickest, and what most hosts have. */
static void add_bundles(Pen *pen, const Layout *layout)
{
    g_autoptr(GArray) bundles = cables_bundle(layout);
    const Bundle *extremes[2] = {NULL, NULL}, *of_hosts = NULL;
    ARRAY_EACH (const Bundle, bundle, bundles) {
        if (bundle->is_to_hosts) {
            of_hosts = !of_hosts || bundle->count > of_hosts->count ? bundle : of_hosts;
            continue;
        }
        extremes[0] = !extremes[0] || bundle->count < extremes[0]->count ? bundle : extremes[0];
        extremes[1] = !extremes[1] || bundle->count > extremes[1]->count ? bundle : extremes[1];
    }
    for (int i = 0; i < 2 && extremes[i] && (!i || extremes[1] != extremes[0]); i++) {
        g_autofree char *cables = cables_text(extremes[i]),
                        *text = g_strconcat(cables, " between switches", NULL);
        add_wire(pen, COLOUR_WIRE, cables_line_width(extremes[i]), text);
    }
    if (of_hosts && of_hosts->most_bps > 0) {
        g_autofree char *rate = capacity_text(of_hosts->most_bps),
                        *text = g_strconcat("cables to hosts, most at ", rate, NULL);
        add_wire(pen, COLOUR_WIRE, 2.2, text);
    }
}

static void add_load(Pen *pen)
{
    add_wire(pen, marks_load_colour(0), 4, "idle");
    Box ramp = add_entry(pen, RAMP, "more and more load");
    for (int x = 0; x < RAMP; x += 6)
        fill_box(pen->canvas, (Box){round(ramp.x) + x, ramp.y + 4, 6, 4}, 0,
                 marks_load_colour(0.05 + 0.75 * x / RAMP));
    add_wire(pen, marks_load_colour(1), 4, "full");
}

double legend_draw(Canvas *canvas, const Layout *layout, const Marks *marks, double top,
                   double page_width)
{
    static const char *const devices[] = {
        [NODE_SWITCH] = "switch", [NODE_ROUTER] = "router", [NODE_UNRESOLVED] = "unresolved"};
    Pen pen = {canvas, {MARGIN, top + ROW / 2.0 - 4}, page_width - MARGIN};
    for (NodeKind kind = NODE_SWITCH; kind <= NODE_UNRESOLVED; kind++)
        if (topology_count(marks->topology, kind))
            map_draw_device(canvas, add_entry(&pen, SAMPLE, devices[kind]), kind, COLOUR_SWITCH);
    bool has_doubt = false;
    ARRAY_EACH (const Node, node, marks->topology->nodes)
        has_doubt |= node->may_be_several;
    if (has_doubt) {
        Box box = add_entry(&pen, SAMPLE + 4, "may be several");
        box.width = SAMPLE;
        map_draw_shadow(canvas, box);
        map_draw_device(canvas, box, NODE_SWITCH, COLOUR_SWITCH);
    }
    if (layout->is_tiered)
        add_bundles(&pen, layout);
    else
        add_capacities(&pen, marks);
    if (marks->shows_load)
        add_load(&pen);
    ARRAY_EACH (const Key, key, marks->keys)
        add_wire(&pen, key->colour, 4, key->meaning);
    return pen.next.y + ROW / 2.0 + 4 - top;
}
