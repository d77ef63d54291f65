/* Fetches by ssh the streams of hosts that have neither a pmond nor a view of the run. */
#pragma once

#include "common/base.h"

/* Puts them into `directory`, and adds a sentence to `failures` for each host that could not be
 * asked. Returns the hosts that had any. */
GPtrArray *fetch_streams(const GPtrArray *hosts, const char *run_id, const char *directory,
                         GPtrArray *failures);

void fetch_remove_originals(const GPtrArray *hosts, const char *run_id);
