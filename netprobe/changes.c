#include "netprobe/changes.h"

#include "common/hostlist.h"
#include "common/text.h"
#include "netprobe/matching.h"
#include "netprobe/slow_links.h"

#include <string.h>

enum { OLD, NEW, NAMED_NEIGHBOURS = 24 };

/* Two measurements of one link differ by less. */
static const double real_ratio = 1.5;

typedef struct {
    const Topology *maps[2];
    int *twins[2]; /* each node's counterpart in the other map, or -1 */
    GArray *changes;
} Comparer;

static void add(const Comparer *comparer, ChangeKind kind, int node, int link, char *caption,
                const char *format, ...) G_GNUC_PRINTF(6, 7);

static void add(const Comparer *comparer, ChangeKind kind, int node, int link, char *caption,
                const char *format, ...)
{
    Change change = {kind, node, link, FORMATTED(format), caption};
    g_array_append_val(comparer->changes, change);
}

static const Node *node_in(const Comparer *comparer, int map, int node)
{
    return topology_node(comparer->maps[map], node);
}

/* By its id in the new map, where it has one. */
static char *name_of(const Comparer *comparer, int map, int node)
{
    int now = map == NEW ? node : comparer->twins[OLD][node];
    return now >= 0 ? g_strdup(node_in(comparer, NEW, now)->id)
                    : g_strconcat("the former ", node_in(comparer, OLD, node)->id, NULL);
}

/* With the hosts on it, since an id like "sw2" says little by itself. */
static char *describe(const Comparer *comparer, int map, int node, int except)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    ARRAY_EACH (const int, link, node_in(comparer, map, node)->links) {
        int other = link_other_end(topology_link(comparer->maps[map], *link), node);
        if (other != except && node_is_named_host(node_in(comparer, map, other)))
            g_ptr_array_add(hosts, node_in(comparer, map, other)->id);
    }
    g_autofree char *name = name_of(comparer, map, node);
    if (!hosts->len || node_in(comparer, map, node)->kind == NODE_HOST)
        return g_steal_pointer(&name);
    text_sort_natural((char **)hosts->pdata, hosts->len);
    g_ptr_array_add(hosts, NULL);
    g_autofree char *list = hostlist_format((char **)hosts->pdata);
    if (strlen(list) <= NAMED_NEIGHBOURS)
        return g_strdup_printf("%s (with %s)", name, list);
    return g_strdup_printf("%s (with %s and %u more)", name, (char *)hosts->pdata[0],
                           hosts->len - 2);
}

static int own_link(const Node *host)
{
    return *ARRAY_AT(int, host->links, 0);
}

static const char *port_facing(const Link *link, int node)
{
    return link->a == node ? link->b_port : link->a_port;
}

/* A lower bound proves a change only by passing what was exact. */
static void compare_capacities(const Comparer *comparer, int old_link, int new_link)
{
    const Link *was = topology_link(comparer->maps[OLD], old_link),
               *is = topology_link(comparer->maps[NEW], new_link);
    double ratio = link_is_declared(was) && link_is_declared(is) ? 1.05 : real_ratio;
    bool is_slower = is->capacity_bps * ratio < was->capacity_bps &&
                     (!is->may_be_faster || link_is_in_series(comparer->maps[NEW], is));
    bool is_faster = is->capacity_bps > was->capacity_bps * ratio && !was->may_be_faster;
    if (!is_slower && !is_faster)
        return;
    g_autofree char *before = link_capacity_text(was), *after = link_capacity_text(is),
                    *a = link_end_text(comparer->maps[NEW], is, is->a),
                    *b = link_end_text(comparer->maps[NEW], is, is->b);
    add(comparer, is_slower ? CHANGE_SLOWER : CHANGE_FASTER, -1, new_link,
        g_strconcat("was ", before, NULL), "The link between %s and %s %s from %s to %s.", a, b,
        is_slower ? "fell" : "rose", before, after);
}

static void compare_host(const Comparer *comparer, int old_node, int node)
{
    const Node *was = node_in(comparer, OLD, old_node), *is = node_in(comparer, NEW, node);
    if (was->addresses && was->addresses[0] && is->addresses && is->addresses[0] &&
        !g_strv_contains((const char **)is->addresses, was->addresses[0]))
        add(comparer, CHANGE_DETAIL, node, -1, g_strdup("new address"),
            "%s's address changed from %s to %s.", is->id, was->addresses[0], is->addresses[0]);
    if (!node_is_end_host(was) || !node_is_end_host(is))
        return;
    const Link *before = topology_link(comparer->maps[OLD], own_link(was)),
               *after = topology_link(comparer->maps[NEW], own_link(is));
    int from = link_other_end(before, old_node), to = link_other_end(after, node);
    const char *old_port = port_facing(before, old_node), *port = port_facing(after, node);
    if (comparer->twins[OLD][from] == to) {
        if (old_port && port && strcmp(old_port, port) != 0)
            add(comparer, CHANGE_DETAIL, node, -1, g_strconcat("was on ", old_port, NULL),
                "%s moved from port %s to port %s of %s.", is->id, old_port, port,
                node_in(comparer, NEW, to)->id);
    } else if (node_in(comparer, OLD, from)->kind != NODE_UNRESOLVED &&
               node_in(comparer, NEW, to)->kind != NODE_UNRESOLVED) {
        g_autofree char *origin = describe(comparer, OLD, from, old_node),
                        *destination = describe(comparer, NEW, to, node),
                        *name = name_of(comparer, OLD, from);
        add(comparer, CHANGE_MOVED, node, -1,
            comparer->twins[OLD][from] < 0 ? g_strdup("moved") : g_strconcat("was on ", name, NULL),
            "%s moved from %s to %s.", is->id, origin, destination);
    }
    compare_capacities(comparer, own_link(was), own_link(is));
}

