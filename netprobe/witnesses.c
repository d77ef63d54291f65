#include "netprobe/witnesses.h"

#include <math.h>

/* A witness that is further off says more about its own links than about the path. */
enum { MAX_DEPTH = 8 };

static bool can_answer(const WitnessSearch *search, const Node *node)
{
    return node->kind == NODE_HOST && node->addresses && node->addresses[0] &&
           !(search->shunned && g_hash_table_contains(search->shunned, node->addresses[0]));
}

/* The node's own hosts come first. `turn` says at which of its links to begin. */
static int descend(const WitnessSearch *search, int node, const int barred[2], guint turn,
                   int depth, int *via)
{
    const GArray *links = topology_node(search->topology, node)->links;
    for (guint i = 0; links->len && i < 2 * links->len && depth < MAX_DEPTH; i++) {
        int link = *ARRAY_AT(int, links, (turn + i) % links->len);
        if (link == barred[0] || link == barred[1] || !paths_are_sure_of(search->paths, link))
            continue;
        int found = link_other_end(topology_link(search->topology, link), node);
        if (i >= links->len)
            found = descend(search, found, (int[]){link, -1}, turn / links->len, depth + 1, NULL);
        else if (!can_answer(search, topology_node(search->topology, found)))
            continue;
        if (found >= 0 && via)
            *via = link;
        if (found >= 0)
            return found;
    }
    return -1;
}

int witness_beyond(const WitnessSearch *search, int node, int not_by, int nor_by, int *via)
{
    const int barred[] = {not_by, nor_by};
    WitnessSearch lenient = *search;
    lenient.shunned = NULL;
    int found = descend(search, node, barred, (guint)search->from, 0, via);
    return found >= 0 ? found : descend(&lenient, node, barred, (guint)search->from, 0, via);
}

GArray *witnesses_on_path(const WitnessSearch *search, int to)
{
    GArray *witnesses = ARRAY_OF(int);
    g_autoptr(GArray) path = paths_between(search->paths, search->from, to);
    for (guint i = 1; i < path->len; i++) {
        const Crossing *onward = ARRAY_AT(Crossing, path, i);
        int witness = witness_beyond(search, onward->from, onward[-1].link, onward->link, NULL);
        if (witness >= 0)
            g_array_append_val(witnesses, witness);
    }
    return witnesses;
}

double witness_round_trip_s(const WitnessSearch *search, int to)
{
    double latency_s = 0;
    g_autoptr(GArray) path = paths_between(search->paths, search->from, to);
    ARRAY_EACH (const Crossing, crossing, path)
        latency_s += fmax(topology_link(search->topology, crossing->link)->latency_s, 0);
    return 2 * latency_s;
}
