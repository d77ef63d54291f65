#include "netprobe/infer/to_topology.h"

#include "common/text.h"
#include "netprobe/infer/chassis.h"

#include <string.h>

static const char *const evidence_names[EVIDENCE_KINDS] = {
    "address-learning", "shared-queue", "switch-delay", "ttl",   "packet-train",
    "round-trip",       "lldp",         "cdp",          "driver"};

static const char *const ambiguity_notes[AMBIGUITY_COUNT] = {
    [AMBIGUITY_TOO_FAST] = "Some wiring is unresolved: the hosts could not fill its links, as the "
                           "shared-queue probe needs. Try --learning.",
    [AMBIGUITY_NOISE] =
        "Some wiring is unresolved: its hosts or links were too busy for the timings to "
        "agree. Try again when they are quiet, or try --learning.",
    [AMBIGUITY_FAINT_DELAY] =
        "Some wiring is unresolved: its delays hint at more switches, on links too "
        "fast to fill. Try --learning.",
    [AMBIGUITY_BUDGET] = "Some wiring is unresolved: too few of its hosts could send at once. Try "
                         "--learning, or a larger --budget.",
    [AMBIGUITY_SEVERAL_PATHS] =
        "Packets take several paths between some subnets. The routers on them "
        "are shown as unresolved.",
    [AMBIGUITY_ANNOUNCEMENTS] = "Some wiring is unresolved: hosts that probe as neighbours hear "
                                "different switches announce themselves.",
    [AMBIGUITY_CUT_SHORT] = "Some wiring is unresolved: the mapping did not get to it.",
};

typedef struct {
    Tree *tree;
    const Network *network;
    Topology *topology;
    int *place;                 /* of each tree node in the map, or -1 */
    const Announcement **names; /* of each tree node, or NULL */
    int last_number[NODE_UNRESOLVED + 1];
} Conversion;

static char *free_id(Conversion *conversion, NodeKind kind, const Announcement *heard)
{
    static const char *const prefixes[] = {
        [NODE_SWITCH] = "sw", [NODE_ROUTER] = "router", [NODE_UNRESOLVED] = "unresolved"};
    char *id = heard && heard->name[0] ? g_strdup(heard->name) : NULL;
    while (!id ||
           topology_find(conversion->topology, id) >= 0) { /* a host may have a name like ours */
        g_free(id);
        id = g_strdup_printf("%s%d", prefixes[kind], ++conversion->last_number[kind]);
    }
    return id;
}

static int add_inner_node(Conversion *conversion, int index)
{
    TreeNode *node = tree_node(conversion->tree, index);
    Hearing hearing = chassis_heard_at(conversion->tree, conversion->network, index);
    /* The members of a stack may each announce a chassis, and learn addresses as one switch. */
    if (!hearing.do_agree && !node->ambiguity && !node->is_learned)
        node->ambiguity = AMBIGUITY_ANNOUNCEMENTS;
    const Announcement *heard = conversion->names[index] = node->ambiguity ? NULL : hearing.first;
    NodeKind kind = node->ambiguity ? NODE_UNRESOLVED : node->kind;
    g_autofree char *id = free_id(conversion, kind, heard);
    int place = topology_add_node(conversion->topology, id, kind);
    Node *added = topology_node(conversion->topology, place);
    added->addresses = g_new0(char *, node->addresses->len + 1);
    for (guint i = 0; i < node->addresses->len; i++)
        added->addresses[i] = g_strdup(node->addresses->pdata[i]);
    text_sort_natural(added->addresses, node->addresses->len);
    added->name = heard && heard->name[0] ? g_strdup(heard->name) : NULL;
    added->chassis = heard ? g_strdup(heard->chassis) : NULL;
    int degree = tree_degree(conversion->tree, index);
    added->may_be_several =
        kind == NODE_SWITCH && !node->is_learned && degree > 3 && hearing.hosts + 1 < degree;
    return place;
}

/* Probes that are held well below its speed have met a shaper, or a link in series with it. */
static bool fits_driver(const TreeLink *found, double speed_bps)
{
    bool was_held = found->proven_bps > 0 && !found->outruns_hosts;
    return speed_bps > 0 && found->proven_bps < 1.25 * speed_bps &&
           !(was_held && found->proven_bps < 0.8 * speed_bps);
}

static void add_link(const Conversion *conversion, int link, int from, int to)
{
    TreeLink found = *tree_link(conversion->tree, link);
    int index = topology_add_link(conversion->topology, NULL, conversion->place[from],
                                  conversion->place[to]);
    Link *added = topology_link(conversion->topology, index);
    NetworkHost host = from < conversion->network->host_count ? conversion->network->hosts[from]
                                                              : (NetworkHost){0};
    const Announcement *heard = &host.announcement;
    if (conversion->names[to] && heard->port[0]) {
        added->b_port = g_strdup(heard->port);
        found.evidence |= heard->is_cdp ? BY_CDP : BY_LLDP;
    }
    /* What was filled may have been a link inside an unresolved part. */
    found.was_filled &= !link_ends_at(conversion->topology, added, NODE_UNRESOLVED);
    added->capacity_bps = found.proven_bps > 0 ? found.proven_bps : NAN;
    added->may_be_faster = found.proven_bps > 0 && (!found.was_filled || found.outruns_hosts);
    if (fits_driver(&found, host.speed_bps)) {
        added->capacity_bps = host.speed_bps;
        added->may_be_faster = false;
        found.evidence |= BY_DRIVER;
    }
    added->latency_s = found.latency_s;
    g_autoptr(GStrvBuilder) evidence = g_strv_builder_new();
    for (int i = 0; i < EVIDENCE_KINDS; i++)
        if (found.evidence & 1U << i)
            g_strv_builder_add(evidence, evidence_names[i]);
    added->evidence = g_strv_builder_end(evidence);
}

