/* Where each node of a map goes, with nothing overlapping: a tree hangs from its centre, and a
 * fabric stands in tiers. */
#pragma once

#include "configview/places.h"

Layout *layout_new(const Topology *topology, const LayoutSizes *sizes);
void layout_free(Layout *layout);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Layout, layout_free)

Wire layout_wire(const Layout *layout, int link);

/* The point that is `share` of the way along a link from one of its ends. */
Spot layout_along(const Layout *layout, int link, int from, double share);
