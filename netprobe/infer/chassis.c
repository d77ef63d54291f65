#include "netprobe/infer/chassis.h"

#include "netprobe/infer/depths.h"

static char *port_key(const Announcement *heard)
{
    return g_strconcat(heard->chassis, "\n", heard->port, NULL);
}

/* What is heard on each branch, or NULL. One port that is heard twice belongs to a switch further
 * off, behind one that passes announcements on. */
static const Announcement **listen_around(const Tree *tree, const Network *network, int node)
{
    int degree = tree_degree(tree, node);
    const Announcement **heard = g_new0(const Announcement *, degree + 1);
    g_autoptr(GHashTable) hearers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int i = 0; i < degree; i++) {
        int host = tree_far_end(tree, node, tree_branch(tree, node, i));
        if (host >= network->host_count || !network->hosts[host].announcement.chassis[0])
            continue;
        char *key = port_key(&network->hosts[host].announcement);
        const Announcement **earlier = g_hash_table_lookup(hearers, key);
        *(earlier ? earlier : &heard[i]) = earlier ? NULL : &network->hosts[host].announcement;
        g_hash_table_insert(hearers, key, &heard[i]);
    }
    return heard;
}

Hearing chassis_heard_at(const Tree *tree, const Network *network, int node)
{
    g_autofree const Announcement **heard = listen_around(tree, network, node);
    Hearing hearing = {NULL, 0, true};
    for (int i = 0; i < tree_degree(tree, node); i++) {
        hearing.first = hearing.first ? hearing.first : heard[i];
        hearing.hosts += heard[i] != NULL;
        hearing.do_agree &= !heard[i] || g_str_equal(heard[i]->chassis, hearing.first->chassis);
    }
    return hearing;
}

/* The branches of a switch: those that hear one chassis together, and each of the rest alone. */
typedef struct {
    GPtrArray *links, *hosts; /* of arrays of int */
    guint chassis, unheard;   /* how many groups there are of each sort */
} Groups;

static Groups groups_at(const Worker *worker, int node)
{
    const Tree *tree = worker->tree;
    Groups groups = {g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                     g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref), 0, 0};
    g_autofree const Announcement **heard = listen_around(tree, worker->network, node);
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < tree_degree(tree, node); i++) {
        int link = tree_branch(tree, node, i), host = tree_nearest_host(tree, node, link, true);
        guint place =
            heard[i] ? GPOINTER_TO_UINT(g_hash_table_lookup(places, heard[i]->chassis)) : 0;
        if (!place) {
            g_ptr_array_add(groups.links, ARRAY_OF(int));
            g_ptr_array_add(groups.hosts, ARRAY_OF(int));
            place = groups.links->len;
            ++*(heard[i] ? &groups.chassis : &groups.unheard);
        }
        if (heard[i])
            g_hash_table_insert(places, (void *)heard[i]->chassis, GUINT_TO_POINTER(place));
        g_array_append_val((GArray *)groups.links->pdata[place - 1], link);
        g_array_append_val((GArray *)groups.hosts->pdata[place - 1], host);
    }
    return groups;
}

static void groups_clear(Groups *groups)
{
    g_ptr_array_unref(groups->links);
    g_ptr_array_unref(groups->hosts);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Groups, groups_clear)

/* Gives these links a switch of their own, and leaves in `links` the one that joins it to the
 * rest. Returns the switch that holds the rest. */
static int split_off(Tree *tree, int node, GArray *links, unsigned evidence, GArray *switches)
{
    int holder, joint = tree_split(tree, node, links, &holder);
    tree_link(tree, joint)->evidence = evidence;
    g_array_append_val(g_array_set_size(links, 0), joint);
    g_array_append_val(switches, joint);
    return holder == node ? joint : node;
}

/* The first host of the largest group looks at the others, and at the rest of its own. */
static void split_by_delay(Worker *worker, int node, Groups *groups, GArray *switches)
{
    guint own = 0;
    GArray **hosts = (GArray **)groups->hosts->pdata, **links = (GArray **)groups->links->pdata;
    for (guint i = 0; i < groups->hosts->len; i++)
        own = hosts[i]->len > hosts[own]->len ? i : own;
    if (hosts[own]->len < 2)
        return;
    int root = *ARRAY_AT(int, hosts[own], 0);
    g_array_remove_index(hosts[own], 0);
    g_autoptr(GPtrArray) found = depths_find_links(worker, root, groups->hosts);
    if (!found)
        return;
    tree_node(worker->tree, node)->is_timed = true;
    POINTERS_EACH (const GArray, beyond, found) {
        /* The root's own switch is on every path, so it lies beyond no link. */
        bool holds_own = false;
        ARRAY_EACH (const int, group, beyond)
            holds_own |= *group == (int)own;
        GArray *joined = links[*ARRAY_AT(int, beyond, 0)];
        for (guint i = 1; i < beyond->len && !holds_own; i++) {
            GArray *other = links[*ARRAY_AT(int, beyond, i)];
            g_array_append_vals(joined, other->data, other->len);
            g_array_set_size(other, 0);
        }
        if (!holds_own && joined->len > 1)
            node = split_off(worker->tree, node, joined, BY_DELAY, switches);
    }
}

/* Two cases need no delay. Two switches with nothing else are joined to each other, and a switch
 * with one host parts off no more than that host's cable does. */
static void split_by_name(Worker *worker, int node, GArray *switches)
{
    g_auto(Groups) groups = groups_at(worker, node);
    g_autofree const Announcement **heard = listen_around(worker->tree, worker->network, node);
    g_autoptr(GHashTable) announced = g_hash_table_new(NULL, NULL);
    for (int i = 0; i < tree_degree(worker->tree, node); i++)
        if (heard[i])
            g_hash_table_insert(announced, GINT_TO_POINTER(tree_branch(worker->tree, node, i)),
                                (void *)heard[i]);
    for (int wants_one = 1; wants_one >= 0; wants_one--) {
        POINTERS_EACH (GArray, links, groups.links) {
            const Announcement *said =
                g_hash_table_lookup(announced, GINT_TO_POINTER(*ARRAY_AT(int, links, 0)));
            if (!said || groups.chassis < 2 ||
                (wants_one ? links->len > 1 : groups.chassis > 2 || groups.unheard))
                continue;
            node = split_off(worker->tree, node, links, said->is_cdp ? BY_CDP : BY_LLDP, switches);
            groups.chassis--;
            groups.unheard++;
        }
    }
}

void chassis_refine(Worker *worker, int node)
{
    g_auto(Groups) groups = groups_at(worker, node);
    g_autoptr(GArray) switches = g_array_append_val(ARRAY_OF(int), node);
    if (groups.chassis && groups.links->len > 2 && groups.links->len <= MAX_TIMED_GROUPS)
        split_by_delay(worker, node, &groups, switches);
    for (guint i = 0, count = switches->len; i < count; i++)
        split_by_name(worker, *ARRAY_AT(int, switches, i), switches);
    ARRAY_EACH (const int, each, switches) {
        Hearing hearing = chassis_heard_at(worker->tree, worker->network, *each);
        if (hearing.first && hearing.do_agree &&
            hearing.hosts + 1 >= tree_degree(worker->tree, *each))
            tree_mark_refined(worker->tree, *each, 0, AMBIGUITY_NONE);
    }
}
