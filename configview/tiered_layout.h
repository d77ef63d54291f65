/* The layout of a fabric: a row for each tier of switches, and under each pod a grid of its hosts.
 */
#pragma once

#include "configview/places.h"

void tiered_lay_out(Layout *layout);
Wire tiered_wire(const Layout *layout, int link);
