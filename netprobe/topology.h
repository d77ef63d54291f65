/* The map of a network: hosts, switches and routers, and the links between them. */
#pragma once

#include "common/json.h"

enum { TOPOLOGY_VERSION = 1, TOPOLOGY_MAX_NODES = 100000 };

typedef enum { NODE_HOST, NODE_SWITCH, NODE_ROUTER, NODE_UNRESOLVED } NodeKind;

/* What a node of the kind "host" really is. */
typedef enum {
    ADAPTER_OF_HOST,
    ADAPTER_UNNAMED,   /* it does not say which host it is in */
    ADAPTER_IN_SWITCH, /* an aggregation node, which reduces for collectives */
} AdapterKind;

typedef enum { NETWORK_ETHERNET, NETWORK_INFINIBAND, NETWORK_KINDS } NetworkKind;

typedef struct {
    char *id;
    NodeKind kind;
    GStrv addresses;
    GArray *links;        /* int: those that end here */
    char *name, *chassis; /* as a switch announces them, or NULL */
    AdapterKind adapter;
    bool may_be_several; /* the probes could not have seen a fast link inside this switch */
    GBytes *forwarding;  /* a switch's port for each LID; or NULL */
} Node;

typedef struct {
    char *id;
    int a, b;
    double capacity_bps, latency_s; /* NaN is unknown */
    GStrv evidence;
    bool may_be_faster;    /* the capacity is only a lower bound */
    char *a_port, *b_port; /* as announced, or NULL */
    NetworkKind network;
    char *mode;    /* its width and speed, such as "4x QDR"; or NULL */
    int lid;       /* of the adapter at one of its ends; or 0 */
    char *watcher; /* the host that pings across it; or NULL */
} Link;

typedef struct {
    GArray *nodes, *links;
    GPtrArray *unreachable; /* host names */
    GPtrArray *notes;       /* sentences on what the probes could not see */
    GHashTable *index;      /* node id to its index plus one */
} Topology;

Topology *topology_new(void);
void topology_free(Topology *topology);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Topology, topology_free)

static inline Node *topology_node(const Topology *topology, int index)
{
    return ARRAY_AT(Node, topology->nodes, index);
}

static inline Link *topology_link(const Topology *topology, int index)
{
    return ARRAY_AT(Link, topology->links, index);
}

static inline int link_other_end(const Link *link, int node)
{
    return link->a == node ? link->b : link->a;
}

/* A host with one link, and so not a router too. */
static inline bool node_is_end_host(const Node *node)
{
    return node->kind == NODE_HOST && node->links->len == 1;
}

static inline bool link_ends_at(const Topology *topology, const Link *link, NodeKind kind)
{
    return topology_node(topology, link->a)->kind == kind ||
           topology_node(topology, link->b)->kind == kind;
}

static inline bool node_is_named_host(const Node *node)
{
    return node->kind == NODE_HOST && node->adapter == ADAPTER_OF_HOST;
}

/* The port by which it leaves a node, or NULL. */
static inline const char *link_port_at(const Link *link, int node)
{
    return link->a == node ? link->a_port : link->b_port;
}

/* Whether its ends said what its capacity is, so that no error of measurement is in that. */
bool link_is_declared(const Link *link);

/* Whether one of its ends has just one other link. Probes cannot tell two such links apart. */
static inline bool link_is_in_series(const Topology *topology, const Link *link)
{
    return topology_node(topology, link->a)->links->len == 2 ||
           topology_node(topology, link->b)->links->len == 2;
}

/* Each returns the new index. A link's id may be NULL, for one made of its ends. */
int topology_add_node(Topology *topology, const char *id, NodeKind kind);
int topology_add_link(Topology *topology, const char *id, int a, int b);

/* Returns -1 if there is no such node. */
int topology_find(const Topology *topology, const char *id);

/* Also takes "n1" for "n1.example.org" and the reverse, or the host with this address. */
int topology_find_host(const Topology *topology, const char *name, const char *address);

/* The link between two nodes, or -1. */
int topology_find_link(const Topology *topology, int a, int b);

/* "8 hosts on 3 switches and 1 router". */
char *topology_census(const Topology *topology);

int topology_count(const Topology *topology, NodeKind kind);

/* Whether some two nodes are joined by more than one path. */
bool topology_has_loops(const Topology *topology);

/* For each node, the link that leads toward `root` on a shortest path; -1 for the root and for
 * nodes with no path. `order`, unless NULL, is given the nodes reached, nearest first. */
int *topology_routes_to(const Topology *topology, int root, GArray *order);

/* The same, but no path leads through a host. */
int *topology_routes_around_hosts(const Topology *topology, int root, GArray *order);

json_t *topology_to_json(const Topology *topology);

/* `source` names the document in errors. */
Topology *topology_from_json(const json_t *document, const char *source, GError **error);
Topology *topology_read(const char *path, GError **error);
