/* The key to what a map's picture shows, and to nothing else. */
#pragma once

#include "configview/marks.h"
#include "draw/canvas.h"

/* Returns its height. */
double legend_draw(Canvas *canvas, const Marks *marks, double top, double page_width);
