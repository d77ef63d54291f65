/* History as pictures. */
#pragma once

#include "loadmon/command/query.h"

/* One host, with a panel for each series: the mean as an area, under the maximum as a paler one.
 * `culprit` is the busiest process as pmond describes it, or NULL. */
MUST_CHECK bool chart_panels(const Query *means, const Query *maxima, const json_t *culprit,
                             const char *path, GError **error);

/* A row for each host, of the query's one series. */
MUST_CHECK bool chart_heat_map(const Query *query, const char *path, GError **error);