/* Returns the tree's nodes that stand for them. */
static GArray *add_hosts(Conversion *conversion)
{
    const Tree *tree = conversion->tree;
    GArray *order = ARRAY_OF(int);
    g_autoptr(GHashTable) routing = g_hash_table_new(NULL, NULL);
    for (int node = 0; node < (int)tree->nodes->len; node++)
        if (tree_node(tree, node)->host >= 0)
            g_hash_table_insert(routing, GINT_TO_POINTER(tree_node(tree, node)->host),
                                GINT_TO_POINTER(node));
    for (int host = 0; host < conversion->network->host_count; host++) {
        const NetworkHost *about = &conversion->network->hosts[host];
        int router = GPOINTER_TO_INT(g_hash_table_lookup(routing, GINT_TO_POINTER(host)));
        int node = router ? router : host;
        if (!tree_holds(tree, node)) {
            g_ptr_array_add(conversion->topology->unreachable, g_strdup(about->name));
            continue;
        }
        conversion->place[node] = topology_add_node(conversion->topology, about->name, NODE_HOST);
        topology_node(conversion->topology, conversion->place[node])->addresses =
            g_strdupv(about->addresses);
        g_array_append_val(order, node);
    }
    return order;
}

static void add_notes(const Conversion *conversion)
{
    bool has_ambiguity[AMBIGUITY_COUNT] = {false}, has_bound = false, has_silent = false,
         has_doubt = false, has_routers_timed = false;
    for (int index = 0; index < (int)conversion->tree->nodes->len; index++) {
        const TreeNode *node = tree_node(conversion->tree, index);
        has_ambiguity[node->ambiguity] |= conversion->place[index] >= 0;
        has_silent |= node->kind == NODE_ROUTER && !node->addresses->len;
        has_routers_timed |= node->hides_routers && !node->ambiguity;
    }
    ARRAY_EACH (const Node, node, conversion->topology->nodes)
        has_doubt |= node->may_be_several;
    bool has_direct = false;
    ARRAY_EACH (const Link, link, conversion->topology->links) {
        has_bound |= link->may_be_faster;
        has_direct |= !link_ends_at(conversion->topology, link, NODE_SWITCH) &&
                      !link_ends_at(conversion->topology, link, NODE_UNRESOLVED);
    }
    const char *notes[] = {
        has_direct ? "A link that looks direct may pass a switch: one with only two links in use "
                     "cannot be seen."
                   : NULL,
        conversion->topology->unreachable->len
            ? "Some hosts' daemons answered, but no probe reached "
              "them. Does a firewall drop UDP to "
              "pmond's port, or are they on another network?"
            : NULL,
        conversion->tree->lost_frames
            ? "Some switches dropped or flooded the address-learning frames, "
              "and were probed by timing instead."
            : NULL,
        has_silent ? "A router with no address is a hop that did not answer." : NULL,
        has_bound ? "Some capacities are lower bounds: nothing around those links could fill them."
                  : NULL,
        has_routers_timed
            ? "Routers that meet at one switch were placed by timing. A switch between them is "
              "missed if its link is too fast to fill and adds no delay that shows."
        : has_doubt ? "A switch that is marked \"may be several\" could hide a link that is too "
                      "fast to fill and adds "
                      "no delay that shows. LLDP or --learning would tell."
                    : NULL};
    for (int ambiguity = AMBIGUITY_NONE + 1; ambiguity < AMBIGUITY_COUNT; ambiguity++)
        if (has_ambiguity[ambiguity])
            g_ptr_array_add(conversion->topology->notes, g_strdup(ambiguity_notes[ambiguity]));
    for (size_t i = 0; i < G_N_ELEMENTS(notes); i++)
        if (notes[i])
            g_ptr_array_add(conversion->topology->notes, g_strdup(notes[i]));
}

static int compare_places(const void *a, const void *b, void *first_host)
{
    return COMPARE(((int *)first_host)[*(const int *)a], ((int *)first_host)[*(const int *)b]);
}

/* Nodes are numbered by their first host, so that the same wiring gets the same names. */
Topology *tree_to_topology(Tree *tree, const Network *network)
{
    g_autofree int *place = g_new(int, tree->nodes->len);
    g_autofree const Announcement **names = g_new0(const Announcement *, tree->nodes->len);
    memset(place, -1, tree->nodes->len * sizeof *place);
    Conversion conversion = {tree, network, topology_new(), place, names, {0}};
    g_autoptr(GArray) order = add_hosts(&conversion);
    for (guint next = 0; next < order->len; next++) {
        int node = *ARRAY_AT(int, order, next);
        g_autoptr(GArray) later = ARRAY_OF(int);
        for (int i = 0; i < tree_degree(tree, node); i++) {
            int other = tree_far_end(tree, node, tree_branch(tree, node, i));
            if (place[other] < 0) {
                place[other] = add_inner_node(&conversion, other);
                g_array_append_val(order, other);
            }
            if (place[node] < place[other])
                g_array_append_val(later, other);
        }
        g_array_sort_with_data(later, compare_places, place);
        ARRAY_EACH (const int, other, later)
            add_link(&conversion, tree_node(tree, node)->parent == *other ? node : *other, node,
                     *other);
    }
    add_notes(&conversion);
    return conversion.topology;
}
