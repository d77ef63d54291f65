/* What a host offers pmon: its kernel's features and settings, and its clock. */
#pragma once

#include "common/json.h"

/* `root` holds proc/ and sys/. A setting that the kernel lacks is null. `spool` is where streams
 * go, or NULL for the default. */
json_t *host_facts(const char *root, const char *spool);
