#include "configview/page.h"

#include "common/hostlist.h"
#include "configview/legend.h"
#include "configview/map.h"
#include "configview/tiers.h"
#include "netprobe/slow_links.h"

#include <math.h>
#include <string.h>

enum {
    LEAST_WIDTH = 680,
    NOTE_SIZE = 11,
    FEW_HOSTS = 16,
    MANY_HOSTS = 200,
    LINE = 13,
    WIDEST_TEXT = 220,
    WIDEST_ROW = 1800,
    MAX_LINES = 4
};

/* A small map has room for a card for each host, and a large one only for a tile. */
typedef struct {
    const Marks *marks;
    bool has_cards;
    bool is_crowded; /* so that a tile holds only a name */
    bool is_tiered;
    const bool *is_hidden;
    Layout *layout;
} Page;

typedef struct {
    const char *texts[MAX_LINES];
    char *owned[2];
    int count;
    Colour accent; /* or 0 */
} Card;

static void card_clear(Card *card)
{
    g_free(card->owned[0]);
    g_free(card->owned[1]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Card, card_clear)

static void add_line(Card *card, const char *text)
{
    if (text && card->count < MAX_LINES)
        card->texts[card->count++] = text;
}

/* The link of a host that has most to tell, or -1. */
static int telling_link(const Marks *marks, const Node *node)
{
    int best = node->links->len ? *ARRAY_AT(int, node->links, 0) : -1;
    ARRAY_EACH (const int, link, node->links)
        if (mark_is_trouble(&marks->links[*link]))
            best = *link;
    return best;
}

/* A folded host has no wire of its own, so its card tells what is special about its link. */
static Card card_of(const Page *page, int index, bool is_folded)
{
    const Topology *topology = page->marks->topology;
    const Node *node = topology_node(topology, index);
    int first = telling_link(page->marks, node);
    const Link *link = first < 0 ? NULL : topology_link(topology, first);
    const Mark *own = &page->marks->nodes[index],
               *wire = link && is_folded ? &page->marks->links[first] : NULL;
    const char *port = !link ? NULL : link->a == index ? link->b_port : link->a_port;
    Card card = {.accent = wire && wire->colour && wire->colour != COLOUR_RULE ? wire->colour
                                                                               : own->colour};
    card.accent = !card.accent && own->is_on_path && (is_folded || node->links->len == 1)
                      ? COLOUR_PATH
                      : card.accent;
    add_line(&card, node->id);
    if (page->is_crowded)
        return card;
    add_line(&card, own->caption);
    if (wire && wire->colour == COLOUR_TROUBLE && !page->marks->shows_load)
        add_line(&card, card.owned[0] = link_capacity_text(link));
    else if (wire && (page->has_cards || !own->caption))
        add_line(&card, wire->caption);
    if (page->has_cards) {
        add_line(&card, node->addresses ? node->addresses[0] : NULL);
        add_line(&card, port ? card.owned[1] = g_strconcat("port ", port, NULL) : NULL);
    }
    return card;
}

static Style line_style(const Page *page, int line, Colour ink, double room)
{
    return (Style){line ? 10 : page->has_cards ? 13 : 11, ink, ALIGN_CENTRE, !line, room};
}

static void draw_host(Canvas *canvas, const Page *page, int index)
{
    g_auto(Card) card = card_of(page, index, layout_is_folded(page->layout, index));
    Box box = page->layout->places[index].box;
    Colour ground = card.accent ? card.accent : colour_for_load(0.08);
    if (page->marks->nodes[index].is_on_path)
        map_draw_halo(canvas, box);
    fill_box(canvas, box, 5, ground);
    outline_box(canvas, box, 5, card.accent ? card.accent : COLOUR_JOB_LOAD, 1);
    int count = MIN(card.count, (int)(box.height / LINE));
    Spot at = box_centre(box);
    at.y -= (count - 1) * (LINE + 1) / 2.0;
    for (int line = 0; line < count; line++) {
        Colour ink = card.accent ? colour_on(ground) : line ? COLOUR_QUIET_INK : COLOUR_INK;
        label_draw(canvas, at, line_style(page, line, ink, box.width - 6), "%s", card.texts[line]);
        at.y += LINE + 1;
    }
}

static void make_room_for_host(Canvas *ruler, const Page *page, int index, LayoutSizes *sizes)
{
    const Topology *topology = page->marks->topology;
    const Node *node = topology_node(topology, index);
    bool may_fold = false;
    ARRAY_EACH (const int, link, node->links)
        may_fold =
            (int)topology_node(topology, link_other_end(topology_link(topology, *link), index))
                ->links->len > sizes->hosts_in_a_row;
    g_auto(Card) card = card_of(page, index, may_fold || page->is_tiered);
    double padding = page->has_cards ? 16 : 8;
    for (int line = 0; line < card.count; line++)
        sizes->host_width = fmax(
            sizes->host_width,
            padding + label_width(ruler, line_style(page, line, 0, WIDEST_TEXT), card.texts[line]));
    sizes->host_height = fmax(sizes->host_height, card.count * (LINE + 1) + padding - 4);
}

/* A long row of switches with long names gets several lines for each. */
static void make_room_for_switches(Canvas *ruler, const Page *page, LayoutSizes *sizes)
{
    const Topology *topology = page->marks->topology;
    do {
        sizes->switch_lines++;
        sizes->switch_width = page->is_tiered ? 44 : 60;
        ARRAY_EACH (const Node, node, topology->nodes) {
            g_auto(GStrv) lines = map_wrap_name(node->id, sizes->switch_lines);
            for (char **line = lines; node->kind != NODE_HOST && *line; line++)
                sizes->switch_width = fmax(
                    sizes->switch_width,
                    (page->is_tiered ? 6 : 20) +
                        label_width(ruler, map_switch_style(sizes->switch_lines, 0, WIDEST_TEXT),
                                    *line));
        }
    } while (page->is_tiered && sizes->switch_lines < 3 && sizes->switch_width > 56 &&
             sizes->switch_width * topology_count(topology, NODE_SWITCH) > WIDEST_ROW);
}

static LayoutSizes sizes_for(Canvas *ruler, const Page *page)
{
    const Topology *topology = page->marks->topology;
    LayoutSizes sizes = {.host_width = page->has_cards ? 68 : 40,
                         .level_gap = 34,
                         .label_height = WIRE_LABEL_PITCH + 16,
                         .label_width = 74,
                         .hosts_in_a_row = page->has_cards ? 8 : 1,
                         .may_mirror = true,
                         .is_hidden = page->is_hidden};
    make_room_for_switches(ruler, page, &sizes);
    for (int index = 0; index < (int)topology->nodes->len; index++) {
        const Node *node = topology_node(topology, index);
        if (node->kind == NODE_HOST && !page->is_hidden[index])
            make_room_for_host(ruler, page, index, &sizes);
        if ((int)node->links->len > sizes.hosts_in_a_row)
            sizes.label_width = fmax(sizes.label_width, 98);
    }
    for (guint i = 0; i < topology->links->len; i++) {
        const char *caption = page->marks->links[i].caption;
        if (caption && !page->is_tiered) {
            sizes.label_height = 2 * WIRE_LABEL_PITCH + 16;
            sizes.label_width =
                fmax(sizes.label_width,
                     label_width(ruler, STYLE(WIRE_LABEL_SIZE, .is_bold = true), caption));
        }
    }
    return sizes;
}

static char *evidence_of(const Topology *topology)
{
    g_autoptr(GPtrArray) probes = g_ptr_array_new();
    ARRAY_EACH (const Link, link, topology->links)
        for (char **name = link->evidence; name && *name && probes->len < 8; name++)
            if (!g_ptr_array_find_with_equal_func(probes, *name, g_str_equal, NULL))
                g_ptr_array_add(probes, *name);
    g_ptr_array_add(probes, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)probes->pdata);
    return *list ? g_strconcat("Evidence: ", list, ".", NULL) : g_strdup("");
}

