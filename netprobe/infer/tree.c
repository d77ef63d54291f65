#include "netprobe/infer/tree.h"

#include <math.h>

static void node_free(void *data)
{
    TreeNode *node = data;
    g_array_unref(node->children);
    g_ptr_array_unref(node->addresses);
    g_free(node->link.router_address);
    g_free(node);
}

Tree *tree_new(int host_count)
{
    Tree *tree = g_new(Tree, 1);
    *tree = (Tree){g_ptr_array_new_with_free_func(node_free), -1, g_rand_new_with_seed(1), false};
    for (int host = 0; host < host_count; host++)
        tree_add(tree, NODE_HOST, -1);
    return tree;
}

void tree_free(Tree *tree)
{
    g_ptr_array_unref(tree->nodes);
    g_rand_free(tree->random);
    g_free(tree);
}

int tree_add(Tree *tree, NodeKind kind, int parent)
{
    TreeNode node = {.kind = kind,
                     .parent = -1,
                     .children = ARRAY_OF(int),
                     .link.latency_s = NAN,
                     .is_refined = kind != NODE_SWITCH,
                     .addresses = g_ptr_array_new_with_free_func(g_free),
                     .host = -1};
    int index = (int)tree->nodes->len;
    g_ptr_array_add(tree->nodes, g_memdup2(&node, sizeof node));
    if (parent >= 0)
        tree_attach(tree, index, parent);
    return index;
}

void tree_attach(Tree *tree, int node, int parent)
{
    tree_node(tree, node)->parent = parent;
    g_array_append_val(tree_node(tree, parent)->children, node);
}

int tree_degree(const Tree *tree, int node)
{
    return (int)tree_node(tree, node)->children->len + (tree_node(tree, node)->parent >= 0);
}

int tree_branch(const Tree *tree, int node, int index)
{
    const GArray *children = tree_node(tree, node)->children;
    return index < (int)children->len ? *ARRAY_AT(int, children, index) : node;
}

int tree_far_end(const Tree *tree, int node, int link)
{
    return link == node ? tree_node(tree, node)->parent : link;
}

/* Drops the children that have been given another parent. */
static void forget_moved(Tree *tree, int node)
{
    GArray *children = tree_node(tree, node)->children;
    guint kept = 0;
    ARRAY_EACH (const int, child, children)
        if (tree_node(tree, *child)->parent == node)
            *ARRAY_AT(int, children, kept++) = *child;
    g_array_set_size(children, kept);
}

int tree_split(Tree *tree, int node, const GArray *links, int *holder)
{
    g_autoptr(GHashTable) chosen = g_hash_table_new(NULL, NULL);
    ARRAY_EACH (const int, link, links)
        g_hash_table_add(chosen, GINT_TO_POINTER(*link));
    /* The side with the link upward keeps the node's number, so that no link changes its own. */
    bool holds_uplink = g_hash_table_contains(chosen, GINT_TO_POINTER(node));
    int lower = tree_add(tree, NODE_SWITCH, -1);
    ARRAY_EACH (const int, child, tree_node(tree, node)->children)
        if ((bool)g_hash_table_contains(chosen, GINT_TO_POINTER(*child)) != holds_uplink)
            tree_attach(tree, *child, lower);
    forget_moved(tree, node);
    tree_attach(tree, lower, node);
    tree_node(tree, lower)->hides_routers = tree_node(tree, node)->hides_routers;
    tree_node(tree, lower)->is_timed = tree_node(tree, node)->is_timed;
    *holder = holds_uplink ? node : lower;
    return lower;
}

void tree_bypass(Tree *tree, int node)
{
    TreeNode *gone = tree_node(tree, node);
    int lower = tree_branch(tree, node, 0), other = tree_branch(tree, node, 1);
    int upper = tree_far_end(tree, node, other);
    tree_link(tree, lower)->evidence |= tree_link(tree, other)->evidence;
    if (node == tree->root) {
        tree->root = upper;
        tree_node(tree, upper)->parent = -1;
    }
    gone->parent = -1;
    g_array_set_size(gone->children, 0);
    tree_attach(tree, lower, upper);
    forget_moved(tree, upper);
}

