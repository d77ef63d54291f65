/* Which of a host's CPUs share a core, a cache, their memory or a package. */
#pragma once

#include "common/base.h"

/* An array of PlaceRecord. `description` is NULL for this host, or else the path of a topology that
 * lstopo wrote as XML, or one of hwloc's synthetic ones, such as "package:2 core:8 pu:2". */
GArray *cpu_places_read(const char *description);
