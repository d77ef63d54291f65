#include "configview/dot.h"

#include "common/text.h"
#include "configview/tiers.h"
#include "netprobe/slow_links.h"

/* Graphviz reads backslashes as commands, and in labels it reads entities too. */
static void append_escaped(GString *dot, const char *text, bool is_label)
{
    g_autofree char *printable = text_printable(text);
    for (const char *letter = printable; *letter; letter++) {
        if (*letter == '"' || *letter == '\\')
            g_string_append_c(dot, '\\');
        g_string_append_c(dot, *letter);
        if (*letter == '&' && is_label)
            g_string_append(dot, "amp;");
    }
}

static void append_id(GString *dot, const char *before, const char *id)
{
    append_escaped(g_string_append_c(g_string_append(dot, before), '"'), id, false);
    g_string_append_c(dot, '"');
}

/* `second` is another line, or NULL. */
static void append_label(GString *dot, const char *before, const char *first, const char *second)
{
    append_escaped(g_string_append(g_string_append(dot, before), "=\""), first, true);
    if (second)
        append_escaped(g_string_append(dot, "\\n"), second, true);
    g_string_append_c(dot, '"');
}

static void append_node(GString *dot, const Node *node, const Mark *mark)
{
    static const char *const looks[] = {[NODE_HOST] = "shape=box, style=\"rounded,filled\"",
                                        [NODE_SWITCH] = "shape=box, style=filled",
                                        [NODE_ROUTER] = "shape=ellipse, style=filled",
                                        [NODE_UNRESOLVED] = "shape=box, style=\"dashed,filled\""};
    Colour ground = mark_colour(mark, node->kind == NODE_HOST         ? colour_for_load(0.08)
                                      : node->kind == NODE_UNRESOLVED ? COLOUR_PAPER
                                                                      : COLOUR_SWITCH);
    append_id(dot, "    ", node->id);
    append_label(dot, " [label", node->id,
                 mark->caption          ? mark->caption
                 : node->may_be_several ? "may be several"
                 : node->addresses      ? node->addresses[0]
                                        : NULL);
    g_string_append_printf(dot, ", %s, fillcolor=\"#%06x\", fontcolor=\"#%06x\"];\n",
                           looks[node->kind], ground, colour_on(ground));
}

static void append_link(GString *dot, const Marks *marks, const Tiers *tiers, int index)
{
    const Topology *topology = marks->topology;
    const Link *link = topology_link(topology, index);
    g_autofree char *capacity = link_capacity_text(link);
    /* Graphviz puts the first end above the second, and in a tree a link's `a` is its end nearer
     * the hosts. */
    int upper = tiers && tiers->tier[link->a] > tiers->tier[link->b] ? link->a : link->b,
        lower = link_other_end(link, upper);
    append_id(dot, "    ", topology_node(topology, upper)->id);
    append_id(dot, " -- ", topology_node(topology, lower)->id);
    append_label(dot, " [label", capacity, marks->links[index].caption);
    if (link_port_at(link, upper))
        append_label(dot, ", taillabel", link_port_at(link, upper), NULL);
    if (link_port_at(link, lower))
        append_label(dot, ", headlabel", link_port_at(link, lower), NULL);
    char width[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(
        dot, ", penwidth=%s, color=\"#%06x\"%s];\n",
        g_ascii_formatd(width, sizeof width, "%.1f", marks_line_width(marks, link->capacity_bps)),
        mark_colour(&marks->links[index], COLOUR_WIRE),
        link_ends_at(topology, link, NODE_UNRESOLVED) ? ", style=dashed" : "");
}

GString *dot_text(const Marks *marks)
{
    const Topology *topology = marks->topology;
    g_autofree char *census = topology_census(topology);
    GString *dot = g_string_new("graph network {\n");
    append_label(dot, "    graph [labelloc=t, fontname=\"sans-serif\", label", census,
                 marks->finding);
    g_string_append(dot, "];\n    node [fontname=\"sans-serif\", fontsize=11];\n"
                         "    edge [fontname=\"sans-serif\", fontsize=9];\n");
    for (int node = 0; node < (int)topology->nodes->len; node++)
        append_node(dot, topology_node(topology, node), &marks->nodes[node]);
    g_auto(Tiers) tiers = tiers_find(topology);
    bool is_tiered = tiers_suit(topology);
    for (int link = 0; link < (int)topology->links->len; link++)
        append_link(dot, marks, is_tiered ? &tiers : NULL, link);
    return g_string_append(dot, "}\n");
}