void tree_mark_refined(Tree *tree, int node, unsigned evidence, Ambiguity ambiguity)
{
    const unsigned structural = BY_LEARNING | BY_QUEUE | BY_DELAY;
    int degree = tree_degree(tree, node);
    tree_node(tree, node)->is_refined = true;
    tree_node(tree, node)->ambiguity = ambiguity;
    /* Three links can only meet at one switch, so what found those links found the switch. */
    for (int i = 0; i < degree && degree <= 3; i++)
        evidence |= tree_link(tree, tree_branch(tree, node, i))->evidence & structural;
    for (int i = 0; i < degree && !ambiguity; i++) {
        TreeLink *link = tree_link(tree, tree_branch(tree, node, i));
        link->evidence |= link->evidence & structural ? 0 : evidence;
    }
}

static int depth_of(const Tree *tree, int node)
{
    int depth = 0;
    while ((node = tree_node(tree, node)->parent) >= 0)
        depth++;
    return depth;
}

GArray *tree_path(const Tree *tree, int from, int to)
{
    GArray *steps = ARRAY_OF(int);
    guint rising = 0;
    for (int deeper_by = depth_of(tree, from) - depth_of(tree, to); from != to;) {
        bool rises = deeper_by > 0;
        int *end = rises ? &from : &to, step = 2 * *end + !rises;
        g_array_insert_val(steps, rising, step);
        rising += rises;
        deeper_by += rises ? -1 : 1;
        *end = tree_node(tree, *end)->parent;
    }
    return steps;
}

typedef struct {
    int node, came_by;
} Visit;

/* Searches begin at a random branch, so that tasks that run at once choose different hosts. */
static int any_branch(const Tree *tree, int node)
{
    return g_rand_int_range(tree->random, 0, tree_degree(tree, node));
}

int tree_nearest_host(const Tree *tree, int node, int link, bool crosses_routers)
{
    Visit first = {tree_far_end(tree, node, link), link};
    if (tree_node(tree, first.node)->kind == NODE_HOST)
        return first.node;
    g_autoptr(GArray) queue = g_array_append_val(ARRAY_OF(Visit), first);
    for (guint next = 0; next < queue->len; next++) {
        Visit at = *ARRAY_AT(Visit, queue, next);
        if (!crosses_routers && tree_node(tree, at.node)->kind == NODE_ROUTER)
            continue;
        int degree = tree_degree(tree, at.node), start = any_branch(tree, at.node);
        for (int i = 0; i < degree; i++) {
            int onward = tree_branch(tree, at.node, (start + i) % degree);
            Visit step = {tree_far_end(tree, at.node, onward), onward};
            if (onward != at.came_by && tree_node(tree, step.node)->kind == NODE_HOST)
                return step.node;
            if (onward != at.came_by)
                g_array_append_val(queue, step);
        }
    }
    return -1;
}

void tree_hosts_beyond(const Tree *tree, int node, int link, int most, GArray *hosts)
{
    int at = tree_far_end(tree, node, link), goal = (int)hosts->len + most;
    if (tree_node(tree, at)->kind == NODE_HOST) {
        g_array_append_val(hosts, at);
        return;
    }
    int degree = tree_degree(tree, at), start = any_branch(tree, at);
    g_autoptr(GArray) deeper = ARRAY_OF(int);
    for (int i = 0; i < degree && (int)hosts->len < goal; i++) {
        int onward = tree_branch(tree, at, (start + i) % degree);
        int far = tree_far_end(tree, at, onward);
        if (onward != link && tree_node(tree, far)->kind == NODE_HOST)
            g_array_append_val(hosts, far);
        else if (onward != link)
            g_array_append_val(deeper, onward);
    }
    for (int i = 0, left; i < (int)deeper->len && (left = goal - (int)hosts->len) > 0; i++)
        tree_hosts_beyond(tree, at, *ARRAY_AT(int, deeper, i),
                          MAX(left / ((int)deeper->len - i), 1), hosts);
}

void tree_shuffle(const Tree *tree, GArray *numbers)
{
    for (int i = (int)numbers->len - 1; i > 0; i--) {
        int *last = ARRAY_AT(int, numbers, i),
            *other = ARRAY_AT(int, numbers, g_rand_int_range(tree->random, 0, i + 1));
        int swapped = *last;
        *last = *other;
        *other = swapped;
    }
}
