/* What a host offers pmon: its kernel's features and settings, and its clock. */
#pragma once

#include "common/json.h"

/* `root` holds proc/ and sys/. A setting that the kernel lacks is null. */
json_t *host_facts(const char *root);
