/* The cluster at one instant: the map, each host's load and tasks, and the messages in flight. */
#pragma once

#include "configview/layout.h"
#include "configview/marks.h"
#include "loadview/timeline.h"

typedef struct {
    const Timeline *timeline;
    Topology *topology; /* the run's map, with the hosts that it lacks under an unresolved node */
    Layout *layout;
    Marks *marks;
    Paths *paths;
    int *node_of_host;
    const Band **band_of_node; /* NULL for a node that the job did not use */
} Cluster;

Cluster *cluster_new(const Timeline *timeline);
void cluster_free(Cluster *cluster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cluster, cluster_free)

/* Fits it into the top of `room`, and returns the height used. Messages are shown for at least
 * `least_flight_ns`. */
double cluster_draw(Canvas *canvas, const Cluster *cluster, Box room, int64_t time_ns,
                    int64_t least_flight_ns);
