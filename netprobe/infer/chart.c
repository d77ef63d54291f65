#include "netprobe/infer/chart.h"

#include "common/text.h"

#include <string.h>

static const char *const evidence_names[EVIDENCE_KINDS] = {
    "address-learning", "shared-queue", "switch-delay", "ttl",
    "packet-train",     "round-trip",   "lldp",         "cdp"};

static const char *const doubt_notes[DOUBT_COUNT] = {
    [DOUBT_TOO_FAST] = "Some wiring is unresolved: the hosts could not fill its links, as the "
                       "shared-queue probe needs. Try --learning.",
    [DOUBT_NOISE] =
        "Some wiring is unresolved: its hosts or links were too busy for the timings to "
        "agree. Try again when they are quiet, or try --learning.",
    [DOUBT_FAINT_DELAY] =
        "Some wiring is unresolved: its delays hint at more switches, on links too "
        "fast to fill. Try --learning.",
    [DOUBT_BUDGET] = "Some wiring is unresolved: too few of its hosts could send at once. Try "
                     "--learning, or a larger --budget.",
    [DOUBT_SEVERAL_PATHS] = "Packets take several paths between some subnets. The routers on them "
                            "are shown as unresolved.",
    [DOUBT_ANNOUNCEMENTS] = "Some wiring is unresolved: hosts that probe as neighbours hear "
                            "different switches announce themselves.",
};

typedef struct {
    Draft *draft;
    const Network *network;
    Topology *topology;
    int *place;                 /* of each draft node in the map, or -1 */
    const Announcement **names; /* of each draft node, or NULL */
    int last_number[NODE_UNRESOLVED + 1];
} Chart;

/* A switch is believed only if the hosts on it agree, and each has a port of its own. One port
 * heard twice is that of a switch further off, behind one that passes announcements on. */
static void listen_around(Chart *chart, int node)
{
    Draft *draft = chart->draft;
    g_autoptr(GHashTable) ports = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const Announcement *first = NULL;
    bool do_agree = true;
    for (int i = 0; i < draft_degree(draft, node); i++) {
        int host = draft_far_end(draft, node, draft_branch(draft, node, i));
        const Announcement *heard =
            host < chart->network->host_count ? &chart->network->hosts[host].announcement : NULL;
        if (!heard || !heard->chassis[0])
            continue;
        if (!g_hash_table_add(ports, g_strconcat(heard->chassis, "\n", heard->port, NULL)))
            return;
        first = first ? first : heard;
        do_agree &= strcmp(first->chassis, heard->chassis) == 0 ||
                    (first->name[0] && strcmp(first->name, heard->name) == 0);
    }
    if (!do_agree && !draft_node(draft, node)->doubt)
        draft_node(draft, node)->doubt = DOUBT_ANNOUNCEMENTS;
    chart->names[node] = draft_node(draft, node)->doubt ? NULL : first;
}

static char *free_id(Chart *chart, NodeKind kind, const Announcement *heard)
{
    static const char *const prefixes[] = {
        [NODE_SWITCH] = "sw", [NODE_ROUTER] = "router", [NODE_UNRESOLVED] = "unresolved"};
    char *id = heard && heard->name[0] ? g_strdup(heard->name) : NULL;
    while (!id || topology_find(chart->topology, id) >= 0) { /* a host may have a name like ours */
        g_free(id);
        id = g_strdup_printf("%s%d", prefixes[kind], ++chart->last_number[kind]);
    }
    return id;
}

static int add_inner_node(Chart *chart, int index)
{
    listen_around(chart, index);
    const DraftNode *node = draft_node(chart->draft, index);
    const Announcement *heard = chart->names[index];
    NodeKind kind = node->doubt ? NODE_UNRESOLVED : node->kind;
    g_autofree char *id = free_id(chart, kind, heard);
    int place = topology_add_node(chart->topology, id, kind);
    Node *added = topology_node(chart->topology, place);
    added->addresses = g_new0(char *, node->addresses->len + 1);
    for (guint i = 0; i < node->addresses->len; i++)
        added->addresses[i] = g_strdup(node->addresses->pdata[i]);
    text_sort_natural(added->addresses, node->addresses->len);
    added->name = heard && heard->name[0] ? g_strdup(heard->name) : NULL;
    added->chassis = heard ? g_strdup(heard->chassis) : NULL;
    return place;
}

static void add_link(const Chart *chart, int link, int from, int to)
{
    DraftLink found = *draft_link(chart->draft, link);
    int index = topology_add_link(chart->topology, NULL, chart->place[from], chart->place[to]);
    Link *added = topology_link(chart->topology, index);
    const Announcement *heard = from < chart->network->host_count && chart->names[to]
                                    ? &chart->network->hosts[from].announcement
                                    : NULL;
    if (heard && heard->port[0]) {
        added->b_port = g_strdup(heard->port);
        found.evidence |= heard->is_cdp ? BY_CDP : BY_LLDP;
    }
    added->capacity_bps = found.proven_bps > 0 ? found.proven_bps : NAN;
    added->may_be_faster = found.proven_bps > 0 && (!found.was_filled || found.outruns_hosts);
    added->latency_s = found.latency_s;
    g_autoptr(GStrvBuilder) evidence = g_strv_builder_new();
    for (int i = 0; i < EVIDENCE_KINDS; i++)
        if (found.evidence & 1U << i)
            g_strv_builder_add(evidence, evidence_names[i]);
    added->evidence = g_strv_builder_end(evidence);
}

