/* The map while it is being made: a tree, each of whose links has been observed. A switch that is
 * not settled yet may stand for many. */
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
    EVIDENCE_KINDS = 8,
} Evidence;

/* Why a node is unresolved. */
typedef enum {
    DOUBT_NONE,
    DOUBT_TOO_FAST,
    DOUBT_NOISE,
    DOUBT_FAINT_DELAY,
    DOUBT_BUDGET,
    DOUBT_SEVERAL_PATHS,
    DOUBT_ANNOUNCEMENTS,
    DOUBT_COUNT
} Doubt;

typedef struct {
    unsigned evidence;
    double proven_bps;  /* the most that it was seen to carry; 0 before any train */
    bool outruns_hosts; /* that was all that a host could send */
    bool was_filled;    /* and it would take no more */
    double latency_s;
    char *router_address; /* of the router at one of its ends, on this link */
} DraftLink;

typedef struct {
    NodeKind kind; /* host, switch or router */
    int parent;    /* -1 at the root, and for a node that is not in the tree */
    GArray *children;
    DraftLink link; /* to the parent. A link goes by the number of its lower end. */
    bool is_settled;
    bool hides_routers; /* learning found all but whether its routers share a switch */
    Doubt doubt;
    GPtrArray *addresses; /* of a router */
    int host;             /* the host that a router is, or -1 */
} DraftNode;

/* The first nodes are the network's hosts. */
typedef struct {
    GPtrArray *nodes;
    int root;
    GRand *random;
    bool lost_frames; /* address learning failed somewhere */
} Draft;

Draft *draft_new(int host_count);
void draft_free(Draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)

static inline DraftNode *draft_node(const Draft *draft, int node)
{
    return draft->nodes->pdata[node];
}

static inline DraftLink *draft_link(const Draft *draft, int link)
{
    return &draft_node(draft, link)->link;
}

static inline bool draft_holds(const Draft *draft, int node)
{
    return node == draft->root || draft_node(draft, node)->parent >= 0;
}

/* `parent` may be -1. */
int draft_add(Draft *draft, NodeKind kind, int parent);
void draft_attach(Draft *draft, int node, int parent);

/* The links of a node. */
int draft_degree(const Draft *draft, int node);
int draft_branch(const Draft *draft, int node, int index);
int draft_far_end(const Draft *draft, int node, int link);

/* Parts a switch in two, one with these links and one with the rest, and returns the link that
 * joins them. `*holder` is given the one with these links. */
int draft_split(Draft *draft, int node, const GArray *links, int *holder);

/* Takes out a node that has two links, and joins them. */
void draft_bypass(Draft *draft, int node);

/* Says that a switch is one switch, or else why that is in doubt. */
void draft_settle(Draft *draft, int node, unsigned evidence, Doubt doubt);

/* The steps from one node to another: twice the link, plus one if it is taken downward. */
GArray *draft_path(const Draft *draft, int from, int to);

/* One of the nearest hosts down a branch of a node, or -1. */
int draft_nearest_host(const Draft *draft, int node, int link, bool crosses_routers);

/* Appends up to `most` hosts down a branch, spread over the branches that it parts into. */
void draft_hosts_beyond(const Draft *draft, int node, int link, int most, GArray *hosts);

void draft_shuffle(const Draft *draft, GArray *numbers);
