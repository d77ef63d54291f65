/* How hosts are loaded now, by their daemons. */
#pragma once

#include "analysis/predict/predict.h"

/* An array of HostState for those that answer, with names from `hosts`. It says on stderr which do
 * not, and returns NULL if none does. */
GArray *live_load_read(char *const *hosts, GError **error);
