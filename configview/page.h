/* A whole picture of a map: its title, its legend, the map and its notes. */
#pragma once

#include "configview/marks.h"

/* The type is that of the extension. */
MUST_CHECK bool page_write(const Marks *marks, const char *path, GError **error);
