#include "netprobe/infer/draft.h"

#include <math.h>

static void node_free(void *data)
{
    DraftNode *node = data;
    g_array_unref(node->children);
    g_ptr_array_unref(node->addresses);
    g_free(node->link.router_address);
    g_free(node);
}

Draft *draft_new(int host_count)
{
    Draft *draft = g_new(Draft, 1);
    *draft = (Draft){g_ptr_array_new_with_free_func(node_free), -1, g_rand_new_with_seed(1), false};
    for (int host = 0; host < host_count; host++)
        draft_add(draft, NODE_HOST, -1);
    return draft;
}

void draft_free(Draft *draft)
{
    g_ptr_array_unref(draft->nodes);
    g_rand_free(draft->random);
    g_free(draft);
}

int draft_add(Draft *draft, NodeKind kind, int parent)
{
    DraftNode node = {.kind = kind,
                      .parent = -1,
                      .children = ARRAY_OF(int),
                      .link.latency_s = NAN,
                      .is_settled = kind != NODE_SWITCH,
                      .addresses = g_ptr_array_new_with_free_func(g_free),
                      .host = -1};
    int index = (int)draft->nodes->len;
    g_ptr_array_add(draft->nodes, g_memdup2(&node, sizeof node));
    if (parent >= 0)
        draft_attach(draft, index, parent);
    return index;
}

void draft_attach(Draft *draft, int node, int parent)
{
    draft_node(draft, node)->parent = parent;
    g_array_append_val(draft_node(draft, parent)->children, node);
}

int draft_degree(const Draft *draft, int node)
{
    return (int)draft_node(draft, node)->children->len + (draft_node(draft, node)->parent >= 0);
}

int draft_branch(const Draft *draft, int node, int index)
{
    const GArray *children = draft_node(draft, node)->children;
    return index < (int)children->len ? *ARRAY_AT(int, children, index) : node;
}

int draft_far_end(const Draft *draft, int node, int link)
{
    return link == node ? draft_node(draft, node)->parent : link;
}

/* Drops the children that have been given another parent. */
static void forget_moved(Draft *draft, int node)
{
    GArray *children = draft_node(draft, node)->children;
    guint kept = 0;
    ARRAY_EACH (const int, child, children)
        if (draft_node(draft, *child)->parent == node)
            *ARRAY_AT(int, children, kept++) = *child;
    g_array_set_size(children, kept);
}

int draft_split(Draft *draft, int node, const GArray *links, int *holder)
{
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    ARRAY_EACH (const int, link, links)
        g_hash_table_add(chosen, GINT_TO_POINTER(*link));
    /* The side with the link upward keeps the node's number, so that no link changes its own. */
    bool holds_uplink = g_hash_table_contains(chosen, GINT_TO_POINTER(node));
    int lower = draft_add(draft, NODE_SWITCH, -1);
    ARRAY_EACH (const int, child, draft_node(draft, node)->children)
        if ((bool)g_hash_table_contains(chosen, GINT_TO_POINTER(*child)) != holds_uplink)
            draft_attach(draft, *child, lower);
    forget_moved(draft, node);
    draft_attach(draft, lower, node);
    draft_node(draft, lower)->hides_routers = draft_node(draft, node)->hides_routers;
    *holder = holds_uplink ? node : lower;
    return lower;
}

void draft_bypass(Draft *draft, int node)
{
    DraftNode *gone = draft_node(draft, node);
    int lower = draft_branch(draft, node, 0), other = draft_branch(draft, node, 1);
    int upper = draft_far_end(draft, node, other);
    draft_link(draft, lower)->evidence |= draft_link(draft, other)->evidence;
    if (node == draft->root) {
        draft->root = upper;
        draft_node(draft, upper)->parent = -1;
    }
    gone->parent = -1;
    g_array_set_size(gone->children, 0);
    draft_attach(draft, lower, upper);
    forget_moved(draft, upper);
}

