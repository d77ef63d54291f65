/* The key to what a map's picture shows, and to nothing else. */
#pragma once

#include "configview/layout.h"
#include "configview/marks.h"
#include "draw/canvas.h"

/* Returns its height. */
double legend_draw(Canvas *canvas, const Layout *layout, const Marks *marks, double top,
                   double page_width);
