/* The cluster at one instant: the map, its hosts' and links' load, and the messages in flight. */
#pragma once

#include "configview/layout.h"
#include "configview/marks.h"
#include "loadview/panels/links.h"
#include "loadview/panels/timeline.h"

typedef struct {
    const Timeline *timeline;
    const Topology *topology;
    Layout *layout;
    Marks *marks;
    Paths *paths;
    int *host_of_node;   /* or NOBODY */
    GPtrArray *tasks_of; /* for each host, the chosen ones */
    LinkLoads *loads;
} Cluster;

/* Laid out to suit a room of this shape. */
Cluster *cluster_new(const Timeline *timeline, Box room);
void cluster_free(Cluster *cluster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cluster, cluster_free)

Layout *cluster_lay_out(const Topology *topology, Box room);

/* Whether a link is one of those between a fabric's tiers, which have no gauge of their own. */
bool cluster_is_cable(const Layout *layout, int link);

/* Fits it into the top of `room`, and returns the height used. Links and messages are those of the
 * last `while_ns`. */
double cluster_draw(Canvas *canvas, const Cluster *cluster, Box room, int64_t time_ns,
                    int64_t while_ns);
