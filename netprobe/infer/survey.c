#include "netprobe/infer/survey.h"

#include "netprobe/infer/chart.h"
#include "netprobe/infer/learning.h"
#include "netprobe/infer/measure.h"
#include "netprobe/infer/routers.h"
#include "netprobe/infer/timing.h"

enum { ROLL_CALLS = 6, TIMING_PASSES = 3 };

static void call_roll(Worker *worker, int host)
{
    bool *answers = worker->data;
    int count = worker->network->host_count;
    for (int calls = 0; calls < ROLL_CALLS && !answers[host]; calls++) {
        int step = calls ? g_rand_int_range(worker->draft->random, 1, count) : 1;
        int other = (host + step) % count;
        double trip_ns;
        worker_ping(worker, host, &other, 1, &trip_ns);
        if (!isnan(trip_ns))
            answers[host] = answers[other] = true;
    }
}

/* The hosts that probe packets reach. */
static GArray *take_roll(Crew *crew, int host_count, GError **error)
{
    g_autofree bool *answers = g_new0(bool, host_count);
    answers[0] = host_count == 1;
    for (int host = 0; host < host_count; host++)
        crew_add(crew, host);
    if (!crew_run(crew, &(Stage){"calling hosts", call_roll, CREW_SEATS, answers}, error))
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

static bool is_announced(const Draft *draft, const Network *network, int node)
{
    for (int i = 0; i < draft_degree(draft, node); i++) {
        int host = draft_far_end(draft, node, draft_branch(draft, node, i));
        if (host < network->host_count && network->hosts[host].announcement.chassis[0])
            return true;
    }
    return false;
}

/* No probe can see a switch that has fewer than three links in use, unless it announces itself. */
static void drop_unseen_switches(Draft *draft, const Network *network)
{
    for (int node = network->host_count; node < (int)draft->nodes->len; node++) {
        int degree = draft_degree(draft, node);
        if (draft_node(draft, node)->kind != NODE_SWITCH || is_announced(draft, network, node))
            continue;
        if (degree == 2)
            draft_bypass(draft, node);
        if (degree == 1 && node == draft->root) {
            draft->root = draft_branch(draft, node, 0);
            draft_node(draft, draft->root)->parent = -1;
            g_array_set_size(draft_node(draft, node)->children, 0);
        }
    }
}

/* Timing is tried again where it was in doubt: the noise may have passed, and by then the nearest
 * hosts around are known. */
static void add_open_switches(Crew *crew, Draft *draft)
{
    for (int index = 0; index < (int)draft->nodes->len; index++) {
        DraftNode *node = draft_node(draft, index);
        node->is_settled &= node->doubt != DOUBT_NOISE && node->doubt != DOUBT_FAINT_DELAY;
        if (!node->is_settled && draft_holds(draft, index))
            crew_add(crew, index);
    }
}

static bool find_switches(Crew *crew, Draft *draft, bool use_learning, GError **error)
{
    for (int pass = !use_learning; pass <= TIMING_PASSES; pass++) {
        Stage stage = {"finding switches", pass ? timing_refine : learning_refine,
                       pass ? CREW_SEATS : LEARNING_SEATS, NULL};
        add_open_switches(crew, draft);
        if (!crew_run(crew, &stage, error))
            return false;
    }
    return true;
}

Topology *survey_network(Network *network, const Survey *survey, GError **error)
{
    g_autoptr(Draft) draft = draft_new(network->host_count);
    g_autoptr(Crew) crew = crew_new(network, draft, survey->progress);
    g_autoptr(GArray) hosts = take_roll(crew, network->host_count, error);
    if (!hosts || !routers_find(crew, network, draft, hosts, error))
        return NULL;
    drop_unseen_switches(draft, network);
    if (!find_switches(crew, draft, survey->use_learning, error) ||
        (draft_node(draft, draft->root)->children->len >
             (guint)(draft->root >= network->host_count) &&
         !measure_links(crew, draft, error)))
        return NULL;
    return chart_draft(draft, network);
}
