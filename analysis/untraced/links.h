/* What the watch on the map's links says of an untraced job's paths. */
#pragma once

#include "analysis/untraced/job.h"

/* An object whose keys are the ids of the links between its hosts, with their indices on the map.
 * NULL if the map lacks a host. */
json_t *untraced_links_of(const UntracedJob *job);

/* What the links of one of its hosts can carry; NaN if the map does not say. */
double untraced_host_bps(const UntracedJob *job, const char *host);

/* Appends losses, as those of a part but with a `link`, for the links that were slow or delayed.
 * Returns why the network cannot be cleared, or NULL if it can. Its hosts held it up for `held_s`.
 */
char *untraced_add_link_losses(const UntracedJob *job, json_t *losses, double held_s);

/* The ids of those that lost the most packets meanwhile. */
json_t *untraced_lossy_links(const UntracedJob *job);

/* How long before and after the job the links' history is wanted, to see them without it. */
enum { UNTRACED_MARGIN_S = 20 };
