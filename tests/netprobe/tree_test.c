#include "netprobe/tree.h"
#include "tests/support/unit.h"
#include "tests/support/wirings.h"

typedef struct {
    const Topology *wiring;
    GRand *random;
    double doubt;
} Truth;

static Answer ask(void *data, Quartet quartet, GError **error)
{
    const Truth *truth = data;
    if (g_rand_double(truth->random) < truth->doubt)
        return ANSWER_UNKNOWN;
    return wiring_separates(truth->wiring, quartet) ? ANSWER_YES : ANSWER_NO;
}

static Topology *as_topology(const GArray *tree, int hosts)
{
    Topology *topology = topology_new();
    for (int node = 0; node < (int)tree->len; node++) {
        const TreeNode *own = ARRAY_AT(TreeNode, tree, node);
        topology_add_node(topology, "",
                          node < hosts         ? NODE_HOST
                          : own->is_unresolved ? NODE_UNRESOLVED
                                               : NODE_SWITCH);
        ARRAY_EACH (const int, other, own->neighbours)
            if (*other < node)
                topology_add_link(topology, NULL, node, *other);
    }
    return topology;
}

static void check_many(double doubt)
{
    for (guint32 seed = 0; seed < 200; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        int hosts = g_rand_int_range(random, 2, 24);
        g_autoptr(Topology) wiring = wiring_random(random, hosts, 1);
        g_autoptr(GArray) tree =
            tree_infer(hosts, &(Oracle){ask, NULL, &(Truth){wiring, random, doubt}}, NULL);
        g_autoptr(Topology) map = as_topology(tree, hosts);
        g_autoptr(GHashTable) truth = wiring_splits(wiring, hosts),
                              found = wiring_splits(map, hosts);
        assert_int_equal(splits_missing(found, truth), 0);
        assert_true(splits_missing(truth, found) == 0 ||
                    (doubt > 0 && topology_count(map, NODE_UNRESOLVED) > 0));
    }
}

TEST(true_answers_give_the_exact_tree)
{
    check_many(0);
}

TEST(missing_answers_give_unresolved_nodes_and_no_wrong_link)
{
    check_many(0.4);
    check_many(0.7);
    check_many(1);
}

RUN_TESTS(T(true_answers_give_the_exact_tree),
          T(missing_answers_give_unresolved_nodes_and_no_wrong_link))
