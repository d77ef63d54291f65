#include "configview/slurm.h"

#include "common/hostlist.h"
#include "common/text.h"
#include "configview/layout.h"
#include "configview/tiers.h"

#include <string.h>

#define NAME_LETTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-"

enum { MAX_NAME = 50 }; /* Slurm takes 64, and a suffix may follow */

typedef struct {
    const Layout *layout;
    GString *text;
    GHashTable *names;
    bool as_yaml, has_groups;
} Writer;

static const char *claim_name(const Writer *writer, const char *id, const char *suffix)
{
    g_autofree char *plain = g_strcanon(g_strndup(id, MAX_NAME), NAME_LETTERS, '_');
    char *name = g_strconcat(plain, suffix, NULL);
    for (int number = 2; g_hash_table_contains(writer->names, name); number++) {
        g_free(name);
        name = g_strdup_printf("%s%s_%d", plain, suffix, number);
    }
    g_hash_table_add(writer->names, name);
    return name;
}

static char *list_of(GPtrArray *names)
{
    text_sort_natural((char **)names->pdata, names->len);
    g_ptr_array_add(names, NULL);
    g_autofree char *spaced = hostlist_format((char **)names->pdata);
    g_auto(GStrv) parts = g_strsplit(spaced, " ", -1);
    return g_strjoinv("", parts);
}

static void write_line(const Writer *writer, const char *name, bool has_hosts, GPtrArray *children)
{
    g_autofree char *list = list_of(children);
    if (writer->as_yaml)
        g_string_append_printf(writer->text, "      - switch: \"%s\"\n        %s: \"%s\"\n", name,
                               has_hosts ? "nodes" : "children", list);
    else
        g_string_append_printf(writer->text, "SwitchName=%s %s=%s\n", name,
                               has_hosts ? "Nodes" : "Switches", list);
}

/* Returns the name of the switch that stands for the node, or NULL if no host is below it. `names`
 * has those of its children. A Slurm switch holds either hosts or switches, so one that has both
 * gets a made-up switch for its hosts. */
static const char *write_switch(const Writer *writer, int index, const char **names)
{
    const Topology *topology = writer->layout->topology;
    const Node *node = topology_node(topology, index);
    g_autoptr(GPtrArray) hosts = g_ptr_array_new(), switches = g_ptr_array_new();
    if (node->kind == NODE_HOST)
        g_ptr_array_add(hosts, node->id);
    ARRAY_EACH (const int, link, node->links) {
        int child = link_other_end(topology_link(topology, *link), index);
        if (writer->layout->places[child].uplink != *link)
            continue;
        if (names[child])
            g_ptr_array_add(switches, (char *)names[child]);
        else if (topology_node(topology, child)->kind == NODE_HOST)
            g_ptr_array_add(hosts, topology_node(topology, child)->id);
    }
    guint below = hosts->len + switches->len;
    if (!below ||
        (below == 1 && node->kind == NODE_HOST && writer->layout->places[index].parent >= 0))
        return NULL;
    const char *name = claim_name(writer, node->id, node->kind == NODE_HOST ? "-net" : "");
    const char *indent = writer->as_yaml ? "      " : "";
    g_autofree char *others = writer->has_groups && node->name ? text_printable(node->name) : NULL;
    if (node->kind == NODE_UNRESOLVED || node->may_be_several)
        g_string_append_printf(writer->text, "%s# %s may stand for several switches.\n", indent,
                               name);
    if (others)
        g_string_append_printf(writer->text, "%s# %s also stands for %s.\n", indent, name, others);
    const char *leaf = hosts->len && switches->len ? claim_name(writer, name, "-hosts") : name;
    if (leaf != name)
        g_ptr_array_add(switches, (char *)leaf);
    if (hosts->len)
        write_line(writer, leaf, true, hosts);
    if (switches->len)
        write_line(writer, name, false, switches);
    return name;
}

static Topology *tree_of(const Topology *fabric)
{
    g_auto(Tiers) tiers = tiers_find(fabric);
    return tiers_to_tree(&tiers);
}

/* Slurm needs only to know which hosts are near each other, and slows down with each switch. So
 * switches that stand side by side are given as one. */
GString *slurm_text(const Topology *map, bool as_yaml, GError **error)
{
    g_autoptr(Topology) tree = tiers_suit(map) ? tree_of(map) : NULL;
    const Topology *topology = tree ? tree : map;
    if (topology_count(map, NODE_HOST) && !topology_count(topology, NODE_HOST))
        return FAIL_NULL(error, "no adapter in the map names its host, so Slurm could not use it. "
                                "rdma-ndd gives them the names.");
    ARRAY_EACH (const Node, node, topology->nodes) {
        if (node->kind == NODE_HOST && node->id[strspn(node->id, NAME_LETTERS)])
            return FAIL_NULL(error,
                             "\"%s\" cannot be a node's name in Slurm. Map the hosts by the names "
                             "that slurm.conf gives them.",
                             node->id);
    }
    g_autoptr(Layout) layout =
        layout_new(topology, &(LayoutSizes){.host_width = 1, .host_height = 1});
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree const char **names = g_new0(const char *, topology->nodes->len + 1);
    g_autofree char *census = topology_census(map);
    Writer writer = {layout, g_string_new(NULL), taken, as_yaml, tree != NULL};
    g_string_printf(writer.text, "# %s, as netprobe found them.\n# %s.\n", census,
                    as_yaml ? "Slurm reads this as topology.yaml from version 25.05"
                            : "Slurm needs TopologyPlugin=topology/tree in slurm.conf");
    POINTERS_EACH (const char, name, map->unreachable) {
        g_autofree char *printable = text_printable(name);
        g_string_append_printf(writer.text, "# %s did not answer, and is missing.\n", printable);
    }
    if (as_yaml)
        g_string_append(
            writer.text,
            "---\n- topology: netprobe\n  cluster_default: true\n  tree:\n    switches:\n");
    for (guint i = layout->order->len; i > 0; i--) {
        int node = *ARRAY_AT(int, layout->order, i - 1);
        names[node] = write_switch(&writer, node, names);
    }
    return writer.text;
}
