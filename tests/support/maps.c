#include "tests/support/maps.h"

#include <string.h>

static int node_named(Topology *map, const char *id)
{
    static const char letters[] = "nsru";
    int index = topology_find(map, id);
    if (index >= 0)
        return index;
    index = topology_add_node(map, id, (NodeKind)(strchr(letters, id[0]) - letters));
    g_autofree char *address = g_strconcat(id, "-ip", NULL);
    topology_node(map, index)->addresses = id[0] == 'n' ? g_strsplit(address, " ", 1) : NULL;
    return index;
}

Topology *map_of(const char *links)
{
    Topology *map = topology_new();
    g_auto(GStrv) words = g_strsplit(links, " ", -1);
    for (char **word = words; *word; word++) {
        g_auto(GStrv) parts = g_strsplit_set(*word, "-:", 3);
        int a = node_named(map, parts[0]), b = node_named(map, parts[1]);
        int index = topology_add_link(map, NULL, a, b);
        Link *link = topology_link(map, index);
        link->may_be_faster = parts[2] && parts[2][0] == '>';
        link->capacity_bps =
            1e6 * (parts[2] ? g_ascii_strtod(parts[2] + link->may_be_faster, NULL) : 100);
    }
    return map;
}