/* Returns the draft's nodes that stand for them. */
static GArray *add_hosts(Chart *chart)
{
    const Draft *draft = chart->draft;
    GArray *order = ARRAY_OF(int);
    g_autoptr(GHashTable) routing = g_hash_table_new(NULL, NULL);
    for (int node = 0; node < (int)draft->nodes->len; node++)
        if (draft_node(draft, node)->host >= 0)
            g_hash_table_insert(routing, GINT_TO_POINTER(draft_node(draft, node)->host),
                                GINT_TO_POINTER(node));
    for (int host = 0; host < chart->network->host_count; host++) {
        const NetworkHost *about = &chart->network->hosts[host];
        int router = GPOINTER_TO_INT(g_hash_table_lookup(routing, GINT_TO_POINTER(host)));
        int node = router ? router : host;
        if (!draft_holds(draft, node)) {
            g_ptr_array_add(chart->topology->unreachable, g_strdup(about->name));
            continue;
        }
        chart->place[node] = topology_add_node(chart->topology, about->name, NODE_HOST);
        topology_node(chart->topology, chart->place[node])->addresses = g_strdupv(about->addresses);
        g_array_append_val(order, node);
    }
    return order;
}

static void add_notes(const Chart *chart)
{
    bool has_doubt[DOUBT_COUNT] = {false}, has_bound = false, has_silent = false, has_timed = false,
         has_routers_timed = false;
    for (int index = 0; index < (int)chart->draft->nodes->len; index++) {
        const DraftNode *node = draft_node(chart->draft, index);
        has_doubt[node->doubt] |= chart->place[index] >= 0;
        has_silent |= node->kind == NODE_ROUTER && !node->addresses->len;
        has_timed |= node->link.evidence & (BY_QUEUE | BY_DELAY);
        has_routers_timed |= node->hides_routers && !node->doubt;
    }
    bool has_direct = false;
    ARRAY_EACH (const Link, link, chart->topology->links) {
        has_bound |= link->may_be_faster;
        has_direct |= !link_ends_at(chart->topology, link, NODE_SWITCH) &&
                      !link_ends_at(chart->topology, link, NODE_UNRESOLVED);
    }
    const char *notes[] = {
        has_direct ? "A link that looks direct may pass a switch: one with only two links in use "
                     "cannot be seen."
                   : NULL,
        chart->topology->unreachable->len ? "Some hosts' daemons answered, but no probe reached "
                                            "them. Does a firewall drop UDP to "
                                            "pmond's port, or are they on another network?"
                                          : NULL,
        chart->draft->lost_frames ? "Some switches dropped or flooded the address-learning frames, "
                                    "and were probed by timing instead."
                                  : NULL,
        has_silent ? "A router with no address is a hop that did not answer." : NULL,
        has_bound ? "Some capacities are lower bounds: nothing around those links could fill them."
                  : NULL,
        has_routers_timed
            ? "Routers that meet at one switch were placed by timing. A switch between them is "
              "missed if its link is too fast to fill and adds no delay that shows."
        : has_timed
            ? "Switches appear as one if the link between them is too fast to fill and adds "
              "no delay that shows; --learning tells them apart."
            : NULL};
    for (int doubt = DOUBT_NONE + 1; doubt < DOUBT_COUNT; doubt++)
        if (has_doubt[doubt])
            g_ptr_array_add(chart->topology->notes, g_strdup(doubt_notes[doubt]));
    for (size_t i = 0; i < G_N_ELEMENTS(notes); i++)
        if (notes[i])
            g_ptr_array_add(chart->topology->notes, g_strdup(notes[i]));
}

static int compare_places(const void *a, const void *b, void *first_host)
{
    return COMPARE(((int *)first_host)[*(const int *)a], ((int *)first_host)[*(const int *)b]);
}

/* Nodes are numbered by their first host, so that the same wiring gets the same names. */
Topology *chart_draft(Draft *draft, const Network *network)
{
    g_autofree int *place = g_new(int, draft->nodes->len);
    g_autofree const Announcement **names = g_new0(const Announcement *, draft->nodes->len);
    memset(place, -1, draft->nodes->len * sizeof *place);
    Chart chart = {draft, network, topology_new(), place, names, {0}};
    g_autoptr(GArray) order = add_hosts(&chart);
    for (guint next = 0; next < order->len; next++) {
        int node = *ARRAY_AT(int, order, next);
        g_autoptr(GArray) later = ARRAY_OF(int);
        for (int i = 0; i < draft_degree(draft, node); i++) {
            int other = draft_far_end(draft, node, draft_branch(draft, node, i));
            if (place[other] < 0) {
                place[other] = add_inner_node(&chart, other);
                g_array_append_val(order, other);
            }
            if (place[node] < place[other])
                g_array_append_val(later, other);
        }
        g_array_sort_with_data(later, compare_places, place);
        ARRAY_EACH (const int, other, later)
            add_link(&chart, draft_node(draft, node)->parent == *other ? node : *other, node,
                     *other);
    }
    add_notes(&chart);
    return chart.topology;
}
