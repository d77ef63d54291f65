/* How the job's TCP connections together loaded each direction of each link, period by period.
 *
 * Connections that share a link each get only a part of its rate, and a collective may send more
 * than its usual algorithm does. Their sum shows what the link really carried. */
#pragma once

#include "analysis/model/model.h"

typedef struct LinkUse LinkUse;

LinkUse *link_use_new(const Model *model);
void link_use_free(LinkUse *use);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinkUse, link_use_free)

/* Of the route's link that was fullest: the share of its mapped rate that it
 * carried while the job had data for it. */
double link_use_speed(const LinkUse *use, const Route *route, int period);

/* Whether the job never let one of the route's links run dry, and sent enough to keep a queue
 * standing there that takes `queue_ns` to pass. */
bool link_use_keeps_queue(const LinkUse *use, const Route *route, int period, double queue_ns);
