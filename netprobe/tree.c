#include "netprobe/tree.h"

enum { CHOICES_OF_WITNESSES = 3 };

typedef struct {
    GArray *nodes;
    int host_count;
    const Oracle *oracle;
    GError *failure;
} Tree;

/* A link, seen from one end. */
typedef struct {
    int from, to;
} Branch;

static GArray *neighbours(const Tree *tree, int node)
{
    return ARRAY_AT(TreeNode, tree->nodes, node)->neighbours;
}

static int neighbour(const Tree *tree, int node, guint index)
{
    return *ARRAY_AT(int, neighbours(tree, node), index);
}

static bool is_host(const Tree *tree, int node)
{
    return node < tree->host_count;
}

static void node_clear(void *node)
{
    g_array_unref(((TreeNode *)node)->neighbours);
}

static int add_node(Tree *tree)
{
    TreeNode node = {ARRAY_OF(int), false};
    g_array_append_val(tree->nodes, node);
    return (int)tree->nodes->len - 1;
}

static void join(Tree *tree, int a, int b)
{
    g_array_append_val(neighbours(tree, a), b);
    g_array_append_val(neighbours(tree, b), a);
}

static guint index_of(const Tree *tree, Branch branch)
{
    guint index = 0;
    while (neighbour(tree, branch.from, index) != branch.to)
        index++;
    return index;
}

static void cut(Tree *tree, int a, int b)
{
    g_array_remove_index(neighbours(tree, a), index_of(tree, (Branch){a, b}));
    g_array_remove_index(neighbours(tree, b), index_of(tree, (Branch){b, a}));
}

/* The nearest host down a branch, or the next nearest for a higher `choice`. */
static int witness(const Tree *tree, Branch branch, int choice)
{
    g_autoptr(GArray) queue = ARRAY_OF(Branch);
    g_array_append_val(queue, branch);
    int found = -1;
    for (guint next = 0; next < queue->len && choice >= 0; next++) {
        Branch step = *ARRAY_AT(Branch, queue, next);
        if (is_host(tree, step.to)) {
            found = step.to;
            choice--;
        }
        ARRAY_EACH (const int, onward, neighbours(tree, step.to))
            if (*onward != step.from)
                g_array_append_vals(queue, &(Branch){step.to, *onward}, 1);
    }
    return found;
}

/* Two hosts whose paths part at the near end of a branch, neither of them down that branch. */
static void witnesses_behind(const Tree *tree, Branch branch, int choice, int *first, int *second)
{
    guint degree = neighbours(tree, branch.from)->len, skipped = index_of(tree, branch);
    int *hosts[] = {first, second};
    for (guint i = 0; i < 2; i++) {
        guint index = ((guint)choice + i) % (degree - 1);
        int toward = neighbour(tree, branch.from, index + (index >= skipped));
        *hosts[i] = witness(tree, (Branch){branch.from, toward}, choice);
    }
}

static Answer ask(Tree *tree, Quartet quartet)
{
    return tree->failure ? ANSWER_FAILED
                         : tree->oracle->ask(tree->oracle->data, quartet, &tree->failure);
}

/* Whether a new host joins the tree on this branch or somewhere down it. */
static Answer lies_down(Tree *tree, int host, Branch branch)
{
    Answer answer = ANSWER_UNKNOWN;
    for (int choice = 0; choice < CHOICES_OF_WITNESSES && answer == ANSWER_UNKNOWN; choice++) {
        Quartet quartet = {.a = host, .b = witness(tree, branch, choice)};
        witnesses_behind(tree, branch, choice, &quartet.c, &quartet.d);
        answer = ask(tree, quartet);
    }
    return answer;
}

/* Where the search for a host ended. */
typedef struct {
    int node;
    int beyond;       /* it joins the link from `node` to here; else -1 */
    int came_from;    /* or -1 */
    GArray *doubtful; /* int: neighbours of `node` that could not be ruled out */
} Place;

/* The neighbour toward which the host lies, or -1. Switches are tried first: they hold more. */
static int find_direction(Tree *tree, int host, Place *place)
{
    g_array_set_size(place->doubtful, 0);
    for (int pass = 0; pass < 2; pass++) {
        ARRAY_EACH (const int, toward, neighbours(tree, place->node)) {
            if (is_host(tree, *toward) != (pass == 1))
                continue;
            Answer answer = lies_down(tree, host, (Branch){place->node, *toward});
            if (answer == ANSWER_YES)
                return *toward;
            if (answer != ANSWER_NO)
                g_array_append_val(place->doubtful, *toward);
        }
    }
    return -1;
}

static Place find_place(Tree *tree, int host, int start)
{
    Place place = {start, -1, -1, ARRAY_OF(int)};
    for (int toward; (toward = find_direction(tree, host, &place)) >= 0;) {
        if (is_host(tree, toward) || toward == place.came_from) {
            place.beyond = toward;
            g_array_set_size(place.doubtful, 0);
            break;
        }
        place.came_from = place.node;
        place.node = toward;
    }
    return place;
}

/* Adds the host and returns its switch, or returns -1 and leaves `place` in doubt. */
static int insert(Tree *tree, int host, const Place *place)
{
    if (place->doubtful->len)
        return -1;
    int node = place->node;
    if (place->beyond >= 0) {
        node = add_node(tree);
        cut(tree, place->node, place->beyond);
        join(tree, place->node, node);
        join(tree, node, place->beyond);
    }
    join(tree, node, host);
    return node;
}

