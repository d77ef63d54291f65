/* Draws a laid-out map, with its top left corner at the origin. */
#pragma once

#include "configview/layout.h"
#include "draw/label.h"

/* The links, and the frames of the grids. */
void map_draw_wires(Canvas *canvas, const Layout *layout);

/* Switches, routers and unresolved parts, with their uplinks' capacities. Hosts are left to the
 * caller. */
void map_draw_switches(Canvas *canvas, const Layout *layout);

/* A whole picture of a topology, of the type that the extension names. */
MUST_CHECK bool map_write(const Topology *topology, const char *path, GError **error);