static bool was_unreachable(const Topology *map, const char *name)
{
    return g_ptr_array_find_with_equal_func(map->unreachable, name, g_str_equal, NULL);
}

static bool has_unresolved_neighbour(const Comparer *comparer, int map, int node)
{
    ARRAY_EACH (const int, link, node_in(comparer, map, node)->links) {
        int other = link_other_end(topology_link(comparer->maps[map], *link), node);
        int twin = comparer->twins[map][other];
        if (twin < 0)
            continue;
        ARRAY_EACH (const int, its, node_in(comparer, !map, twin)->links)
            if (link_ends_at(comparer->maps[!map], topology_link(comparer->maps[!map], *its),
                             NODE_UNRESOLVED))
                return true;
    }
    return false;
}

/* A node that only one of the maps has. */
static void report_unmatched(const Comparer *comparer, int map, int node)
{
    const Node *own = node_in(comparer, map, node);
    g_autofree char *name = describe(comparer, map, node, -1);
    g_autofree char *place =
        node_is_end_host(own)
            ? describe(comparer, map,
                       link_other_end(topology_link(comparer->maps[map], own_link(own)), node),
                       node)
            : g_strdup("the map");
    bool was_silent = was_unreachable(comparer->maps[!map], own->id);
    if (own->adapter == ADAPTER_IN_SWITCH)
        return;
    if (own->kind == NODE_HOST && map == NEW)
        add(comparer, CHANGE_NEW, node, -1, g_strdup(was_silent ? "back" : "new"), "%s %s, on %s.",
            own->id, was_silent ? "answers again" : "is new", place);
    else if (own->kind == NODE_HOST)
        add(comparer, CHANGE_GONE, -1, -1, NULL, "%s %s%s%s.", own->id,
            was_silent ? "no longer answers" : "is gone",
            node_is_end_host(own) ? ". It was on " : "", node_is_end_host(own) ? place : "");
    else if (own->kind == NODE_UNRESOLVED && map == NEW)
        add(comparer, CHANGE_CERTAINTY, node, -1, NULL, "The wiring at %s is unresolved.", name);
    else if (own->kind == NODE_UNRESOLVED || has_unresolved_neighbour(comparer, map, node))
        return;
    else if (map == NEW)
        add(comparer, CHANGE_NEW, node, -1, g_strdup("new"), "There is a new %s, %s.",
            own->kind == NODE_ROUTER ? "router" : "switch", name);
    else
        add(comparer, CHANGE_GONE, -1, -1, NULL, "%c%s is not on the map any more.%s",
            g_ascii_toupper(*name), name + 1,
            own->kind == NODE_SWITCH && !own->chassis ? " It is gone, or has only two links in use."
                                                      : "");
}

/* A cable is known by its ports. Returns the same one in the other map, or -1. */
static int find_cable(const Comparer *comparer, int map, const Link *link)
{
    const Topology *other = comparer->maps[!map];
    int a = comparer->twins[map][link->a], b = comparer->twins[map][link->b];
    ARRAY_EACH (const int, index, topology_node(other, a)->links) {
        const Link *twin = topology_link(other, *index);
        if (link_other_end(twin, a) == b &&
            (!link->mode || !twin->mode || g_strcmp0(link_port_at(twin, b), link->b_port) == 0 ||
             (topology_node(other, a)->kind != NODE_HOST &&
              g_strcmp0(link_port_at(twin, a), link->a_port) == 0)))
            return *index;
    }
    return -1;
}

static void report_cable(const Comparer *comparer, int map, int index)
{
    const Link *link = topology_link(comparer->maps[map], index);
    g_autofree char *a = link_end_text(comparer->maps[map], link, link->a),
                    *b = link_end_text(comparer->maps[map], link, link->b);
    add(comparer, map == NEW ? CHANGE_NEW : CHANGE_GONE,
        map == NEW ? -1 : comparer->twins[OLD][link->a], map == NEW ? index : -1,
        g_strdup(map == NEW ? "new cable" : "lost a cable"), "The cable between %s and %s is %s.",
        a, b, map == NEW ? "new" : "gone");
}

