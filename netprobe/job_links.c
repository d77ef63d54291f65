#include "netprobe/job_links.h"

/* Whatever crosses a link has one end on each side, so the side with fewer hosts is enough. */
static void add_smaller_sides(const Topology *topology, int root, JobLinks *links)
{
    g_autoptr(GArray) order = ARRAY_OF(int);
    g_autofree int *routes = topology_routes_to(topology, root, order),
                   *below = g_new0(int, topology->nodes->len);
    g_autofree bool *is_asked = g_new0(bool, topology->nodes->len);
    for (guint i = order->len; i-- > 0;) {
        int node = *ARRAY_AT(int, order, i);
        below[node] += topology_node(topology, node)->kind == NODE_HOST;
        if (i)
            below[link_other_end(topology_link(topology, routes[node]), node)] += below[node];
    }
    /* The links with most of the hosts beyond them lie on one path, so the farthest covers all. */
    int heaviest = -1;
    for (guint i = 1; i < order->len; i++) {
        int node = *ARRAY_AT(int, order, i);
        bool is_used = links->is_used[routes[node]], is_heavy = 2 * below[node] > below[root];
        heaviest = is_used && is_heavy ? node : heaviest;
        is_asked[node] = is_asked[link_other_end(topology_link(topology, routes[node]), node)] ||
                         (is_used && !is_heavy);
    }
    g_autofree bool *is_beyond = g_new0(bool, topology->nodes->len);
    for (guint i = 0; i < order->len; i++) {
        int node = *ARRAY_AT(int, order, i);
        is_beyond[node] =
            node == heaviest ||
            (i && is_beyond[link_other_end(topology_link(topology, routes[node]), node)]);
        links->is_witness[node] |= topology_node(topology, node)->kind == NODE_HOST &&
                                   (is_asked[node] || (heaviest >= 0 && !is_beyond[node]));
    }
}

/* In a tree, the paths from one host to the others have all. Otherwise each switch's first host
 * stands for it, as the way on from there does not depend on where a packet came from. */
bool *job_links_between(const Topology *topology, const GArray *hosts)
{
    bool *is_used = g_new0(bool, topology->links->len + 1),
         has_loops = topology_has_loops(topology);
    g_autoptr(Paths) paths = paths_new(topology);
    g_autoptr(GHashTable) entries = g_hash_table_new(NULL, NULL);
    ARRAY_EACH (const int, from, hosts) {
        bool is_new = false;
        ARRAY_EACH (const int, link, topology_node(topology, *from)->links)
            is_new |= g_hash_table_add(
                entries, GINT_TO_POINTER(link_other_end(topology_link(topology, *link), *from)));
        for (guint i = 0; is_new && i < hosts->len; i++) {
            g_autoptr(GArray) path = paths_spread(paths, *from, *ARRAY_AT(int, hosts, i));
            ARRAY_EACH (const Crossing, crossing, path)
                is_used[crossing->link] = true;
        }
        if (is_new && !has_loops)
            break;
    }
    return is_used;
}

JobLinks job_links_find(const Topology *topology, const GArray *hosts)
{
    JobLinks links = {job_links_between(topology, hosts), g_new0(bool, topology->nodes->len + 1),
                      0};
    if (hosts->len < 2)
        return links;
    ARRAY_EACH (const int, host, hosts)
        links.is_witness[*host] = true;
    add_smaller_sides(topology, *ARRAY_AT(int, hosts, 0), &links);
    for (guint node = 0; node < topology->nodes->len; node++)
        links.witness_count += links.is_witness[node];
    return links;
}

void job_links_clear(JobLinks *links)
{
    g_free(links->is_used);
    g_free(links->is_witness);
    *links = (JobLinks){0};
}

json_t *job_links_to_json(const JobLinks *links, const LinkLoad *load)
{
    const Topology *topology = load->topology;
    json_t *document = link_load_to_json(load, links->is_used), *silent = json_array();
    g_autoptr(GHashTable) nodes = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < topology->nodes->len; i++)
        g_hash_table_insert(nodes, topology_node(topology, (int)i)->id, GUINT_TO_POINTER(i + 1));
    MEMBERS_EACH (link, document, "links")
        MEMBERS_EACH (talker, link, "talkers")
            for (const char *const *end = (const char *[]){"from", "to", NULL}; *end; end++)
                if (!g_hash_table_contains(nodes, member_text(talker, *end)))
                    json_object_set_new((json_t *)talker, *end, json_string("outside"));
    POINTERS_EACH (const char, host, load->unmeasured)
        if (links->is_witness[GPOINTER_TO_UINT(g_hash_table_lookup(nodes, host)) - 1])
            json_array_append_new(silent, json_text(host));
    json_object_set_new(document, "unmeasured", silent);
    return document;
}
