/* What the pings of the daemons, or of the job itself, showed: loss, a delay or a queue. */
#pragma once

#include "analysis/causes/path_cell.h"
#include "analysis/model/link_use.h"

void probe_signs_add(OrderedMap *cells, const Model *model, const LinkUse *use);
