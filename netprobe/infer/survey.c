#include "netprobe/infer/survey.h"

#include "netprobe/infer/chassis.h"
#include "netprobe/infer/learning.h"
#include "netprobe/infer/measure.h"
#include "netprobe/infer/routers.h"
#include "netprobe/infer/timing.h"
#include "netprobe/infer/to_topology.h"

enum { ROLL_CALLS = 6, TIMING_PASSES = 3 };

static void call_roll(Worker *worker, int host)
{
    bool *answers = worker->data;
    int count = worker->network->host_count;
    for (int calls = 0; calls < ROLL_CALLS && !answers[host]; calls++) {
        int step = calls ? g_rand_int_range(worker->tree->random, 1, count) : 1;
        int other = (host + step) % count;
        double trip_ns;
        worker_ping(worker, host, &other, 1, &trip_ns);
        if (!isnan(trip_ns))
            answers[host] = answers[other] = true;
    }
}

/* The hosts that probe packets reach. */
static GArray *take_roll(Scheduler *scheduler, int host_count, GError **error)
{
    g_autofree bool *answers = g_new0(bool, host_count);
    answers[0] = host_count == 1;
    for (int host = 0; host < host_count; host++)
        scheduler_add(scheduler, host);
    if (!scheduler_run(scheduler, &(Stage){"calling hosts", call_roll, SCHEDULER_SLOTS, answers},
                       error))
        return NULL;
    g_autoptr(GArray) hosts = ARRAY_OF(int);
    for (int host = 0; host < host_count; host++)
        if (answers[host])
            g_array_append_val(hosts, host);
    if (hosts->len)
        return g_steal_pointer(&hosts);
    error_set(error, "the daemons answer, but no probe packet gets from one host to another. Does "
                     "a firewall drop UDP to pmond's port?");
    return NULL;
}

static bool is_announced(const Tree *tree, const Network *network, int node)
{
    for (int i = 0; i < tree_degree(tree, node); i++) {
        int host = tree_far_end(tree, node, tree_branch(tree, node, i));
        if (host < network->host_count && network->hosts[host].announcement.chassis[0])
            return true;
    }
    return false;
}

/* No probe can see a switch that has fewer than three links in use, unless it announces itself. */
static void drop_unseen_switches(Tree *tree, const Network *network)
{
    for (int node = network->host_count; node < (int)tree->nodes->len; node++) {
        int degree = tree_degree(tree, node);
        if (tree_node(tree, node)->kind != NODE_SWITCH || is_announced(tree, network, node))
            continue;
        if (degree == 2)
            tree_bypass(tree, node);
        if (degree == 1 && node == tree->root) {
            tree->root = tree_branch(tree, node, 0);
            tree_node(tree, tree->root)->parent = -1;
            g_array_set_size(tree_node(tree, node)->children, 0);
        }
    }
}

/* Timing is tried again where it was ambiguous: the noise may have passed, and by then the
 * nearest hosts around are known. */
static void add_open_switches(Scheduler *scheduler, Tree *tree)
{
    for (int index = 0; index < (int)tree->nodes->len; index++) {
        TreeNode *node = tree_node(tree, index);
        node->is_refined &=
            node->ambiguity != AMBIGUITY_NOISE && node->ambiguity != AMBIGUITY_FAINT_DELAY;
        if (!node->is_refined && tree_holds(tree, index))
            scheduler_add(scheduler, index);
    }
}

static bool find_switches(Scheduler *scheduler, Tree *tree, bool use_learning, GError **error)
{
    const Stage stages[] = {{"finding switches", learning_refine, LEARNING_SLOTS, NULL},
                            {"finding switches", chassis_refine, SCHEDULER_SLOTS, NULL},
                            {"finding switches", timing_refine, SCHEDULER_SLOTS, NULL}};
    for (int pass = !use_learning; pass < 2 + TIMING_PASSES; pass++) {
        add_open_switches(scheduler, tree);
        if (!scheduler_run(scheduler, &stages[MIN(pass, 2)], error))
            return false;
    }
    return true;
}

/* Each link was observed, so all stand. A link that was filled may have been one that still hides.
 */
static Topology *what_was_learned(Tree *tree, const Network *network, bool has_switches)
{
    POINTERS_EACH (TreeNode, node, tree->nodes) {
        node->link.was_filled &= has_switches;
        if (!has_switches && node->kind == NODE_SWITCH && !node->is_learned &&
            (!node->is_refined || node->ambiguity))
            node->ambiguity = AMBIGUITY_CUT_SHORT;
    }
    Topology *topology = tree_to_topology(tree, network);
    g_ptr_array_add(topology->notes, g_strdup("The mapping was cut short, since a host stopped "
                                              "answering. This is what it had learned by then."));
    return topology;
}

Topology *survey_network(Network *network, const Survey *survey, GError **error)
{
    g_autoptr(Tree) tree = tree_new(network->host_count);
    g_autoptr(Scheduler) scheduler = scheduler_new(network, tree, survey->progress);
    g_autoptr(GArray) hosts = take_roll(scheduler, network->host_count, error);
    if (!hosts || !routers_find(scheduler, network, tree, hosts, error))
        return NULL;
    drop_unseen_switches(tree, network);
    bool has_switches = find_switches(scheduler, tree, survey->use_learning, error);
    bool has_links =
        tree_node(tree, tree->root)->children->len > (guint)(tree->root >= network->host_count);
    if (has_switches && (!has_links || measure_links(scheduler, tree, error)))
        return tree_to_topology(tree, network);
    if (survey->learned)
        *survey->learned = what_was_learned(tree, network, has_switches);
    return NULL;
}