void draft_settle(Draft *draft, int node, unsigned evidence, Doubt doubt)
{
    const unsigned structural = BY_LEARNING | BY_QUEUE | BY_DELAY;
    int degree = draft_degree(draft, node);
    draft_node(draft, node)->is_settled = true;
    draft_node(draft, node)->doubt = doubt;
    /* Three links can only meet at one switch, so what found those links found the switch. */
    for (int i = 0; i < degree && degree <= 3; i++)
        evidence |= draft_link(draft, draft_branch(draft, node, i))->evidence & structural;
    for (int i = 0; i < degree && !doubt; i++) {
        DraftLink *link = draft_link(draft, draft_branch(draft, node, i));
        link->evidence |= link->evidence & structural ? 0 : evidence;
    }
}

static int depth_of(const Draft *draft, int node)
{
    int depth = 0;
    while ((node = draft_node(draft, node)->parent) >= 0)
        depth++;
    return depth;
}

GArray *draft_path(const Draft *draft, int from, int to)
{
    GArray *steps = ARRAY_OF(int);
    guint rising = 0;
    for (int deeper_by = depth_of(draft, from) - depth_of(draft, to); from != to;) {
        bool rises = deeper_by > 0;
        int *end = rises ? &from : &to, step = 2 * *end + !rises;
        g_array_insert_val(steps, rising, step);
        rising += rises;
        deeper_by += rises ? -1 : 1;
        *end = draft_node(draft, *end)->parent;
    }
    return steps;
}

typedef struct {
    int node, came_by;
} Visit;

/* Searches begin at a random branch, so that tasks that run at once choose different hosts. */
static int any_branch(const Draft *draft, int node)
{
    return g_rand_int_range(draft->random, 0, draft_degree(draft, node));
}

int draft_nearest_host(const Draft *draft, int node, int link, bool crosses_routers)
{
    Visit first = {draft_far_end(draft, node, link), link};
    if (draft_node(draft, first.node)->kind == NODE_HOST)
        return first.node;
    g_autoptr(GArray) queue = g_array_append_val(ARRAY_OF(Visit), first);
    for (guint next = 0; next < queue->len; next++) {
        Visit at = *ARRAY_AT(Visit, queue, next);
        if (!crosses_routers && draft_node(draft, at.node)->kind == NODE_ROUTER)
            continue;
        int degree = draft_degree(draft, at.node), start = any_branch(draft, at.node);
        for (int i = 0; i < degree; i++) {
            int onward = draft_branch(draft, at.node, (start + i) % degree);
            Visit step = {draft_far_end(draft, at.node, onward), onward};
            if (onward != at.came_by && draft_node(draft, step.node)->kind == NODE_HOST)
                return step.node;
            if (onward != at.came_by)
                g_array_append_val(queue, step);
        }
    }
    return -1;
}

void draft_hosts_beyond(const Draft *draft, int node, int link, int most, GArray *hosts)
{
    int at = draft_far_end(draft, node, link), goal = (int)hosts->len + most;
    if (draft_node(draft, at)->kind == NODE_HOST) {
        g_array_append_val(hosts, at);
        return;
    }
    int degree = draft_degree(draft, at), start = any_branch(draft, at);
    g_autoptr(GArray) deeper = ARRAY_OF(int);
    for (int i = 0; i < degree && (int)hosts->len < goal; i++) {
        int onward = draft_branch(draft, at, (start + i) % degree);
        int far = draft_far_end(draft, at, onward);
        if (onward != link && draft_node(draft, far)->kind == NODE_HOST)
            g_array_append_val(hosts, far);
        else if (onward != link)
            g_array_append_val(deeper, onward);
    }
    for (int i = 0, left; i < (int)deeper->len && (left = goal - (int)hosts->len) > 0; i++)
        draft_hosts_beyond(draft, at, *ARRAY_AT(int, deeper, i),
                           MAX(left / ((int)deeper->len - i), 1), hosts);
}

void draft_shuffle(const Draft *draft, GArray *numbers)
{
    for (int i = (int)numbers->len - 1; i > 0; i--) {
        int *last = ARRAY_AT(int, numbers, i),
            *other = ARRAY_AT(int, numbers, g_rand_int_range(draft->random, 0, i + 1));
        int swapped = *last;
        *last = *other;
        *other = swapped;
    }
}