/* Links to merge away, and hosts to add, once no more questions will be asked. */
typedef struct {
    GArray *merges; /* Branch */
    GArray *strays; /* Branch: from a switch to a host */
} Doubts;

static void doubt_everything_down(const Tree *tree, Branch branch, GArray *merges)
{
    if (is_host(tree, branch.to))
        return;
    guint next = merges->len;
    g_array_append_val(merges, branch);
    for (; next < merges->len; next++) {
        Branch step = *ARRAY_AT(Branch, merges, next);
        ARRAY_EACH (const int, onward, neighbours(tree, step.to))
            if (*onward != step.from && !is_host(tree, *onward))
                g_array_append_vals(merges, &(Branch){step.to, *onward}, 1);
    }
}

/* Returns the hosts that could not be placed. */
static GArray *place_hosts(Tree *tree, const GArray *hosts, int *placed)
{
    GArray *deferred = ARRAY_OF(int);
    /* Hosts that are named in sequence are often wired side by side. */
    int start = tree->host_count;
    ARRAY_EACH (const int, host, hosts) {
        Place place = find_place(tree, *host, start);
        int node = insert(tree, *host, &place);
        g_array_unref(place.doubtful);
        if (node < 0)
            g_array_append_val(deferred, *host);
        else
            start = node;
        if (tree->oracle->progress)
            tree->oracle->progress(tree->oracle->data, *placed += node >= 0);
        if (tree->failure)
            break;
    }
    return deferred;
}

static void bound_strays(Tree *tree, const GArray *hosts, Doubts *doubts)
{
    ARRAY_EACH (const int, host, hosts) {
        Place place = find_place(tree, *host, tree->host_count);
        ARRAY_EACH (const int, toward, place.doubtful)
            if (*toward != place.came_from)
                doubt_everything_down(tree, (Branch){place.node, *toward}, doubts->merges);
        g_array_append_vals(doubts->strays, &(Branch){place.node, *host}, 1);
        g_array_unref(place.doubtful);
    }
}

/* Each link between switches is tested once more, against the finished tree. */
static void verify_links(Tree *tree, GArray *merges)
{
    for (int node = tree->host_count; node < (int)tree->nodes->len; node++) {
        ARRAY_EACH (const int, other, neighbours(tree, node)) {
            Answer answer = *other < node ? ANSWER_YES : ANSWER_UNKNOWN;
            for (int choice = CHOICES_OF_WITNESSES - 1; choice >= 0 && answer == ANSWER_UNKNOWN;
                 choice--) {
                Quartet quartet;
                witnesses_behind(tree, (Branch){node, *other}, choice, &quartet.a, &quartet.b);
                witnesses_behind(tree, (Branch){*other, node}, choice, &quartet.c, &quartet.d);
                answer = ask(tree, quartet);
            }
            if (answer != ANSWER_YES)
                g_array_append_vals(merges, &(Branch){node, *other}, 1);
        }
    }
}

static int survivor(const int *merged_into, int node)
{
    while (merged_into[node] >= 0)
        node = merged_into[node];
    return node;
}

static void settle_doubts(Tree *tree, const Doubts *doubts)
{
    g_autofree int *merged_into = g_new(int, tree->nodes->len);
    for (guint i = 0; i < tree->nodes->len; i++)
        merged_into[i] = -1;
    ARRAY_EACH (const Branch, merge, doubts->merges) {
        int kept = survivor(merged_into, merge->from), gone = survivor(merged_into, merge->to);
        if (kept == gone)
            continue;
        while (neighbours(tree, gone)->len) {
            int moved = neighbour(tree, gone, 0);
            cut(tree, gone, moved);
            if (moved != kept)
                join(tree, kept, moved);
        }
        merged_into[gone] = kept;
        ARRAY_AT(TreeNode, tree->nodes, kept)->is_unresolved = true;
    }
    ARRAY_EACH (const Branch, stray, doubts->strays) {
        int node = survivor(merged_into, stray->from);
        join(tree, node, stray->to);
        ARRAY_AT(TreeNode, tree->nodes, node)->is_unresolved = true;
    }
}

static void grow(Tree *tree)
{
    g_autoptr(GArray) waiting = ARRAY_OF(int);
    int placed = 3, first_switch = add_node(tree);
    for (int host = 0; host < tree->host_count; host++) {
        if (host < placed)
            join(tree, first_switch, host);
        else
            g_array_append_val(waiting, host);
    }
    g_autoptr(GArray) deferred = place_hosts(tree, waiting, &placed);
    g_autoptr(GArray) strays = place_hosts(tree, deferred, &placed);

    g_autoptr(GArray) merges = ARRAY_OF(Branch), stray_places = ARRAY_OF(Branch);
    Doubts doubts = {merges, stray_places};
    bound_strays(tree, strays, &doubts);
    verify_links(tree, merges);
    settle_doubts(tree, &doubts);
}

GArray *tree_infer(int host_count, const Oracle *oracle, GError **error)
{
    Tree tree = {ARRAY_OF(TreeNode), host_count, oracle, NULL};
    g_array_set_clear_func(tree.nodes, node_clear);
    for (int host = 0; host < host_count; host++)
        add_node(&tree);
    if (host_count == 2)
        join(&tree, 0, 1);
    if (host_count > 2)
        grow(&tree);
    if (!tree.failure)
        return tree.nodes;
    g_propagate_error(error, tree.failure);
    g_array_unref(tree.nodes);
    return NULL;
}