static double draw_notes(Canvas *canvas, const Marks *marks, double top, double width,
                         bool only_measures)
{
    const Topology *topology = marks->topology;
    Style style = {NOTE_SIZE + 1, COLOUR_INK, .max_width = fmin(width - 2 * MARGIN, 1100)};
    double y = top;
    POINTERS_EACH (const char, sentence, marks->sentences) {
        g_autofree char *ended =
            g_strconcat(sentence, g_str_has_suffix(sentence, ".") ? "" : ".", NULL);
        y += label_paragraph(canvas, (Spot){MARGIN, y}, style, ended, only_measures);
    }
    y += y > top ? 6 : 0;
    if (topology->unreachable->len) {
        g_autofree char **names = g_new0(char *, topology->unreachable->len + 1);
        g_autofree char *list = hostlist_format(memcpy(names, topology->unreachable->pdata,
                                                       topology->unreachable->len * sizeof *names));
        g_autofree char *text = g_strconcat("Did not answer: ", list, NULL);
        y += label_paragraph(canvas, (Spot){MARGIN, y},
                             STYLE(NOTE_SIZE, COLOUR_TROUBLE, ALIGN_LEFT, true, style.max_width),
                             text, only_measures);
    }
    style = STYLE(NOTE_SIZE, COLOUR_QUIET_INK, .max_width = style.max_width);
    bool has_nameless = false;
    ARRAY_EACH (const Node, node, topology->nodes)
        has_nameless |= node->adapter != ADAPTER_OF_HOST;
    if (has_nameless)
        y += label_paragraph(canvas, (Spot){MARGIN, y}, style,
                             "Adapters that name no host, and the switches' aggregation nodes, are "
                             "drawn only if their cable stands out.",
                             only_measures);
    POINTERS_EACH (const char, note, topology->notes)
        y += label_paragraph(canvas, (Spot){MARGIN, y}, style, note, only_measures);
    return y - top;
}

