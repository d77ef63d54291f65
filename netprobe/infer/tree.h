/* The map while it is being made: a tree, each of whose links has been observed. A switch that is
 * not refined yet may stand for many. */
#pragma once

#include "netprobe/topology.h"

typedef enum {
    BY_LEARNING = 1 << 0,
    BY_QUEUE = 1 << 1,
    BY_DELAY = 1 << 2,
    BY_TTL = 1 << 3,
    BY_TRAIN = 1 << 4,
    BY_ROUND_TRIP = 1 << 5,
    BY_LLDP = 1 << 6,
    BY_CDP = 1 << 7,
    BY_DRIVER = 1 << 8,
    EVIDENCE_KINDS = 9,
} Evidence;

/* Why a node is unresolved. */
typedef enum {
    AMBIGUITY_NONE,
    AMBIGUITY_TOO_FAST,
    AMBIGUITY_NOISE,
    AMBIGUITY_FAINT_DELAY,
    AMBIGUITY_BUDGET,
    AMBIGUITY_SEVERAL_PATHS,
    AMBIGUITY_ANNOUNCEMENTS,
    AMBIGUITY_CUT_SHORT,
    AMBIGUITY_COUNT
} Ambiguity;

typedef struct {
    unsigned evidence;
    double proven_bps;  /* the most that it was seen to carry; 0 before any train */
    bool outruns_hosts; /* that was all that a host could send */
    bool was_filled;    /* and it would take no more */
    double latency_s;
    char *router_address; /* of the router at one of its ends, on this link */
} TreeLink;

typedef struct {
    NodeKind kind; /* host, switch or router */
    int parent;    /* -1 at the root, and for a node that is not in the tree */
    GArray *children;
    TreeLink link; /* to the parent. A link goes by the number of its lower end. */
    bool is_refined;
    bool hides_routers; /* learning found all but whether its routers share a switch */
    bool is_learned;    /* it has a port for each of its links, so it is surely one switch */
    bool is_timed;      /* the delays among all its branches were measured, and show no link */
    double taken_bps;   /* of a host: the fastest flow that it has received */
    Ambiguity ambiguity;
    GPtrArray *addresses; /* of a router */
    int host;             /* the host that a router is, or -1 */
} TreeNode;

/* The first nodes are the network's hosts. */
typedef struct {
    GPtrArray *nodes;
    int root;
    GRand *random;
    bool lost_frames; /* address learning failed somewhere */
} Tree;

Tree *tree_new(int host_count);
void tree_free(Tree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tree, tree_free)

static inline TreeNode *tree_node(const Tree *tree, int node)
{
    return tree->nodes->pdata[node];
}

static inline TreeLink *tree_link(const Tree *tree, int link)
{
    return &tree_node(tree, link)->link;
}

static inline bool tree_holds(const Tree *tree, int node)
{
    return node == tree->root || tree_node(tree, node)->parent >= 0;
}

/* `parent` may be -1. */
int tree_add(Tree *tree, NodeKind kind, int parent);
void tree_attach(Tree *tree, int node, int parent);

/* The links of a node. */
int tree_degree(const Tree *tree, int node);
int tree_branch(const Tree *tree, int node, int index);
int tree_far_end(const Tree *tree, int node, int link);

/* Parts a switch in two, one with these links and one with the rest, and returns the link that
 * joins them. `*holder` is given the one with these links. */
int tree_split(Tree *tree, int node, const GArray *links, int *holder);

/* Takes out a node that has two links, and joins them. */
void tree_bypass(Tree *tree, int node);

/* Ends the search inside a switch: it is one switch, or `ambiguity` says why that is unsure. */
void tree_mark_refined(Tree *tree, int node, unsigned evidence, Ambiguity ambiguity);

/* The steps from one node to another: twice the link, plus one if it is taken downward. */
GArray *tree_path(const Tree *tree, int from, int to);

/* One of the nearest hosts down a branch of a node, or -1. */
int tree_nearest_host(const Tree *tree, int node, int link, bool crosses_routers);

/* Appends up to `most` hosts down a branch, spread over the branches that it parts into. */
void tree_hosts_beyond(const Tree *tree, int node, int link, int most, GArray *hosts);

void tree_shuffle(const Tree *tree, GArray *numbers);