static void compare_uplink(const Comparer *comparer, int map, int index)
{
    const Link *link = topology_link(comparer->maps[map], index);
    int a = comparer->twins[map][link->a], b = comparer->twins[map][link->b];
    if (a < 0 || b < 0 ||
        (node_is_end_host(node_in(comparer, map, link->a)) &&
         (!link->mode || node_is_end_host(node_in(comparer, !map, a)))) ||
        node_is_end_host(node_in(comparer, map, link->b)))
        return;
    int twin = find_cable(comparer, map, link);
    if (twin < 0 && link->mode) {
        report_cable(comparer, map, index);
        return;
    }
    if (twin >= 0 && map == NEW)
        compare_capacities(comparer, twin, index);
    if (twin >= 0 || link_ends_at(comparer->maps[map], link, NODE_UNRESOLVED) ||
        node_in(comparer, !map, a)->kind == NODE_UNRESOLVED ||
        node_in(comparer, !map, b)->kind == NODE_UNRESOLVED)
        return;
    g_autofree char *first = describe(comparer, NEW, map == NEW ? link->a : a, -1),
                    *second = describe(comparer, NEW, map == NEW ? link->b : b, -1);
    add(comparer, CHANGE_REWIRED, -1, map == NEW ? index : -1,
        map == NEW ? g_strdup("new link") : NULL, "%s is %s linked to %s.", first,
        map == NEW ? "now" : "no longer", second);
}

static void compare_node(const Comparer *comparer, int node)
{
    int old_node = comparer->twins[NEW][node];
    NodeKind was = node_in(comparer, OLD, old_node)->kind, is = node_in(comparer, NEW, node)->kind;
    const char *old_chassis = node_in(comparer, OLD, old_node)->chassis,
               *chassis = node_in(comparer, NEW, node)->chassis;
    if (is == NODE_HOST) {
        compare_host(comparer, old_node, node);
    } else if (old_chassis && chassis && strcmp(old_chassis, chassis) != 0) {
        g_autofree char *name = describe(comparer, NEW, node, -1);
        add(comparer, CHANGE_DETAIL, node, -1, g_strdup("replaced"),
            "%s has been replaced: its chassis is %s, and was %s.", name, chassis, old_chassis);
    } else if (was != is) {
        g_autofree char *name = describe(comparer, NEW, node, -1);
        bool is_certainty = was == NODE_UNRESOLVED || is == NODE_UNRESOLVED;
        add(comparer, is_certainty ? CHANGE_CERTAINTY : CHANGE_REWIRED, node, -1, NULL, "%s %s.",
            name,
            is == NODE_UNRESOLVED    ? "is unresolved now, so changes inside it cannot be seen"
            : was == NODE_UNRESOLVED ? "was unresolved before, so changes inside it cannot be seen"
            : is == NODE_ROUTER      ? "was a switch, and now routes"
                                     : "was a router, and is now a switch");
    }
}

static void change_clear(void *data)
{
    Change *change = data;
    g_free(change->sentence);
    g_free(change->caption);
}

static int compare_kinds(const void *a, const void *b)
{
    return COMPARE(((const Change *)a)->kind, ((const Change *)b)->kind);
}

GArray *changes_between(const Topology *old, const Topology *new)
{
    g_autofree int *in_new = g_new(int, old->nodes->len + 1),
                   *in_old = g_new(int, new->nodes->len + 1);
    matching_find(old, new, in_new, in_old);
    Comparer comparer = {{old, new}, {in_new, in_old}, ARRAY_OWNING(Change, change_clear)};
    for (int map = OLD; map <= NEW; map++) {
        for (int node = 0; node < (int)comparer.maps[map]->nodes->len; node++) {
            if (comparer.twins[map][node] < 0)
                report_unmatched(&comparer, map, node);
            else if (map == NEW)
                compare_node(&comparer, node);
        }
        for (int link = 0; link < (int)comparer.maps[map]->links->len; link++)
            compare_uplink(&comparer, map, link);
    }
    g_array_sort(comparer.changes, compare_kinds);
    return comparer.changes;
}

json_t *changes_to_json(const GArray *changes, const Topology *new)
{
    static const char *const kinds[CHANGE_KINDS] = {"slower",  "moved",  "gone",   "new",
                                                    "rewired", "faster", "detail", "certainty"};
    json_t *document = document_new("pmon-topology-diff", 1), *list = json_array();
    ARRAY_EACH (const Change, change, changes)
        json_array_append_new(
            list, json_pack("{ss ss? ss? ss}", "kind", kinds[change->kind], "node",
                            change->node < 0 ? NULL : topology_node(new, change->node)->id, "link",
                            change->link < 0 ? NULL : topology_link(new, change->link)->id, "text",
                            change->sentence));
    json_object_set_new(document, "changes", list);
    return document;
}