static void draw_map(Canvas *canvas, const Page *page)
{
    const Topology *topology = page->marks->topology;
    map_draw_wires(canvas, page->layout, page->marks);
    map_draw_labels(canvas, page->layout, page->marks);
    map_draw_switches(canvas, page->layout, page->marks);
    for (int node = 0; node < (int)topology->nodes->len; node++)
        if (topology_node(topology, node)->kind == NODE_HOST && !page->is_hidden[node])
            draw_host(canvas, page, node);
}

/* An adapter with no host's name is left out, unless it has something to tell. */
static bool *find_hidden(const Marks *marks, bool is_tiered, int *shown)
{
    const Topology *topology = marks->topology;
    bool *is_hidden = g_new0(bool, topology->nodes->len + 1);
    for (int index = 0; index < (int)topology->nodes->len; index++) {
        const Node *node = topology_node(topology, index);
        int link = telling_link(marks, node);
        is_hidden[index] = node->adapter != ADAPTER_OF_HOST && link >= 0 &&
                           !marks->links[link].colour && !marks->nodes[index].colour &&
                           !marks->nodes[index].is_on_path && is_tiered;
        *shown += node->kind == NODE_HOST && !is_hidden[index];
    }
    return is_hidden;
}

bool page_write(const Marks *marks, const char *path, GError **error)
{
    const Topology *topology = marks->topology;
    g_autoptr(Canvas) ruler = canvas_new_image(1, 1);
    int hosts = 0;
    bool is_tiered = tiers_suit(topology);
    g_autofree bool *is_hidden = find_hidden(marks, is_tiered, &hosts);
    Page page = {marks,     hosts <= FEW_HOSTS, hosts > (is_tiered ? 4 * FEW_HOSTS : MANY_HOSTS),
                 is_tiered, is_hidden,          NULL};
    LayoutSizes sizes = sizes_for(ruler, &page);
    g_autoptr(Layout) layout = page.layout = layout_new(topology, &sizes);
    g_autofree char *census = topology_census(topology), *evidence = evidence_of(topology);
    g_autofree char *subtitle =
        marks->finding ? g_strconcat(census, ". ", evidence, NULL) : g_strdup(evidence);
    const char *title = marks->finding ? marks->finding : census;

    double text_width = fmax(label_width(ruler, STYLE(21, .is_bold = true), title),
                             label_width(ruler, STYLE(.size = 13), subtitle));
    double width =
        ceil(fmax(fmax(layout->width, fmin(text_width, 1100)) + 2 * MARGIN + 1, LEAST_WIDTH));
    double map_top = HEADING_HEIGHT + legend_draw(ruler, layout, marks, HEADING_HEIGHT, width) + 12,
           notes_top = map_top + layout->height + MARGIN;
    double notes_height = draw_notes(ruler, marks, 0, width, true);
    g_autoptr(Canvas) canvas = canvas_open(
        path, width, ceil(notes_top + notes_height + (notes_height > 0 ? 16 : 0)), error);
    if (!canvas)
        return false;
    label_heading(canvas, title, subtitle);
    legend_draw(canvas, layout, marks, HEADING_HEIGHT, width);
    draw_notes(canvas, marks, notes_top, width, false);
    cairo_translate(canvas->cr, round((width - layout->width) / 2), map_top);
    draw_map(canvas, &page);
    return canvas_finish(canvas, error);
}
