/* Draws a laid-out map, with its top left corner at the origin. */
#pragma once

#include "configview/layout.h"
#include "configview/marks.h"
#include "draw/label.h"

/* The links, and the frames of the grids. */
void map_draw_wires(Canvas *canvas, const Layout *layout, const Marks *marks);

/* Each wire's capacity and caption, over the wire. */
void map_draw_labels(Canvas *canvas, const Layout *layout, const Marks *marks);

/* Switches, routers and unresolved parts. Hosts are left to the caller. */
void map_draw_switches(Canvas *canvas, const Layout *layout, const Marks *marks);

/* A switch's name in up to `lines` lines of about equal length, broken after its hyphens. */
GStrv map_wrap_name(const char *name, int lines);
Style map_switch_style(int lines, Colour ink, double room);

/* What shows behind a switch that may be several. */
void map_draw_shadow(Canvas *canvas, Box box);

/* The shape alone. */
void map_draw_device(Canvas *canvas, Box box, NodeKind kind, Colour colour);

/* The glow that marks a path. */
void map_draw_halo(Canvas *canvas, Box box);
