#include "netprobe/matching.h"

#include <string.h>

typedef struct {
    int old, new, votes;
} Candidate;

static void pair(int *in_new, int *in_old, int old, int new)
{
    if (old >= 0 && in_new[old] < 0 && in_old[new] < 0) {
        in_new[old] = new;
        in_old[new] = old;
    }
}

static GPtrArray *marks_of(const Node *node)
{
    GPtrArray *marks = g_ptr_array_new_with_free_func(g_free);
    if (node->kind == NODE_HOST) {
        g_ptr_array_add(marks, g_strconcat("host ", node->id, NULL));
        return marks;
    }
    if (node->chassis)
        g_ptr_array_add(marks, g_strconcat("chassis ", node->chassis, NULL));
    for (char **address = node->addresses; address && *address; address++)
        g_ptr_array_add(marks, g_strconcat("address ", *address, NULL));
    return marks;
}

/* A mark that two nodes of one map have tells nothing. */
static GHashTable *unique_marks(const Topology *map)
{
    GHashTable *owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (int node = 0; node < (int)map->nodes->len; node++) {
        g_autoptr(GPtrArray) marks = marks_of(topology_node(map, node));
        POINTERS_EACH (const char, mark, marks)
            g_hash_table_insert(
                owners, g_strdup(mark),
                GINT_TO_POINTER(g_hash_table_contains(owners, mark) ? 0 : node + 1));
    }
    return owners;
}

static void match_by_marks(const Topology *old, const Topology *new, int *in_new, int *in_old)
{
    g_autoptr(GHashTable) before = unique_marks(old), after = unique_marks(new);
    for (int node = 0; node < (int)new->nodes->len; node++) {
        g_autoptr(GPtrArray) marks = marks_of(topology_node(new, node));
        POINTERS_EACH (const char, mark, marks)
            if (g_hash_table_lookup(after, mark))
                pair(in_new, in_old, GPOINTER_TO_INT(g_hash_table_lookup(before, mark)) - 1, node);
    }
}

static int compare_candidates(const void *a, const void *b)
{
    const Candidate *first = a, *second = b;
    return first->votes != second->votes ? COMPARE(second->votes, first->votes)
           : first->new != second->new   ? COMPARE(first->new, second->new)
                                         : COMPARE(first->old, second->old);
}

static void add_candidates(const Topology *old, const Topology *new, const int *in_new,
                           const int *in_old, int node, GArray *candidates)
{
    g_autoptr(GHashTable) votes = g_hash_table_new(NULL, NULL);
    ARRAY_EACH (const int, link, topology_node(new, node)->links) {
        int twin = in_old[link_other_end(topology_link(new, *link), node)];
        if (twin < 0)
            continue;
        /* A switch has many neighbours, so its word counts for less than a host's. */
        int weight = topology_node(old, twin)->kind == NODE_HOST ? 4 : 1;
        ARRAY_EACH (const int, old_link, topology_node(old, twin)->links) {
            int other = link_other_end(topology_link(old, *old_link), twin);
            void *key = GINT_TO_POINTER(other);
            if (in_new[other] < 0 && topology_node(old, other)->kind != NODE_HOST)
                g_hash_table_insert(
                    votes, key,
                    GINT_TO_POINTER(GPOINTER_TO_INT(g_hash_table_lookup(votes, key)) + weight));
        }
    }
    GHashTableIter each;
    void *other, *count;
    for (g_hash_table_iter_init(&each, votes); g_hash_table_iter_next(&each, &other, &count);) {
        Candidate candidate = {GPOINTER_TO_INT(other), node, GPOINTER_TO_INT(count)};
        candidate.votes +=
            g_str_equal(topology_node(old, candidate.old)->id, topology_node(new, node)->id);
        if (candidate.votes > 1)
            g_array_append_val(candidates, candidate);
    }
}

void matching_find(const Topology *old, const Topology *new, int *in_new, int *in_old)
{
    memset(in_new, -1, old->nodes->len * sizeof *in_new);
    memset(in_old, -1, new->nodes->len * sizeof *in_old);
    match_by_marks(old, new, in_new, in_old);
    for (bool has_matched = true; has_matched;) {
        g_autoptr(GArray) candidates = ARRAY_OF(Candidate);
        for (int node = 0; node < (int)new->nodes->len; node++)
            if (in_old[node] < 0 && topology_node(new, node)->kind != NODE_HOST)
                add_candidates(old, new, in_new, in_old, node, candidates);
        g_array_sort(candidates, compare_candidates);
        ARRAY_EACH (const Candidate, candidate, candidates)
            pair(in_new, in_old, candidate->old, candidate->new);
        has_matched = candidates->len > 0;
    }
}
